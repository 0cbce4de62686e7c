"""The half of a turned head that faces away. As it comes back into view, the near half's mirror image takes over."""

from dataclasses import dataclass

import numpy as np

from .camera import Camera, Pose
from .fields import ramp
from .photo import Array
from .relief import Relief
from .study import PX_PER_CM, Study

MIRROR_DEG = (8.0, 14.0)  # of yaw, over which the mirror image comes into use
WHOLLY_DEG = (18.0, 30.0)  # and over which it takes the hair, and more of the face


@dataclass(frozen=True, eq=False)
class FarSide:
    """Images of the study's size.

    edge: 1 where the far side of the face makes the outline. face: 1 on that side, but not on its eye, which
    would look the other way, nor on the middle of the mouth. faces_out: 1 if that cheek is against the background, 0 if
    hair hangs beyond it.
    """

    edge: Array
    face: Array
    faces_out: float


def far_side(study: Study, camera: Camera, pose: Pose, relief: Relief) -> FarSide:
    yaw_deg = np.array(pose.angles_deg[0])
    across_cm = pose.to_head(camera.lift(study.grid_px, relief.head[..., 0]))[..., 0] * np.sign(yaw_deg)
    wholly = ramp(abs(yaw_deg), *WHOLLY_DEG)
    far = ramp(abs(yaw_deg), *MIRROR_DEG) * ramp(across_cm, -1, 1) * ramp(relief.height_cm + 9 * wholly, -5, -3)
    head_makes_outline = ramp((relief.edge_px - study.outline[..., 0]) / PX_PER_CM, 1.5, 0.7)
    thin_hair = np.maximum(ramp(relief.hair_cm, 2.0, 1.2), ramp(study.off_features_px / PX_PER_CM, 2.5, 1.5))
    own_px = study.landmarks_px[[473 if yaw_deg > 0 else 468, 13, 14]]
    mirrorable = ramp(np.linalg.norm(study.grid_px[:, :, None] - own_px, axis=3).min(2) / PX_PER_CM, 1.0, 1.8)
    face = wholly * ramp(across_cm, -0.5, 0.8) * ramp(relief.edge_px, 0, -2) * mirrorable * (1 - relief.glasses)
    bare = head_makes_outline * thin_hair
    cheek = (across_cm > 0) & (abs(relief.height_cm - 3) < 3) & (abs(study.outline[..., 0]) < 1)
    faces_out = float(ramp(bare[cheek].mean(), 0.3, 0.6)) if cheek.any() else 0.0
    return FarSide((far * bare).astype(np.float32), face.astype(np.float32), faces_out)
