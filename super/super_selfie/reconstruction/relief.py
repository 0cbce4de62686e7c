"""How much of a new distance each part of a person takes.

A far photo shows ears and neck beside the cheeks, and a near one does not. Widened in full without them, cheeks look
swollen and the jaw heavy. So the face takes less than its true motion, and the nose, which is judged against it, more.
"""

from dataclasses import dataclass

import numpy as np

from ..core.operators import blur, push_pull, smoothstep
from ..core.photo import Array
from ..geometry.camera import Pose
from ..geometry.head_model import NECK_PIVOT_CM
from ..geometry.mesh import unit
from .regions import Regions
from .working_crop import PX_PER_CM

Table = tuple[tuple[float, ...], tuple[float, ...]]


@dataclass(frozen=True)
class Relief:
    """Heights are below the eyes, in cm. Pairs are across and down."""

    # Shares of the depth behind the eyes, across: each is a list of heights and one of the shares there.
    skin: Table = ((-3, 2, 5, 9), (0.78, 0.53, 0.62, 0.8))
    hair: Table = ((-8, -2), (0.62, 1.05))
    thick_hair: float = 0.7  # of that share; it moves out with the skull more than it swells
    below_glasses: float = 0.7  # of the skin's share; glasses hold the temples, and the jaw would look square
    crown: tuple[float, float] = (0.6, 0.5)  # down, of what lies behind the eyes and of what lies before them
    forehead: float = 0.2  # of the first; a hairline that rose would seem to recede
    features: float = 0.85
    # Depths before the eyes. The mouth's is this or, if that is less, the mean of this and its true one.
    mouth_cm: float = 1.2
    glasses_cm: float = 0.5
    nose_cm: float = 1.5  # across, besides its true depth
    nose_length: float = 0.7  # the share of its depth before the mouth
    chin: float = 0.45  # the share of the mouth's rise; with none the chin looks long, and with all the face squat
    tilt: float = 0.7  # the share that the chin takes of its depth from a lowered head, where it looks stunted
    # Shares of the motion.
    body: tuple[float, float] = (0.6, 0.15)  # more would thicken the neck, or stretch it
    crest: float = 0.3  # of the fall of tall hair, whose loose ends would be left behind
    fade_cm: tuple[float, float] = (40.0, 4.0)  # from the neck; the body's depth is a guess


RELIEF = Relief()


def relief_cm(points_cm: Array, pose: Pose, regions: Regions) -> Array:
    """(h, w, 2): how far behind the eyes each of (h, w, 3) points counts as being, for its motion across and down."""
    behind_cm, head_cm = points_cm @ unit(pose.eyes_cm) - pose.distance_cm, pose.to_head(points_cm)
    # Each feature moves as one, so that brows do not run out with the temple, nor a smile's corners fall.
    features, sigma_px = regions.features * (1 - regions.contour), 2.0 * PX_PER_CM
    level_cm = blur(behind_cm.clip(max=1.0) * features, sigma_px) / (blur(features, sigma_px) + 1e-6)
    behind_cm += (RELIEF.features * level_cm - behind_cm) * smoothstep(features, 0.0, 0.7)
    found_cm = np.dstack([_across_cm(behind_cm, head_cm, regions), _down_cm(behind_cm, head_cm, pose, regions)])
    found_cm -= (RELIEF.glasses_cm + found_cm) * smoothstep(regions.in_front, 0.0, 0.5)[..., None]
    return np.asarray(found_cm, np.float32)


def _across_cm(behind_cm: Array, head_cm: Array, regions: Regions) -> Array:
    height_cm = regions.shell_cm[..., 1]
    share, glasses = np.interp(height_cm, *RELIEF.skin), regions.in_front.max(initial=0, where=height_cm < 0)
    share *= 1 - (1 - RELIEF.below_glasses) * smoothstep(height_cm, -2, 1) * glasses
    hair = push_pull(smoothstep(regions.off_head_cm, 0.0, 1.5) * (1 - regions.skin), regions.off_outline_cm < -0.2)
    share += (np.interp(height_cm, *RELIEF.hair) - share) * np.maximum(hair, regions.ears)
    share *= 1 - (1 - RELIEF.thick_hair) * smoothstep(regions.off_head_cm, 1.0, 4.0) * (1 - regions.ears)
    share += (1 - share) * regions.body * smoothstep(regions.off_head_cm, 0.7, 2.0)
    nose = blur(regions.nose, 0.7 * PX_PER_CM) * smoothstep(head_cm[..., 1], 0.5, 2.5)
    return np.asarray(np.where(behind_cm > 0, behind_cm * share, behind_cm) - RELIEF.nose_cm * nose)


def _down_cm(behind_cm: Array, head_cm: Array, pose: Pose, regions: Regions) -> Array:
    lips = regions.features * (head_cm[..., 1] > 4)
    mouth_cm = ((behind_cm * lips).sum() / (lips.sum() + 1e-6) - RELIEF.mouth_cm).clip(-2 * RELIEF.mouth_cm) / 2
    off_mouth_cm = np.hypot(1.2 * head_cm[..., 0], (head_cm[..., 1] - 6.5).clip(0))
    lower_cm = mouth_cm * (1 - (1 - RELIEF.chin) * smoothstep(off_mouth_cm, 2.5, 5.0))
    lower_cm += RELIEF.tilt * head_cm[..., 1].clip(0, 11) * max(0.0, -np.sin(np.radians(pose.angles_deg[1])))
    lower_cm += RELIEF.nose_length * (behind_cm - mouth_cm).clip(max=0) * smoothstep(head_cm[..., 1], 6.0, 4.5)
    upper_cm = behind_cm * np.where(behind_cm > 0, *RELIEF.crown)
    upper_cm -= (1 - RELIEF.forehead) * upper_cm.clip(0) * smoothstep(regions.off_head_cm, 1.0, -2.0)
    return np.asarray(upper_cm + (lower_cm - upper_cm) * np.interp(regions.shell_cm[..., 1], (-2, 3), (0, 1)))


def camera_share(points_cm: Array, pose: Pose, regions: Regions, head_share: Array) -> Array:
    """(h, w, 2): the share that each point takes of the motion which that gives."""
    from_neck_cm = np.linalg.norm(points_cm - pose.to_camera(NECK_PIVOT_CM), axis=2)
    on_body = smoothstep(from_neck_cm, *RELIEF.fade_cm)[..., None] * RELIEF.body
    shares = on_body + (1 - on_body) * head_share[..., None]
    tall = smoothstep(regions.off_head_cm, 2.0, 7.0) * smoothstep(regions.shell_cm[..., 1], -4, -9)
    shares[..., 1] *= 1 - (1 - RELIEF.crest) * tall
    return np.asarray(shares, np.float32)
