"""Decides for each ear whether it comes from the photo, has to be drawn, or lies under hair."""

from dataclasses import dataclass

import numpy as np

from ..fields import blur, grow, ramp, sample
from ..photo import Array
from ..study import PX_PER_CM, Study
from .fit import Fit
from .model import head_model

SEEN_CM2 = 3.0  # with less in view, the photo's ear would be smeared
CLEAR_CM2 = 5.0  # with more hair or hat around it, the outline is theirs
UNSEEN_CLEAR_CM2 = 1.5
OPEN_NECK_CM2 = 2.5


@dataclass(frozen=True, eq=False)
class Ears:
    """bare, invented, open_neck: (N,) True on that whole side of the head.

    open_neck: no hair, beard or collar is below the ear, so what a turn uncovers there is skin.
    pinna: (N,) 1 on the ears proper.
    in_photo: (h, w) 1 where an ear, or what covers it, is in view. sticking_out: the same for bare ears only.
    """

    bare: Array
    invented: Array
    open_neck: Array
    pinna: Array
    in_photo: Array
    sticking_out: Array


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
    in_photo, sticking_out = np.zeros((2, *inside.shape), np.float32)
    for side in (-1, 1):
        whole = study.draw(
            fit.camera, seen_cm, model.triangles[(pinna * side_of * side > 0.5)[model.triangles].all(1)]
        ).covered
        seen = (signed * side > 0.5) & inside
        around = grow(whole, 1.6 * PX_PER_CM)
        below = (sample(around.astype(np.float32), study.grid_px - 2.5 * down_px) > 0.5) & ~around
        covering_cm2 = (around & extra).sum() * cm2_per_px + 2 * (below & extra).sum() * cm2_per_px
        zone = ramp(blur(seen | (grow(seen, 1.2 * PX_PER_CM) & ~grow(drawn.covered, -1)), 1.0), 0.2, 0.8)
        if seen.sum() * cm2_per_px >= SEEN_CM2:
            in_photo += zone
            bare[side_of == side] = covering_cm2 < CLEAR_CM2
            sticking_out += zone * (covering_cm2 < CLEAR_CM2)
        else:
            beside = study.skin[around & inside & (study.outline[..., 0] > -1.2 * PX_PER_CM)]
            clear = covering_cm2 < UNSEEN_CLEAR_CM2 and beside.size > 0 and beside.mean() > 0.3
            bare[side_of == side] = invented[side_of == side] = clear
        brink = below & inside & (study.outline[..., 0] > -PX_PER_CM) & (study.outline[..., 0] < -1)
        smooth_skin = brink.any() and (study.skin * (study.plainest < 0.04))[brink].mean() > 0.55
        open_neck[side_of == side] = smooth_skin and covering_cm2 < OPEN_NECK_CM2
    return Ears(bare, invented, open_neck, pinna, in_photo.clip(0, 1), sticking_out.clip(0, 1))
