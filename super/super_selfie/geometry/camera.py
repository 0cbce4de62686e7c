"""Coordinate frames, cameras and angles.

Pixels: x right, y down; the centre of the top-left pixel is (0, 0).
Camera frame, cm: x right, y down, z forward.
Head frame, cm: origin between the eyes; the camera's axes when the face looks straight into it, so the nose
points to -z. A head point p lies at `rotation @ p + eyes_cm` in the camera frame.
"""

from dataclasses import dataclass
from math import degrees, hypot

import cv2
import numpy as np

from ..core.photo import Array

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
    def of_lens(cls, focal_mm: float, width: int, height: int) -> Camera:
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

    def window(self, x: float, y: float, scale: float, width: int, height: int) -> Camera:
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
        matrix = aim(self.eyes_cm).T @ self.rotation
        yaw, pitch = np.arcsin(matrix[2, 0].clip(-1, 1)), -np.arctan2(matrix[2, 1], matrix[2, 2])
        return degrees(yaw), degrees(pitch), degrees(np.arctan2(matrix[1, 0], matrix[0, 0]))

    def to_camera(self, head_cm: Array) -> Array:
        return np.asarray(head_cm @ self.rotation.T + self.eyes_cm)

    def to_head(self, camera_cm: Array) -> Array:
        return np.asarray((camera_cm - self.eyes_cm) @ self.rotation)


def rotation_of(vector_rad: Array) -> Array:
    return np.asarray(cv2.Rodrigues(np.asarray(vector_rad, float))[0])


def vector_of(rotation: Array) -> Array:
    """The axis times the angle in radians, exact near zero; for turns under 180 degrees."""
    sine = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]] / 2
    length = np.linalg.norm(sine)
    return np.asarray(sine * np.arctan2(length, (np.trace(rotation) - 1) / 2) / max(float(length), 1e-300))


def turn(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Array:
    """The rotation of a head at these angles. Roll comes last, so it turns the picture of the head."""
    about_x, about_y, about_z = map(rotation_of, np.diag(np.radians([-pitch_deg, -yaw_deg, roll_deg])))
    return np.asarray(about_z @ about_y @ about_x)


def aim(target_cm: Array, share: float = 1.0) -> Array:
    """The shortest rotation that takes the camera's axis to a point, or that share of it."""
    axis = np.array([-target_cm[1], target_cm[0], 0.0])
    off_axis_cm = float(np.linalg.norm(axis))
    angle = np.arctan2(off_axis_cm, target_cm[2]) * share
    return rotation_of(axis * angle / max(off_axis_cm, 1e-12))
