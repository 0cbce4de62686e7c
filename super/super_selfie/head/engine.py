"""The closed, coloured head that the default engine draws where the photo has nothing."""

from dataclasses import dataclass

import numpy as np

from ..camera import Camera
from ..fields import ramp
from ..grain import Donors, choose_donors
from ..layers import Mesh
from ..motion import Motion
from ..person import HeadView
from ..photo import Array
from ..study import Study
from .solid import Solid
from .texture import complete

INSET_CM = 0.3


@dataclass(frozen=True, eq=False)
class ModelHead:
    """points_cm: (M, 3) camera frame. weight: (M,) with the head. colours: (M, C)."""

    points_cm: Array
    weight: Array
    triangles: Array
    colours: Array
    donors: Donors

    @classmethod
    def of(cls, study: Study, camera: Camera, solid: Solid, beard: Array, pixels: Array) -> "ModelHead":
        """`camera` and the float32 work `pixels` are the study's."""
        colours, skin = complete(study, camera, solid, beard, pixels)
        donors = choose_donors(
            study, camera.project(solid.points_cm), colours, skin * ramp(solid.hair_cm, 1.2, 0.6), pixels
        )
        # Drawn a little small, so that the photo's own soft edge stays the outline.
        points_cm = (
            solid.points_cm
            - solid.ears_cm
            - solid.normals * (INSET_CM * (1 - solid.invented) * ramp(solid.hair_cm, -0.6, 0.6))[:, None]
        )
        return cls(points_cm, solid.weight, np.ascontiguousarray(solid.triangles), colours, donors)

    def view(self, motion: Motion, quick: bool) -> HeadView:
        moved = Mesh(*motion.apply(self.points_cm, self.weight), self.triangles)
        return HeadView(moved, motion.camera.project(self.points_cm), self.colours, self.donors)
