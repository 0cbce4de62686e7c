"""The closed, coloured head that the default engine draws where the photo has nothing."""

from dataclasses import dataclass

import numpy as np

from ..camera import Camera
from ..fields import ramp
from ..grain import Donors, choose_donors
from ..layers import HIDES, STANDS, Mesh
from ..motion import Motion
from ..person import HeadView
from ..photo import Array
from ..study import Study
from .model import head_model
from .solid import Solid
from .texture import complete

SLACK_CM = 0.1


@dataclass(frozen=True, eq=False)
class ModelHead:
    """points_cm: (M, 3) camera frame. weight: (M,) with the head. colours: (M, C)."""

    points_cm: Array
    weight: Array
    triangles: Array
    colours: Array
    donors: Donors
    outlining: Array

    @classmethod
    def of(cls, study: Study, camera: Camera, solid: Solid, beard: Array, pixels: Array) -> "ModelHead":
        """`camera` and the float32 work `pixels` are the study's."""
        colours, roughness = complete(study, camera, solid, beard, pixels)
        donors = choose_donors(study, camera.project(solid.points_cm), colours, roughness, pixels)
        model = head_model()
        y_cm = solid.rest_cm[:, 1]
        open_neck = model.subdivision @ solid.ears.open_neck > 0.5
        ear = solid.invented | (
            (model.subdivision @ (model.ear & solid.ears.invented) > 0.5) & (y_cm > 0) & (open_neck | (y_cm < 4))
        )
        low = ramp(y_cm, -5.5, -3.5)
        # The skull is a little large, to colour all within the photo's outline; the neck small, to stay behind it.
        points_cm = solid.points_cm - solid.ears_cm + solid.normals * (SLACK_CM * (1 - 2.2 * low) * ~ear)[:, None]
        low *= open_neck
        standing = ear | ((low > 0.7) & (solid.weight > 0.02))
        outlining = (
            np.where(standing, np.where(ear | (solid.weight < 0.8), HIDES, STANDS), 0)
            .astype(np.uint8)[solid.triangles]
            .min(1)
        )
        return cls(points_cm, solid.weight, np.ascontiguousarray(solid.triangles), colours, donors, outlining)

    def view(self, motion: Motion, quick: bool) -> HeadView:
        moved = Mesh(*motion.apply(self.points_cm, self.weight), self.triangles)
        return HeadView(moved, motion.camera.project(self.points_cm), self.colours, self.donors, self.outlining)
