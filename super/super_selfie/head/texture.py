"""Colours the whole closed head from the part that the photo shows."""

import cv2
import numpy as np

from .. import mesh
from ..camera import Camera
from ..fields import blur, ramp, sample
from ..photo import Array
from ..study import PX_PER_CM, Study
from .model import head_model
from .solid import Solid

EAR_SHADING = 0.7  # light bounces around inside an ear, so its hollows are less dark than its geometry says
EAR_FLUSH = np.array([0.75, 1.1, 1.15])  # and it comes out red
CLEAR_PX = 1.4  # this far inside the outline, a pixel holds no background


def complete(study: Study, camera: Camera, solid: Solid, beard: Array, pixels: Array) -> tuple[Array, Array]:
    """(M, C) tones in the units of `pixels`, a float32 picture of the study's size, and (M,) how rough each is."""
    model = head_model()
    count = len(model.mean_cm)
    points_px = camera.project(solid.points_cm)
    outline = sample(study.outline, points_px)
    inside_px = points_px - outline[:, 1:] * (outline[:, :1] + CLEAR_PX).clip(0)
    found = sample(pixels, inside_px).reshape(len(points_px), -1)
    facing = -(solid.normals * mesh.unit(solid.points_cm)).sum(1)
    seen = ramp(facing, 0.1, 0.35) * _unobstructed(study, camera, solid, points_px)
    # The last that the photo shows before the surface turns away says most about what follows.
    limb = ramp(abs(facing), 0.45, 0.25) * ramp(outline[:, 0] / PX_PER_CM, -0.7, -0.3)
    known = np.maximum(seen, limb) * study.holds(points_px)
    on_head = ramp(solid.weight, 0.9, 0.99)
    known *= 1 - (1 - on_head) * sample(blur(beard, 2.0) * 4, points_px).clip(0, 1)

    ear = solid.pinna > 0.3
    known *= 1 - sample(solid.ears.sticking_out, inside_px) * ~ear * (solid.rest_cm[:, 2] > 9)  # the skull behind it
    skin = sample(study.skin, inside_px) * known
    shade = _shade(solid, found, skin * ~ear)
    tones, trust = np.c_[found / shade, sample(study.plainest, inside_px)], known * ~solid.invented
    _, y_cm, z_cm = solid.rest_cm.T
    crown = trust * limb * (y_cm < -2)
    back = (
        (1 - trust)
        * ramp(0.9 * z_cm - y_cm, 8.0, 10.5)
        * on_head
        * (model.subdivision @ model.ear < 0.01)
        * 0.1
        * crown.any()
    )
    hair = np.median(tones[crown >= 0.5 * crown.max()], 0)
    tones_or_hair = (tones * trust[:, None] + hair * back[:, None]) / np.maximum(trust + back, 1e-9)[:, None]
    # Apart, so that a beard does not run down the neck, nor a collar up the jaw.
    head, neck = (
        model.subdivision @ mesh.diffuse(model.stiffness, tones_or_hair[:count], (weights + 1e-4 * trust)[:count])
        for weights in (2 * (trust + back) * on_head, 2 * trust * (1 - on_head))
    )
    colours = neck + (head - neck) * ramp(solid.weight, 0.8, 0.99)[:, None]
    colours = colours + (tones - colours) * (0.6 * seen * trust)[:, None]
    return _with_ears(solid, colours[:, :-1] * shade, found, skin).astype(np.float32), colours[:, -1] * ~ear


def _unobstructed(study: Study, camera: Camera, solid: Solid, points_px: Array) -> Array:
    depth_cm = study.draw(camera, solid.points_cm, solid.triangles).depth_cm.clip(max=1e4)
    nearest_cm = cv2.erode(depth_cm, np.ones((3, 3), np.uint8))
    x, y = np.rint(points_px).astype(int).clip(0, np.array(study.frame[2:]) - 1).T
    return ramp(solid.points_cm[:, 2] - nearest_cm[y, x], 1.8, 1.0)


def _shade(solid: Solid, found: Array, skin: Array) -> Array:
    """(M, 1) how the light falls, as far as the seen skin tells: from which side, and how dark the hollows are."""
    model = head_model()
    flat = (model.subdivision @ model.ear > 0.01) & ~solid.invented
    terms = np.c_[
        solid.normals[:, :2] * ~flat[:, None], np.log(np.where(flat, 0.9, model.openness.astype(float).clip(0.3)))
    ]
    usual = np.array([0.0, -0.15, 0.5])
    level = np.log(abs(found[:, :3]).mean(1) + 0.02 * abs(found).mean() + 1e-9) - terms @ usual
    share = skin / max(skin.sum(), 1e-9)
    centred = terms - share @ terms
    change = np.linalg.solve(centred.T @ (centred * share[:, None]) + 0.1 * np.eye(3), centred.T @ (level * share))
    return np.asarray(np.exp(terms @ (usual + change))[:, None])


def _with_ears(solid: Solid, colours: Array, found: Array, skin: Array) -> Array:
    """An ear takes its own tone as far as it shows, else that of the cheek beside it."""
    x_cm, y_cm, z_cm = solid.rest_cm.T
    lit = head_model().openness.astype(float).clip(0.05) * (
        0.8 - 0.2 * solid.normals[:, 2] - 0.15 * solid.normals[:, 1]
    )
    shade = np.ones_like(found)
    if found.shape[1] >= 3:
        shade[:, :3] = lit[:, None] ** (EAR_SHADING * EAR_FLUSH)
    else:
        shade[:, 0] = lit**EAR_SHADING
    for side in (-1, 1):
        cheek = (x_cm * side > 4.5) & (abs(y_cm - 2) < 2.5) & (z_cm < 6)
        trust = skin * ((solid.pinna > 0.3) * (x_cm * side > 0) + 0.3 * cheek + 1e-4 * (z_cm < 2)) + 1e-12
        share = (ramp(solid.pinna, 0.3, 0.9) * (x_cm * side > 0) * solid.invented[x_cm * side > 0].any())[:, None]
        colours = colours + (trust @ found / (trust @ shade) * shade - colours) * share
    return colours
