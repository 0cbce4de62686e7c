"""A face with the lens that took it: what a head is fitted to."""

from dataclasses import dataclass, replace

from ..core.photo import Array
from ..detection.distance import Lens
from ..geometry.camera import Camera
from .fit import Fit, Shot
from .scene import Scene
from .view import View


@dataclass(frozen=True, eq=False)
class Observation:
    """One face in one photo, ready to be fitted."""

    scene: Scene
    index: int
    shot: Shot
    lens: Lens

    @classmethod
    def of(cls, scene: Scene, index: int, lens: Lens, matte: bool = True) -> Observation:
        crop = scene.crop(index, matte)
        camera = crop.camera(lens.camera(scene.photo.width, scene.photo.height))
        return cls(scene, index, Shot(crop, camera, lens.distance_cm if index == lens.face else None), lens)

    def camera(self, fit: Fit) -> Camera:
        """The fitted camera at the photo's size."""
        camera = self.lens.camera(self.scene.photo.width, self.scene.photo.height)
        return replace(camera, focal_px=fit.camera.focal_px / self.shot.crop.scale)

    def lift(self, fit: Fit, engine_depth_cm: Array | None = None) -> View:
        return View.of(self.scene, self.index, self.shot.crop, fit, self.camera(fit), engine_depth_cm)
