"""Joins the warped photo and the fill by the visibility mask, with a three-level Laplacian pyramid."""

import cv2
import numpy as np

from .canvas import Format
from .errors import SelfieError
from .photo import Array, white
from .workers import each

TILE_PX, HALO_PX = 96, 16  # multiples of 4, so that all tiles share one pyramid


def blend(warp: Array, fill: Array, mask: Array) -> Array:
    """`warp` where the (height, width) uint8 mask is 255 and `fill` where it is 0, exactly; a blend in between."""
    if warp.shape != fill.shape or warp.dtype != fill.dtype or mask.shape != warp.shape[:2] or mask.dtype != np.uint8:
        raise SelfieError("The warped photo, the fill and an 8-bit mask must all have the same size.")
    shape = warp.shape
    warp, fill = np.atleast_3d(warp), np.atleast_3d(fill)
    picture = warp.copy()

    def blend_row(top: int) -> None:
        rows = np.s_[top : top + TILE_PX]
        cv2.copyTo(fill[rows], cv2.compare(mask[rows], np.zeros_like(mask[rows]), cv2.CMP_EQ), picture[rows])
        feathered = _feathered(mask[rows])
        for left in np.unique(np.flatnonzero(feathered.any(0)) // TILE_PX) * TILE_PX:
            x, y = max(left - HALO_PX, 0), max(top - HALO_PX, 0)
            window = np.s_[y : top + TILE_PX + HALO_PX, x : left + TILE_PX + HALO_PX]
            down, across = np.nonzero(feathered[:, left : left + TILE_PX])
            where = (down + top - y, across + left - x)
            picture[window][where] = _blend_tile(warp[window], fill[window], mask[window], where)

    each(blend_row, range(0, len(mask), TILE_PX))
    return picture.reshape(shape)


def _feathered(mask: Array) -> Array:
    return np.asarray((mask > 0) & (mask < 255))


def _blend_tile(warp: Array, fill: Array, mask: Array, where: tuple[Array, Array]) -> Array:
    """Tone changes over across the whole feather, finer detail more abruptly, so that grain keeps its contrast."""
    stored = Format(warp.dtype, warp.shape[2], warp.shape[2] in (2, 4))
    base, other = (stored.to_work(pixels) for pixels in (fill, warp))
    unit = np.float32(1 / white(base.dtype))
    # Only feathered pixels enter the pyramid: under a black mask the warp still shows the head where it was.
    counts = _feathered(mask).astype(np.float32)[..., None]
    difference = np.subtract(other, base, dtype=np.float32) * (counts * unit)
    (fine, middle, coarse), totals = _levels(difference, where), _levels(counts, where)
    middle, coarse = middle / totals[1], coarse / totals[2]
    slow = mask[where][:, None] / np.float32(255)
    quicker = slow * slow * (3 - 2 * slow)
    quickest = quicker * quicker * (3 - 2 * quicker)
    mixed = base[where] * unit + quickest * (fine - middle) + quicker * (middle - coarse) + slow * coarse
    return np.asarray(stored.from_work(mixed[None])[0])


def _levels(image: Array, where: tuple[Array, Array]) -> list[Array]:
    """The three levels of a Gaussian pyramid, each read at full size."""
    half = cv2.pyrDown(image)
    quarter = cv2.pyrUp(cv2.pyrDown(half), dstsize=half.shape[1::-1])
    levels = (image, *(cv2.pyrUp(level, dstsize=image.shape[1::-1]) for level in (half, quarter)))
    return [np.atleast_3d(level)[where] for level in levels]
