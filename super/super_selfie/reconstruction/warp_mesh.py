"""The grid that carries the photo's pixels, with the parts of the warp's energy that no edit changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky_banded

from ..core.photo import Array

FINE_CM, COARSE_CM = 0.3, 1.2
# The factor grows as the cells to the power 1.5, so a group's lines are spread out, up to this many times as far.
MOST_CELLS, MOST_THINNING = 20_000, 3.0
COUPLING = 2.0  # of the bounds to the rest of the energy; it sets how fast the solve converges, not to what
LIMIT_COUPLING = 10.0  # the same for a vertex's limits


@dataclass(frozen=True, eq=False)
class Grid:
    """A rectangular grid, of which only some cells are used.

    xs_px, ys_px: its lines, in the photo. used: (rows, columns) boolean, the corners of those cells.
    triangles: (T, 3) int32, numbering the used vertices row by row.
    """

    xs_px: Array
    ys_px: Array
    used: Array
    triangles: Array

    @classmethod
    def over(cls, xs_px: Array, ys_px: Array, wanted: Array) -> Grid:
        """Two triangles for each cell that has a wanted corner."""
        number = np.arange(wanted.size).reshape(wanted.shape)
        corners = np.stack([number[:-1, :-1], number[:-1, 1:], number[1:, 1:], number[1:, :-1]], -1).reshape(-1, 4)
        corners = corners[wanted.ravel()[corners].any(1)]
        used = np.bincount(corners.ravel(), minlength=wanted.size) > 0
        triangles = (np.cumsum(used) - 1)[corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]
        return cls(xs_px, ys_px, used.reshape(wanted.shape), np.ascontiguousarray(triangles, np.int32))

    @property
    def points_px(self) -> Array:
        return np.dstack(np.meshgrid(self.xs_px, self.ys_px))[self.used]

    @property
    def diagonals_px(self) -> Array:
        """(N,) how far from each vertex its triangles reach, and a little more."""
        return np.asarray(1.2 * np.hypot(*np.meshgrid(np.gradient(self.xs_px), np.gradient(self.ys_px)))[self.used])


@dataclass(frozen=True, eq=False)
class WarpMesh:
    """N vertices and T triangles. Displacements are complex numbers x + iy, in pixels of the photo.

    rest_px: (N, 2). fidelity: (N,) each vertex's weight, times its area.
    slopes: (T, 3) complex; they weigh a triangle's displacements into their derivative by z, and their
        conjugates into that by z's conjugate.
    coupling: (T,). bounds: (T, 3) least and most stretch, and anisotropy.
    limited: (L,) the vertices with limits. limits_px: (2, L, 2) the least and the greatest displacement of each.
    factor: the Cholesky factor of the system's matrix, in LAPACK's lower band form.
    """

    rest_px: Array
    triangles: Array
    px_per_cm: float
    fidelity: Array
    slopes: Array
    coupling: Array
    bounds: Array
    limited: Array
    limits_px: Array
    factor: Array


def grid_lines_px(extent_px: Array, heads: Sequence[tuple[Array, float]]) -> list[Array]:
    """The xs and ys between (2, 2) corners, close together over each head's (corners_px, px_per_cm)."""
    at_px = np.linspace(extent_px[0], extent_px[1], 2000)
    steps_px = [
        np.minimum(FINE_CM * px_per_cm + 0.12 * np.maximum(low - at_px, at_px - high).clip(0), COARSE_CM * px_per_cm)
        for (low, high), px_per_cm in heads
    ]
    counts = np.cumsum((at_px[1] - at_px[0]) / np.min(steps_px, 0), 0)
    counts /= np.clip(np.sqrt(counts[-1].prod() / MOST_CELLS), 1, MOST_THINNING)
    return [
        np.interp(np.linspace(count[0], count[-1], round(count[-1]) + 2), count, along_px)
        for count, along_px in zip(counts.T, at_px.T, strict=True)
    ]


def assemble(grid: Grid, materials: Array, limits_px: Array, px_per_cm: float) -> WarpMesh:
    """`materials` is (N, 5), the logarithms of each vertex's `Material`; `limits_px` is (2, N, 2), infinite if free."""
    rest_px, triangles = grid.points_px, grid.triangles
    corners = (rest_px @ (1, 1j))[triangles]
    opposite = np.roll(corners, 1, 1) - np.roll(corners, -1, 1)
    area_px2 = (opposite[:, 0].conj() * opposite[:, 1]).imag / 2
    slopes = (1j * opposite).conj() / (4 * area_px2[:, None])
    area_cm2 = np.bincount(triangles.ravel(), area_px2.repeat(3) / 3) / px_per_cm**2
    fidelity = np.exp(materials[:, 0]) * area_cm2
    limited = np.isfinite(limits_px).any((0, 2))
    per_triangle = np.exp(materials[triangles].mean(1))
    # Narrow bounds are met nearly everywhere, and take a firmer hold.
    coupling = COUPLING * np.sqrt(per_triangle[:, 0] * per_triangle[:, 1]) / np.log(per_triangle[:, 4]) * area_px2

    rows = np.arange(len(triangles)).repeat(3)
    derivative = sparse.csr_matrix((slopes.ravel(), (rows, triangles.ravel())))
    stretching = 2 * (derivative.conj().T @ sparse.diags(coupling) @ derivative).real
    system = (
        sparse.diags(fidelity + LIMIT_COUPLING * limited)
        + stretching
        + _bending(grid, np.exp(materials[:, 1]) * area_cm2, px_per_cm)
    )
    lower = sparse.tril(system, format="coo")
    band = np.zeros((int((lower.row - lower.col).max()) + 1, len(rest_px)), order="F")
    band[lower.row - lower.col, lower.col] = lower.data
    factor = cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)
    bounds = np.ascontiguousarray(per_triangle[:, 2:], float)
    return WarpMesh(
        rest_px,
        triangles,
        px_per_cm,
        fidelity,
        slopes,
        coupling,
        bounds,
        np.flatnonzero(limited),
        limits_px[:, limited],
        factor,
    )


def _bending(grid: Grid, weight: Array, px_per_cm: float) -> sparse.csr_matrix:
    """The thin-plate energy, from the second differences that lie wholly on used vertices."""
    (same_x, first_x, second_x), (same_y, first_y, second_y) = (
        _differences(lines_px / px_per_cm) for lines_px in (grid.xs_px, grid.ys_px)
    )
    pairs = ((same_y, second_x), (second_y, same_x), (np.sqrt(2) * first_y, first_x))
    stencils = sparse.vstack([sparse.kron(*pair, format="csr") for pair in pairs], "csr")
    used = grid.used.ravel()
    stencils = stencils[abs(stencils) @ ~used == 0][:, used]
    touches = abs(stencils).sign()
    return stencils.T @ sparse.diags(np.exp(touches @ np.log(weight) / touches.getnnz(1))) @ stencils


def _differences(lines_cm: Array) -> list[sparse.csr_matrix]:
    """The identity, and the first and second derivatives along uneven lines."""
    operators = [sparse.identity(len(lines_cm), format="csr")]
    for _ in range(2):
        operators.append(sparse.diags(1 / np.diff(lines_cm)) @ (operators[-1][1:] - operators[-1][:-1]))
        lines_cm = (lines_cm[1:] + lines_cm[:-1]) / 2
    return operators
