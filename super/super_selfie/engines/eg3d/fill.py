"""Hands the eg3d engine's head to the shared pipeline: its depth, and its picture as one more view."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...core.operators import blur, pixel_grid, smoothstep
from ...core.photo import Array
from ...geometry.camera import Camera, Pose
from ...geometry.head_model import SKULL_CENTRE_CM
from ...geometry.mesh import unit
from ...geometry.motion import Motion
from ...reconstruction.registration import outward_of
from ...reconstruction.view import View
from ...reconstruction.warp_mesh import Grid
from ...reconstruction.working_crop import PX_PER_CM, WorkingCrop
from ...synthesis.layers import OtherLayer, scaled_px, view_weight

if TYPE_CHECKING:
    from .head import GeneratedHead

WINDOW_CM = 40.0
QUICK_PX, FULL_PX = 160, 512
NODES = 129  # along each side of its mesh


def generated_depth_cm(generated: GeneratedHead, crop: WorkingCrop, pose: Pose) -> Array:
    """The head's depth over the crop, measured like `pose`'s; NaN where the generator drew no head."""
    view = generated.view(crop.camera(generated.camera), generated.pose, quick=True)
    return np.where(view.alpha > 0.5, view.depth_cm + pose.eyes_cm[2] - generated.pose.eyes_cm[2], np.nan)


@dataclass(frozen=True, eq=False)
class GeneratedFill:
    """to_work: (7, C), takes `_terms` of an sRGB colour to the photo's work pixels."""

    head: GeneratedHead
    view: View
    to_work: Array

    @classmethod
    def of(cls, head: GeneratedHead, view: View) -> GeneratedFill:
        terms, pixels = _terms(view.crop.rgb.reshape(-1, 3) / 255), view.pixels.reshape(-1, view.pixels.shape[2])
        return cls(head, view, np.linalg.lstsq(terms, pixels, rcond=1e-4)[0])

    def layer(self, motion: Motion, size: tuple[int, int]) -> OtherLayer:
        """The head as generated for the new camera. It stands in where the photo saw the head edge-on or not at all."""
        own, pose = self.view, motion.new_pose
        scale = np.array(size) / (own.camera.width, own.camera.height)
        quick = bool(scale[0] < 1)
        side = QUICK_PX if quick else FULL_PX
        window = _around_head(motion.new_camera, pose, side)
        # The generator's own pose differs a little from the fitted one; it takes the same change.
        change = pose.rotation @ own.pose.rotation.T
        its_pose = Pose(
            change @ self.head.pose.rotation, pose.eyes_cm + change @ (self.head.pose.eyes_cm - own.pose.eyes_cm)
        )
        drawn = self.head.view(window, its_pose, quick=quick)

        lines = np.rint(np.linspace(0, side - 1, NODES)).astype(int)
        at, grid = np.ix_(lines, lines), Grid.over(lines, lines, np.ones((NODES, NODES), bool))
        seen_cm = window.lift(pixel_grid(side, side)[at], drawn.depth_cm[at]).reshape(-1, 3)
        head_cm = pose.to_head(seen_cm)
        own_rays, new_rays = (unit(head_cm - one.to_head(np.zeros(3))) for one in (own.pose, pose))
        # It may add ears and the sides of the skull; elsewhere its crop would show as a straight edge.
        beside = smoothstep(head_cm[:, 1], -7, -5) * smoothstep(head_cm[:, 1], 10, 8)
        in_photo_px = own.camera.project(own.pose.to_camera(head_cm))
        behind = smoothstep(own.at(own.crop.outline[..., 0], in_photo_px), PX_PER_CM, 0)
        weight = (view_weight(outward_of(head_cm), own_rays, new_rays, new_rays) * beside * behind).reshape(
            NODES, NODES
        )
        weight = blur(weight, 1.0)

        colour = (_terms(drawn.colour.reshape(-1, 3)) @ self.to_work).reshape(side, side, -1).astype(np.float32)
        if own.scene.format.works_in_bytes:
            colour = np.rint(colour).clip(0, 255).astype(np.uint8)
        places_px = (
            grid.points_px.astype(float),
            scaled_px(motion.new_camera.project(seen_cm), scale),
        )
        alpha, gain = np.rint(255 * drawn.alpha).astype(np.uint8), np.ones((len(seen_cm), colour.shape[2]))
        expression = own.at(own.regions.features, in_photo_px)
        # Last in priority: a reference has real pixels.
        return OtherLayer(
            colour, alpha, grid.triangles, *places_px, seen_cm[:, 2], weight.ravel(), expression, gain, 1e-8
        )


def _terms(srgb: Array) -> Array:
    return np.column_stack([srgb, srgb**2, np.ones(len(srgb))])


def _around_head(camera: Camera, pose: Pose, side_px: int) -> Camera:
    span_px = WINDOW_CM * camera.focal_px / pose.distance_cm
    x, y = camera.project(pose.to_camera(SKULL_CENTRE_CM)) - span_px / 2
    return camera.window(x, y, side_px / span_px, side_px, side_px)
