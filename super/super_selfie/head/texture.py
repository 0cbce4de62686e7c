"""Colours the whole closed head from the part that the photo shows."""

import cv2
import numpy as np

from .. import mesh
from ..camera import Camera
from ..fields import blur, ramp, sample, spread
from ..photo import Array
from ..study import PX_PER_CM, Study
from .model import head_model
from .solid import Solid

EAR_SHADING = 0.9  # light bounces around inside an ear, so its hollows are less dark than its geometry says
HAIRLINE_SHARPNESS = 2.5
CHEEK_ODDS = 2.5  # in favour of skin, in front of and below the ear
FLUSH = (0.85, 1.05, 1.13)
CLEAR_PX = 1.4  # this far inside the outline, a pixel holds no background


def complete(study: Study, camera: Camera, solid: Solid, beard: Array, pixels: Array) -> tuple[Array, Array]:
    """(M, C) tones in the units of `pixels`, a float32 picture of the study's size, and (M,) how rough each is."""
    points_px = camera.project(solid.points_cm)
    outline = sample(study.outline, points_px)
    inside_px = points_px - outline[:, 1:] * (outline[:, :1] + CLEAR_PX).clip(0)
    found = sample(pixels, inside_px).reshape(len(points_px), -1)
    facing = -(solid.normals * mesh.unit(solid.points_cm)).sum(1)
    drawn = study.draw(camera, solid.points_cm, solid.triangles)
    seen = ramp(facing, 0.1, 0.35) * _unobstructed(drawn.depth_cm, solid, points_px)
    # The last that the photo shows before the surface turns away says most about what follows.
    limb = ramp(abs(facing), 0.45, 0.25) * ramp(outline[:, 0] / PX_PER_CM, -0.7, -0.3)
    known = np.maximum(seen, limb) * study.holds(points_px)
    known *= 1 - ramp(solid.weight, 0.99, 0.9) * sample(blur(beard, 2.0) * 4, points_px).clip(0, 1)

    ear = solid.pinna > 0.3
    behind_ear = sample(np.maximum(solid.ears.sticking_out, solid.ears.glimpsed), inside_px) * (solid.rest_cm[:, 2] > 5)
    known *= 1 - behind_ear * ~ear
    skin_like = sample(study.skin, inside_px)
    skin = skin_like * known
    shade = _shade(solid, found, skin * ~ear)
    # A pixel was lit as the surface in view there is, not as the one that lies behind it.
    shade_in_view = sample(spread(drawn.interpolate(shade)[..., 0], drawn.covered), inside_px)[:, None]
    shade, shade_in_view = (_flushed(one, found) for one in (shade, shade_in_view))
    tones, trust = np.c_[found / shade_in_view, sample(study.plainest, inside_px)], known * ~solid.drawn
    colours = _continued(solid, np.c_[tones, skin_like], trust, seen, limb, facing)
    colours = colours + (tones - colours) * (0.6 * seen * trust)[:, None]
    return _with_ears(solid, colours[:, :-1] * shade, found, skin).astype(np.float32), colours[:, -1] * ~ear


def _by_material(tones: Array) -> Array:
    """From K tones and their share of skin to 2K + 1 values: the skin's part, the other part, and that share."""
    tones, skin = tones[..., :-1], tones[..., -1:]
    return np.concatenate([tones * skin, tones * (1 - skin), skin], -1)


def _unmixed(solid: Solid, materials: Array) -> Array:
    """(M, K) tones. Where skin and hair have run together, the commoner wins: their mean is grey."""
    skin, (of_skin, of_rest) = materials[:, -1:].clip(1e-4, 1 - 1e-4), np.hsplit(materials[:, :-1], 2)
    _, y_cm, z_cm = solid.rest_cm.T
    cheek = ramp(y_cm, -1.0, 2.0) * ramp(z_cm - 0.5 * (y_cm - 4).clip(0), 11.0, 9.0) * ramp(solid.weight, 0.8, 0.99)
    odds = (skin / (1 - skin) * CHEEK_ODDS ** cheek[:, None]) ** HAIRLINE_SHARPNESS
    return np.asarray((odds * of_skin / skin + of_rest / (1 - skin)) / (1 + odds))


