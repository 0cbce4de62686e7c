"""Which lens took the photo, and so how far away each face was.

A face's size in the frame fixes distance over focal length. Its shape hints at the distance, but people differ about
as much as 40 cm differs from a metre. So the estimate weighs a few accounts of how the photo came about against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import hypot
from pathlib import Path

import numpy as np

from .camera import EYE_SPACING_CM, Camera
from .edit import DISTANCE_RANGE_CM, FOCAL_RANGE_MM, check_range
from .photo import Array, Photo
from .records import DistanceSource
from .vision.mesh import MIRROR, eye_spacing_px

NEARNESS_FILE = Path(__file__).with_name("nearness.npz")
SHAPE_ERROR_PER_M = 1.3
PHONE_MM = 26.0
ARM_CM = 40.0
STUDIO_MM, STUDIO_CM = 65.0, 160.0
# Long side over short side: the share of such pictures that are a phone's whole view.
PHONE_FRAMES = {4 / 3: 0.85, 16 / 9: 0.8, 19.5 / 9: 0.8, 20 / 9: 0.8, 1.0: 0.2, 5 / 4: 0.2}
OTHER_FRAMES = 0.02
CAMERA_FRAMES = (*PHONE_FRAMES, 3 / 2)


@dataclass(frozen=True)
class Lens:
    """The 35 mm equivalent focal length. With `distance_cm`, it is only where the fit starts."""

    focal_mm: float
    source: DistanceSource
    distance_cm: float | None = None


@dataclass(frozen=True)
class _Account:
    """One way the photo may have come about: a focal length, the spread of its logarithm, and the odds."""

    focal_mm: float
    spread: float
    odds: float
    source: DistanceSource = "estimate"


def choose_lens(photo: Photo, faces_px: Sequence[Array], from_cm: float | None, focal_mm: float | None) -> Lens:
    """`faces_px` holds each face's (478, 3) landmarks, largest first. One lens took them all."""
    check_range("distance that the photo was taken from", from_cm, *DISTANCE_RANGE_CM, "cm")
    check_range("focal length", focal_mm, *FOCAL_RANGE_MM, "mm")
    if focal_mm is not None and from_cm is None:
        return Lens(focal_mm, "focal")
    if from_cm is not None or not faces_px:
        return Lens(STUDIO_MM, "given", from_cm)
    cm_per_mm = np.array(
        [
            Camera.of_lens(1, photo.width, photo.height).focal_px * EYE_SPACING_CM / eye_spacing_px(face)
            for face in faces_px
        ]
    )
    hints = np.array([nearness_per_m(face) for face in faces_px])
    trusted = photo.focal_mm is not None and photo.focal_mm >= FOCAL_RANGE_MM[0]
    accounts = _with_exif(photo) if trusted else _without_exif(photo, cm_per_mm[0])

    deviations = np.linspace(-3, 3, 25)
    focals_mm = np.array([account.focal_mm * np.exp(account.spread * deviations) for account in accounts])
    misses = (100 / (focals_mm[..., None] * cm_per_mm) - hints) / SHAPE_ERROR_PER_M
    # Student's t: a striking face must not overrule everything else.
    belief = np.prod((1 + misses**2 / 6) ** -3.5, -1) * np.exp(-(deviations**2) / 2)
    odds = belief.sum(1) * [account.odds for account in accounts]
    each_mm = np.exp(np.average(np.log(focals_mm), 1, belief))
    best = int(np.argmax(odds))
    if trusted:
        return Lens(float(each_mm[best]), accounts[best].source)
    # A close call is hedged. What an edit changes goes with 1 / distance, so that is what is averaged.
    return Lens(float(1 / np.average(1 / each_mm, weights=(odds / odds[best]) ** 3)), "estimate")


def face_shape(landmarks_px: Array, template: Array) -> Array:
    """The landmarks without position, size, pose and asymmetry, as one vector."""
    points = landmarks_px[: len(template)] - landmarks_px[: len(template)].mean(0)
    left, _, right = np.linalg.svd(points.T @ template)
    points = points @ left @ right / np.sqrt((points**2).sum(1).mean())
    return np.ravel((points + points[MIRROR[: len(template)]] * (-1, 1, 1)) / 2)


def nearness_per_m(landmarks_px: Array) -> float:
    """1 / distance, from the face's shape alone."""
    learned = _learned()
    return float(face_shape(landmarks_px, learned["template"]) @ learned["weights"] + learned["offset"])


@cache
def _learned() -> dict[str, Array]:
    with np.load(NEARNESS_FILE) as arrays:
        return dict(arrays)


def _aspect(size: tuple[int, int]) -> float:
    return max(size) / min(size)


def _is_frame(size: tuple[int, int], aspect: float) -> bool:
    return abs(_aspect(size) / aspect - 1) < 0.003 + 1 / min(size)


def _whole_side_mm(focal_mm: float, aspect: float, sensor_aspect: float = 4 / 3) -> float:
    """The equivalent focal length once a sensor's picture is trimmed on one axis to this aspect."""
    kept = hypot(sensor_aspect, sensor_aspect / aspect) if aspect > sensor_aspect else hypot(aspect, 1)
    return focal_mm * hypot(sensor_aspect, 1) / kept


def _without_exif(photo: Photo, cm_per_mm: float) -> list[_Account]:
    size = (photo.width, photo.height)
    whole = next((share for aspect, share in PHONE_FRAMES.items() if _is_frame(size, aspect)), OTHER_FRAMES)
    phone_mm = _whole_side_mm(PHONE_MM, _aspect(size))
    return [
        _Account(phone_mm, 0.15, whole),
        _Account(max(1.2 * phone_mm, ARM_CM / cm_per_mm), 0.25, 0.1 * (1 - whole)),  # a cropped selfie
        _Account(max(STUDIO_MM, STUDIO_CM / cm_per_mm), 0.4, 0.9 * (1 - whole)),
    ]


def _with_exif(photo: Photo) -> list[_Account]:
    """Cropping lengthens the equivalent focal length, and editors leave the recorded one as it was."""
    assert photo.focal_mm
    size = (photo.width, photo.height)
    recorded = photo.recorded_size or size
    same_shape = _is_frame(size, _aspect(recorded))
    as_shot = same_shape and (photo.recorded_size is not None or any(_is_frame(size, one) for one in CAMERA_FRAMES))
    # A picture that was only scaled, or trimmed on one axis and then perhaps scaled.
    trimmed_mm = _whole_side_mm(photo.focal_mm, _aspect(size), 4 / 3 if same_shape else _aspect(recorded))
    accounts = [_Account(photo.focal_mm, 0, 1, "exif") if as_shot else _Account(trimmed_mm, 0, 0.5)]
    if max(size) <= max(recorded) and min(size) <= min(recorded) and sorted(size) != sorted(recorded):
        accounts.append(_Account(photo.focal_mm * hypot(*recorded) / hypot(*size), 0, 0.25 if same_shape else 1))
    return [*accounts, _Account(2 * trimmed_mm, 0.3, 0.02 if as_shot else 0.2)]
