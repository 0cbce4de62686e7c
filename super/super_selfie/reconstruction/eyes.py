"""The opening of each eye, and the iris in it."""

from dataclasses import dataclass

import numpy as np

from ..core.operators import sample, smoothstep
from ..core.photo import Array, Box, Photo, display
from ..detection import anatomy
from ..detection.crops import as_complex, as_xy
from ..detection.landmarks import MIRROR

_IRIS = np.arange(468, 473)
OPEN = (0.09, 0.17)  # the opening's height over its width
CLEAR = (0.1, 0.25)  # how much brighter the white is than the iris, as a logarithm


@dataclass(frozen=True, eq=False)
class Eye:
    """Places are complex numbers in the eye's own frame, where its corners are 0 and 1, from left to right.

    corner_px, span_px: take that frame to the photo. upper, lower: (9,) the lids. iris, iris_radius: in that frame.
    clear: 1 if it is open and plain to see, 0 if it is closed or behind dark glasses.
    """

    corner_px: complex
    span_px: complex
    upper: Array
    lower: Array
    iris: complex
    iris_radius: float
    clear: float

    def to_photo_px(self, places: Array) -> Array:
        return as_xy(self.corner_px + self.span_px * places)


def find_eyes(photo: Photo, landmarks_px: Array) -> tuple[Eye, Eye]:
    points = as_complex(landmarks_px)
    return (
        _eye(photo, points[anatomy.LEFT_UPPER_LID], points[anatomy.LEFT_LOWER_LID], points[_IRIS]),
        _eye(
            photo,
            points[MIRROR[anatomy.LEFT_UPPER_LID[::-1]]],
            points[MIRROR[anatomy.LEFT_LOWER_LID[::-1]]],
            points[MIRROR[_IRIS]],
        ),
    )


def _eye(photo: Photo, upper_px: Array, lower_px: Array, iris_px: Array) -> Eye:
    corner_px, span_px = upper_px[0], upper_px[-1] - upper_px[0]
    upper, lower, iris = ((one - corner_px) / span_px for one in (upper_px, lower_px, iris_px))
    radius = float(abs(iris[1:] - iris[0]).mean())

    box = Box.around(as_xy(np.r_[upper_px, lower_px]), 2, photo.width, photo.height)
    clear = 0.0
    if box.width and box.height:
        level = np.log(display(photo, 48, box)[..., 1].astype(np.float32) + 15)
        along = np.linspace(0.1, 0.9, 24)
        middle = along + 0.5j * sum(np.interp(along, lid.real, lid.imag) for lid in (upper, lower))
        levels = sample(level, (as_xy(corner_px + span_px * middle) - box[:2] + 0.5) * level.shape[1] / box.width - 0.5)
        on_iris = np.argsort(abs(along - iris[0].real))[:8]
        contrast = np.delete(levels, on_iris).max() - np.percentile(levels[on_iris], 30)
        clear = float(smoothstep((lower - upper).imag.max(), *OPEN) * smoothstep(contrast, *CLEAR))
    return Eye(corner_px, span_px, upper, lower, iris[0], radius, clear)
