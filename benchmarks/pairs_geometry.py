"""Aligning two pictures of a face, and the plain 2D warp that an edit should beat."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from super_selfie import Edit, NoFaceError, Photo
from super_selfie.core.operators import pixel_grid
from super_selfie.core.photo import Array, display, resize
from super_selfie.detection.faces import Face, find_faces
from super_selfie.detection.landmarks import eye_spacing_px
from super_selfie.geometry.camera import turn

CROP_PX = 512
CROP_PER_FACE = 1.7  # takes in the hair, ears and neck
EYE_SPACING_CM = 6.3
EYE_CORNERS = [33, 133, 263, 362]
_LONGEST_PX = 2400
_GRID_STEP_PX = 8


@dataclass(frozen=True, eq=False)
class Shot:
    """rgb: (h, w, 3) uint8. face: its largest. landmarks_px: that face's (478, 3)."""

    rgb: Array
    face: Face
    landmarks_px: Array

    @classmethod
    def of(cls, photo: Photo) -> Shot:
        rgb = display(photo, _LONGEST_PX)
        for face in find_faces(Photo(rgb)):
            if face.landmarks_px is not None:
                return cls(rgb, face, face.landmarks_px)
        raise NoFaceError("A picture of this pair has no face with clear landmarks.")


def similarity(start_px: Array, end_px: Array) -> Array:
    """The (2, 3) shift, turn and scale that best takes one set of points to the other."""
    start, end = (points[:, 0] + 1j * points[:, 1] for points in (start_px, end_px))
    (factor, shift), *_ = np.linalg.lstsq(np.c_[start, np.ones_like(start)], end, rcond=None)
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def in_crop(landmarks_px: Array) -> Array:
    """(478, 2): where these landmarks lie in the square crop round their head."""
    low, high = landmarks_px[:, :2].min(0), landmarks_px[:, :2].max(0)
    return np.asarray(((landmarks_px[:, :2] - (low + high) / 2) / (CROP_PER_FACE * max(high - low)) + 0.5) * CROP_PX)


def crop(pixels: Array, landmarks_px: Array, target_px: Array) -> Array:
    """The square crop in which the landmarks come closest to the target. Outside the picture it is zero."""
    matrix = similarity(landmarks_px, target_px)
    # Smoothing first keeps a large face from aliasing.
    sigma_px = 0.4 * np.sqrt(max(1 / np.linalg.det(matrix[:, :2]) - 1, 1e-6))
    return cv2.warpAffine(cv2.GaussianBlur(pixels, (0, 0), sigma_px), matrix, (CROP_PX,) * 2, flags=cv2.INTER_LINEAR)


def moved_landmarks(landmarks_px: Array, distance_cm: float, edit: Edit) -> Array:
    """(478, 2): the landmarks after the edit, going by the depths that MediaPipe gives them."""
    eyes_px, px_per_cm = landmarks_px[EYE_CORNERS].mean(0), eye_spacing_px(landmarks_px) / EYE_SPACING_CM
    head_cm = (landmarks_px - eyes_px) / px_per_cm
    head_cm[:, :2] *= 1 + head_cm[:, 2:] / distance_cm
    head_cm = head_cm @ turn(edit.yaw_deg or 0, edit.pitch_deg or 0, edit.roll_deg or 0).T
    return np.asarray(
        head_cm[:, :2] / (1 + head_cm[:, 2:] / (edit.distance_cm or distance_cm)) * px_per_cm + eyes_px[:2]
    )


def landmark_warp(shot: Shot, target_px: Array) -> Shot:
    """The shot with its face in the target's shape."""
    start_px = shot.landmarks_px[:, :2]
    end_px = np.c_[target_px, np.ones(len(target_px))] @ similarity(target_px, start_px).T
    height, width = shot.rgb.shape[:2]
    return Shot.of(Photo(warped(shot.rgb, spline_sources(start_px, end_px, width, height))))


def spline_sources(start_px: Array, end_px: Array, width: int, height: int) -> Array:
    """(height, width, 2): where each pixel comes from, by a thin-plate spline that fades out well beyond the head."""
    size_px = np.ptp(start_px, axis=0).max()
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring_px = start_px.mean(0) + 1.5 * size_px * np.c_[np.cos(angles), np.sin(angles)]
    back_px = np.r_[start_px - end_px, np.zeros_like(ring_px)]
    # Without smoothing, landmarks that a turn lays on top of each other would tear the picture.
    spline = RBFInterpolator(np.r_[end_px, ring_px] / size_px, back_px, kernel="thin_plate_spline", smoothing=1e-3)

    everywhere = pixel_grid(width, height).astype(np.float32)
    grid_px = resize(everywhere, width // _GRID_STEP_PX, height // _GRID_STEP_PX)
    offsets_px = spline(grid_px.reshape(-1, 2) / size_px).reshape(grid_px.shape).astype(np.float32)
    return np.asarray(everywhere + resize(offsets_px, width, height))


def warped(pixels: Array, source_px: Array) -> Array:
    return cv2.remap(pixels, source_px[..., 0], source_px[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
