"""Finds a pair of glasses, thin-rimmed or rimless too, by the closed line round each eye and the bridge between."""

import cv2
import numpy as np
from numba import njit

from ..core.operators import blur, sample
from ..core.photo import Array, Box, Photo, display
from ..geometry.camera import EYE_SPACING_CM
from . import anatomy
from .crops import as_complex, as_xy
from .landmarks import eye_spacing_px

_PX_PER_CM = 16.0
_ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)  # from the temple's side, downwards first
_SIZES = np.geomspace(0.58, 1.6, 64)  # of a lens, against the usual one
_USUAL_CM = 1 / (abs(np.cos(_ANGLES) / 2.75) ** 2.4 + abs(np.sin(_ANGLES) / 2.35) ** 2.4) ** (1 / 2.4)
_CENTRE_CM = 0.25 + 0.6j  # of a lens, outwards and down from its eye
_CHEEK = (_ANGLES > 0.6) & (_ANGLES < 2.5)  # where a bare face has no sharp line
_STEP_COST = 0.12
_LEAST_EVIDENCE = 1e-3  # the rim's contrast times the bridge's; thin metal has 4e-3, most bare faces under 2e-4
_FRAME_CM = 0.3 + 0.45 * np.exp(-(((_ANGLES - 5.85) / 0.3) ** 2))  # beyond the line that is found; more at the hinge


def find_glasses(photo: Photo, landmarks_px: Array) -> Array | None:
    """(2, K, 2): the outline of the frame round each lens, in the photo's pixels. None for a face without glasses."""
    px_per_cm = eye_spacing_px(landmarks_px) / EYE_SPACING_CM
    box = Box.around(landmarks_px[anatomy.OUTER_CORNERS, :2], 6 * px_per_cm, photo.width, photo.height)
    rgb = display(photo, round(max(box[2:]) * _PX_PER_CM / px_per_cm), box)
    level = np.log(rgb.astype(np.float32) + 25)

    def read(points: Array) -> Array:
        return sample(level, (as_xy(points) - box[:2] + 0.5) * (len(rgb) / box.height) - 0.5)

    points = as_complex(landmarks_px)
    eyes = np.array([points[anatomy.LEFT_EYE].mean(), points[anatomy.RIGHT_EYE].mean()])
    right = (eyes[1] - eyes[0]) / EYE_SPACING_CM
    down = 1j * right / abs(right) * px_per_cm
    ahead = 0.8 * ((points[anatomy.BRIDGE] - eyes.mean()) / right).real * right  # the parallax of a turned face
    polar_cm = _CENTRE_CM + (_USUAL_CM * np.exp(1j * _ANGLES))[:, None] * _SIZES
    rays = np.array(
        [
            eye + ahead + side * right * polar_cm.real + down * polar_cm.imag
            for eye, side in zip(eyes, (-1, 1), strict=True)
        ]
    )

    lines = np.array([_lines(read(one)) for one in rays])
    own = np.tanh(lines / 0.08)
    # A pair is symmetric, and brows, hair and reflections seldom are.
    twin = np.array([cv2.dilate(one, np.ones((3, 7), np.uint8)) for one in own[::-1]])
    gains = own * (0.4 + twin) - 0.6 * np.log(_SIZES) ** 2 - 5 * (polar_cm.real < 0.2 - EYE_SPACING_CM / 2)
    paths = np.array([_best_loop(np.ascontiguousarray(one, float)) for one in gains])
    along = np.take_along_axis(lines, paths[..., None], 2)[..., 0]
    rim = np.percentile(along[:, _CHEEK], 30, axis=1).mean()

    bridge_cm = np.linspace(-0.45, 0.45, 7)[:, None] * right + np.linspace(-1.8, 1.5, 60) * down
    bridge = np.median(_lines(read(points[anatomy.NASION] + bridge_cm)), 0).max()
    if rim * bridge < _LEAST_EVIDENCE:
        return None
    rims = np.take_along_axis(rays, paths[..., None], 2)[..., 0]
    away = rims - rims.mean(1, keepdims=True)
    return as_xy(rims + away / abs(away) * _FRAME_CM * px_per_cm)


def _lines(level: Array) -> Array:
    """How strongly a thin line, or the edge of a thick one, runs down the columns of an (h, w, 3) image."""
    fine, coarse = (
        cv2.GaussianBlur(level, (0, 0), sigma, sigmaY=0.8, borderType=cv2.BORDER_REPLICATE) for sigma in (0.7, 2.5)
    )
    return blur(np.sqrt(((fine - coarse) ** 2).mean(2)), 0.8)


@njit(cache=True, nogil=True)
def _best_loop(gains: Array) -> Array:
    """The column in each row of the smooth path with the most gain. It goes round three times, so that it closes."""
    rows, columns = gains.shape
    best, came_from = np.zeros(columns), np.zeros((3 * rows, columns), np.int64)
    for row in range(3 * rows):
        reached = np.full(columns, -np.inf)
        for column in range(columns):
            for before in range(max(0, column - 3), min(columns, column + 4)):
                total = best[before] - _STEP_COST * (column - before) ** 2
                if total > reached[column]:
                    reached[column], came_from[row, column] = total, before
        best = reached + gains[row % rows]
    path = np.full(3 * rows, np.argmax(best))
    for row in range(3 * rows - 1, 0, -1):
        path[row - 1] = came_from[row, path[row]]
    return path[rows : 2 * rows]