def _continued(solid: Solid, tones: Array, trust: Array, seen: Array, limb: Array, facing: Array) -> Array:
    """(M, K) smooth tones for every vertex, from the trusted `tones`, whose extra last column is the share of skin."""
    model = head_model()
    count, on_head = len(model.mean_cm), ramp(solid.weight, 0.9, 0.99)
    _, y_cm, z_cm = solid.rest_cm.T
    crown = trust * limb * (y_cm < -2)
    # The back of the head is hair. So is the skull just behind an ear, which would otherwise take the ear's pink.
    by_ear = model.subdivision @ model.ear > 0.01
    past_ear = by_ear * ramp(z_cm, 10.5, 12.0) * ramp(y_cm, 4.5, 2.5) * ~solid.drawn
    trust = trust * (1 - past_ear)
    back = 0.1 * (1 - trust) * ramp(0.9 * z_cm - y_cm, 8.0, 10.5) * on_head * ~by_ear + 0.5 * past_ear
    back *= crown.any()
    hair, tones = _by_material(np.median(tones[crown >= 0.5 * crown.max()], 0)), _by_material(tones)
    tones_or_hair = (tones * trust[:, None] + hair * back[:, None]) / np.maximum(trust + back, 1e-9)[:, None]
    # What one side hides and the other shows is taken to be alike.
    shown = (seen * trust * on_head)[:count]
    alike = (shown[model.twin] * ramp(facing[:count], -0.1, -0.4))[:, None]
    tones_or_hair[:count] += (tones[model.twin] - tones_or_hair[:count]) * alike
    back[:count] += alike[:, 0]
    # Apart, so that a beard does not run down the neck, nor a collar up the jaw.
    head, neck = (
        model.subdivision @ mesh.diffuse(model.stiffness, tones_or_hair[:count], (weights + 1e-4 * trust)[:count])
        for weights in (2 * (trust + back) * on_head, 2 * trust * (1 - on_head))
    )
    return _unmixed(solid, neck + (head - neck) * ramp(solid.weight, 0.8, 0.99)[:, None])


def _unobstructed(depth_cm: Array, solid: Solid, points_px: Array) -> Array:
    nearest_cm = cv2.erode(depth_cm.clip(max=1e4), np.ones((3, 3), np.uint8))
    x, y = np.rint(points_px).astype(int).clip(0, np.array(depth_cm.shape[::-1]) - 1).T
    return ramp(solid.points_cm[:, 2] - nearest_cm[y, x], 1.8, 1.0)


def _shade(solid: Solid, found: Array, skin: Array) -> Array:
    """(M, 1) how the light falls, as far as the seen skin tells: from which side, and how dark the hollows are."""
    model = head_model()
    flat = (model.subdivision @ (model.ear & ~solid.ears.drawn)) > 0.01
    radial = mesh.unit(solid.points_cm - solid.points_cm[solid.weight > 0.99].mean(0))
    normals = np.where(flat[:, None], radial, solid.normals).clip(max=(1, 1, 0.1))
    terms = np.c_[normals, np.log(np.where(flat, 0.9, model.openness.astype(float).clip(0.3)))]
    usual = np.array([0.0, -0.25, -0.5, 0.5])  # from the front and above
    level = np.log(abs(found[:, :3]).mean(1) + 0.02 * abs(found).mean() + 1e-9) - terms @ usual
    share = skin / max(skin.sum(), 1e-9)
    centred = terms - share @ terms
    change = np.linalg.solve(
        centred.T @ (centred * share[:, None]) + np.diag([0.1, 0.2, 0.3, 0.1]), centred.T @ (level * share)
    )
    return np.asarray(np.exp(terms @ (usual + change))[:, None])


def _flushed(shade: Array, like: Array) -> Array:
    """(M, 1) shade for each of the channels of `like`. Light that has bounced off skin is red; alpha takes none."""
    powers = np.zeros(like.shape[1])
    colours = 3 if len(powers) >= 3 else 1
    powers[:colours] = FLUSH if colours == 3 else 1
    return np.asarray(shade**powers)


def _with_ears(solid: Solid, colours: Array, found: Array, skin: Array) -> Array:
    """An ear takes its own tone as far as it shows, else that of the cheek beside it."""
    x_cm, y_cm, z_cm = solid.rest_cm.T
    lit = head_model().openness.astype(float).clip(0.05) * (
        0.8 - 0.2 * solid.normals[:, 2] - 0.15 * solid.normals[:, 1]
    )
    shade = _flushed(lit[:, None] ** EAR_SHADING, found)
    for side in (-1, 1):
        cheek = (x_cm * side > 4.5) & (abs(y_cm - 2) < 2.5) & (z_cm < 6)
        trust = skin * ((solid.pinna > 0.3) * (x_cm * side > 0) + 0.3 * cheek + 1e-4 * (z_cm < 2)) + 1e-12
        share = (ramp(solid.pinna, 0.3, 0.9) * (x_cm * side > 0) * solid.drawn[x_cm * side > 0].any())[:, None]
        colours = colours + (trust @ found / (trust @ shade) * shade - colours) * share
    return colours
