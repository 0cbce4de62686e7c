"""One photo of one person, lifted to 3D."""

from dataclasses import dataclass
from functools import cached_property

from ..core.operators import sample
from ..core.photo import Array
from ..geometry.camera import Camera, Pose
from .depth import Surface, lift_surface
from .eyes import Eye, find_eyes
from .fit import Fit
from .proxy import draw_proxy
from .regions import Regions, find_regions
from .scene import Scene
from .working_crop import WorkingCrop


@dataclass(frozen=True, eq=False)
class View:
    """Face `index` of a scene. `camera` is at the photo's size."""

    scene: Scene
    index: int
    crop: WorkingCrop
    camera: Camera
    pose: Pose
    regions: Regions
    surface: Surface

    @classmethod
    def of(
        cls, scene: Scene, index: int, crop: WorkingCrop, fit: Fit, camera: Camera, depth_cm: Array | None = None
    ) -> View:
        """An engine's own `depth_cm` over the crop, where it is not NaN, replaces that of the fitted head."""
        proxy = draw_proxy(crop, fit) if depth_cm is None else draw_proxy(crop, fit).with_depth(depth_cm)
        regions = find_regions(crop, fit, proxy, scene.separation(index).accessories)
        return cls(scene, index, crop, camera, fit.pose, regions, lift_surface(crop, fit, proxy, regions))

    @property
    def px_per_cm(self) -> float:
        return self.camera.focal_px / float(self.pose.eyes_cm[2])

    @cached_property
    def points_cm(self) -> Array:
        """(h, w, 3): the crop's pixels in the camera frame."""
        return self.crop.camera(self.camera).lift(self.crop.grid_px, self.surface.depth_cm)

    @cached_property
    def eyes(self) -> tuple[Eye, Eye]:
        landmarks_px = self.scene.faces[self.index].landmarks_px
        assert landmarks_px is not None
        return find_eyes(self.scene.photo, landmarks_px)

    @cached_property
    def pixels(self) -> Array:
        """The crop's window as float32 work pixels."""
        return self.scene.crop_pixels(self.crop)

    def at(self, field: Array, points_px: Array) -> Array:
        """An image over the crop, read at (..., 2) pixels of the photo."""
        return sample(field, self.crop.from_photo_px(points_px))
