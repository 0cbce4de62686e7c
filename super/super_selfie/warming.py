"""Gets the first real photo past every one-off cost."""

from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from .analysis import analyse
from .core.photo import Photo
from .edit import Edit
from .rendering import render


def warm_up() -> None:
    """Load the models, and compile the kernels for both working formats or load them from Numba's cache."""
    spec = find_spec("matplotlib")  # it ships a public-domain portrait
    assert spec and spec.origin
    sample = np.fromfile(Path(spec.origin).parent / "mpl-data/sample_data/grace_hopper.jpg", np.uint8)
    pixels = np.asarray(cv2.imdecode(sample, cv2.IMREAD_COLOR_RGB))
    for photo in (Photo(pixels), Photo(pixels.astype(np.float32) / 255)):
        render(analyse(photo), Edit(yaw_deg=10), parts=True)
