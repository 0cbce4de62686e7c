"""Where each pixel of a person lies in space, and how far it follows the head."""

from dataclasses import dataclass

import numpy as np

from ..fields import blur, gradient, grow, ramp, spread
from ..head.fit import Fit
from ..head.model import NECK_PIVOT_CM
from ..mesh import unit
from ..photo import Array
from ..study import PX_PER_CM, Study
from .proxy import Proxy
from .regions import Regions

_OPENINGS = (
    [33, 246, 160, 158, 157, 133, 154, 145, 163],
    [263, 466, 387, 385, 384, 362, 381, 374, 390],
    [61, 40, 37, 267, 270, 291, 321, 314, 84, 91],
)
EAR_CM = 9.0  # behind the eyes
IN_FRONT_CM = -0.9  # of glasses: between their own depth and that of the eyes, which are seen through them
CONTOUR_CM = 1.8  # the side of the face is flat, so its contour is this much deeper than the last pixel to show it
RADIUS_BY_HEIGHT_CM = ((-9, -3, 0, 4), (8, 9, 7, 0))  # of the head, along the line of sight
NECK_RADIUS_CM = 7.0
BAND_CM = 1.8  # within the outline, that slides with it
# The shares of the true relief, across and down, that a new distance acts on. Widened in full without the neck and the
# ears that a far photo shows beside them, cheeks look swollen and the jaw heavy.
HAIR_RELIEF, CHEEK_RELIEF, JAW_RELIEF, JAW_DROP = (0.72, 0.75), 0.72, 0.45, 0.05
FADE_CM = (40.0, 4.0)  # from the neck; on the body, whose depth is a guess, a new distance fades out over this
CREST_HOLD = 0.7  # the share of its fall that tall hair is spared; its loose ends would be left behind
BODY_SHARE = (0.75, 0.15)  # of its motion across and down; more would thicken the neck, or stretch it


@dataclass(frozen=True, eq=False)
class Surface:
    """float32 images over the study, continued past the person's outline.

    depth_cm: z in the camera frame. head_share: the share of a turn that each point takes.
    radius_cm: (h, w, 2) along the outline, its outward normal times the radius of the shape that it is the edge of.
    relief_cm: (h, w, 2) how far behind the eyes each point counts as being when the camera moves, for x and for y.
    camera_share: (h, w, 2) the share of that motion which it takes.
    """

    depth_cm: Array
    head_share: Array
    radius_cm: Array
    relief_cm: Array
    camera_share: Array


def lift_surface(study: Study, fit: Fit, proxy: Proxy, regions: Regions) -> Surface:
    depth_cm, head_share = _depth_cm(study, fit, proxy, regions), _head_share(proxy, regions)
    points_cm = fit.camera.lift(study.grid_px, depth_cm).astype(np.float32)
    fade = ramp(np.linalg.norm(points_cm - fit.pose.to_camera(NECK_PIVOT_CM), axis=2), *FADE_CM)
    on_body = fade[..., None] * BODY_SHARE
    camera_share = (on_body + (1 - on_body) * head_share[..., None]).astype(np.float32)
    camera_share[..., 1] *= 1 - CREST_HOLD * ramp(regions.off_head_cm, 2.0, 7.0) * ramp(
        regions.shell_cm[..., 1], -4, -9
    )
    behind_cm = (points_cm @ unit(fit.pose.eyes_cm) - fit.pose.distance_cm).astype(np.float32)
    return Surface(depth_cm, head_share, _radius_cm(regions), _relief_cm(behind_cm, regions), camera_share)


