"""The depth of every pixel of the person, and how far each follows the head."""

from dataclasses import dataclass

import cv2
import numpy as np

from .camera import Camera, Pose
from .fields import blur, grow, ramp, signed_distance_px, spread
from .head.solid import SKULL_CENTRE_CM, Solid, draw
from .photo import Array
from .study import PX_PER_CM, Study

EAR_LOBE_CM = 5.0  # below the eyes; everything higher up turns with the head
JAW_STEP_CM = 1.2  # a smaller step from jaw to neck is a slope, not an occlusion
JAW_MARGIN_CM = 0.15  # neck left on the chin looks like its shadow; chin left on the neck is a second chin
_OPENINGS = (
    [33, 246, 160, 158, 157, 133, 154, 145, 163],
    [263, 466, 387, 385, 384, 362, 381, 374, 390],
    [61, 40, 37, 267, 270, 291, 321, 314, 84, 91],
)


@dataclass(frozen=True, eq=False)
class Relief:
    """Images of the study's size. Each layer holds z in cm, then the weight: 1 with the head, 0 with the chest.

    head, body: (h, w, 2), both continued everywhere. They agree along the head's edge, except at the jaw.
    edge_px: (h, w) distance to the head's edge, negative on the head.
    """

    head: Array
    body: Array
    edge_px: Array


def relief(study: Study, camera: Camera, pose: Pose, solid: Solid) -> Relief:
    on_head = (solid.weight > 0.95)[solid.triangles].all(1)
    head = draw(camera, study, solid.points_cm, solid.triangles[on_head])
    body = draw(camera, study, solid.points_cm, np.vstack([solid.triangles[~on_head], solid.chest]))
    weight, hair_cm = np.moveaxis(head.interpolate(np.c_[solid.weight, solid.hair_cm]), 2, 0)
    front = head.covered & (head.depth_cm < body.depth_cm + 0.5)
    depth_cm = _smooth_head(study, np.where(front, head.depth_cm, 0), front, hair_cm)
    near = spread(np.dstack([depth_cm, weight]), front)

    edge_px = blur(signed_distance_px(front), 1.0) - JAW_MARGIN_CM * PX_PER_CM
    behind = np.dstack([np.where(body.covered, body.depth_cm, 0), body.interpolate(solid.weight[:, None])])
    # Loose hair and hat brims lie in the plane through the middle of the skull.
    pixels = np.dstack(np.meshgrid(np.arange(study.frame.width), np.arange(study.frame.height)))
    rays = camera.lift(pixels, 1.0)
    middle_cm = pose.to_camera(SKULL_CENTRE_CM)
    plane_cm = (middle_cm @ middle_cm) / (rays @ middle_cm).clip(1e-3)
    high = pose.to_head(rays * plane_cm[..., None])[..., 1] < EAR_LOBE_CM
    loose = high & (edge_px > 2.5 * PX_PER_CM) & ~body.covered

    seen = body.covered & ~(front & (behind[..., 0] - near[..., 0] < JAW_STEP_CM)) & ~(front & high)
    joined = front & ~grow(seen, 2)
    values = np.where(joined[..., None], near, np.where(loose[..., None], np.dstack([plane_cm, loose]), behind))
    seen &= grow(body.covered, -1) | (behind[..., 1] > 0.1)
    far = spread(values, seen | joined | loose)
    soft = ramp(edge_px, 1.0 * PX_PER_CM, 5 * PX_PER_CM)[..., None] * (1, 0)
    far += (blur(far, 1.5 * PX_PER_CM) - far) * soft
    return Relief(near, blur(far, 0.8), edge_px)


def _smooth_head(study: Study, depth_cm: Array, covered: Array, hair_cm: Array) -> Array:
    """Close the eyes and mouth, whose hollows would smear lashes and teeth, and iron out what hair covers."""
    openings = np.zeros(covered.shape, np.uint8)
    for ring in _OPENINGS:
        cv2.fillConvexPoly(openings, cv2.convexHull(np.rint(study.landmarks_px[ring]).astype(np.int32)), (1,))
    closed_cm = spread(depth_cm, covered & ~grow(openings, 1))
    smooth_cm = blur(cv2.bilateralFilter(closed_cm, 5, 1.0, 1.5), 0.6)
    return np.asarray(smooth_cm + (blur(closed_cm, 0.8 * PX_PER_CM) - smooth_cm) * blur(ramp(hair_cm, 0.8, 2.5), 2))
