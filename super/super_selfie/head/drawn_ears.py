"""Shapes and places the model's ears where they have to stand in for the person's."""

import numpy as np

from ..fields import ramp, sample
from ..photo import Array
from ..study import Study
from .fit import Fit
from .model import head_model

ROUNDING_STEPS = 6
USUAL_LIFT_CM, MOST_LIFT_CM = 0.4, 1.5


def redrawn_cm(study: Study, fit: Fit, vertices_cm: Array, pinna: Array) -> Array:
    """(N, 3) to add in the head frame. It rounds and lifts the one ear on which `pinna` is 1."""
    stiffness = head_model().stiffness
    ear_cm = vertices_cm[pinna > 0.9]
    from_middle_cm = vertices_cm - ear_cm.mean(0)
    # The model's top and lobe are angular. The folds between them must stay.
    pace = 0.5 * pinna * (0.1 + 0.9 * ramp(abs(from_middle_cm[:, 1]), 1.2, 2.8)) / stiffness.diagonal()
    change_cm = np.zeros_like(vertices_cm)
    for _ in range(ROUNDING_STEPS):
        change_cm -= pace[:, None] * (stiffness @ (vertices_cm + change_cm))
    change_cm[:, 1] += 0.08 * from_middle_cm[:, 1] * pinna  # smoothing has shortened it
    change_cm[:, 1] -= _lift_cm(study, fit, ear_cm) * np.exp(-((np.linalg.norm(from_middle_cm, axis=1) / 5) ** 4))
    return change_cm


def uncrushed(free_cm: Array, pressed_cm: Array, ears: Array) -> Array:
    """Ears, which are -1 and 1 in `ears`, fold in behind the outline as a whole and so keep their curves."""
    points_cm = pressed_cm.copy()
    for side in (-1, 1):
        if (ear := ears * side > 0).any():
            places = np.c_[free_cm[ear], np.ones(ear.sum())]
            folded_cm = places @ np.linalg.lstsq(places, pressed_cm[ear], rcond=None)[0]
            points_cm[ear] += (folded_cm - pressed_cm[ear]) * abs(ears[ear, None])
    return points_cm


def _lift_cm(study: Study, fit: Fit, ear_cm: Array) -> float:
    """What brings the top of the ear to where the hair on the outline ends."""
    helix_cm = ear_cm[abs(ear_cm[:, 0]) > np.percentile(abs(ear_cm[:, 0]), 80)]
    lifts_cm = np.arange(-3.0, 3.1, 0.2)
    tops_px = fit.camera.project(fit.pose.to_camera(helix_cm[helix_cm[:, 1].argmin()] - np.outer(lifts_cm, (0, 1, 0))))
    outline = sample(study.outline, tops_px)
    skin = sample(study.skin, tops_px - outline[:, 1:] * (outline[:, :1] + 1.5))
    if not skin[0] > 0.5 > skin[-1]:
        return USUAL_LIFT_CM
    return float(np.clip(lifts_cm[np.cumsum(skin - 0.5).argmax()] + USUAL_LIFT_CM, 0, MOST_LIFT_CM))
