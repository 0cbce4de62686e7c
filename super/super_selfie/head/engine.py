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
HAIR_TAPER_CM, NAPE_TAPER_CM = 0.4, 1.5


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
        points_cm, outlining = _standing(solid)
        return cls(points_cm, solid.weight, np.ascontiguousarray(solid.triangles), colours, donors, outlining)

    def view(self, motion: Motion, quick: bool) -> HeadView:
        moved = Mesh(*motion.apply(self.points_cm, self.weight), self.triangles)
        return HeadView(moved, motion.camera.project(self.points_cm), self.colours, self.donors, self.outlining)


def _standing(solid: Solid) -> tuple[Array, Array]:
    """The points to draw, and for each triangle whether it may make the outline: ears, and bare skull and neck."""
    model = head_model()
    _, y_cm, z_cm = solid.rest_cm.T
    open_neck, bare, root = (
        model.subdivision @ where > 0.5
        for where in (solid.ears.open_neck, solid.ears.bare, model.ear & solid.ears.drawn)
    )
    ear = (root & (y_cm > 0) & (open_neck | (y_cm < 4))) | (solid.drawn & ((solid.pinna > 0.6) | (y_cm < 4)))
    low, behind_ear = ramp(y_cm, -5.5, -3.5), ramp(z_cm, 8.0, 10.0)
    # The skull is a little large, to colour all within the photo's outline; the neck small, to stay behind it.
    swell_cm = SLACK_CM * (1 - 2.2 * low)
    # What stands must not end in a step: it tapers under the photo's hair, and at the nape unless the neck goes on.
    swell_cm -= HAIR_TAPER_CM * low * ramp(y_cm, 0.0, -4.0)
    swell_cm -= behind_ear * NAPE_TAPER_CM * ramp(y_cm, 1.0, 5.0) * ramp(y_cm, 8.0, 5.0) * ~open_neck
    # The temple too, or the background would show between it and the skull behind the ear.
    around_ear = bare & (y_cm < 4.5) & ((behind_ear > 0.5) | ((y_cm < 1) & (z_cm > 3)))
    skull_or_neck = (low > 0.7) & (solid.weight > 0.02) & (open_neck | around_ear)
    roles = np.where(ear | (solid.weight < 0.8), HIDES, STANDS) * (ear | skull_or_neck)
    points_cm = solid.points_cm - solid.ears_cm + solid.normals * (swell_cm * ~ear)[:, None]
    return points_cm, roles.astype(np.uint8)[solid.triangles].min(1)
