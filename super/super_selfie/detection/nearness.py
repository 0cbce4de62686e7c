"""What a person's looks say about their nearness, which is 1 / distance in metres.

From close by the nose grows, the face narrows, and the cheeks hide the ears and the sides of the skull. `tools/bake`
measures both effects on renders of the head model.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.special import ndtr

from ..core.photo import Array
from .crops import ScaledCopy, Square, as_complex
from .landmarks import MIRROR, eye_spacing_px
from .networks import SEGMENTER

NEARNESS_FILE = Path(__file__).with_name("nearness.npz")
SHAPE_ERROR_PER_M = 1.0
# In photos, unlike renders, the mesh leans towards one usual face: a far one reads nearer, a very near one farther.
SHAPE_OFFSET_PER_M, SHAPE_SLOPE = 1.2, 0.8
HEAD_WIDTH_ERROR = 0.06
NARROW_HEAD_SHARE = 0.05  # of heads seem narrower than they can be, as when the segmenter misses the ears
_EARS = np.array([-0.1, 0.3])  # their top and bottom, in eye spacings below the widest landmarks
_CROP_EYE_SPACINGS = 5


@dataclass(frozen=True)
class Cues:
    """shape_per_m: the nearness that the landmarks suggest. head_width: across the ears, in widths of the face."""

    shape_per_m: float
    head_width: float

    @classmethod
    def of(cls, view: ScaledCopy, landmarks_px: Array) -> Cues:
        return cls(shape_per_m(landmarks_px), head_width(view, landmarks_px))

    def likelihood(self, nearness_per_m: Array) -> Array:
        """How well each nearness explains the cues, up to a factor. No one cue can rule a nearness out."""
        miss = (self.shape_per_m - SHAPE_OFFSET_PER_M - SHAPE_SLOPE * nearness_per_m) / SHAPE_ERROR_PER_M
        shape = (1 + miss**2 / 10) ** -5.5  # Student's t
        # Hair and hoods only add width. So a narrow head is near, while a wide one says nothing.
        excess = self.head_width - np.polyval(_learned()["head_width"], nearness_per_m)
        return np.asarray(shape * (NARROW_HEAD_SHARE + ndtr(excess / HEAD_WIDTH_ERROR)))


def face_shape(landmarks_px: Array, template: Array) -> Array:
    """The landmarks seen from the front, without position, size and asymmetry, as one vector."""
    points = landmarks_px[: len(template)] - landmarks_px[: len(template)].mean(0)
    left, _, right = np.linalg.svd(points.T @ template)
    points = points @ left @ right / np.sqrt((points**2).sum(1).mean())
    # Depth is the network's guess, and it guesses differently on renders.
    return np.ravel((points + points[MIRROR[: len(template)]] * (-1, 1, 1))[:, :2] / 2)


def shape_per_m(landmarks_px: Array) -> float:
    learned = _learned()
    return float(face_shape(landmarks_px, learned["template"]) @ learned["weights"] + learned["offset"])


def head_width(view: ScaledCopy, landmarks_px: Array) -> float:
    """The width of the person's outline at the level of the ears, over that of the face."""
    flat, side = as_complex(landmarks_px), SEGMENTER.side_px
    right = (flat[263] - flat[33]) / abs(flat[263] - flat[33])
    square = Square((flat[234] + flat[454]) / 2, right * _CROP_EYE_SPACINGS * eye_spacing_px(landmarks_px))
    crop = view.crop(square, side, cv2.BORDER_REPLICATE)
    person = np.mean([SEGMENTER(crop[:, ::way])[0].reshape(side, side)[:, ::way] for way in (1, -1)], 0)
    ears = person[slice(*np.rint(side * (0.5 + _EARS / _CROP_EYE_SPACINGS)).astype(int))]
    # Outwards from the middle, and no further than the first gap.
    width_px = sum(np.minimum.accumulate(half, 1).sum(1) for half in (ears[:, side // 2 :], ears[:, side // 2 :: -1]))
    return float(np.mean(width_px - 1) * abs(square.side) / side / abs(flat[234] - flat[454]))


@cache
def _learned() -> dict[str, Array]:
    with np.load(NEARNESS_FILE) as arrays:
        return dict(arrays)
