"""Where GIMP 3 keeps a user's settings and plug-ins."""

import os
import re
import sys
from pathlib import Path

import platformdirs

PROFILE_NAME = re.compile(r"3\.(0|[1-9]\d*)")  # on macOS, 3.00 and 3.02 beside them are caches
FLATPAK_FOLDER = ".var/app/org.gimp.GIMP"


def find_profiles(platform: str = sys.platform) -> list[Path]:
    """The profile that GIMP3_DIRECTORY names, even if it is not there yet; else each one that a GIMP 3 has made."""
    if chosen := os.environ.get("GIMP3_DIRECTORY"):
        return [Path.home() / chosen]  # GIMP takes a relative path from the home folder
    found = (path for base in _settings_folders(platform) for path in sorted(base.glob("GIMP/3.*")))
    return list(dict.fromkeys(path.resolve() for path in found if PROFILE_NAME.fullmatch(path.name) and path.is_dir()))


def spare_folder() -> Path:
    """Where a server publishes its address on a machine without GIMP."""
    return platformdirs.user_state_path("super-selfie", appauthor=False)


def _settings_folders(platform: str) -> list[Path]:
    home = Path.home()
    if platform == "win32":
        return [Path(os.environ.get("APPDATA") or home / "AppData/Roaming")]
    if platform == "darwin":
        return [home / "Library/Application Support"]
    return [
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"),  # distributions and AppImage
        home / ".config",  # Flatpak, and Snap from 3.2 on
        home / FLATPAK_FOLDER / "config",  # older Flatpak builds
        home / "snap/gimp/current/.config",
    ]
