"""What each pixel of a person is: features, skin, hair, an ear, glasses, a hand or the body."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.operators import blur, dilate, signed_distance_px, smoothstep
from ..core.photo import Array
from ..detection import anatomy
from ..detection.accessories import Accessories
from ..detection.landmarks import MIRROR, OVAL
from ..geometry.head_model import SKULL_CENTRE_CM
from .beard import beard
from .fit import Fit
from .proxy import Proxy
from .working_crop import PX_PER_CM, WorkingCrop


@dataclass(frozen=True, eq=False)
class Regions:
    """(h, w) float32 images over the crop. Those without a unit go from 0 to 1, and may overlap.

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


def find_regions(crop: WorkingCrop, fit: Fit, proxy: Proxy, accessories: Accessories) -> Regions:
    head = proxy.head | dilate(crop.hull(crop.landmarks_px[OVAL]), -1)
    head |= beard(crop, head)
    off_head_cm = blur(signed_distance_px(head), 1.5) / PX_PER_CM
    off_outline_cm = blur(signed_distance_px(blur(crop.matte, 0.6 * PX_PER_CM) > 0.5), 2.0) / PX_PER_CM
    shell_cm = _shell_cm(crop, fit)
    low = smoothstep(shell_cm[..., 1], 4.0, 8.0)
    skin = blur(crop.skin_continued, 1.5)
    near_ear = blur(dilate(proxy.ears, 1.2 * PX_PER_CM), 2.0)
    in_front_px = [crop.from_photo_px(part_px) for part_px in accessories.in_front_px]
    hands_px = [crop.from_photo_px(_with_forearm(hand_px)) for hand_px in accessories.hands_px]
    marks_px = crop.landmarks_px
    ears = near_ear * smoothstep(off_head_cm, 0.15, 0.6) * blur(crop.skin * crop.matte, 1.0) * (1 - low)
    body = np.maximum(
        blur(proxy.body, 3.0) * smoothstep(shell_cm[..., 1], 2.0, 6.0), smoothstep(shell_cm[..., 1], 12.0, 18.0)
    )
    body *= smoothstep(off_head_cm, 0.0, 0.6)
    features = _around(
        crop,
        [marks_px[part] for part in (anatomy.LEFT_EYE_AND_BROW, MIRROR[anatomy.LEFT_EYE_AND_BROW], anatomy.LIPS)],
        0.0,
    )
    contour = np.maximum(
        _ring(off_outline_cm) * (1 - body), _ring(off_head_cm) * smoothstep(shell_cm[..., 1], -6.0, -3.0)
    )
    return Regions(
        off_head_cm=off_head_cm,
        shell_cm=shell_cm,
        nose=_around(crop, [marks_px[anatomy.NOSE]], 0.2),
        features=features,
        skin=skin,
        face=smoothstep(off_head_cm, 0.6, 0.2) * np.maximum(skin, smoothstep(shell_cm[..., 1], 0.0, 3.0)),
        off_outline_cm=off_outline_cm,
        contour=contour,
        ears=ears,
        pinnae=_pinnae(crop, proxy, ears, off_head_cm),
        throat=body * smoothstep(off_head_cm, 5.0, 2.5),
        body=body,
        in_front=_around(crop, in_front_px, 0.1),
        hands=_around(crop, hands_px, 0.9),
    )


def _pinnae(crop: WorkingCrop, proxy: Proxy, ears: Array, off_head_cm: Array) -> Array:
    outside = dilate(ears > 0.3, 0.9 * PX_PER_CM) & (off_head_cm > 0)
    return blur(outside | dilate(proxy.ears_in_view & (crop.skin * crop.matte > 0.5), 0.8 * PX_PER_CM), 1.0)


def _ring(off_cm: Array) -> Array:
    return smoothstep(abs(off_cm - 0.2), 0.55, 0.25)


def _around(crop: WorkingCrop, parts_px: Sequence[Array], margin_cm: float) -> Array:
    if not parts_px:
        return np.zeros_like(crop.matte)
    inside = np.any([crop.hull(part_px) for part_px in parts_px], 0)
    return smoothstep(signed_distance_px(inside) / PX_PER_CM, margin_cm + 0.4, margin_cm - 0.1)


def _with_forearm(hand_px: Array) -> Array:
    wrist_px, knuckle_px = hand_px[[0, 9]]
    return np.vstack([hand_px, wrist_px + 0.5 * (wrist_px - knuckle_px)])


def _shell_cm(crop: WorkingCrop, fit: Fit) -> Array:
    eye_cm = fit.pose.to_head(np.zeros(3))
    rays = fit.camera.lift(crop.grid_px, 1.0) @ fit.pose.rotation
    to_axis_cm = SKULL_CENTRE_CM - eye_cm
    by_skull = (rays @ to_axis_cm) / (rays**2).sum(2)
    by_neck = (rays[..., ::2] @ to_axis_cm[::2]) / (rays[..., ::2] ** 2).sum(2).clip(0.05)
    along = by_skull + (by_neck - by_skull) * smoothstep(eye_cm[1] + rays[..., 1] * by_skull, -3.0, 3.0)
    return np.asarray(eye_cm + rays * along.clip(0.5 * fit.pose.eyes_cm[2])[..., None], np.float32)
