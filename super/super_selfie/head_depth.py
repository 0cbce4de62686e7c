"""Turns the closed head's depth into one that the photo's pixels can ride on without smears or lumps."""

import cv2
import numpy as np

from .camera import Camera, Pose
from .fields import blur, grow, ramp, signed_distance_px, spread
from .head.solid import Solid
from .photo import Array
from .study import PX_PER_CM, Study

TUCK_CM = 1.2
EAR_DEPTH_CM = 3.0  # from its root to its rim
RIM_SMOOTHING_CM = 1.5
_RIM_LEVELS_PX = np.array([-9, -6, -4, -2.5, -1.2, 0, 1.5, 4])
_OPENINGS = (
    [33, 246, 160, 158, 157, 133, 154, 145, 163],
    [263, 466, 387, 385, 384, 362, 381, 374, 390],
    [61, 40, 37, 267, 270, 291, 321, 314, 84, 91],
)


def smoothed(study: Study, depth_cm: Array, head: Array, hair_cm: Array, ears: Array, drawn: Array) -> Array:
    """Close the eyes and mouth, whose hollows would smear lashes and teeth, and iron out ears, hair and the rim."""
    openings = np.zeros(head.shape, np.uint8)
    for ring in _OPENINGS:
        cv2.fillConvexPoly(openings, cv2.convexHull(np.rint(study.landmarks_px[ring]).astype(np.int32)), (1,))
    closed_cm = spread(depth_cm, head & ~grow(openings, 1))
    smooth_cm = blur(cv2.bilateralFilter(closed_cm, 5, 1.0, 1.5), 1.0)
    # Where the surface falls away, the pixel grid makes its depth ripple along the outline.
    smooth_cm += (blur(closed_cm, 2.4) - smooth_cm) * ramp(blur(head, 2.0), 0.99, 0.8)
    smooth_cm += (blur(closed_cm, 0.8 * PX_PER_CM) - smooth_cm) * blur(ramp(hair_cm, 0.8, 2.5), 2)
    # A real ear's folds are not where the model's are. Its rim must stay with one that is drawn, though.
    on_ear = (ears > 0.5) * head * (1 + 100 * drawn)
    flat_cm = blur(closed_cm * on_ear, 1.2 * PX_PER_CM) / np.maximum(blur(on_ear, 1.2 * PX_PER_CM), 1e-9)
    return np.asarray(smooth_cm + (flat_cm - smooth_cm) * blur(ears, 1.5))


def jaw_tuck_cm(study: Study, head: Array, height_cm: Array, beard: Array) -> Array:
    """Smoothing flattens the jaw's rim, which would stick out as a lump on the side that turns away."""
    jaw = ramp(height_cm, 4.0, 6.5) * (1 - blur(grow(beard, PX_PER_CM), 3))
    rim = ramp(blur(head, 2.0), 0.9, 0.3) * ramp(study.outline[..., 0] / PX_PER_CM, -1.3, -0.4)
    return np.asarray(TUCK_CM * jaw * rim)


def ear_slope_cm(study: Study, skull: Array, ears: Array) -> Array:
    """Lean the little that shows of an ear from its root to its rim, so that it opens out as it comes into view."""
    from_root_px, to_rim_px = (blur(one, 1.5).clip(0) for one in (signed_distance_px(skull), -study.outline[..., 0]))
    width_px = from_root_px + to_rim_px + 0.5
    edge_on = ramp(blur(width_px, 3.0) / PX_PER_CM, 2.4, 1.2)
    return np.asarray(EAR_DEPTH_CM * edge_on * (from_root_px / width_px - 0.6) * blur(ears, 1.5))


def behind_ear(study: Study, camera: Camera, pose: Pose, solid: Solid, depth_cm: Array) -> Array:
    """Put hair that shows around the ear of a turned head on the skull, or it would stand off with the ear."""
    ears, turned = solid.ears.sticking_out, ramp(np.array(abs(pose.angles_deg[0])), 10, 25)
    if not (turned and ears.any()):
        return depth_cm
    lightness = spread(study.lab[..., 0], study.matte > 0.9)
    skin = (study.skin_continued > 0.5) & (lightness > 0.55 * np.percentile(lightness[ears >= ears.max() / 2], 75))
    hair = blur(~grow(grow(skin, PX_PER_CM), -PX_PER_CM - 1), 1.0) * blur(grow(ears > 0.1, PX_PER_CM), 2.0)
    skull = study.draw(camera, solid.points_cm - solid.ears_cm, solid.triangles[solid.on_head])
    skull_cm = blur(spread(skull.depth_cm, skull.covered), 2.0) + 1
    return np.asarray(depth_cm + (skull_cm - depth_cm).clip(0) * hair * turned)


def evened_rim(depth_cm: Array, head: Array, ears: Array) -> Array:
    """Smooth the depth along the head's edge but not across it. A ripple there would be a lump in the new outline."""
    edge_px = blur(signed_distance_px(head), 2.0)
    levels = np.arange(len(_RIM_LEVELS_PX))
    bands = (1 - abs(np.interp(edge_px, _RIM_LEVELS_PX, levels)[..., None] - levels)).clip(0).astype(np.float32)
    known = bands * ((1 - ears) * (edge_px > -12) * (edge_px < 7))[..., None]
    sigma_px = RIM_SMOOTHING_CM * PX_PER_CM
    even_cm = blur(known * depth_cm[..., None], sigma_px) / (blur(known, sigma_px) + 1e-9)
    share = ramp(edge_px, -7, -2.5) * ramp(edge_px, 10, 5) * ramp(blur(ears, 2.0), 0.4, 0.0)
    return np.asarray(depth_cm + ((even_cm * bands).sum(2) - depth_cm) * share)
