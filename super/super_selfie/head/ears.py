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
NARROW_CM2 = 6.0  # with less, only its rim shows, and the rest is drawn
# The most hair or hat that may lie around a bare ear: one that is seen, one that is not, and one that is partly drawn.
CLEAR_CM2, UNSEEN_CLEAR_CM2, NARROW_CLEAR_CM2 = 5.0, 3.0, 1.5
OPEN_NECK_CM2 = 1.25
_JAWS = {-1: [58, 172, 136, 150, 149, 176], 1: [288, 397, 365, 379, 378, 400]}


@dataclass(frozen=True, eq=False)
class Ears:
    """bare, invented, drawn, open_neck: (N,) True on that whole side of the head.

    invented: the photo shows too little of the ear to use. drawn: the same, or it shows the rim alone.
    open_neck: no hair, beard or collar is below the ear, so what a turn uncovers there is skin.
    pinna: (N,) 1 on the ears proper. redrawn_cm: (N, 3) head frame, what rounds and places the drawn ones.
    in_photo: (h, w) 1 where an ear, or what covers it, is in view. sticking_out: the same for bare ears only.
    glimpsed: (h, w) 1 on the strip of the outline where a little of an invented ear may show.
    """

    bare: Array
    invented: Array
    drawn: Array
    open_neck: Array
    pinna: Array
    redrawn_cm: Array
    in_photo: Array
    sticking_out: Array
    glimpsed: Array


@dataclass(frozen=True, eq=False)
class _Side:
    """One ear's part of `Ears`. zone: (h, w), its `glimpsed` if it is invented, else its `in_photo`."""

    bare: bool
    invented: bool
    drawn: bool
    open_neck: bool
    zone: Array


def find_ears(study: Study, fit: Fit, vertices_cm: Array) -> Ears:
    model = head_model()
    x_cm, y_cm, z_cm = model.mean_cm.T
    pinna = _pinna(vertices_cm)
    seen_cm = fit.pose.to_camera(vertices_cm)
    bust = study.draw(fit.camera, seen_cm, model.triangles)
    in_view = bust.interpolate((pinna * np.sign(x_cm))[:, None])[..., 0]
    sides, change_cm = [], np.zeros_like(vertices_cm)
    for side in (-1, 1):
        own = pinna * (x_cm * side > 0)
        whole = study.draw(fit.camera, seen_cm, model.triangles[(own > 0.5)[model.triangles].all(1)]).covered
        sides.append(_judge(study, fit, side, whole, (in_view * side > 0.5) & (study.matte > 0.5), bust.covered))
        if sides[-1].drawn:
            change_cm += redrawn_cm(study, fit, vertices_cm, own)

    flags = np.array([(one.bare, one.invented, one.drawn, one.open_neck) for one in sides])
    bare, invented, drawn, open_neck = flags[(x_cm > 0).astype(int)].T
    throat = open_neck.any() & (abs(x_cm) < 4) & (y_cm > 8) & (z_cm < 9)  # it belongs to both sides
    kinds = [(not one.invented, one.bare and not one.invented, one.invented) for one in sides]
    zones = (np.dstack([one.zone for one in sides]) @ np.array(kinds, np.float32)).clip(0, 1)
    return Ears(bare, invented, drawn, open_neck | throat, pinna, change_cm, *np.moveaxis(zones, 2, 0).copy())


def _pinna(vertices_cm: Array) -> Array:
    model = head_model()
    raised_cm, usual_cm = (points - model.earless @ points for points in (vertices_cm, model.mean_cm))
    height_cm = np.maximum(raised_cm[:, 0] * np.sign(model.mean_cm[:, 0]), np.linalg.norm(raised_cm, axis=1) - 0.3)
    # The skull above the ear curves out too.
    not_skull = np.maximum(ramp(model.mean_cm[:, 1], 0.3, 1.0), ramp(abs(usual_cm[:, 0]), 0.6, 0.9))
    return np.asarray(ramp(height_cm, 0.05, 0.35) * not_skull)


def _judge(study: Study, fit: Fit, side: int, whole: Array, seen: Array, bust: Array) -> _Side:
    """The masks cover the model's ear with nothing before it, the part that is in view, and the whole model."""
    down_px = np.diff(fit.camera.project(fit.pose.to_camera(np.array([[0, 0, 9], [0, 1, 9]]))), axis=0)[0]

    def lowered(mask: Array, by_cm: float) -> Array:
        return sample(mask.astype(np.float32), study.grid_px - by_cm * down_px) > 0.5

    inside, depth_cm = study.matte > 0.5, -study.outline[..., 0] / PX_PER_CM
    around = grow(whole, 1.6 * PX_PER_CM)
    below = lowered(around, 2.5) & ~around
    extra = inside & ~grow(bust, 0.6 * PX_PER_CM)
    seen_cm2, around_cm2, below_cm2 = np.sum([seen, around & extra, below & extra], (1, 2)) / (down_px @ down_px)
    # What hangs below counts only if it comes from around the ear: a beard or a ponytail leaves it bare.
    covering_cm2 = around_cm2 + 2 * min(below_cm2, 2 * around_cm2)
    open_neck = _turned_away(study, fit, side) or (
        below_cm2 < OPEN_NECK_CM2 and around_cm2 < CLEAR_CM2 and _edged_with_skin(study, below)
    )
    if seen_cm2 >= SEEN_CM2:
        # A real ear may be higher or stick out farther than the model's; below it is the jaw.
        beyond = lowered(grow(seen, 1.2 * PX_PER_CM), -0.7) & ~grow(bust, -1)
        narrow = covering_cm2 < NARROW_CLEAR_CM2 and seen_cm2 < NARROW_CM2
        return _Side(covering_cm2 < CLEAR_CM2, False, narrow, open_neck, ramp(blur(seen | beyond, 1.0), 0.2, 0.8))
    beside = study.skin[around & inside & (depth_cm < 1.2)]
    clear = bool(covering_cm2 < UNSEEN_CLEAR_CM2 and beside.size > 0 and beside.mean() > 0.3)
    strip = ramp(blur(grow(whole, 0.9 * PX_PER_CM), 1.5), 0.2, 0.7) * ramp(depth_cm, 0.9, 0.45)
    return _Side(clear, clear, clear, open_neck, strip * clear)


def _edged_with_skin(study: Study, where: Array) -> bool:
    brink = where & (study.outline[..., 0] > -PX_PER_CM) & (study.outline[..., 0] < -1)
    return bool(brink.any() and (study.skin * (study.plainest < 0.04))[brink].mean() > 0.55)


def _turned_away(study: Study, fit: Fit, side: int) -> bool:
    """Whether the face hides this side of the neck. Nothing hangs there if the jaw makes the outline."""
    jaw_cm = sample(study.outline[..., 0], study.landmarks_px[_JAWS[side]]) / PX_PER_CM
    return side * fit.pose.angles_deg[0] > (8 if jaw_cm.max() > -0.6 else 25)
