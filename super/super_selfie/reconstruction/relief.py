"""How much of a new distance each part of a person takes.

A far photo shows ears and neck beside the cheeks, and a near one does not. Widened in full without them, cheeks look
swollen and the jaw heavy. So the face takes less than its true motion, and the nose, which is judged against it, more.
How much less goes by the face: a jaw is widened, and a chin lengthened, only towards their usual proportions.
"""

from dataclasses import dataclass

import numpy as np

from ..core.operators import blur, push_pull, smoothstep
from ..core.photo import Array
from ..geometry.camera import Pose
from ..geometry.head_model import NECK_PIVOT_CM
from ..geometry.mesh import unit
from .proportions import Proportions
from .regions import Regions
from .working_crop import PX_PER_CM

Row = tuple[float, ...]
Span = tuple[float, float]


@dataclass(frozen=True)
class Relief:
    """Depths are before the eyes and heights below them, in cm. A `Span` goes with one of the face's `Proportions`."""

    # Across, the shares of the depth behind the eyes, for a broad jaw and for a tapered one.
    skin_heights_cm: Row = (-6, -3, 1, 4, 9)
    skin: tuple[Row, Row] = ((0.5, 0.7, 0.3, 0.0, 0.0), (0.4, 0.55, 0.35, 0.4, 0.6))
    hair_heights_cm: Row = (-8, -2)
    hair: tuple[Row, Row] = ((0.68, 1.2), (0.5, 1.0))
    thick_hair: float = 0.75  # of that share; it moves out with the skull more than it swells
    below_glasses: float = 0.7  # of the skin's share; glasses hold the temples, and the jaw would look square
    jaw_cm: Span = (0.0, 3.0)  # the least depth behind the eyes of the chin, which hides its own sides
    # From very near, the cheeks bulge past the temples. Their outline counts as this much deeper, by its height.
    outline_cm: tuple[Row, Row] = ((-8, -3, 0, 3, 6, 9), (-1, 0, 0.6, -2.1, -1.7, 0))
    very_near_cm: Span = (20.0, 14.0)
    features: float = 0.85
    nose_cm: float = 2.4  # besides its true depth
    glasses_cm: float = 0.5

    # Down, the face from the hairline to the mouth shrinks as one.
    forehead_cm: tuple[Row, Row] = ((-7, -3), (1.3, 1.4))  # by height; a hairline that rose would seem to recede
    mouth_cm: Span = (1.6, 2.3)
    nose_length: float = 0.4  # the share of its depth before the mouth
    chin: Span = (0.2, 0.7)  # the share of the mouth's rise; with too little the chin looks long, with too much squat
    jaw_angle: Span = (0.0, 1.0)  # how far the jaw's sides stay behind the rising mouth
    pitch: tuple[float, float] = (
        0.85,
        0.45,
    )  # the lower face's share of its depth from a lowered head, and a raised one
    crown: tuple[float, float] = (0.6, 0.5)  # the shares of depths behind the eyes, and of those before them

    # Shares of the motion; pairs are across and down.
    body: tuple[float, float] = (0.35, 0.15)  # more would thicken the neck, or stretch it
    crest: float = 0.3  # of the fall of tall hair, whose loose ends would be left behind
    fade_cm: tuple[float, float] = (40.0, 4.0)  # from the neck; the body's depth is a guess


RELIEF = Relief()


def relief_cm(points_cm: Array, pose: Pose, regions: Regions, shape: Proportions) -> Array:
    """(h, w, 2): how far behind the eyes each of (h, w, 3) points counts as being, for its motion across and down."""
    behind_cm, head_cm = points_cm @ unit(pose.eyes_cm) - pose.distance_cm, pose.to_head(points_cm)
    # Each feature moves as one, so that brows do not run out with the temple, nor a smile's corners fall.
    features, sigma_px = regions.features * (1 - regions.contour), 2.0 * PX_PER_CM
    level_cm = blur(behind_cm.clip(max=1.0) * features, sigma_px) / (blur(features, sigma_px) + 1e-6)
    behind_cm += (RELIEF.features * level_cm - behind_cm) * smoothstep(features, 0.0, 0.7)
    found_cm = np.dstack(
        [_across_cm(behind_cm, head_cm, pose, regions, shape), _down_cm(behind_cm, head_cm, pose, regions, shape)]
    )
    eyes = smoothstep(blur(regions.features, 2.0), 0.0, 0.6) * smoothstep(head_cm[..., 1], 3.5, 2.5)
    found_cm[..., 1] *= 1 - eyes  # shortened with the face, they would look sleepy
    found_cm -= (RELIEF.glasses_cm + found_cm) * smoothstep(regions.in_front, 0.0, 0.5)[..., None]
    return np.asarray(found_cm, np.float32)


