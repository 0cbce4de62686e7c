"""Meshes ready to draw, in the pixels of the picture being made, and what they look like in one strip of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from .photo import Array, Box
from .raster import Fragments, rasterise

STANDS = 1  # a triangle that may stand outside the photo's outline
HIDES = 2  # and also hide photo that lies well behind it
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
        row = y + corner[1] - origin[1]
        for x in range(width):
            if not wanted[y, x] or winner[y, x] < 0:
                continue
            a, b, c = triangles[winner[y, x], 0], triangles[winner[y, x], 1], triangles[winner[y, x], 2]
            ux, uy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
            vx, vy = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
            dx, dy, per_area = x + corner[0] - points[a, 0], y + corner[1] - points[a, 1], 1 / (ux * vy - uy * vx)
            at_b, at_c = (dx * vy - dy * vx) * per_area, (dy * ux - dx * uy) * per_area
            at_a = 1 - at_b - at_c
            # Each vertex shifts its patch by its own amount, so that nothing repeats.
            column, mixed = x + corner[0] - origin[0], 0.0
            for vertex, share in ((a, at_a), (b, at_b), (c, at_c)):
                shift = (vertex * 2654435761) >> 8
                mixed += share * grain[donors[vertex], (row + shift) & wrap, (column + (shift >> 9)) & wrap]
            # Different patches partly cancel; this gives the mixture its contrast back.
            gain = 1 + mixed / np.sqrt(at_a * at_a + at_b * at_b + at_c * at_c)
            for k in range(channels):
                tone = at_a * colours[a, k] + at_b * colours[b, k] + at_c * colours[c, k]
                out[y, x, k] = tone * gain if k < opaque else tone
