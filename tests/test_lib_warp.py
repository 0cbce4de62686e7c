"""The solve, on a plain grid."""

import numpy as np
import pytest

from super_selfie.reconstruction.stiffness import Material
from super_selfie.reconstruction.warp_mesh import Grid, assemble
from super_selfie.synthesis.warp import solve_warp

PX_PER_CM = 10.0
GRID = Grid.over(np.cumsum(np.linspace(2, 5, 40)), np.arange(0.0, 90, 3), np.ones((30, 40), bool))
REST_PX = GRID.points_px
FREE = np.array([-np.inf, np.inf])[:, None, None] * np.ones_like(REST_PX)


def mesh(limits_px=FREE):
    material = Material(fidelity=1.0, bending=0.5, least=0.6, most=1.5, anisotropy=1.6)
    return assemble(GRID, np.tile(material.logarithms, (len(REST_PX), 1)), limits_px, PX_PER_CM)


def stretches(warped_px):
    old, new = (points[GRID.triangles[:, 1:]] - points[GRID.triangles[:, :1]] for points in (REST_PX, warped_px))
    jacobians = np.linalg.solve(old, new)
    return np.linalg.svd(jacobians, compute_uv=False), np.linalg.det(jacobians)


def test_a_motion_within_the_bounds_is_followed_exactly():
    targets_px = REST_PX @ [[1.1, 0.3], [-0.2, 0.9]] + (40, 25)
    assert solve_warp(mesh(), targets_px) == pytest.approx(targets_px, abs=1e-3)
    assert np.array_equal(solve_warp(mesh(), REST_PX), REST_PX)


@pytest.mark.parametrize("gap_px", [(25, 0), (-20, 0), (0, 25)])
def test_a_tear_or_a_fold_is_spread_out_within_the_bounds(gap_px):
    targets_px = REST_PX + (REST_PX[:, :1] > 60) * gap_px
    warped_px = solve_warp(mesh(), targets_px)
    lengths, areas = stretches(warped_px)
    assert areas.min() > 0
    assert lengths.min() > 0.55 and lengths.max() < 1.6 and (lengths[:, 0] / lengths[:, 1]).max() < 1.75
    far = REST_PX[:, 0] > 130
    assert warped_px[far] == pytest.approx(targets_px[far], abs=1.5)


def test_a_limit_is_hard_and_holds_one_way_only():
    bottom, limits_px = REST_PX[:, 1] == REST_PX[:, 1].max(), FREE.copy()
    limits_px[0, bottom, 1] = 0
    raised_px = solve_warp(mesh(limits_px), np.add(REST_PX, (6, -12)))
    assert (raised_px[bottom, 1] >= REST_PX[bottom, 1]).all()
    assert raised_px[bottom, 0] == pytest.approx(REST_PX[bottom, 0] + 6, abs=1)
    assert stretches(raised_px)[0].max() < 1.8
    assert solve_warp(mesh(limits_px), np.add(REST_PX, (0, 12))) == pytest.approx(np.add(REST_PX, (0, 12)), abs=1e-3)
