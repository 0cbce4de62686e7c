"""Compares two views of a person: whether they match, and how they differ in place, depth and light."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..core.operators import blur, push_pull, sample, smoothstep
from ..core.photo import Array, Box
from ..geometry.camera import Pose, aim, turn
from ..geometry.head_model import SKULL_CENTRE_CM
from ..geometry.mesh import unit
from ..geometry.motion import YAW_OVERREADING
from ..geometry.raster import rasterise
from .view import View
from .warp_mesh import Grid
from .working_crop import PX_PER_CM

HEAD_REACH_CM = 19.0
CHEEK_DEPTH_CM = np.array([0.0, 0.0, 2.0])
LEAST_MATCH = 0.5
MATCH_PER_RAD = 0.26  # views from farther apart agree less
MOST_BEYOND = 0.2
SMOOTHING_BY_MATCH = ((0.75, 0.9), (1.8, 0.3))  # cm


@dataclass(frozen=True, eq=False)
class Registration:
    """What two views share, in the second one's crop.

    flow_px: (h, w, 2) from the second's pixels to where the first has the same spot. gain: (h, w, C).
    agreed: (h, w) 1 where both see the head well and show the same detail, so that the flow can be believed.
    match: how alike they are, up to about 1. beyond: the share of the second's head outside the first's outline.
    """

    flow_px: Array
    gain: Array
    agreed: Array
    match: float
    beyond: float

    @property
    def matches(self) -> bool:
        """Whether the second view shows this person as they look in the first."""
        return self.match >= LEAST_MATCH and self.beyond <= MOST_BEYOND


def seen_from(pose: Pose) -> Array:
    return unit(pose.to_head(np.zeros(3)) - SKULL_CENTRE_CM)


def as_turned(other: View, main: Pose) -> View:
    """Take the fit's overreading out of the yaw between two photos. The face stays where it was in its own."""
    yaw_deg, pitch_deg, roll_deg = other.pose.angles_deg
    yaw_deg += (yaw_deg - main.angles_deg[0]) * (1 / YAW_OVERREADING - 1)
    rotation = aim(other.pose.eyes_cm) @ turn(yaw_deg, pitch_deg, roll_deg)
    return replace(other, pose=Pose(rotation, other.pose.to_camera(CHEEK_DEPTH_CM) - rotation @ CHEEK_DEPTH_CM))


def deepened(main: View, others: Iterable[tuple[View, Registration]]) -> View:
    """Stereo: slide the main view's points along their rays, to where the other photos show the same spots."""
    points_cm = main.points_cm
    rays = points_cm / points_cm[..., 2:]
    outward = outward_of(main.pose.to_head(points_cm))
    pulls, weights = np.zeros((2, *points_cm.shape[:2]))
    worst = np.inf
    for other, registration in others:
        camera = other.crop.camera(other.camera)
        here_px, deeper_px = (
            camera.project(other.pose.to_camera(main.pose.to_head(at))) for at in (points_cm, points_cm + rays)
        )
        px_per_cm = deeper_px - here_px
        shared = (
            sample(registration.agreed, here_px)
            * smoothstep(outward @ seen_from(other.pose), 0.2, 0.5)
            * _on_head(main)
        )
        worst = min(worst, registration.match)
        pulls -= shared * (sample(registration.flow_px, here_px) * px_per_cm).sum(2)
        weights += shared * (px_per_cm**2).sum(2)
    # Where the light has changed, only the broad trend can be believed; detail would put lumps in the outline.
    sigma_px = PX_PER_CM * float(np.interp(worst, *SMOOTHING_BY_MATCH))
    # The constant keeps the fitted depth where the views are too alike to tell.
    deeper_cm = (blur(pulls, sigma_px) / (blur(weights, sigma_px) + 0.25)).clip(-1.5, 1.5) * (1 - main.regions.in_front)
    surface = main.surface
    deeper = replace(surface, depth_cm=surface.depth_cm + deeper_cm, relief_cm=surface.relief_cm + deeper_cm[..., None])
    return replace(main, surface=deeper)


def _on_head(view: View) -> Array:
    return np.asarray(
        (1 - view.regions.body) * smoothstep(view.surface.head_share, 0.9, 1) * (view.crop.outline[..., 0] < -1.5)
    )


