"""How each region of a person takes part in the warp's energy."""

from dataclasses import astuple, dataclass

import numpy as np

from ..core.photo import Array
from .regions import Regions


@dataclass(frozen=True)
class Material:
    """fidelity: the weight of the true motion. bending: that of the displacement's curvature, in cm^4.

    The motion is followed down to details of about (bending / fidelity)^(1/4) cm. least, most: the bounds on stretch.
    anisotropy: the bound on the stretch along one direction over that across it.
    """

    fidelity: float
    bending: float
    least: float
    most: float
    anisotropy: float

    @property
    def logarithms(self) -> Array:
        """(5,) float32. Materials are mixed in this form."""
        return np.log(astuple(self), dtype=np.float32)


HAIR = Material(1.0, 3.0, 0.4, 1.9, 2.1)
BODY = Material(1.5, 4.0, 0.6, 1.5, 1.5)
THROAT = Material(0.15, 0.4, 0.4, 2.2, 2.6)
FACE = Material(5.0, 0.5, 0.3, 3.0, 3.2)
CONTOUR = Material(10.0, 400.0, 0.35, 2.0, 2.3)
EAR = Material(15.0, 50.0, 0.3, 1.4, 2.6)
NOSE = Material(60.0, 3.0, 0.35, 1.8, 2.5)
FEATURES = Material(120.0, 15.0, 0.4, 1.55, 1.7)
IN_FRONT = Material(300.0, 2000.0, 0.5, 1.5, 1.8)
HAND = Material(0.03, 300.0, 0.8, 1.25, 1.05)
BYSTANDER = Material(1.0, 4.0, 0.6, 1.5, 1.5)
OTHER_FACE = Material(0.1, 3000.0, 0.95, 1.05, 1.03)
STILL = Material(300.0, 300.0, 0.8, 1.25, 1.1)
AIR = Material(0.003, 0.5, 0.35, 2.0, 2.5)


def materials(regions: Regions) -> Array:
    """(h, w, 5) logarithms. Later regions lie over earlier ones."""
    return overlaid(
        HAIR.logarithms,
        (regions.body, BODY),
        (regions.throat, THROAT),
        (regions.face, FACE),
        (regions.nose, NOSE),
        (regions.features, FEATURES),
        (regions.contour, CONTOUR),
        (regions.pinnae, EAR),
        (regions.hands, HAND),
        (regions.in_front, IN_FRONT),
    )


def overlaid(logarithms: Array, *layers: tuple[Array, Material]) -> Array:
    for share, material in layers:
        logarithms = logarithms + share[..., None] * (material.logarithms - logarithms)
    return logarithms
