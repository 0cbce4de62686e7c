"""One photo of one person, lifted to 3D."""

from dataclasses import dataclass
from functools import cached_property

from ..camera import Camera, Pose
from ..fields import sample
from ..head.fit import Fit
from ..photo import Array
from ..scene import Scene
from ..study import Study
from .depth import Surface, lift_surface
from .eyes import Eye, find_eyes
from .proxy import draw_proxy
from .regions import Regions, find_regions


@dataclass(frozen=True, eq=False)
class View:
    """Face `index` of a scene. `camera` is at the photo's size."""

    scene: Scene
    index: int
    study: Study
    camera: Camera
    pose: Pose
    regions: Regions
    surface: Surface

    @classmethod
    def of(
        cls, scene: Scene, index: int, study: Study, fit: Fit, camera: Camera, depth_cm: Array | None = None
    ) -> "View":
        """An engine's own `depth_cm` over the study, where it is not NaN, replaces that of the fitted head."""
        proxy = draw_proxy(study, fit) if depth_cm is None else draw_proxy(study, fit).with_depth(depth_cm)
        regions = find_regions(study, fit, proxy, scene.separation(index).accessories)
        return cls(scene, index, study, camera, fit.pose, regions, lift_surface(study, fit, proxy, regions))

    @property
    def px_per_cm(self) -> float:
        return self.camera.focal_px / float(self.pose.eyes_cm[2])

    @cached_property
    def points_cm(self) -> Array:
        """(h, w, 3): the study's pixels in the camera frame."""
        return self.study.camera(self.camera).lift(self.study.grid_px, self.surface.depth_cm)

    @cached_property
    def eyes(self) -> tuple[Eye, Eye]:
        landmarks_px = self.scene.faces[self.index].landmarks_px
        assert landmarks_px is not None
        return find_eyes(self.scene.photo, landmarks_px)

    @cached_property
    def pixels(self) -> Array:
        """The study's window as float32 work pixels."""
        return self.scene.study_pixels(self.study)

    def at(self, field: Array, points_px: Array) -> Array:
        """An image over the study, read at (..., 2) pixels of the photo."""
        return sample(field, self.study.from_photo_px(points_px))
