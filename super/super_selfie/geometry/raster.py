"""A z-buffer rasteriser for triangle meshes, in the pixel frame of `camera`."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np
from numba import njit

from ..core.photo import Array, Box

NEAR_CM = 1.0


@dataclass(frozen=True, eq=False)
class Fragments:
    """The nearest triangle at each pixel centre of `box`.

    points_px: (N, 2) float64 and triangles: (T, 3) int32, as drawn.
    triangle: (height, width) int32, -1 where there is none.
    depth_cm: (height, width) float32, infinite where there is none.
    """

    points_px: Array
    triangles: Array
    box: Box
    triangle: Array
    depth_cm: Array

    @property
    def covered(self) -> Array:
        return self.triangle >= 0

    def interpolate(self, values: Array, empty: float = 0.0) -> Array:
        """Spread (N, K) vertex values over the pixels, linearly on screen: (height, width, K) float32."""
        values = np.ascontiguousarray(values, np.float32)
        out = np.empty((*self.triangle.shape, values.shape[1]), np.float32)
        _interpolate(self.points_px, self.triangles, self.triangle, self.box.x, self.box.y, values, float(empty), out)
        return out


def rasterise(points_px: Array, depth_cm: Array, triangles: Array, box: Box, cull: bool = True) -> Fragments:
    """Draw a mesh. With `cull`, only triangles that run clockwise on screen, which face the camera."""
    points_px = np.ascontiguousarray(points_px, np.float64)
    triangles = np.ascontiguousarray(triangles, np.int32)
    triangle = np.full((box.height, box.width), -1, np.int32)
    nearest_cm = np.full((box.height, box.width), np.inf, np.float32)
    _scan(points_px, np.ascontiguousarray(depth_cm, np.float64), triangles, box.x, box.y, cull, triangle, nearest_cm)
    return Fragments(points_px, triangles, box, triangle, nearest_cm)


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _shares(points: Array, a: int, b: int, c: int, x: int, y: int) -> tuple[float, float, float, float]:
    """How much of corners b and c a pixel takes, and how that changes with each step to the right."""
    ux, uy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    vx, vy = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
    dx, dy, per_area = x - points[a, 0], y - points[a, 1], 1 / (ux * vy - uy * vx)
    return (dx * vy - dy * vx) * per_area, (dy * ux - dx * uy) * per_area, vy * per_area, -uy * per_area


@njit(cache=True, nogil=True, inline="always")
def _crossing(points: Array, upper: int, lower: int, y: int) -> float:
    # Both triangles on an edge compute the very same number, so no pixel falls between them.
    share = (y - points[upper, 1]) / (points[lower, 1] - points[upper, 1])
    return float(points[upper, 0] + share * (points[lower, 0] - points[upper, 0]))


@njit(cache=True, nogil=True, error_model="numpy")
def _scan(
    points: Array, depth: Array, triangles: Array, left: int, top: int, cull: bool, winner: Array, nearest: Array
) -> None:
    height, width = winner.shape
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        ax, bx, cx = points[a, 0], points[b, 0], points[c, 0]
        if max(ax, bx, cx) < left or min(ax, bx, cx) > left + width:
            continue
        ay, by, cy = points[a, 1], points[b, 1], points[c, 1]
        first, last = max(top, ceil(min(ay, by, cy))), min(top + height, ceil(max(ay, by, cy)))
        if first >= last or not min(depth[a], depth[b], depth[c]) > NEAR_CM:
            continue
        ux, uy, vx, vy = bx - ax, by - ay, cx - ax, cy - ay
        area = ux * vy - uy * vx
        if not (area > 1e-12 or (area < -1e-12 and not cull)):
            continue
        uz, vz, az = depth[b] - depth[a], depth[c] - depth[a], depth[a]
        slope_x, slope_y = (uz * vy - vz * uy) / area, (vz * ux - uz * vx) / area
        if points[a, 1] > points[b, 1]:
            a, b = b, a
        if points[b, 1] > points[c, 1]:
            b, c = c, b
        if points[a, 1] > points[b, 1]:
            a, b = b, a
        for y in range(first, last):
            long = _crossing(points, a, c, y)
            short = _crossing(points, a, b, y) if y < points[b, 1] else _crossing(points, b, c, y)
            start, stop = -floor(-min(long, short)), -floor(-max(long, short))
            row_z = az + slope_y * (y - ay) - slope_x * ax
            for x in range(max(left, start), min(left + width, stop)):
                z = row_z + slope_x * x
                if z < nearest[y - top, x - left]:
                    nearest[y - top, x - left] = z
                    winner[y - top, x - left] = index


@njit(cache=True, nogil=True, error_model="numpy")
def _interpolate(
    points: Array, triangles: Array, winner: Array, left: int, top: int, values: Array, empty: float, out: Array
) -> None:
    height, width, count = out.shape
    for y in range(height):
        x = 0
        while x < width:
            index, stop = winner[y, x], x + 1
            while stop < width and winner[y, stop] == index:
                stop += 1
            if index < 0:
                out[y, x:stop] = empty
            else:
                a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
                at_b, at_c, step_b, step_c = _shares(points, a, b, c, x + left, y + top)
                for k in range(count):
                    to_b, to_c = values[b, k] - values[a, k], values[c, k] - values[a, k]
                    value, step = values[a, k] + at_b * to_b + at_c * to_c, step_b * to_b + step_c * to_c
                    for along in range(stop - x):
                        out[y, x + along, k] = value + step * along
            x = stop
