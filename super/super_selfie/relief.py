"""The depth of every pixel of the person, and how far each follows the head."""

from dataclasses import dataclass

import cv2
import numpy as np

from .beard import beard
from .camera import Camera, Pose
from .fields import blur, gradient, grow, ramp, signed_distance_px, spread
from .glasses import glasses
from .head.model import head_model
from .head.solid import SKULL_CENTRE_CM, Solid
from .head_depth import behind_ear, ear_slope_cm, evened_rim, jaw_tuck_cm, smoothed
from .photo import Array, Box
from .study import PX_PER_CM, Study

EAR_LOBE_CM = 5.0  # below the eyes; everything higher up turns with the head
JAW_STEP_CM = 1.2  # a smaller step from jaw to neck is a slope, not an occlusion
JAW_MARGIN_CM = 0.12  # neck left on the chin looks like its shadow; chin left on the neck is a second chin
ENGINE_REACH_CM = 4.0  # a depth farther than this from the fitted head is a failed inversion, not a face
EASE_CM = 4.0  # hair beside the jaw goes over from head to shoulder in at least this much


@dataclass(frozen=True, eq=False)
class Relief:
    """Images of the study's size. Each layer holds z in cm, then the weight: 1 with the head, 0 with the chest.

    head, body: (h, w, 2), both continued everywhere. They agree along the head's edge, except at the jaw.
    edge_px: distance to the head's edge, negative on the head. outward: (h, w, 2) away from it.
    height_cm: y in the head frame.
    hair_cm: the hair's thickness.
    slivers: 1 on the edge of an ear that the photo hardly shows.
    glasses: 1 over them.
    beard: True where a beard covers the neck.
    """

    head: Array
    body: Array
    edge_px: Array
    outward: Array
    height_cm: Array
    hair_cm: Array
    slivers: Array
    glasses: Array
    beard: Array