def _depth_cm(study: Study, fit: Fit, proxy: Proxy, regions: Regions) -> Array:
    """Each source of depth has a confidence at each pixel; what none is sure of is interpolated."""
    # The hollows of the eyes and mouth would smear lashes and teeth, and the chin's underside would drag its line down.
    openings = np.any([study.hull(study.landmarks_px[ring]) for ring in _OPENINGS], 0)
    off_cm, chin = regions.off_head_cm, ramp(_from_landmark_cm(study, 152), 6.0, 2.0)
    head_cm = spread(proxy.depth_cm, proxy.head & ~grow(openings, 1) & (off_cm < -0.7 * chin))
    head_cm += CONTOUR_CM * ramp(off_cm, -0.8, 0.1) * (1 - chin) * (1 - regions.features)
    # Features keep their shape, however fast the head falls away behind them.
    features = regions.features * (1 - regions.contour)
    level_cm = blur(head_cm * features, 1.2 * PX_PER_CM) / (blur(features, 1.2 * PX_PER_CM) + 1e-6)
    head_cm += (level_cm + 0.4 - head_cm).clip(max=0) * features
    sources = [
        (head_cm, ramp(off_cm, 0.9, 0.5)),
        (fit.pose.to_camera(regions.shell_cm)[..., 2], ramp(off_cm, 0.6, 2.2) * (1 - regions.body)),
        (proxy.depth_cm, proxy.body * ramp(off_cm, 1.0, 2.5)),
        (_plane_cm(study, fit, EAR_CM), 3 * regions.ears),
    ]
    total = np.sum([confidence for _, confidence in sources], 0)
    mean_cm = np.sum([depth_cm * confidence for depth_cm, confidence in sources], 0) / (total + 1e-6)
    depth_cm = blur(spread(mean_cm, np.minimum(1, total)), 1.0)
    depth_cm += (_plane_cm(study, fit, IN_FRONT_CM) - depth_cm) * ramp(regions.in_front, 0.0, 0.5)
    return depth_cm


def _relief_cm(behind_cm: Array, regions: Regions) -> Array:
    # Each feature moves as one, so that brows do not run out with the temple, nor a smile's corners fall.
    features, sigma_px = regions.features * (1 - regions.contour), 2.0 * PX_PER_CM
    level_cm = blur(behind_cm.clip(max=1.0) * features, sigma_px) / (blur(features, sigma_px) + 1e-6)
    behind_cm = behind_cm + (0.85 * level_cm - behind_cm) * ramp(features, 0.0, 0.7)
    behind_cm *= ramp(regions.in_front, 0.5, 0.0)
    height_cm, face = regions.shell_cm[..., 1], ramp(regions.off_head_cm, 2.0, 0.7) * (1 - regions.ears)
    on_face = np.dstack(
        [
            np.interp(height_cm, (-1, 7), (CHEEK_RELIEF, JAW_RELIEF)),
            np.interp(height_cm, (-2, 3), (HAIR_RELIEF[1], JAW_DROP)),
        ]
    )
    shares = HAIR_RELIEF + (on_face - HAIR_RELIEF) * face[..., None]
    shares += (1 - shares) * np.maximum(regions.ears, regions.body * (1 - face))[..., None]
    return np.asarray(np.minimum(behind_cm[..., None], behind_cm[..., None] * shares), np.float32)


def _from_landmark_cm(study: Study, landmark: int) -> Array:
    return np.asarray(np.linalg.norm(study.grid_px - study.landmarks_px[landmark], axis=2) / PX_PER_CM)


def _plane_cm(study: Study, fit: Fit, behind_eyes_cm: float) -> Array:
    forward = fit.pose.rotation[:, 2]
    return np.asarray(
        (fit.pose.eyes_cm @ forward + behind_eyes_cm) / (fit.camera.lift(study.grid_px, 1.0) @ forward).clip(0.2)
    )


def _head_share(proxy: Proxy, regions: Regions) -> Array:
    off_cm, height_cm = regions.off_head_cm, regions.shell_cm[..., 1]
    head = (off_cm < 0.5) | (regions.in_front > 0) | ((height_cm < 4) & ~proxy.body & (off_cm < 10))
    trunk = (proxy.body & (proxy.head_share < 0.1) & (off_cm > 4.5)) | (off_cm > np.where(height_cm > 12, 13, 22))
    # The interpolation never quite reaches 0, and shoulders must stay exactly where they are.
    return ((spread(head, head | trunk) - 0.03) / 0.97).clip(0)


def _radius_cm(regions: Regions) -> Array:
    height_cm, off_cm = regions.shell_cm[..., 1], regions.off_outline_cm
    # Hair that stands off is a crest, not a dome: nothing comes into view behind it.
    dome = ramp(regions.off_head_cm, 5.0, 1.5)
    radius_cm = np.interp(height_cm, *RADIUS_BY_HEIGHT_CM) * dome * (1 - regions.body)
    radius_cm += NECK_RADIUS_CM * regions.throat * (1 - regions.contour)
    rigid = np.maximum(regions.in_front, regions.features * (1 - regions.contour))
    share = ramp(off_cm, -BAND_CM, 0.0) ** 2 * (1 - rigid)
    return np.asarray(gradient(blur(off_cm, PX_PER_CM)) * PX_PER_CM * (radius_cm * share)[..., None], np.float32)
