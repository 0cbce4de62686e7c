"""What each pixel of a person is: features, skin, hair, an ear, glasses, a hand or the body."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..detection.accessories import Accessories
from ..fields import blur, grow, ramp, signed_distance_px
from ..head.fit import Fit
from ..head.model import SKULL_CENTRE_CM
from ..photo import Array
from ..study import PX_PER_CM, Study
from ..vision.mesh import MIRROR, OVAL
from .beard import beard
from .proxy import Proxy

_NOSE = [6, 129, 358, 2, 4, 98, 327]
_EYE_AND_BROW = [70, 63, 105, 66, 107, 55, 133, 145, 163, 33, 46]
_LIPS = [61, 92, 167, 393, 322, 291, 321, 314, 17, 84, 91]


@dataclass(frozen=True, eq=False)
class Regions:
    """(h, w) float32 images over the study. Those without a unit go from 0 to 1, and may overlap.

    off_head_cm: the distance from the bare head and its beard, negative on them.
    off_outline_cm: the same from the person's smoothed outline.
    shell_cm: (h, w, 3), head frame; where each pixel's ray passes closest to the axis of skull and neck. That is where
        it would graze any round shape about them, so it is where the outline of hair or a hat lies.
    features: eyes, brows and mouth. skin: what has its colour. face: bare skin on the head.
    contour: along the head's outline and the jaw line.
    ears: what is surely an ear, outside the head. pinnae: the whole of each, with its shadows and earrings.
    throat: the band below the jaw. body: the neck and all below it. in_front: glasses, or a pen.
    """

    off_head_cm: Array
    off_outline_cm: Array
    shell_cm: Array
    nose: Array
    features: Array
    skin: Array
    face: Array
    contour: Array
    ears: Array
    pinnae: Array
    throat: Array
    body: Array
    in_front: Array
    hands: Array


def find_regions(study: Study, fit: Fit, proxy: Proxy, accessories: Accessories) -> Regions:
    head = proxy.head | grow(study.hull(study.landmarks_px[OVAL]), -1)
    head |= beard(study, head)
    off_head_cm = blur(signed_distance_px(head), 1.5) / PX_PER_CM
    off_outline_cm = blur(signed_distance_px(blur(study.matte, 0.6 * PX_PER_CM) > 0.5), 2.0) / PX_PER_CM
    shell_cm = _shell_cm(study, fit)
    low = ramp(shell_cm[..., 1], 4.0, 8.0)
    skin = blur(study.skin_continued, 1.5)
    near_ear = blur(grow(proxy.ears, 1.2 * PX_PER_CM), 2.0)
    in_front_px = [study.from_photo_px(part_px) for part_px in accessories.in_front_px]
    hands_px = [study.from_photo_px(_with_forearm(hand_px)) for hand_px in accessories.hands_px]
    marks_px = study.landmarks_px
    ears = near_ear * ramp(off_head_cm, 0.15, 0.6) * blur(study.skin * study.matte, 1.0) * (1 - low)
    body = np.maximum(blur(proxy.body, 3.0) * ramp(shell_cm[..., 1], 2.0, 6.0), ramp(shell_cm[..., 1], 12.0, 18.0))
    body *= ramp(off_head_cm, 0.0, 0.6)
    features = _around(study, [marks_px[part] for part in (_EYE_AND_BROW, MIRROR[_EYE_AND_BROW], _LIPS)], 0.0)
    contour = np.maximum(_ring(off_outline_cm) * (1 - body), _ring(off_head_cm) * ramp(shell_cm[..., 1], -6.0, -3.0))
    # The far brow of a turned head makes the outline, and is still a brow.
    contour *= 1 - features * ramp(np.array(abs(fit.pose.angles_deg[0])), 12, 28)
    return Regions(
        off_head_cm=off_head_cm,
        shell_cm=shell_cm,
        nose=_around(study, [marks_px[_NOSE]], 0.2),
        features=features,
        skin=skin,
        face=ramp(off_head_cm, 0.6, 0.2) * np.maximum(skin, ramp(shell_cm[..., 1], 0.0, 3.0)),
        off_outline_cm=off_outline_cm,
        contour=contour,
        ears=ears,
        pinnae=_pinnae(study, proxy, ears, off_head_cm),
        throat=body * ramp(off_head_cm, 5.0, 2.5),
        body=body,
        in_front=_around(study, in_front_px, 0.1),
        hands=_around(study, hands_px, 0.9),
    )


def _pinnae(study: Study, proxy: Proxy, ears: Array, off_head_cm: Array) -> Array:
    outside = grow(ears > 0.3, 0.9 * PX_PER_CM) & (off_head_cm > 0)
    return blur(outside | grow(proxy.ears_in_view & (study.skin * study.matte > 0.5), 0.8 * PX_PER_CM), 1.0)


def _ring(off_cm: Array) -> Array:
    return ramp(abs(off_cm - 0.2), 0.55, 0.25)


def _around(study: Study, parts_px: Sequence[Array], margin_cm: float) -> Array:
    if not parts_px:
        return np.zeros_like(study.matte)
    inside = np.any([study.hull(part_px) for part_px in parts_px], 0)
    return ramp(signed_distance_px(inside) / PX_PER_CM, margin_cm + 0.4, margin_cm - 0.1)


def _with_forearm(hand_px: Array) -> Array:
    wrist_px, knuckle_px = hand_px[[0, 9]]
    return np.vstack([hand_px, wrist_px + 0.5 * (wrist_px - knuckle_px)])


def _shell_cm(study: Study, fit: Fit) -> Array:
    eye_cm = fit.pose.to_head(np.zeros(3))
    rays = fit.camera.lift(study.grid_px, 1.0) @ fit.pose.rotation
    to_axis_cm = SKULL_CENTRE_CM - eye_cm
    by_skull = (rays @ to_axis_cm) / (rays**2).sum(2)
    by_neck = (rays[..., ::2] @ to_axis_cm[::2]) / (rays[..., ::2] ** 2).sum(2).clip(0.05)
    along = by_skull + (by_neck - by_skull) * ramp(eye_cm[1] + rays[..., 1] * by_skull, -3.0, 3.0)
    return np.asarray(eye_cm + rays * along.clip(0.5 * fit.pose.eyes_cm[2])[..., None], np.float32)
