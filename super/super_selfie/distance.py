"""How far away the camera was."""

from collections.abc import Sequence
from dataclasses import dataclass

from .edit import DISTANCE_RANGE_CM, FOCAL_RANGE_MM, check_range
from .photo import Array, Photo
from .records import DistanceSource


@dataclass(frozen=True)
class Lens:
    """The 35 mm equivalent focal length. With `distance_cm`, it is only where the fit starts."""

    focal_mm: float
    source: DistanceSource
    distance_cm: float | None = None


def choose_lens(photo: Photo, faces_px: Sequence[Array], from_cm: float | None, focal_mm: float | None) -> Lens:
    check_range("distance that the photo was taken from", from_cm, *DISTANCE_RANGE_CM, "cm")
    check_range("focal length", focal_mm, *FOCAL_RANGE_MM, "mm")
    if from_cm is not None:
        return Lens(50.0, "given", from_cm)
    if focal_mm is not None:
        return Lens(focal_mm, "focal")
    if photo.focal_mm:
        return Lens(photo.focal_mm, "exif")
    return Lens(
        28.0 if abs(max(photo.width, photo.height) / min(photo.width, photo.height) - 4 / 3) < 0.01 else 70.0,
        "estimate",
    )