def _between(ends: Span | tuple[Row, Row], share: float) -> Array:
    return np.asarray(np.dot((1 - share, share), ends))


def _across_cm(behind_cm: Array, head_cm: Array, pose: Pose, regions: Regions, shape: Proportions) -> Array:
    height_cm = regions.shell_cm[..., 1]
    share = np.interp(height_cm, RELIEF.skin_heights_cm, _between(RELIEF.skin, shape.tapered))
    glasses = regions.in_front.max(initial=0, where=height_cm < 0)
    share *= 1 - (1 - RELIEF.below_glasses) * smoothstep(height_cm, -2, 1) * glasses
    hair = push_pull(smoothstep(regions.off_head_cm, 0.0, 1.5) * (1 - regions.skin), regions.off_outline_cm < -0.2)
    # The jaw's line is stiff, and would go out with the hair or collar that touches it.
    hair *= 1 - smoothstep(height_cm, 1, 4) * smoothstep(regions.off_head_cm, 1.6, 0.8)
    hair_share = np.interp(height_cm, RELIEF.hair_heights_cm, _between(RELIEF.hair, shape.tapered))
    share += (hair_share - share) * np.maximum(hair, regions.ears)
    share *= 1 - (1 - RELIEF.thick_hair) * smoothstep(regions.off_head_cm, 1.0, 4.0) * (1 - regions.ears)
    share += (1 - share) * regions.body * smoothstep(regions.off_head_cm, 0.8, 2.0)
    nose = blur(regions.nose, 0.7 * PX_PER_CM) * smoothstep(head_cm[..., 1], 0.5, 2.5)
    across_cm = np.where(behind_cm > 0, behind_cm * share, behind_cm) - RELIEF.nose_cm * nose
    jaw = (
        smoothstep(height_cm, 6, 11) * smoothstep(regions.off_head_cm, 1.5, 0.3) * smoothstep(regions.features, 0.7, 0)
    )
    across_cm += (_between(RELIEF.jaw_cm, shape.tapered) - across_cm).clip(0) * jaw
    outline = smoothstep(regions.off_outline_cm, -2.5, -0.5) * smoothstep(regions.off_head_cm, 2.5, 1.0)
    outline *= smoothstep(np.array(pose.distance_cm), *RELIEF.very_near_cm)
    return np.asarray(across_cm + outline * np.interp(height_cm, *RELIEF.outline_cm))


def _down_cm(behind_cm: Array, head_cm: Array, pose: Pose, regions: Regions, shape: Proportions) -> Array:
    x_cm, y_cm = head_cm[..., 0], head_cm[..., 1]
    off_mouth_cm = np.hypot(_between(RELIEF.jaw_angle, shape.tapered) * x_cm, (y_cm - 7).clip(0))
    rise = 1 - (1 - _between(RELIEF.chin, shape.long_chin)) * smoothstep(off_mouth_cm, 1.5, 5.0)
    lower_cm = -_between(RELIEF.mouth_cm, shape.long_face) * rise
    raised = np.sin(np.radians(pose.angles_deg[1]))
    lower_cm -= np.where(raised < 0, *RELIEF.pitch) * raised * y_cm.clip(0, 11)
    lips = regions.features * (y_cm > 4)
    before_lips_cm = ((behind_cm * lips).sum() / (lips.sum() + 1e-6) - behind_cm).clip(0)
    lower_cm -= RELIEF.nose_length * before_lips_cm * smoothstep(y_cm, 6.0, 4.5)
    upper_cm = behind_cm * np.where(behind_cm > 0, *RELIEF.crown)
    upper_cm -= (np.interp(y_cm, *RELIEF.forehead_cm) + upper_cm) * smoothstep(regions.off_head_cm, 0.8, -1.5)
    return np.asarray(upper_cm + (lower_cm - upper_cm) * np.interp(regions.shell_cm[..., 1], (-2, 3), (0, 1)))


def camera_share(points_cm: Array, pose: Pose, regions: Regions, head_share: Array) -> Array:
    """(h, w, 2): the share that each point takes of the motion which that gives."""
    from_neck_cm = np.linalg.norm(points_cm - pose.to_camera(NECK_PIVOT_CM), axis=2)
    on_body = smoothstep(from_neck_cm, *RELIEF.fade_cm)[..., None] * RELIEF.body
    shares = on_body + (1 - on_body) * head_share[..., None]
    tall = smoothstep(regions.off_head_cm, 2.0, 7.0) * smoothstep(regions.shell_cm[..., 1], -4, -9)
    shares[..., 1] *= 1 - (1 - RELIEF.crest) * tall
    return np.asarray(shares, np.float32)
