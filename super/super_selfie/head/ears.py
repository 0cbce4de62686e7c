"""Decides for each ear whether it comes from the photo, has to be drawn, or lies under hair."""

from dataclasses import dataclass

import numpy as np

from ..fields import blur, grow, ramp, sample
from ..photo import Array
from ..study import PX_PER_CM, Study
from .drawn_ears import redrawn_cm
from .fit import Fit
from .model import head_model

SEEN_CM2 = 3.0  # with less in view, the photo's ear would be smeared
CLEAR_CM2 = 5.0  # with more hair or hat around it, the outline is theirs
UNSEEN_CLEAR_CM2 = 3.0
OPEN_NECK_CM2 = 1.25
_JAWS = {-1: [58, 172, 136, 150, 149, 176], 1: [288, 397, 365, 379, 378, 400]}


@dataclass(frozen=True, eq=False)
class Ears:
    """bare, invented, open_neck: (N,) True on that whole side of the head.

    open_neck: no hair, beard or collar is below the ear, so what a turn uncovers there is skin.
    pinna: (N,) 1 on the ears proper. redrawn_cm: (N, 3) head frame, what rounds and places the invented ones.
    in_photo: (h, w) 1 where an ear, or what covers it, is in view. sticking_out: the same for bare ears only.
    glimpsed: (h, w) 1 on the strip of the outline where a little of an invented ear may show.
    """

    bare: Array
    invented: Array
    open_neck: Array
    pinna: Array
    redrawn_cm: Array
    in_photo: Array
    sticking_out: Array
    glimpsed: Array


def find_ears(study: Study, fit: Fit, vertices_cm: Array) -> Ears:
    model = head_model()
    side_of = np.sign(model.mean_cm[:, 0])
    raised_cm = vertices_cm - model.earless @ vertices_cm
    pinna = ramp(np.maximum(raised_cm[:, 0] * side_of, np.linalg.norm(raised_cm, axis=1) - 0.3), 0.05, 0.35)
    seen_cm = fit.pose.to_camera(vertices_cm)
    drawn = study.draw(fit.camera, seen_cm, model.triangles)
    signed = drawn.interpolate((pinna * side_of)[:, None])[..., 0]
    inside = study.matte > 0.5
    extra = inside & ~grow(drawn.covered, 0.6 * PX_PER_CM)
    down_px = np.diff(fit.camera.project(fit.pose.to_camera(np.array([[0, 0, 9], [0, 1, 9]]))), axis=0)[0]
    cm2_per_px = 1 / (down_px @ down_px)

    bare, invented, open_neck = np.zeros((3, len(pinna)), bool)
    in_photo, sticking_out, glimpsed = np.zeros((3, *inside.shape), np.float32)
    change_cm = np.zeros_like(vertices_cm)
    for side in (-1, 1):
        whole = study.draw(
            fit.camera, seen_cm, model.triangles[(pinna * side_of * side > 0.5)[model.triangles].all(1)]
        ).covered
        seen = (signed * side > 0.5) & inside
        around = grow(whole, 1.6 * PX_PER_CM)
        below = (sample(around.astype(np.float32), study.grid_px - 2.5 * down_px) > 0.5) & ~around
        around_cm2, below_cm2 = ((where & extra).sum() * cm2_per_px for where in (around, below))
        # What hangs below counts only if it comes from around the ear: a beard or a ponytail leaves it bare.
        covering_cm2 = around_cm2 + 2 * min(below_cm2, 2 * around_cm2)
        # A real ear may be higher or stick out farther than the model's; below it is the jaw.
        beyond = sample(grow(seen, 1.2 * PX_PER_CM).astype(np.float32), study.grid_px + 0.7 * down_px) > 0.5
        zone = ramp(blur(seen | (beyond & ~grow(drawn.covered, -1)), 1.0), 0.2, 0.8)
        if seen.sum() * cm2_per_px >= SEEN_CM2:
            in_photo += zone
            bare[side_of == side] = covering_cm2 < CLEAR_CM2
            sticking_out += zone * (covering_cm2 < CLEAR_CM2)
        else:
            beside = study.skin[around & inside & (study.outline[..., 0] > -1.2 * PX_PER_CM)]
            clear = covering_cm2 < UNSEEN_CLEAR_CM2 and beside.size > 0 and beside.mean() > 0.3
            bare[side_of == side] = invented[side_of == side] = clear
            if clear:
                glimpsed += ramp(blur(grow(whole, 0.9 * PX_PER_CM), 1.5), 0.2, 0.7)
                change_cm += redrawn_cm(study, fit, vertices_cm, pinna * (side_of == side))
        open_neck[side_of == side] = _turned_away(study, fit, side) or (
            below_cm2 < OPEN_NECK_CM2 and _edged_with_skin(study, below)
        )
    x_cm, y_cm, z_cm = model.mean_cm.T
    open_neck |= open_neck.any() & (abs(x_cm) < 4) & (y_cm > 8) & (z_cm < 9)  # the throat belongs to both sides
    glimpsed *= ramp(study.outline[..., 0] / PX_PER_CM, -0.9, -0.45)
    zones = (zone.clip(0, 1) for zone in (in_photo, sticking_out, glimpsed))
    return Ears(bare, invented, open_neck, pinna, change_cm, *zones)


def _edged_with_skin(study: Study, where: Array) -> bool:
    brink = where & (study.outline[..., 0] > -PX_PER_CM) & (study.outline[..., 0] < -1)
    return bool(brink.any() and (study.skin * (study.plainest < 0.04))[brink].mean() > 0.55)


def _turned_away(study: Study, fit: Fit, side: int) -> bool:
    """Whether the face hides this side of the neck. Nothing hangs there if the jaw makes the outline."""
    jaw_cm = sample(study.outline[..., 0], study.landmarks_px[_JAWS[side]]) / PX_PER_CM
    return side * fit.pose.angles_deg[0] > (8 if jaw_cm.max() > -0.6 else 25)
