"""Tilted square crops for the networks. Points are complex numbers x + iy, with pixel centres at whole numbers."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..core.photo import Array, Box, Photo, display, resize


@dataclass(frozen=True)
class Square:
    """A square in the photo. `side` is its top edge, left to right, so it holds both size and tilt.

    With a `widening` above 1 it takes in less from left to right, so its crop shows everything that much wider.
    """

    centre: complex
    side: complex
    widening: float = 1.0

    def scaled(self, factor: complex) -> Square:
        """The same place, larger; a complex factor also turns it clockwise."""
        return replace(self, side=self.side * factor)

    def to_photo(self, points: Array, side_px: int) -> Array:
        """Points in a crop of that size, in the photo."""
        offsets = points - (side_px - 1) / 2 * (1 + 1j)
        return np.asarray(self.centre + (offsets.real / self.widening + 1j * offsets.imag) * (self.side / side_px))

    def bounds(self, width: int, height: int) -> Box:
        corners = self.centre + self.side * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]) / 2
        return Box.around(as_xy(corners), 0, width, height)


def as_xy(points: Array) -> Array:
    return np.stack([points.real, points.imag], -1)


def as_complex(points_xy: Array) -> Array:
    return np.asarray(points_xy[..., 0] + 1j * points_xy[..., 1])


def handy_size_px(length_px: int, wanted_px: float, slack: float) -> int:
    """A length to shrink to: one that halving reaches, which is quick, if it is within a factor of the wanted one."""
    halved_px = length_px >> max(0, round(np.log2(length_px / wanted_px)))
    return halved_px if 1 / slack < halved_px / wanted_px < slack else round(wanted_px)


class ScaledCopy:
    """An 8-bit copy of a box of the photo, from which crops are cut without aliasing."""

    def __init__(self, rgb: Array, box: Box) -> None:
        self.rgb, self.box = rgb, box
        self._levels = [rgb]

    @classmethod
    def of(cls, photo: Photo, longest_px: int, box: Box | None = None) -> ScaledCopy:
        box = box or Box(0, 0, photo.width, photo.height)
        return cls(display(photo, handy_size_px(max(box[2:]), longest_px, 1.5), box), box)

    def crop(self, square: Square, side_px: int, border: int = cv2.BORDER_CONSTANT) -> Array:
        """(side_px, side_px, 3) uint8; mid-grey outside the view unless `border` says otherwise."""
        level = self._level(abs(square.side) / side_px)
        matrix = self.crop_to(level.shape, square, side_px)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(level, matrix, (side_px, side_px), None, flags, border, (128, 128, 128))

    def crop_to(self, shape: tuple[int, ...], square: Square, side_px: int) -> Array:
        """The 2 x 3 matrix from a crop's pixels to those of this view resized to `shape`."""
        origin, right, down = as_xy(square.to_photo(np.array([0, 1, 1j]), side_px))
        scale = np.array([shape[1] / self.box.width, shape[0] / self.box.height])
        return np.stack(
            [(right - origin) * scale, (down - origin) * scale, (origin + 0.5 - self.box[:2]) * scale - 0.5], 1
        )

    def _level(self, step_px: float) -> Array:
        """The smallest halving whose pixels are not much coarser than a step of that many photo pixels."""
        depth = max(0, int(np.log2(1.3 * step_px * self.rgb.shape[1] / self.box.width)))
        while len(self._levels) <= depth:
            height, width = self._levels[-1].shape[:2]
            self._levels.append(resize(self._levels[-1], max(1, width // 2), max(1, height // 2)))
        return self._levels[depth]