def register(main: View, other: View) -> Registration:
    """Draw the main photo from the other's camera, and compare the two."""
    crop, camera, pose = other.crop, other.crop.camera(other.camera), other.pose
    sparse = np.s_[::2, ::2]
    grid = Grid.over(main.crop.grid_px[0, ::2, 0], main.crop.grid_px[::2, 0, 1], main.crop.matte[sparse] > 0.5)
    main_cm = main.pose.to_head(main.points_cm[sparse][grid.used])
    seen_cm = pose.to_camera(main_cm)
    drawn = rasterise(camera.project(seen_cm), seen_cm[:, 2], grid.triangles, crop.frame, cull=False)
    outward = outward_of(main_cm)
    square = np.minimum(
        smoothstep(outward @ seen_from(main.pose), 0.15, 0.45), smoothstep(outward @ seen_from(pose), 0.15, 0.45)
    )
    square *= _on_head(main)[sparse][grid.used]
    values = drawn.interpolate(np.c_[grid.points_px, square, np.linalg.norm(main_cm - (0, 3, 0), axis=1) < 6.5])
    shared = values[..., 2] * (crop.matte > 0.9)

    at = Box.around(
        camera.project(pose.to_camera(SKULL_CENTRE_CM))[None], HEAD_REACH_CM * PX_PER_CM, *crop.frame[2:]
    ).slices
    details = [_detail(rgb, shared)[at] for rgb in (crop.rgb, sample(main.crop.rgb, values[..., :2]))]
    flow_px = np.zeros((*shared.shape, 2), np.float32)
    flow_px[at] = _flow_px(*details)
    flow_px = _smoothed(flow_px, shared, 0.5 * PX_PER_CM)
    aligned = sample(values, crop.grid_px + flow_px)
    shared *= aligned[..., 2]

    ours, theirs = (
        np.atleast_3d(blur(pixels, 1.5)) for pixels in (sample(main.pixels, aligned[..., :2]), other.pixels)
    )
    floor = 0.05 * float(abs(main.pixels).mean()) + 1e-6
    ratio = np.log((abs(ours) + floor) / (abs(theirs) + floor))
    face = shared * aligned[..., 3] + 1e-9
    exposure = np.average(ratio.reshape(-1, ratio.shape[2]), 0, face.ravel())
    # Light differs from place to place, but a local difference in colour is hair against skin, not light.
    local = (ratio - exposure)[..., :3].mean(2, keepdims=True)
    alike = shared * smoothstep(
        abs(local[..., 0] - blur(local[..., 0] * shared, PX_PER_CM) / (blur(shared, PX_PER_CM) + 1e-6)), 0.4, 0.15
    )
    tint = (ratio - exposure - local).clip(-0.05, 0.05)
    gain = np.exp(exposure + _smoothed(local.clip(-0.7, 0.7) + tint, alike, 1.2 * PX_PER_CM))
    if main.scene.format.transparent:
        gain[..., -1] = 1

    theirs, ours, unaligned = (
        _detail(rgb, shared) for rgb in (crop.rgb, *(sample(main.crop.rgb, one[..., :2]) for one in (aligned, values)))
    )
    # Aligned, any two faces look alike at a glance. One person's agree in the finest detail, in hair and cheeks, and
    # even before aligning.
    alike = (
        _correlation(theirs - blur(theirs, 1.0), ours - blur(ours, 1.0), face),
        _correlation(theirs, ours, shared * (1 - aligned[..., 3])),
        _correlation(theirs, unaligned, face),
    )
    recoloured = np.average(abs(ratio - exposure).max(2) > 0.6, weights=shared + 1e-9)
    apart_rad = np.arccos(np.clip(seen_from(pose) @ seen_from(main.pose), -1, 1))
    match = np.mean(alike) - recoloured + MATCH_PER_RAD * apart_rad
    head_cm = main.pose.to_camera(pose.to_head(other.points_cm[_on_head(other) > 0.5]))
    beyond = main.at(main.crop.outline[..., 0], main.camera.project(head_cm)) > 2 * PX_PER_CM
    both, first, second = (blur(product, 0.8 * PX_PER_CM) for product in (theirs * ours, theirs**2, ours**2))
    agreed = (shared * smoothstep(both / np.sqrt(first * second + 1e-12), 0.4, 0.65)).astype(np.float32)
    return Registration(
        flow_px, gain.astype(np.float32), agreed, float(match), float(beyond.sum() / max(len(beyond), 1))
    )


def _correlation(first: Array, second: Array, weight: Array) -> float:
    return float(
        (first * second * weight).sum() / np.sqrt((first**2 * weight).sum() * (second**2 * weight).sum() + 1e-12)
    )


def outward_of(head_cm: Array) -> Array:
    """A stand-in for the normal that is smooth over ears and hair."""
    return unit((head_cm - SKULL_CENTRE_CM) * (1, 0.6, 1))


def _detail(rgb: Array, where: Array) -> Array:
    level = np.log(rgb[..., 1].astype(np.float32) + 10)
    return np.asarray((level - blur(level * where, 3) / (blur(where, 3) + 1e-6)) * where)


def _flow_px(start: Array, end: Array) -> Array:
    dense = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dense.setFinestScale(0)
    dense.setPatchSize(12)
    pictures = [(128 + 300 * detail).clip(0, 255).astype(np.uint8) for detail in (start, end)]
    return np.asarray(dense.calc(*pictures, None)).clip(-PX_PER_CM, PX_PER_CM)  # type: ignore[call-overload]


def _smoothed(values: Array, where: Array, sigma_px: float) -> Array:
    """(h, w, K) values averaged locally over `where`, and continued beyond it."""
    weight = blur(where, sigma_px)[..., None]
    return push_pull(blur(values * where[..., None], sigma_px) / (weight + 1e-6), weight[..., 0] > 0.25)
