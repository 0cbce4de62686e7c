"""A rendering cut into small patches, so that GIMP can make its layers as they arrive and hold none of them twice."""

import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from super_link.messages import Message
from super_selfie.core.photo import Array, Box
from super_selfie.core.results import Parts

from .arrays import to_pixels

TILE_PX = 128  # GIMP's: a patch that covers whole tiles is written without reading them first


def patches(picture: Array, mask: Array, parts: Parts) -> Iterator[Message]:
    """The picture first, because the warp's patches are only what differs from it: where the mask is not white."""
    box = parts.box
    bands = list(_bands(box, first_px=-box.y % TILE_PX))
    for band in bands:
        yield _patch("picture", band, picture[band.slices])
    for marked in (run for band in bands for run in _not_white(mask, band)):
        yield _patch("mask", marked, mask[marked.slices])
        yield _patch("warp", marked, parts.warp[_within(marked, box).slices])
    for band in _bands(box, first_px=0):  # the fill's layer has its tiles from the box's corner
        yield _patch("fill", band, parts.fill[_within(band, box).slices])


def checksums(picture: Array, parts: Parts) -> dict[str, int]:
    """CRC-32s of the whole blocks, which GIMP would have to read back to work out."""
    blocks = {"picture": picture, "warp": parts.warp, "fill": parts.fill}
    with ThreadPoolExecutor() as pool:
        return dict(
            zip(blocks, pool.map(lambda block: zlib.crc32(to_pixels(block).data), blocks.values()), strict=True)
        )


def _patch(block: str, box: Box, pixels: Array) -> Message:
    return Message("patch", {"block": block, "box": box}, (to_pixels(pixels),))


def _within(inner: Box, outer: Box) -> Box:
    return inner._replace(x=inner.x - outer.x, y=inner.y - outer.y)


def _bands(box: Box, first_px: int) -> Iterator[Box]:
    """The box's rows a tile at a time, after a first band of that height."""
    for top, bottom in pairwise(sorted({0, *range(first_px, box.height, TILE_PX), box.height})):
        yield Box(box.x, box.y + top, box.width, bottom - top)


def _not_white(mask: Array, band: Box) -> Iterator[Box]:
    """Each run of the band's tiles in which the mask is not all white."""
    tiles = np.unique((band.x + np.flatnonzero(mask[band.slices].min(0) < 255)) // TILE_PX)
    for run in np.split(tiles, np.flatnonzero(np.diff(tiles) > 1) + 1) if len(tiles) else ():
        left, right = max(int(run[0]) * TILE_PX, band.x), min(int(run[-1] + 1) * TILE_PX, band.x + band.width)
        yield Box(left, band.y, right - left, band.height)
