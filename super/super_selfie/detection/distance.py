"""Which lens took the photo, and so how far away each face was.

A face's size in the picture fixes distance over focal length. Each focal length is then weighed by how usual it and
its distance are, and by how well that distance explains the people's looks. Without Exif nothing here has a threshold,
so a slightly different picture gets a slightly different answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot

import numpy as np

from ..core.photo import Array, Photo
from ..core.results import DistanceSource
from ..edit import FOCAL_RANGE_MM
from ..geometry.camera import EYE_SPACING_CM, Camera
from . import anatomy
from .faces import Face
from .landmarks import eye_spacing_px

PHONE_ASPECT = 4 / 3
PHONE_FRAMES = np.array([PHONE_ASPECT, 16 / 9])
FRAME_SPREAD = 0.07
PHONE_FRAME_HINT = 0.2  # a camera's portrait is this much less likely in a phone's frame
DECISIVENESS = 1.5
# How photos that have Exif were cropped, beyond what their shape shows: the shares, and the logarithm's mean.
UNCROPPED_SHARE = 0.9
USUAL_CROP = 0.5
# That a smaller picture was cropped and not scaled: if its shape has changed, and if it has not.
UNSCALED_ODDS = (10.0, 0.2)
USUAL_DISTANCE_CM, USUAL_DISTANCE_SPREAD = 45.0, 1.0
OFF_AXIS_RAD = np.radians([20, 55])  # stretches too little to matter; the most that any lens takes in


@dataclass(frozen=True)
class Lens:
    """The 35 mm equivalent focal length that all faces share.

    shift_px: from the picture's middle to the optical axis.
    distance_cm: given for the face with the index `face`; for that one the focal length is only where the fit starts.
    """

    focal_mm: float
    source: DistanceSource
    shift_px: tuple[float, float] = (0.0, 0.0)
    distance_cm: float | None = None
    face: int = 0

    def camera(self, width: int, height: int) -> Camera:
        centred = Camera.of_lens(self.focal_mm, width, height)
        return centred.window(-self.shift_px[0], -self.shift_px[1], 1, width, height)


@dataclass(frozen=True)
class _Kind:
    """A kind of photo and its share. Its focal length, in a 4:3 picture, and its distance are log-normal."""

    share: float
    focal_mm: float
    focal_spread: float
    distance_cm: float
    distance_spread: float
    phone: bool = True


# Whoever asks to undistort a selfie more often has one than not, above all in a phone's frame.
_KINDS = (
    _Kind(0.4, 27, 0.2, 30, 0.35),  # a selfie
    _Kind(0.08, 32, 0.45, 32, 0.45),  # one that is cropped
    _Kind(0.02, 14.5, 0.15, 15, 0.35),  # one through an ultra-wide lens
    _Kind(0.05, 28, 0.2, 120, 0.5),  # a snapshot with a phone
    _Kind(0.45, 90, 0.5, 160, 0.45, phone=False),  # a portrait
)
# Several people need an outstretched arm.
_GROUP_KINDS = (
    _Kind(0.6, 25, 0.25, 50, 0.35),
    _Kind(0.25, 27, 0.25, 150, 0.5),
    _Kind(0.15, 60, 0.5, 200, 0.45, phone=False),
)


def likely_lens(photo: Photo, faces: Sequence[Face]) -> Lens:
    """From Exif if there is any, and from the faces. There must be one; they have landmarks and come largest first."""
    if photo.focal_mm is not None and photo.focal_mm >= FOCAL_RANGE_MM[0]:
        return _with_exif(photo, photo.focal_mm, faces)
    size = (photo.width, photo.height)
    focals_mm = np.geomspace(FOCAL_RANGE_MM[0], FOCAL_RANGE_MM[1], 200)
    distances_cm = focals_mm * _cm_per_mm(photo, faces[0])
    # A long picture may be a phone's view cut at the sides, or any crop: halfway, as a mild hint.
    narrowing = _cut_to(size, PHONE_ASPECT) / max(1, _aspect(size) / PHONE_ASPECT) ** 0.5
    phone_frame = np.exp(-((np.log(_aspect(size) / PHONE_FRAMES) / FRAME_SPREAD) ** 2) / 2).max()
    beliefs = _likelihood(photo, faces, focals_mm) * [
        kind.share
        * (1 if kind.phone else 1 - PHONE_FRAME_HINT * phone_frame)
        * _log_normal(focals_mm, kind.focal_mm * narrowing, kind.focal_spread)
        * _log_normal(distances_cm, kind.distance_cm, kind.distance_spread)
        for kind in (_GROUP_KINDS if len(faces) > 1 else _KINDS)
    ]
    # A close call between the kinds is hedged, but the likelier one gets more than its share.
    weights = beliefs * (beliefs.sum(1, keepdims=True) / beliefs.sum()) ** (DECISIVENESS - 1)
    return Lens(float(np.exp(np.average(np.log(focals_mm), weights=weights.sum(0)))), "estimate")


def lens_at(photo: Photo, face: Face, index: int, distance_cm: float, likely: Lens) -> Lens:
    """The lens that has one face at a given distance.

    A small face far from the middle can be that near only at a grazing angle, which would have stretched it. So it
    stays as near to the axis as the likely lens has it, and the picture counts as cut from beside the axis.
    """
    points = face.landmarks_px
    assert points is not None
    camera, px_per_cm = likely.camera(photo.width, photo.height), eye_spacing_px(points) / EYE_SPACING_CM
    offset_px = points[anatomy.LEFT_EYE + anatomy.RIGHT_EYE, :2].mean(0) - camera.centre_px
    off_px = max(float(np.linalg.norm(offset_px)), 1e-9)
    widest_rad = np.arctan2(off_px, camera.focal_px).clip(*OFF_AXIS_RAD)
    kept_px = min(off_px, distance_cm * px_per_cm * np.sin(widest_rad))
    focal_px = np.sqrt((distance_cm * px_per_cm) ** 2 - kept_px**2)
    shift_x, shift_y = offset_px * (1 - kept_px / off_px)
    focal_mm = replace(camera, focal_px=float(focal_px)).focal_mm
    return Lens(focal_mm, "given", (float(shift_x), float(shift_y)), distance_cm, index)


def _with_exif(photo: Photo, recorded_mm: float, faces: Sequence[Face]) -> Lens:
    """Cropping lengthens the equivalent focal length, and editors leave the recorded one as it was."""
    size = (photo.width, photo.height)
    recorded = photo.recorded_size or size
    same_shape = abs(_aspect(size) / _aspect(recorded) - 1) < 0.003 + 1 / min(size)
    # No sensor is square, so there an editor has rewritten the size.
    known = photo.recorded_size is not None and _aspect(recorded) > 1.01
    as_shot = same_shape and (known or PHONE_ASPECT - 0.01 < _aspect(size) < 1.51)
    shortest_mm = recorded_mm * (1 if as_shot else _cut_to(size, _aspect(recorded) if known else PHONE_ASPECT))

    crops, step = np.linspace(0, 2.5, 126, retstep=True)  # logarithms
    cropped = (1 - UNCROPPED_SHARE) * np.exp(-crops / USUAL_CROP) * step / USUAL_CROP
    prior = np.r_[UNCROPPED_SHARE, cropped[1:]]
    if max(size) <= max(recorded) and min(size) <= min(recorded):
        unscaled = max(0.0, np.log(recorded_mm * hypot(*recorded) / hypot(*size) / shortest_mm))
        nearest = max(1, int(np.argmin(abs(crops - unscaled))))
        odds = UNSCALED_ODDS[same_shape] * np.exp(-unscaled / USUAL_CROP)
        crops[nearest] = unscaled
        prior[[0, nearest]] += np.array([-1, 1]) * UNCROPPED_SHARE * odds / (1 + odds)
    focals_mm = shortest_mm * np.exp(crops)
    usual = _log_normal(focals_mm * _cm_per_mm(photo, faces[0]), USUAL_DISTANCE_CM, USUAL_DISTANCE_SPREAD)
    belief = np.cumsum(prior * usual * _likelihood(photo, faces, focals_mm))
    # The median stays on the recorded value until the faces speak against it.
    focal_mm = float(focals_mm[np.searchsorted(belief, belief[-1] / 2)])
    return Lens(focal_mm, "exif" if as_shot and focal_mm < 1.001 * recorded_mm else "estimate")


def _likelihood(photo: Photo, faces: Sequence[Face], focals_mm: Array) -> Array:
    """How well each focal length explains the faces. Their errors are partly shared, so many count as fewer."""
    logs = [np.log(face.cues.likelihood(100 / (focals_mm * _cm_per_mm(photo, face)))) for face in faces if face.cues]
    total = np.sum(logs, 0) / np.sqrt(len(logs))
    return np.asarray(np.exp(total - total.max()))


def _cm_per_mm(photo: Photo, face: Face) -> float:
    """The face's depth over the equivalent focal length."""
    assert face.landmarks_px is not None
    return Camera.of_lens(1, photo.width, photo.height).focal_px * EYE_SPACING_CM / eye_spacing_px(face.landmarks_px)


def _log_normal(values: Array, median: float, spread: float) -> Array:
    """The density over the values' logarithm, up to a constant."""
    return np.asarray(np.exp(-((np.log(values / median) / spread) ** 2) / 2) / spread)


def _aspect(size: tuple[int, int]) -> float:
    return max(size) / min(size)


def _cut_to(size: tuple[int, int], sensor_aspect: float) -> float:
    """How much longer the equivalent focal length is once a sensor's picture is cut on one axis to this shape."""
    aspect = _aspect(size)
    kept = hypot(sensor_aspect, sensor_aspect / aspect) if aspect > sensor_aspect else hypot(aspect, 1)
    return hypot(sensor_aspect, 1) / kept