def relief(study: Study, camera: Camera, pose: Pose, solid: Solid, engine_depth_cm: Array | None) -> Relief:
    """Where an engine gives a depth of its own, not NaN, it replaces the solid's."""
    on_head = solid.on_head
    invented = solid.drawn & (head_model().subdivision @ solid.ears.invented > 0.5)
    head = study.draw(camera, solid.points_cm, solid.triangles[on_head & ~invented[solid.triangles[:, 0]]])
    body = study.draw(camera, solid.points_cm, np.vstack([solid.triangles[~on_head], solid.chest]))
    front = head.covered & (head.depth_cm < body.depth_cm + 0.5)
    hair_cm = spread(head.interpolate(solid.hair_cm[:, None])[..., 0], front).clip(0)
    ears = solid.ears.sticking_out
    chin = beard(study, front)
    depth_cm = np.where(front, head.depth_cm, 0)
    if engine_depth_cm is not None:
        change_cm = (engine_depth_cm - depth_cm).clip(-ENGINE_REACH_CM, ENGINE_REACH_CM)
        depth_cm += spread(change_cm, front & np.isfinite(change_cm))
    pinna, drawn = np.moveaxis(head.interpolate(np.c_[solid.pinna, solid.drawn * solid.pinna]).clip(0), 2, 0)
    depth_cm = smoothed(study, depth_cm, front, hair_cm, ears, drawn)
    depth_cm += jaw_tuck_cm(study, front, pose.to_head(camera.lift(study.grid_px, depth_cm))[..., 1], chin)
    depth_cm += ear_slope_cm(study, front & (pinna < 0.3) & ~((ears > 0.5) & grow(drawn > 0.3, 1.5 * PX_PER_CM)), ears)
    depth_cm = evened_rim(behind_ear(study, camera, pose, solid, depth_cm), front, ears)
    frames, frames_cm = glasses(study, camera, pose)
    frames = frames * (1 - blur(solid.ears.in_photo * study.skin_continued, 1.5))
    near = np.dstack([depth_cm + (frames_cm - depth_cm).clip(max=0) * frames, np.ones_like(ears)]).astype(np.float32)
    front = front | chin | ((frames > 0.5) & (study.matte > 0.5))
    edge_px = blur(signed_distance_px(front), 2.2)
    edge_px -= _jaw_offset_px(study, edge_px, body.covered & ~grow(chin, 2)) + JAW_MARGIN_CM * PX_PER_CM

    weight, sideways_cm = np.moveaxis(body.interpolate(np.c_[solid.weight, abs(solid.rest_cm[:, 0])]), 2, 0)
    behind = np.dstack([np.where(body.covered, body.depth_cm, 0), weight])
    # Loose hair and hat brims lie in the plane through the middle of the skull.
    rays = camera.lift(study.grid_px, 1.0)
    middle_cm = pose.to_camera(SKULL_CENTRE_CM)
    plane_cm = (middle_cm @ middle_cm) / (rays @ middle_cm).clip(1e-3)
    height_cm = pose.to_head(rays * np.minimum(near[..., 0], plane_cm)[..., None])[..., 1].astype(np.float32)
    high = pose.to_head(rays * plane_cm[..., None])[..., 1] < EAR_LOBE_CM
    loose = high & (edge_px > 2.5 * PX_PER_CM) & ~body.covered

    # The jaw is cut from the neck alone. Hair that hangs beside it stays joined, or it would tear.
    bare = blur(study.skin * study.matte * ~front, PX_PER_CM / 2) > 0.5 * blur(study.matte * ~front, PX_PER_CM / 2)
    neck = body.covered & (sideways_cm < np.where(bare, 7.0, 3.5)) & ~(front & high)
    neck &= ~front | (behind[..., 0] - near[..., 0] > JAW_STEP_CM)
    trunk = grow(body.covered, -1) & (edge_px > EASE_CM * PX_PER_CM)
    joined = front & ~grow(neck, 0.8 * PX_PER_CM)
    values = np.where(joined[..., None], near, np.where(loose[..., None], np.dstack([plane_cm, loose]), behind))
    far = spread(values, neck | trunk | joined | loose)
    far[..., 0] += (blur(far[..., 0], 1.5 * PX_PER_CM) - far[..., 0]) * ramp(edge_px, 1.5 * PX_PER_CM, 6 * PX_PER_CM)
    # The film never quite reaches 0, and shoulders must stay exactly where they are.
    far[..., 1] = ((far[..., 1] - 0.04) / 0.96).clip(0) * np.maximum(high, ramp(edge_px / PX_PER_CM, 13, 7))
    not_hair = np.maximum(ramp(height_cm, 0.0, 1.2), ramp(study.skin_continued, 0.1, 0.5))
    return Relief(
        near,
        blur(far, 1.0),
        edge_px,
        gradient(blur(edge_px, PX_PER_CM)),
        height_cm,
        hair_cm,
        solid.ears.glimpsed * not_hair * (1 - frames),
        frames,
        chin,
    )


def _jaw_offset_px(study: Study, edge_px: Array, over_body: Array) -> Array:
    """How far outside the model's jaw line the photo's lies: where the brightness changes most."""
    contrast = abs((gradient(np.log(study.lab[..., 0] + 12)) * gradient(edge_px)).sum(2)).clip(max=0.2)
    where = over_body & (study.outline[..., 0] < -2)
    at = Box(
        *cv2.boundingRect(
            (grow(where & (abs(edge_px) < 6), 2 * PX_PER_CM) | (edge_px == edge_px.min())).astype(np.uint8)
        )
    ).slices
    offsets_px = np.arange(-4, 5, dtype=np.float32)
    bands = (1 - abs(edge_px[at][..., None] - offsets_px)).clip(0) * where[at][..., None]
    strength = blur(bands * contrast[at][..., None], 1.2 * PX_PER_CM) / (blur(bands, 1.2 * PX_PER_CM) + 0.01)
    odds = (strength + 0.01) ** 4 * np.exp(-((offsets_px / 4) ** 2))
    offset_px = np.zeros_like(edge_px)
    offset_px[at] = (odds @ offsets_px) / odds.sum(2)
    return blur(offset_px, PX_PER_CM / 2)
