"""Joins the warped photo and the fill by the visibility mask, with a three-level Laplacian pyramid."""

import cv2
import numpy as np
from numba import njit

from ..core.photo import Array, check_pixels
from ..core.pixel_format import PixelFormat
from ..core.threads import each
from ..errors import SelfieError

TILE_PX, HALO_PX = 96, 16  # multiples of 4, so that all tiles share one pyramid


def blend(warp: Array, fill: Array, mask: Array) -> Array:
    """`warp` where the (height, width) uint8 mask is 255 and `fill` where it is 0, exactly; a blend in between."""
    for pixels in (warp, fill, mask):
        check_pixels(pixels)
    if warp.shape != fill.shape or warp.dtype != fill.dtype or mask.shape != warp.shape[:2] or mask.dtype != np.uint8:
        raise SelfieError("The warped photo, the fill and an 8-bit mask must all have the same size.")
    picture = np.empty(warp.shape, warp.dtype)
    blend_into(np.atleast_3d(picture), np.atleast_3d(warp), np.atleast_3d(fill), mask)
    return picture


def blend_into(picture: Array, warp: Array, fill: Array, mask: Array) -> None:
    """The same for (height, width, channels) arrays, without asking for new memory, which is slow."""

    def blend_row(top: int) -> None:
        rows = np.s_[top : top + TILE_PX]
        picture[rows] = warp[rows]
        cv2.copyTo(fill[rows], (mask[rows] == 0).view(np.uint8), picture[rows])
        feathered = (mask[rows] - np.uint8(1)).min(0) < 254  # 0 wraps around to 255
        for left in np.unique(np.flatnonzero(feathered) // TILE_PX) * TILE_PX:
            x, y = max(left - HALO_PX, 0), max(top - HALO_PX, 0)
            window = np.s_[y : top + TILE_PX + HALO_PX, x : left + TILE_PX + HALO_PX]
            tile = np.s_[top - y : top - y + TILE_PX, left - x : left - x + TILE_PX]
            mixed = _blend_tile(warp[window], fill[window], np.ascontiguousarray(mask[window]))
            cv2.copyTo(mixed[tile], cv2.inRange(mask[window][tile], np.array(1), np.array(254)), picture[window][tile])

    each(blend_row, range(0, len(mask), TILE_PX))


def _blend_tile(warp: Array, fill: Array, mask: Array) -> Array:
    """Right only where the mask is grey."""
    stored = PixelFormat(warp.dtype, warp.shape[2], warp.shape[2] in (2, 4))
    mixed = stored.to_work(fill).copy()
    fine = _differences(stored.to_work(warp).copy(), mixed, mask)
    half = cv2.pyrDown(fine)
    quarter = cv2.pyrUp(cv2.pyrDown(half), dstsize=half.shape[1::-1])
    middle, coarse = (cv2.pyrUp(level, dstsize=fine.shape[1::-1]) for level in (half, quarter))
    _mix(fine, middle, coarse, mask, mixed, mixed.dtype == np.uint8)
    return stored.from_work(mixed)


@njit(cache=True, nogil=True)
def _differences(warp: Array, fill: Array, mask: Array) -> Array:
    """Warp less fill, and a last channel of weights.

    Only feathered pixels count: under a black mask the warp still shows the head where it was.
    """
    height, width, channels = warp.shape
    out = np.zeros((height, width, channels + 1), np.float32)
    for y in range(height):
        for x in range(width):
            if 0 < mask[y, x] < 255:
                for k in range(channels):
                    out[y, x, k] = np.float32(warp[y, x, k]) - np.float32(fill[y, x, k])
                out[y, x, channels] = 1
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _mix(fine: Array, middle: Array, coarse: Array, mask: Array, fill: Array, bytes_: bool) -> None:
    """Tone changes over across the whole feather, finer detail more abruptly, so that grain keeps its contrast."""
    height, width, channels = fill.shape
    for y in range(height):
        for x in range(width):
            if 0 < mask[y, x] < 255:
                slow = mask[y, x] / 255
                quicker = slow * slow * (3 - 2 * slow)
                quickest = quicker * quicker * (3 - 2 * quicker)
                to_middle, to_coarse = (quicker - quickest) / middle[y, x, -1], (slow - quicker) / coarse[y, x, -1]
                for k in range(channels):
                    value = (
                        fill[y, x, k]
                        + quickest * fine[y, x, k]
                        + to_middle * middle[y, x, k]
                        + to_coarse * coarse[y, x, k]
                    )
                    fill[y, x, k] = min(max(value + 0.5, 0), 255) if bytes_ else value
