"""Where optional model files are kept."""

import os
from pathlib import Path

import platformdirs


def models_folder() -> Path:
    named = os.environ.get("SUPER_SELFIE_MODELS")
    return Path(named).expanduser() if named else platformdirs.user_data_path("super-selfie", False) / "models"
