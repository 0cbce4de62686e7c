"""What a photo's tags say about its lens. The plug-in and the command line both ask here, so that they agree."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import hypot

FULL_FRAME_DIAGONAL_MM = hypot(36, 24)
PLAUSIBLE_MM = (8.0, 1200.0)
SENSOR_UNIT_MM = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
WIDEST_MAIN_LENS_MM = 20.0

Tags = Mapping[str, str]
"""Values as text, such as "24" or "686/100", by Exiv2's key."""


@dataclass(frozen=True)
class RecordedLens:
    """focal_mm: the 35 mm equivalent. size: the (width, height) of the camera's picture, turned upright."""

    focal_mm: float | None = None
    size: tuple[int, int] | None = None


def read_lens(tags: Tags, width: int, height: int) -> RecordedLens:
    """For a picture that is now, upright, this large."""
    # GIMP rewrites the Exif size after a crop, but leaves the XMP copy.
    short, long = sorted(
        int(number(tags, f"Xmp.exif.Pixel{axis}Dimension") or number(tags, f"Exif.Photo.Pixel{axis}Dimension") or 0)
        for axis in "XY"
    )
    # Programs that turn the pixels often leave these tags, so the orientation tag cannot tell which way they lie.
    size = None if not short else (short, long) if height > width else (long, short)
    focal_mm = number(tags, "Exif.Photo.FocalLengthIn35mmFilm") or _from_sensor_mm(tags, size)
    return RecordedLens(focal_mm and focal_mm * _zoom_left_out(tags, focal_mm), size)


def number(tags: Tags, key: str) -> float | None:
    """A tag's first value; cameras write 0 or 0/0 for "unknown"."""
    try:
        value = float(Fraction(tags.get(key, "").partition(" ")[0]))
    except (ValueError, ArithmeticError):
        return None
    return value if value > 0 else None


def _from_sensor_mm(tags: Tags, size: tuple[int, int] | None) -> float | None:
    real_mm, density = number(tags, "Exif.Photo.FocalLength"), number(tags, "Exif.Photo.FocalPlaneXResolution")
    unit_mm = SENSOR_UNIT_MM.get(int(number(tags, "Exif.Photo.FocalPlaneResolutionUnit") or 2))
    if not (real_mm and density and unit_mm and size):
        return None
    focal_mm = real_mm * FULL_FRAME_DIAGONAL_MM / (hypot(*size) / density * unit_mm)
    return focal_mm if PLAUSIBLE_MM[0] <= focal_mm <= PLAUSIBLE_MM[1] else None


def _zoom_left_out(tags: Tags, focal_mm: float) -> float:
    """Some makers count digital zoom in the focal length and some do not, and no tag says which.

    Apple counts it, also on its ultra-wide lens. Others have left it out if it would imply so wide a lens.
    """
    zoom = number(tags, "Exif.Photo.DigitalZoomRatio") or 1.0
    counted = tags.get("Exif.Image.Make", "").startswith("Apple") or focal_mm / zoom >= WIDEST_MAIN_LENS_MM
    return zoom if zoom > 1 and not counted and focal_mm * zoom <= PLAUSIBLE_MM[1] else 1.0
