"""The warp: the displacement u that minimises

    sum fidelity |u - target|^2  +  sum bending |second derivatives of u|^2

with every triangle's stretch within its bounds. It is solved by ADMM, in a fixed number of steps on one
factorisation, so the result is a continuous function of the targets.
"""

import numpy as np
from numba import njit
from scipy.linalg import cho_solve_banded

from ..core.operators import smoothstep
from ..core.photo import Array
from ..reconstruction.warp_mesh import LIMIT_COUPLING, WarpMesh

STEPS = 11
STILL_CM = (0.002, 0.02)  # less motion than this is none, so that what should stay is not resampled


def solve_warp(mesh: WarpMesh, targets_px: Array) -> Array:
    """(N, 2): where the vertices go, given where the true motion would take them."""
    moved_px = targets_px - mesh.rest_px
    pull = mesh.fidelity[:, None] * moved_px
    excess, beyond_px = np.zeros((len(mesh.triangles), 2), complex), np.zeros((len(mesh.limited), 2))
    for step in range(STEPS):
        forces = pull.copy()
        _bound(_complex(moved_px), mesh.triangles, mesh.slopes, mesh.coupling, mesh.bounds, excess, _complex(forces))
        beyond_px += moved_px[mesh.limited]
        within_px = beyond_px.clip(*mesh.limits_px)
        beyond_px -= within_px
        forces[mesh.limited] += LIMIT_COUPLING * (within_px - beyond_px)
        if step == 0:  # the targets may tear, and that is no debt for later steps
            excess[:], beyond_px[:] = 0, 0
        moved_px = np.ascontiguousarray(cho_solve_banded((mesh.factor, True), forces, check_finite=False))
    moved_px[mesh.limited] = moved_px[mesh.limited].clip(*mesh.limits_px)
    return np.asarray(mesh.rest_px + moved_px * smoothstep(np.hypot(*moved_px.T) / mesh.px_per_cm, *STILL_CM)[:, None])


def _complex(points: Array) -> Array:
    return points.view(complex)[:, 0]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _bound(
    moved: Array, triangles: Array, slopes: Array, coupling: Array, bounds: Array, excess: Array, forces: Array
) -> None:
    """Project each triangle's Jacobian onto its bounds, add up the `excess`, and add the pull back to `forces`."""
    for t in range(len(triangles)):
        # The Jacobian as z -> turn z + shear conj(z), whose singular values are |turn| +- |shear|.
        turn, shear = 1 + excess[t, 0], excess[t, 1]
        for k in range(3):
            turn += slopes[t, k] * moved[triangles[t, k]]
            shear += slopes[t, k].conjugate() * moved[triangles[t, k]]
        size = np.sqrt(turn.real**2 + turn.imag**2) + 1e-12
        skew = np.sqrt(shear.real**2 + shear.imag**2) + 1e-12
        least, most, anisotropy = bounds[t, 0], bounds[t, 1], bounds[t, 2]
        long, short = min(max(size + skew, least), most), min(max(size - skew, least), most)
        if long > anisotropy * short:
            short = min(max((anisotropy * long + short) / (anisotropy**2 + 1), least), most / anisotropy)
            long = anisotropy * short
        new_turn, new_shear = turn * ((long + short) / (2 * size)), shear * ((long - short) / (2 * skew))
        excess[t, 0], excess[t, 1] = turn - new_turn, shear - new_shear
        for k in range(3):
            forces[triangles[t, k]] += coupling[t] * (
                slopes[t, k].conjugate() * (new_turn - excess[t, 0] - 1) + slopes[t, k] * (new_shear - excess[t, 1])
            )
