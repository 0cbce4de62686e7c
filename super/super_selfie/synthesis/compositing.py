"""Lays the warped people over the background, tile by tile, keeping apart what is photo and what is fill."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numba import njit

from ..core.photo import Array, Box
from ..core.threads import each
from ..matting.cutout import Cutout
from .layers import OtherLayer, OwnLayer
from .resampling import Background, Patch, mix_others, resample, resample_background

TILE_PX = 300  # small enough for the processor's cache
FAINT = 25  # of 255; a pixel with less of a person in it counts as background


@dataclass(frozen=True, eq=False)
class RenderTarget:
    """The pictures being built, over `box`, in work pixels. `photo` is only read.

    Under a white `mask`, `warp` is the result and `fill` what lies behind the people. Under a black one, `fill` is the
    result and `warp` what the photo would put there.
    """

    box: Box
    photo: Array
    warp: Array
    fill: Array
    mask: Array


def composite(
    pixels: Array, cutout: Cutout, own: OwnLayer, others: Sequence[OtherLayer], whole_fill: bool
) -> RenderTarget | None:
    """`pixels` is the photo, which `cutout` splits. None if nothing moves.

    Without `whole_fill`, the fill is right only where the mask is not white.
    """
    moving = own.triangles[(own.source_px != own.target_px).any(1)[own.triangles].any(1)]
    if not len(moving):
        return None
    changed = [(own.source_px, moving), (own.target_px, moving), *((one.target_px, one.seen) for one in others)]
    corners_px = np.vstack(
        [points_px[np.bincount(triangles.ravel(), minlength=len(points_px)) > 0] for points_px, triangles in changed]
    )
    box = Box.around(corners_px, 1, *cutout.alpha.shape[::-1])
    photo = pixels[box.slices]
    warp, fill = (np.zeros(photo.shape, photo.dtype) for _ in range(2))
    target = RenderTarget(box, photo, warp, fill, np.full(photo.shape[:2], 255, np.uint8))

    def composite_tile(corner: tuple[int, int]) -> None:
        width, height = min(TILE_PX, box.width - corner[0]), min(TILE_PX, box.height - corner[1])
        tile = Box(box.x + corner[0], box.y + corner[1], width, height)
        people = resample(own, tile)
        if not (whole_fill or others):
            # The background matters only where it shows.
            target.warp[tile.within(box).slices] = people.colour
            shown = Box(*cv2.boundingRect(cv2.bitwise_not(people.alpha)))
            if not shown.width:
                return
            people, tile = people.cut(shown), shown._replace(x=tile.x + shown.x, y=tile.y + shown.y)
        _composite_tile(target, tile, people, cutout, own, others)

    each(composite_tile, product(range(0, box.width, TILE_PX), range(0, box.height, TILE_PX)))
    return target


def _composite_tile(
    target: RenderTarget, tile: Box, people: Patch, cutout: Cutout, own: OwnLayer, others: Sequence[OtherLayer]
) -> None:
    at = tile.within(target.box).slices
    background = resample_background(cutout, own, tile, hidden=not others and people.alpha.min() == 255)
    warp, fill = _over(people, background), background.plate
    cv2.copyTo(target.photo[at], cv2.bitwise_and(people.still, background.still), warp)
    uncovered: Array = background.filled * (people.alpha < FAINT)
    mask = cv2.bitwise_not(uncovered)
    if others:
        theirs, weight = mix_others(others, people, tile)
        share = cv2.convertScaleAbs(weight, alpha=255)
        uncovered = uncovered * (share == 0)
        cv2.copyTo(_over(theirs, background), share, fill)
        mask = 255 - np.maximum(share, uncovered)
    cv2.copyTo(warp, uncovered, fill)
    cv2.copyTo(target.photo[at], uncovered, warp)
    target.warp[at], target.fill[at], target.mask[at] = warp, fill, mask


def _over(people: Patch, background: Background) -> Array:
    out = people.colour.copy()
    behind = background.plate, background.backdrop, background.alpha, background.retreat
    _lay(people.alpha, *behind, out, out.dtype == np.uint8)
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _lay(
    alpha: Array, plate: Array, backdrop: Array, old_alpha: Array, retreat: Array, colour: Array, bytes_: bool
) -> None:
    """Put the background behind `colour`, in place.

    What the photo has beyond its two layers stays until the outline draws back from it, so that layers which move
    together give the very photo.
    """
    height, width, channels = colour.shape
    for y in range(height):
        for x in range(width):
            if alpha[y, x] < 255:
                new, old = np.float32(alpha[y, x] / 255), np.float32(old_alpha[y, x] / 255)
                kept = (1 - retreat[y, x]) * (np.float32(1) if new <= old else (1 - new) / (1 - old))
                for k in range(channels):
                    behind = np.float32(plate[y, x, k])
                    value = behind + new * (colour[y, x, k] - behind) + kept * (backdrop[y, x, k] - behind)
                    colour[y, x, k] = min(max(value + 0.5, 0.0), 255.0) if bytes_ else value
