"""Hands the eg3d engine's head to the shared pipeline."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .camera import Camera, Pose
from .fields import pixel_grid, sample
from .grain import choose_donors
from .head.solid import SKULL_CENTRE_CM
from .layers import STANDS, Mesh
from .motion import Motion
from .person import HeadView, Likeness
from .photo import Array
from .sheet import grid_triangles
from .study import Study

if TYPE_CHECKING:
    from .eg3d.head import GeneratedHead

WINDOW_CM = 40.0
QUICK_PX, FULL_PX = 160, 512
LOWEST_CM = 14.0  # below the eyes; the generator's head is rigid, and the shoulders may stay


def generated_depth_cm(generated: "GeneratedHead", study: Study, pose: Pose) -> Array:
    """The head's depth over the study, measured like `pose`'s; NaN where the generator drew no head."""
    view = generated.view(study.camera(generated.camera), generated.pose, quick=True)
    return np.where(view.alpha > 0.5, view.depth_cm + pose.eyes_cm[2] - generated.pose.eyes_cm[2], np.nan)


@dataclass(frozen=True, eq=False)
class GeneratedFill:
    """to_work: (7, C), takes `_terms` of an sRGB colour to the photo's work pixels."""

    generated: "GeneratedHead"
    likeness: Likeness
    to_work: Array

    @classmethod
    def of(cls, generated: "GeneratedHead", likeness: Likeness) -> "GeneratedFill":
        terms, pixels = (
            _terms(likeness.study.rgb.reshape(-1, 3) / 255),
            likeness.pixels.reshape(-1, likeness.pixels.shape[2]),
        )
        return cls(generated, likeness, np.linalg.lstsq(terms, pixels, rcond=1e-4)[0])

    def view(self, motion: Motion, quick: bool) -> HeadView:
        own, study = self.likeness, self.likeness.study
        pose, side = motion.new_pose, QUICK_PX if quick else FULL_PX
        window = _around_head(motion.new_camera, pose, side)
        # The generator's own pose differs a little from the fitted one; it takes the same change.
        change = pose.rotation @ own.pose.rotation.T
        its_pose = Pose(
            change @ self.generated.pose.rotation,
            pose.eyes_cm + change @ (self.generated.pose.eyes_cm - own.pose.eyes_cm),
        )
        drawn = self.generated.view(window, its_pose, quick=quick)
        seen_cm = window.lift(pixel_grid(side, side), drawn.depth_cm).reshape(-1, 3)
        head_cm = pose.to_head(seen_cm)
        before_cm = own.pose.to_camera(head_cm)
        in_study_px = study.camera(own.camera).project(before_cm)
        kept = (
            (drawn.alpha.ravel() > 0.5) & (head_cm[:, 1] < LOWEST_CM) & (sample(study.outline[..., 0], in_study_px) < 0)
        )
        triangles = grid_triangles(kept.reshape(side, side))
        mesh = Mesh(motion.new_camera.project(seen_cm), seen_cm[:, 2], triangles[kept[triangles].all(1)])
        # It may add ears and the sides of the skull; elsewhere its crop would show as a straight edge.
        beside = (head_cm[:, 1] > -6) & (head_cm[:, 1] < 9)
        colours = (_terms(drawn.colour.reshape(-1, 3)) @ self.to_work).astype(np.float32)
        donors = choose_donors(study, in_study_px, colours, sample(study.plainest, in_study_px), own.pixels)
        return HeadView(
            mesh,
            own.camera.project(before_cm),
            colours,
            donors,
            (beside[mesh.triangles].all(1) * STANDS).astype(np.uint8),
        )


def _terms(srgb: Array) -> Array:
    return np.column_stack([srgb, srgb**2, np.ones(len(srgb))])


def _around_head(camera: Camera, pose: Pose, side_px: int) -> Camera:
    span_px = WINDOW_CM * camera.focal_px / pose.distance_cm
    x, y = camera.project(pose.to_camera(SKULL_CENTRE_CM)) - span_px / 2
    return camera.window(x, y, side_px / span_px, side_px, side_px)
