"""Colours the whole closed head from the part that the photo shows."""

import numpy as np

from .. import mesh
from ..camera import Camera
from ..fields import blur, ramp, sample
from ..photo import Array
from ..study import PX_PER_CM, Study
from .model import head_model
from .solid import Solid, draw

EAR_SHADING = 0.45  # light bounces around inside an ear, so its hollows are less dark than its geometry says


def seen_share(study: Study, camera: Camera, solid: Solid) -> Array:
    """(M,) 1 where the photo shows a vertex squarely and clear of the outline, 0 where it hides it."""
    points_px = camera.project(solid.points_cm)
    depth_cm = draw(camera, study, solid.points_cm, solid.triangles).depth_cm.clip(max=1e4)
    x, y = np.floor(points_px).astype(int).clip(0, np.array(study.frame[2:]) - 2).T
    nearest_cm = np.minimum(
        np.minimum(depth_cm[y, x], depth_cm[y + 1, x]), np.minimum(depth_cm[y, x + 1], depth_cm[y + 1, x + 1])
    )
    facing = -(solid.normals * mesh.unit(solid.points_cm)).sum(1)
    clear = ramp(sample(study.outline[..., 0], points_px) / PX_PER_CM, -0.1, -0.35) * study.holds(points_px)
    return np.asarray(ramp(facing, 0.15, 0.4) * ramp(solid.points_cm[:, 2] - nearest_cm, 1.2, 0.7) * clear)


def complete(study: Study, camera: Camera, solid: Solid, seen: Array, pixels: Array) -> Array:
    """(M, C) colours in the units of `pixels`, a float32 picture of the study's size. Only tone: grain comes later."""
    model = head_model()
    count = len(model.mean_cm)
    points_px = camera.project(solid.points_cm)
    found = sample(blur(pixels, 0.6), points_px).reshape(len(seen), -1)
    ear = solid.pinna > 0.3
    on_skull = seen * ~ear
    colours = model.subdivision @ mesh.diffuse(model.stiffness, found[:count], 4 * on_skull[:count])
    colours += (found - colours) * on_skull[:, None]

    shade = model.openness.astype(float)[:, None] ** EAR_SHADING
    skin = sample(study.skin, points_px) * seen
    x_cm, y_cm, z_cm = solid.rest_cm.T
    for side in (-1, 1):
        # An ear takes its own tone as far as it shows, else that of the cheek beside it.
        cheek = (x_cm * side > 4.5) & (abs(y_cm - 3) < 3) & (z_cm < 6)
        trust = skin * (ear * (x_cm * side > 0) + 0.05 * cheek + 1e-4 * (z_cm < 2)) + 1e-12
        tone = trust @ found / (trust @ shade)
        share = (ramp(solid.pinna, 0.0, 0.6) * (x_cm * side > 0))[:, None]
        colours += (tone * shade - colours) * share
    return np.asarray(colours, np.float32)
