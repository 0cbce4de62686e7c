"""Gives glasses a smooth surface in front of the face, so that their frames stay straight."""

import numpy as np

from .camera import Camera, Pose
from .fields import blur, ramp, sample
from .photo import Array
from .study import Study

HALF_SIZE_CM = (7.2, 2.3)
FRONT_CM = 0.5  # head frame; a compromise between the frame and the eyes seen through it
LEAST_BRIDGE, PER_YAW_DEG = 0.13, 0.008  # from the side, the nose's own edge crosses there


def bridge_contrast(study: Study) -> float:
    """The sharpest line that crosses the whole top of the nose. A bare nose has none."""
    points_px = study.landmarks_px
    along_px = points_px[9] + np.linspace(0.15, 1, 20)[:, None, None] * (points_px[195] - points_px[9])
    across_px = np.linspace(-0.18, 0.18, 5)[:, None] * (points_px[362] - points_px[133])
    level = np.log(sample(study.lab[..., 0], along_px + across_px) + 20)
    lines = level[2:-2] - (level[:-4] + level[4:]) / 2
    return float(abs(np.median(lines, 1)).max())


def glasses(study: Study, camera: Camera, pose: Pose) -> tuple[Array, Array]:
    """(h, w) 1 over a pair of glasses, 0 without; and the depth of their surface."""
    rays, forward = camera.lift(study.grid_px, 1.0), pose.rotation[:, 2]
    depth_cm = (pose.eyes_cm @ forward + FRONT_CM) / (rays @ forward).clip(0.05)
    if bridge_contrast(study) < LEAST_BRIDGE + PER_YAW_DEG * abs(pose.angles_deg[0]):
        return np.zeros_like(study.matte), depth_cm
    head_cm = abs(pose.to_head(rays * depth_cm[..., None])[..., :2] - (0, 0.3))
    share = ramp(head_cm - HALF_SIZE_CM, 1.0, 0.0).prod(2)
    return blur(share, 1.0), depth_cm + 0.035 * head_cm[..., 0].clip(max=9) ** 2
