"""The pixels that come in, and the 8-bit view of them that detection works on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..edit import check_range
from ..errors import SelfieError

Array = NDArray[Any]

MAX_PIXELS = 250_000_000
MAX_SIDE_PX = 32_000  # OpenCV resamples with 16-bit coordinates
MAX_EXIF_FOCAL_MM = 65_535


class Box(NamedTuple):
    """A rectangle of whole pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def within(self, outer: Box) -> Box:
        """The same pixels, counted from the corner of `outer`."""
        return self._replace(x=self.x - outer.x, y=self.y - outer.y)

    @classmethod
    def around(cls, points_px: Array, margin_px: float, width: int, height: int) -> Box:
        """The bounds of (N, 2) points plus a margin, cut to a frame of that size. May be empty."""
        x0, y0 = np.clip(np.floor(points_px.min(0) - margin_px), 0, (width, height))
        x1, y1 = np.clip(np.ceil(points_px.max(0) + margin_px + 1), 0, (width, height))
        return cls(int(x0), int(y0), int(x1 - x0), int(y1 - y0))


@dataclass(frozen=True, eq=False)
class Photo:
    """A picture, never written to.

    pixels: (height, width) or (height, width, channels); uint8, uint16, or float32 with white at 1.
        Channels are grey, grey + alpha, RGB or RGBA. Alpha is straight. The colour space is left alone.
    focal_mm: the 35 mm equivalent focal length that the camera recorded, if any.
    linear: the values are linear light instead of display-encoded.
    recorded_size: the (width, height) that the camera recorded, if any; it gives a crop away. A side of 0 means none.
    """

    pixels: Array
    focal_mm: float | None = None
    linear: bool = False
    recorded_size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        check_pixels(self.pixels)
        check_size(self.width, self.height)
        if self.focal_mm == self.focal_mm:  # NaN, like 0, is Exif's "unknown"
            check_range("recorded focal length", self.focal_mm, 0, MAX_EXIF_FOCAL_MM, "mm")
        if self.recorded_size is not None:
            object.__setattr__(self, "recorded_size", _known_size(self.recorded_size))

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def channels(self) -> int:
        return int(self.pixels.shape[2]) if self.pixels.ndim == 3 else 1

    @property
    def has_alpha(self) -> bool:
        return self.channels in (2, 4)


def check_pixels(pixels: Array) -> None:
    """Refuse what is not in one of `Photo`'s pixel formats."""
    if not isinstance(pixels, np.ndarray):
        raise SelfieError(f"Pixels must be a NumPy array, not {type(pixels).__name__}.")
    if pixels.dtype not in (np.uint8, np.uint16, np.float32):
        raise SelfieError(f"Pixels must be uint8, uint16 or float32, not {pixels.dtype}.")
    if pixels.ndim not in (2, 3) or not pixels.size or np.atleast_3d(pixels).shape[2] > 4:
        raise SelfieError(f"Pixels must be height x width x 1 to 4 channels, not {pixels.shape}.")


def _known_size(size: tuple[int, int]) -> tuple[int, int] | None:
    refusal = f"The recorded size must be a width and a height in pixels, not {size!r}."
    try:
        width, height = map(int, size)
    except (TypeError, ValueError, OverflowError) as error:
        raise SelfieError(refusal) from error
    if not (0 <= width < 2**32 and 0 <= height < 2**32):
        raise SelfieError(refusal)
    return (width, height) if width and height else None


def check_size(width: int, height: int) -> None:
    """Refuse a picture past the limit. Call it before decoding one."""
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise SelfieError(
            f"The picture is {width} x {height} pixels; scale it down to at most "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE_PX} pixels a side."
        )


def white(dtype: np.dtype[Any]) -> float:
    """The value of white, and of full opacity."""
    return 1.0 if dtype.kind == "f" else float(256**dtype.itemsize - 1)


def to_srgb(level: Array) -> Array:
    """Linear light, with white at 1, to display encoding."""
    return np.where(level < 0.0031308, 12.92 * level, 1.055 * abs(level) ** (1 / 2.4) - 0.055)


def to_linear(level: Array) -> Array:
    return np.where(level < 0.04045, level / 12.92, ((abs(level) + 0.055) / 1.055) ** 2.4)


def resize(pixels: Array, width: int, height: int) -> Array:
    """Resize without aliasing, keeping the channel axis."""
    channels = pixels.shape[2:]
    # Exact halvings take OpenCV's vectorised path, several times faster than one odd ratio.
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        even = pixels.shape[0] % 2 == 0 and pixels.shape[1] % 2 == 0
        pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_AREA if even else cv2.INTER_LINEAR)
    method = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method).reshape(height, width, *channels)


def display(photo: Photo, longest_px: int, box: Box | None = None) -> Array:
    """(height, width, 3) uint8 RGB of the photo or a box in it, at most `longest_px` long, alpha laid over grey."""
    pixels = photo.pixels if box is None else photo.pixels[box.slices]
    scale = min(1.0, longest_px / max(pixels.shape[:2]))
    small = np.atleast_3d(
        resize(pixels, max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale)))
    )
    if small.dtype != np.uint8 or photo.linear or photo.has_alpha:
        level = np.nan_to_num(small.astype(np.float32) / white(small.dtype)).clip(0, 1)
        colour = level[..., :-1] if photo.has_alpha else level
        if photo.linear:
            colour = to_srgb(colour)
        if photo.has_alpha:
            colour = 0.5 + (colour - 0.5) * level[..., -1:]
        small = np.rint(colour * 255).astype(np.uint8)
    return small if small.shape[2] == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB)
