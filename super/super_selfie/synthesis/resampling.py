"""What each layer looks like in one tile of the new picture. Every pixel is resampled once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numba import njit

from ..core.operators import sample
from ..core.photo import Array, Box
from ..geometry.raster import Fragments, rasterise
from ..matting.cutout import Cutout
from .gaze import Flow
from .layers import Layer, OtherLayer, OwnLayer


@dataclass(frozen=True, eq=False)
class Patch:
    """colour: (h, w, C) work pixels. alpha: (h, w) uint8. still: (h, w) uint8, 255 where a pixel has not moved."""

    colour: Array
    alpha: Array
    still: Array

    def cut(self, box: Box) -> Patch:
        return Patch(*(np.ascontiguousarray(one[box.slices]) for one in (self.colour, self.alpha, self.still)))


@dataclass(frozen=True, eq=False)
class Background:
    """A cutout's `plate`, `backdrop` and `alpha`, moved with the background. `still` is as in `Patch`.

    retreat: (h, w) float32. filled: (h, w) uint8, 255 where most of what shows is the plate's invention.
    """

    plate: Array
    backdrop: Array
    alpha: Array
    retreat: Array
    filled: Array
    still: Array


@dataclass(frozen=True, eq=False)
class _Lookup:
    """Where each pixel of a tile is read, in OpenCV's fixed point."""

    tile: Box
    whole: Array
    part: Array
    still: Array

    @cached_property
    def all_still(self) -> bool:
        return bool(self.still.all())

    @classmethod
    def of(cls, offsets_px: Array, tile: Box) -> _Lookup:
        return cls(tile, *_fixed_point(offsets_px, tile.x, tile.y))

    def read(self, image: Array, method: int = cv2.INTER_LINEAR) -> Array:
        if self.all_still:
            return image[self.tile.slices].copy()
        found = cv2.remap(image, self.whole, self.part, method, borderMode=cv2.BORDER_REPLICATE)
        return found.reshape(*self.part.shape, *image.shape[2:])


def resample(own: OwnLayer, tile: Box) -> Patch:
    return _patch(own, rasterise(own.target_px, own.order_cm, own.triangles, tile, cull=False), own.flows)


def resample_background(cutout: Cutout, own: OwnLayer, tile: Box, hidden: bool) -> Background:
    """If it is all `hidden` behind people, only the plate is wanted, and only roughly."""
    drawn = rasterise(own.background_px, own.order_cm, own.triangles, tile, cull=False)
    lookup = _Lookup.of(drawn.interpolate(own.source_px - own.background_px), tile)
    plate, hole = lookup.read(cutout.plate, cv2.INTER_NEAREST if hidden else cv2.INTER_LINEAR), lookup.read(cutout.hole)
    if hidden:
        return Background(plate, plate, hole, np.zeros(hole.shape, np.float32), np.zeros_like(hole), lookup.still)
    backdrop, alpha = lookup.read(cutout.backdrop, cv2.INTER_CUBIC), lookup.read(cutout.alpha)
    retreat = drawn.interpolate(own.retreat[:, None])[..., 0]
    invented = cv2.max(alpha, cv2.multiply(hole, retreat, dtype=cv2.CV_8U))
    filled = cv2.threshold(invented, 127, 255, cv2.THRESH_BINARY)[1]
    return Background(plate, backdrop, alpha, retreat, filled, lookup.still)


def mix_others(layers: Sequence[OtherLayer], own: Patch, tile: Box) -> tuple[Patch, Array]:
    """The other views as one, and (h, w) how far they replace the photo."""
    total, solid, most = np.zeros((3, tile.height, tile.width, 1), np.float32)
    colour = np.zeros((tile.height, tile.width, layers[0].colour.shape[2]), np.float32)
    for layer in layers:
        drawn = rasterise(layer.target_px, layer.order_cm, layer.seen, tile, cull=False)
        if not drawn.covered.any():
            continue
        patch, weight = _patch(layer, drawn), drawn.interpolate(layer.weight[:, None]).clip(0, 1)
        say = weight * np.float32(layer.priority)
        total += say
        say *= patch.alpha[..., None]
        solid += say
        colour += say * patch.colour * drawn.interpolate(layer.gain)
        weight *= 1 - drawn.interpolate(layer.expression[:, None] / 255) * own.alpha[..., None]
        np.maximum(most, weight, out=most)
    colour /= solid + 1e-30
    if layers[0].colour.dtype == np.uint8:
        colour = np.atleast_3d(cv2.convertScaleAbs(colour))
    alpha = cv2.convertScaleAbs(solid / (total + 1e-30))
    return Patch(colour, alpha, np.zeros_like(alpha)), most[..., 0]


def _patch(layer: Layer, drawn: Fragments, flows: Sequence[tuple[Flow, Array]] = ()) -> Patch:
    offsets_px, tile = drawn.interpolate(layer.source_px - layer.target_px), drawn.box
    for flow, around_px in flows:
        part = Box.around(around_px - tile[:2], 1, tile.width, tile.height)
        if not part.width * part.height:
            continue
        source_px = offsets_px[part.slices] + np.moveaxis(np.mgrid[part.slices][::-1], 0, 2) + tile[:2]
        offsets_px[part.slices] += sample(flow.offsets_px, (source_px - flow.corner_px) / flow.step_px)
    lookup = _Lookup.of(offsets_px, tile)
    alpha = lookup.read(layer.alpha) * drawn.covered
    return Patch(lookup.read(layer.colour, cv2.INTER_CUBIC if alpha.any() else cv2.INTER_NEAREST), alpha, lookup.still)


@njit(cache=True, nogil=True)
def _fixed_point(offsets_px: Array, left: int, top: int) -> tuple[Array, Array, Array]:
    height, width, _ = offsets_px.shape
    whole, part = np.empty((height, width, 2), np.int16), np.empty((height, width), np.uint16)
    still = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            right, down = np.int32(np.rint(32 * offsets_px[y, x, 0])), np.int32(np.rint(32 * offsets_px[y, x, 1]))
            whole[y, x, 0], whole[y, x, 1] = left + x + (right >> 5), top + y + (down >> 5)
            part[y, x] = 32 * (down & 31) + (right & 31)
            still[y, x] = 255 * (right == 0 and down == 0)
    return whole, part, still
