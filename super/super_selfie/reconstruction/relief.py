"""How much of a new distance each part of a person takes.

A far photo shows ears and neck beside the cheeks, and a near one does not. Widened in full without them, cheeks look
swollen and the jaw heavy. Pairs of shares are across and down.
"""

import numpy as np

from ..camera import Pose
from ..fields import blur, ramp
from ..head.model import NECK_PIVOT_CM
from ..mesh import unit
from ..photo import Array
from ..study import PX_PER_CM
from .regions import Regions

# Shares of the depth behind the eyes.
HAIR, JAW = (0.72, 0.75), (0.6, 0.05)
JAW_HEIGHTS_CM = ((-1, 7), (-2, 3))  # below the eyes, over which the one goes over into the other
FEATURES = 0.85
# Shares of the motion.
BODY = (0.75, 0.15)  # more would thicken the neck, or stretch it
CREST = 0.3  # of the fall of tall hair, whose loose ends would be left behind
FADE_CM = (40.0, 4.0)  # from the neck; the body's depth is a guess


def relief_cm(points_cm: Array, pose: Pose, regions: Regions) -> Array:
    """(h, w, 2): how far behind the eyes each of (h, w, 3) points counts as being."""
    behind_cm = points_cm @ unit(pose.eyes_cm) - pose.distance_cm
    # Each feature moves as one, so that brows do not run out with the temple, nor a smile's corners fall.
    features, sigma_px = regions.features * (1 - regions.contour), 2.0 * PX_PER_CM
    level_cm = blur(behind_cm.clip(max=1.0) * features, sigma_px) / (blur(features, sigma_px) + 1e-6)
    behind_cm += (FEATURES * level_cm - behind_cm) * ramp(features, 0.0, 0.7)
    behind_cm *= ramp(regions.in_front, 0.5, 0.0)

    face = ramp(regions.off_head_cm, 2.0, 0.7) * (1 - regions.ears)
    jaw = np.dstack([np.interp(regions.shell_cm[..., 1], heights_cm, (0, 1)) * face for heights_cm in JAW_HEIGHTS_CM])
    shares = HAIR + jaw * np.subtract(JAW, HAIR)
    shares += (1 - shares) * np.maximum(regions.ears, regions.body * (1 - face))[..., None]
    return np.asarray(np.minimum(behind_cm[..., None], behind_cm[..., None] * shares), np.float32)


def camera_share(points_cm: Array, pose: Pose, regions: Regions, head_share: Array) -> Array:
    """(h, w, 2): the share that each point takes of the motion which that gives."""
    on_body = ramp(np.linalg.norm(points_cm - pose.to_camera(NECK_PIVOT_CM), axis=2), *FADE_CM)[..., None] * BODY
    shares = on_body + (1 - on_body) * head_share[..., None]
    shares[..., 1] *= 1 - (1 - CREST) * ramp(regions.off_head_cm, 2.0, 7.0) * ramp(regions.shell_cm[..., 1], -4, -9)
    return np.asarray(shares, np.float32)
