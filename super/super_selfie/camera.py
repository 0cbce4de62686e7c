"""Coordinate frames, cameras and angles.

Pixels: x right, y down; the centre of the top-left pixel is (0, 0).
Camera frame, cm: x right, y down, z forward.
Head frame, cm: origin between the eyes; the camera's axes when the face looks straight into it, so the nose
points to -z. A head point p lies at `rotation @ p + eyes_cm` in the camera frame.
"""

from dataclasses import dataclass
from math import hypot

import numpy as np
from scipy.spatial.transform import Rotation

from .photo import Array

FULL_FRAME_DIAGONAL_MM = hypot(36, 24)
EYE_SPACING_CM = 6.3  # the adult average; it sets the scale of every head


@dataclass(frozen=True)
class Camera:
    """A pinhole camera and the size of its picture."""

    focal_px: float
    centre_px: tuple[float, float]
    width: int
    height: int

    @classmethod
    def of_lens(cls, focal_mm: float, width: int, height: int) -> "Camera":
        """The camera of an uncropped photo taken at a 35 mm equivalent focal length."""
        focal_px = focal_mm / FULL_FRAME_DIAGONAL_MM * hypot(width, height)
        return cls(focal_px, ((width - 1) / 2, (height - 1) / 2), width, height)

    @property
    def focal_mm(self) -> float:
        return self.focal_px / hypot(self.width, self.height) * FULL_FRAME_DIAGONAL_MM

    def project(self, points_cm: Array) -> Array:
        """(..., 3) camera-frame points to (..., 2) pixels."""
        return np.asarray(points_cm[..., :2] / points_cm[..., 2:] * self.focal_px + self.centre_px)

    def lift(self, points_px: Array, depth_cm: Array | float) -> Array:
        """(..., 2) pixels at a z depth to (..., 3) camera-frame points."""
        slope = (points_px - np.array(self.centre_px)) / self.focal_px
        rays = np.concatenate([slope, np.ones_like(slope[..., :1])], -1)
        return np.asarray(rays * np.asarray(depth_cm)[..., None])

    def window(self, x: float, y: float, scale: float, width: int, height: int) -> "Camera":
        """The same view in a picture that starts at pixel (x, y) and is magnified by `scale`."""
        cx, cy = self.centre_px
        centre_px = ((cx - x + 0.5) * scale - 0.5, (cy - y + 0.5) * scale - 0.5)
        return Camera(self.focal_px * scale, centre_px, width, height)


@dataclass(frozen=True, eq=False)
class Pose:
    """Where a head is in the camera frame. rotation: (3, 3). eyes_cm: (3,)."""

    rotation: Array
    eyes_cm: Array

    @property
    def distance_cm(self) -> float:
        return float(np.linalg.norm(self.eyes_cm))

    @property
    def angles_deg(self) -> tuple[float, float, float]:
        """Yaw, pitch and roll against the line from the camera to the eyes."""
        roll, yaw, pitch = Rotation.from_matrix(aim(self.eyes_cm).T @ self.rotation).as_euler("ZYX", degrees=True)
        return -float(yaw), -float(pitch), float(roll)

    def to_camera(self, head_cm: Array) -> Array:
        return np.asarray(head_cm @ self.rotation.T + self.eyes_cm)

    def to_head(self, camera_cm: Array) -> Array:
        return np.asarray((camera_cm - self.eyes_cm) @ self.rotation)


def turn(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Array:
    """The rotation of a head at these angles. Roll comes last, so it turns the picture of the head."""
    return np.asarray(Rotation.from_euler("ZYX", [roll_deg, -yaw_deg, -pitch_deg], degrees=True).as_matrix())


def aim(target_cm: Array, share: float = 1.0) -> Array:
    """The shortest rotation that takes the camera's axis to a point, or that share of it."""
    axis = np.array([-target_cm[1], target_cm[0], 0.0])
    off_axis_cm = float(np.linalg.norm(axis))
    angle = np.arctan2(off_axis_cm, target_cm[2]) * share
    return np.asarray(Rotation.from_rotvec(axis * angle / max(off_axis_cm, 1e-12)).as_matrix())
