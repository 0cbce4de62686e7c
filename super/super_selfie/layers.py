"""Meshes ready to draw, in the pixels of the picture being made, and what they look like in one strip of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from .photo import Array, Box
from .raster import Fragments, rasterise, shares

STANDS = 1  # a triangle that may stand outside the photo's outline
HIDES = 2  # and also hide photo that lies well behind it
_SHUFFLE = 2654435761
FOLD_CM = 0.7  # a larger step in depth between two pixels is an edge


@dataclass(frozen=True, eq=False)
class Mesh:
    """points_px: (N, 2). depth_cm: (N,). triangles: (T, 3)."""

    points_px: Array
    depth_cm: Array
    triangles: Array


@dataclass(frozen=True, eq=False)
class Warped:
    """A photo on its moved sheet.

    source_px: (N, 2) in `foreground` and `alpha`. traits: (N, K), spread over the pixels with the picture.
    """

    mesh: Mesh
    source_px: Array
    traits: Array
    foreground: Array
    alpha: Array


@dataclass(frozen=True, eq=False)
class Painted:
    """An engine's own picture of the head. colours: (N, C) float32. donors: (N,) patches of `grain`.

    The grain is pinned to `origin_px`, so that it travels with the head. outlining: (T,) uint8; 0 for
    triangles that only colour what is inside the photo's outline, else STANDS or HIDES.
    """

    mesh: Mesh
    colours: Array
    donors: Array
    grain: Array
    outlining: Array
    origin_px: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Strip:
    """colour: (h, w, C) work pixels. alpha: (h, w) uint8. traits: (h, w, K). depth_cm: infinite off the sheet."""

    colour: Array
    alpha: Array
    traits: Array
    depth_cm: Array


def fragments(mesh: Mesh, box: Box, cull: bool) -> Fragments:
    return rasterise(mesh.points_px, mesh.depth_cm, mesh.triangles, box, cull)


def draw_warped(layer: Warped, box: Box, soft_px: int) -> Strip:
    """The one resampling of the photo. Where the sheet folds over itself, the edge is softened by `soft_px`."""
    drawn = fragments(layer.mesh, box, cull=False)
    whole, part = cv2.convertMaps(drawn.interpolate(layer.source_px, empty=2), None, cv2.CV_16SC2)  # type: ignore[call-overload]
    colour = np.atleast_3d(cv2.remap(layer.foreground, whole, part, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))
    alpha = cv2.remap(layer.alpha, whole, part, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    traits = drawn.interpolate(layer.traits)
    _soften_folds(drawn.depth_cm, colour, alpha, traits, soft_px)
    return Strip(colour, alpha, traits, drawn.depth_cm)


def paint(layer: Painted, drawn: Fragments, wanted: Array, opaque: int) -> Array:
    """(h, w, C) float32, set only where `wanted`. The first `opaque` channels take grain."""
    out = np.zeros((*wanted.shape, layer.colours.shape[1]), np.float32)
    corner = (drawn.box.x, drawn.box.y)
    _paint(
        drawn.points_px,
        drawn.triangles,
        drawn.triangle,
        corner,
        wanted,
        layer.colours,
        layer.donors,
        layer.grain,
        layer.origin_px,
        opaque,
        out,
    )
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _soften_folds(depth: Array, colour: Array, alpha: Array, traits: Array, radius: int) -> None:
    height, width, channels = colour.shape
    fold = np.zeros((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            if depth[y, x] == np.inf:
                alpha[y, x] = 0
    for y in range(height - 1):
        for x in range(width - 1):
            across = abs(depth[y, x] - depth[y, x + 1]) > FOLD_CM and (alpha[y, x] | alpha[y, x + 1]) > 0
            if across or (abs(depth[y, x] - depth[y + 1, x]) > FOLD_CM and (alpha[y, x] | alpha[y + 1, x]) > 0):
                fold[max(y - radius + 1, 0) : y + radius + 1, max(x - radius + 1, 0) : x + radius + 1] = True
    rows, columns = np.nonzero(fold)
    sums = np.zeros((len(rows), channels + traits.shape[2] + 2), np.float32)
    for index in range(len(rows)):
        y, x = rows[index], columns[index]
        for v in range(max(y - radius, 0), min(y + radius + 1, height)):
            for u in range(max(x - radius, 0), min(x + radius + 1, width)):
                tent = (radius + 0.6 - abs(v - y)) * (radius + 0.6 - abs(u - x))
                solid = tent * (alpha[v, u] + 1e-3)
                for k in range(channels):
                    sums[index, k] += solid * colour[v, u, k]
                for k in range(traits.shape[2]):
                    sums[index, channels + k] += solid * max(traits[v, u, k], 0)
                sums[index, -2] += solid
                sums[index, -1] += tent
    for index in range(len(rows)):
        y, x, solid = rows[index], columns[index], sums[index, -2]
        for k in range(channels):
            colour[y, x, k] = sums[index, k] / solid * (1 + 1e-6)
        for k in range(traits.shape[2]):
            traits[y, x, k] = sums[index, channels + k] / solid
        alpha[y, x] = min(255, solid / sums[index, -1] + 0.5)


@njit(cache=True, nogil=True, error_model="numpy")
def _paint(
    points: Array,
    triangles: Array,
    winner: Array,
    corner: tuple[int, int],
    wanted: Array,
    colours: Array,
    donors: Array,
    grain: Array,
    origin: tuple[int, int],
    opaque: int,
    out: Array,
) -> None:
    height, width, channels = out.shape
    side = grain.shape[1]
    wrap = side - 1
    for y in range(height):
        row, stop = y + corner[1] - origin[1], 0
        while stop < width:
            # One run of pixels in one triangle.
            start, index = stop, winner[y, stop]
            stop += 1
            if index < 0 or not wanted[y, start]:
                continue
            while stop < width and winner[y, stop] == index and wanted[y, stop]:
                stop += 1
            a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
            at_b, at_c, step_b, step_c = shares(points, a, b, c, start + corner[0], y + corner[1])
            # Each vertex shifts its patch by its own amount, so that nothing repeats.
            shift_a, shift_b, shift_c = (a * _SHUFFLE) >> 8, (b * _SHUFFLE) >> 8, (c * _SHUFFLE) >> 8
            line_a = grain[donors[a], (row + shift_a) & wrap]
            line_b = grain[donors[b], (row + shift_b) & wrap]
            line_c = grain[donors[c], (row + shift_c) & wrap]
            for x in range(start, stop):
                column = x + corner[0] - origin[0]
                of_b, of_c = np.float32(at_b + step_b * (x - start)), np.float32(at_c + step_c * (x - start))
                of_a = np.float32(1) - of_b - of_c
                mixed = of_a * line_a[np.uintp((column + (shift_a >> 9)) & wrap)]
                mixed += of_b * line_b[np.uintp((column + (shift_b >> 9)) & wrap)]
                mixed += of_c * line_c[np.uintp((column + (shift_c >> 9)) & wrap)]
                # Different patches partly cancel; this gives the mixture its contrast back.
                gain = np.float32(1) + mixed / np.sqrt(of_a * of_a + of_b * of_b + of_c * of_c)
                for k in range(channels):
                    tone = (
                        of_a * colours[np.uintp(a), k] + of_b * colours[np.uintp(b), k] + of_c * colours[np.uintp(c), k]
                    )
                    out[y, np.uintp(x), k] = tone * gain if k < opaque else tone
