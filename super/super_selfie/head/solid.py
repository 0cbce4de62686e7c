"""Grows the fitted bust into the person's closed head: hair, hat and beard added, covered ears taken off."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import mesh
from ..camera import Camera
from ..fields import grow, ramp, sample, signed_distance_px
from ..photo import Array
from ..study import PX_PER_CM, Study
from .drawn_ears import uncrushed
from .ears import Ears, find_ears
from .fit import Fit
from .model import head_model

SKULL_CENTRE_CM = np.array([0.0, -1.0, 8.5])
THICKEST_CM = 14.0
DEEPEST_CM = 2.0  # wider hair, and hat brims, are flat: no thicker than this towards the camera and away from it
FULL_HAIR_CM = 1.4
STRAY_HAIR_CM = 0.6
COLLAR_CM = (11.0, 25.0)  # the solid ends this far to the side of the eyes, and below them


@dataclass(frozen=True, eq=False)
class Solid:
    """The subdivided bust. In the photo, its head and neck lie inside the person's outline.

    points_cm, normals: (M, 3) in the camera frame. rest_cm: (M, 3), the same vertices on the mean head.
    weight: (M,) 1 on the head, 0 on the chest. pinna: (M,) 1 on an uncovered ear. hair_cm: (M,) added thickness.
    drawn: (M,) True on an ear that the fill draws.
    ears_cm: (M, 3) what the other bare ears add.
    triangles: the head and neck. chest: the triangles below them, only a guess at the body's depth.
    """

    points_cm: Array
    normals: Array
    rest_cm: Array
    weight: Array
    pinna: Array
    hair_cm: Array
    drawn: Array
    ears_cm: Array
    triangles: Array
    chest: Array
    ears: Ears

    @cached_property
    def on_head(self) -> Array:
        """True for each of `triangles` that turns wholly with the head."""
        return np.asarray((self.weight > 0.95)[self.triangles].all(1))


def solid_head(study: Study, fit: Fit) -> Solid:
    model = head_model()
    with_ears = fit.vertices_cm()
    ears_cm = with_ears - model.earless @ with_ears
    ears = find_ears(study, fit, with_ears)
    pinna, shown, hidden = ears.pinna, ears.bare, ears.drawn
    vertices_cm = with_ears - ears_cm * ~shown[:, None] + ears.redrawn_cm
    vertices_cm, hair_cm = _reach_outline(study, fit, vertices_cm, model.ear & shown)

    fine = (
        model.subdivision
        @ np.c_[
            fit.pose.to_camera(vertices_cm),
            model.mean_cm,
            model.weight,
            pinna * shown,
            hair_cm,
            pinna * shown * hidden,
            ears_cm @ fit.pose.rotation.T * (shown & ~hidden)[:, None],
        ]
    )
    rest_cm, weight = fine[:, 3:6], fine[:, 6]
    kept = (weight > 0.3) | ((abs(rest_cm[:, 0]) < COLLAR_CM[0]) & (rest_cm[:, 1] < COLLAR_CM[1]))
    points_cm, moved_cm = _inside_outline(
        study, fit.camera, fine[:, :3], kept, _rounding_cm(fit, fine[:, :3]) * ramp(weight, 0.1, 0.6)
    )
    points_cm = uncrushed(fine[:, :3], points_cm, fine[:, 9] * np.sign(rest_cm[:, 0]))
    upper = (kept & ((moved_cm < 1) | (weight > 0.5)))[model.fine_triangles].all(1)
    normals = mesh.normals(fine[:, :3], model.fine_triangles)  # without the creases of pressing it in
    triangles, chest = model.fine_triangles[upper], model.fine_triangles[~upper]
    return Solid(
        points_cm,
        normals,
        rest_cm,
        ramp(weight, 0.03, 0.9),
        fine[:, 7],
        fine[:, 8],
        fine[:, 9] > 0.2,
        fine[:, 10:],
        triangles,
        chest,
        ears,
    )


def _reach_outline(study: Study, fit: Fit, vertices_cm: Array, ears: Array) -> tuple[Array, Array]:
    """Swell the bust smoothly until its rim meets the outline: far on the scalp, a little on bare skin."""
    model = head_model()
    _, y_cm, z_cm = model.mean_cm.T
    scalp = ramp(0.9 * z_cm - y_cm, 3.5, 6.5) * (model.weight > 0.8)
    radial = mesh.unit(vertices_cm - SKULL_CENTRE_CM)
    outward = mesh.unit(
        radial + (mesh.normals(vertices_cm, model.triangles) - radial) * (1 - ramp(model.weight, 0.5, 0.9))[:, None]
    )
    seen_cm = fit.pose.to_camera(vertices_cm)
    points_px = fit.camera.project(seen_cm)
    own_px = sample(signed_distance_px(study.draw(fit.camera, seen_cm, model.triangles).covered), points_px)
    rim = np.flatnonzero((own_px > -1) & study.holds(points_px) & (model.weight > 0.15) & ~ears)

    stray_px = STRAY_HAIR_CM * PX_PER_CM
    outline_px = np.maximum(
        study.outline[..., 0], signed_distance_px(grow(study.matte > 0.5, -stray_px)) - stray_px - 0.5
    )
    steps_cm = np.arange(-1.5, THICKEST_CM, 0.1)
    paths_px = fit.camera.project(fit.pose.to_camera(vertices_cm[rim, None] + outward[rim, None] * steps_cm[:, None]))
    outside = sample(outline_px, paths_px) > own_px[rim, None].clip(max=0) - 0.3
    first = outside.argmax(1)
    gap_cm = steps_cm[first]
    bare = sample(study.skin, paths_px[np.arange(len(rim)), (first - 3).clip(0)])
    believable = np.where(gap_cm < 0.3, 1, np.maximum(scalp[rim], bare * (gap_cm < 1.2))) * outside.any(1) * (first > 0)

    # The face keeps its fitted shape; the back of the head follows the rim.
    trust = 0.002 + 2.0 * ramp(z_cm, 4.0, 1.5) * (1 - scalp) + 0.15 * (1 - scalp) * (y_cm > -3) + 0.5 * ears
    wanted_cm = np.zeros(len(vertices_cm))
    trust[rim] += 6 * believable
    wanted_cm[rim] = gap_cm * 6 * believable / trust[rim]
    # What the photo hides is taken to be like the other side.
    mirrored = trust[model.twin] * (wanted_cm[model.twin] != 0) * 0.03
    wanted_cm = (wanted_cm * trust + wanted_cm[model.twin] * mirrored) / (trust + mirrored)
    hair_cm = mesh.diffuse(model.stiffness, wanted_cm[:, None], trust + mirrored)
    facing = (outward @ fit.pose.rotation.T) @ mesh.unit(fit.pose.to_camera(SKULL_CENTRE_CM))
    # Hair is thin at the hairline, which is all that a near camera sees of it, and fuller behind.
    crown = (y_cm[rim] < -3) & (believable > 0.5)
    usual_cm = float(np.median(gap_cm[crown])) if crown.any() else 0.0
    full_cm = (1.5 * hair_cm[:, 0] + 0.4 * usual_cm).clip(0, FULL_HAIR_CM)
    behind = ramp(np.maximum(facing, facing[model.twin]), -0.05, 0.3)
    hair_cm[:, 0] += (full_cm - hair_cm[:, 0]).clip(0) * scalp * ~ears * behind * ramp(y_cm, 7, 2)
    hair_cm -= (hair_cm - DEEPEST_CM).clip(0) * ramp(abs(facing), 0.1, 0.55)[:, None]
    return vertices_cm + outward * hair_cm, hair_cm[:, 0]


def _rounding_cm(fit: Fit, points_cm: Array) -> Array:
    """How far inside the outline a point must lie, for the back of the head to be round and not a tube."""
    centre_cm = fit.pose.to_camera(SKULL_CENTRE_CM)
    behind_cm = ((points_cm - centre_cm) @ mesh.unit(centre_cm) - 1.5).clip(0)
    # The jaw narrows behind the cheeks too; as wide as the outline allows, it looks heavy.
    _, y_cm, z_cm = fit.pose.to_head(points_cm).T
    return np.asarray(np.minimum(behind_cm**2 / 20, 5) + 0.3 * ramp(y_cm, 4, 7) * ramp(z_cm, 3, 8))


def _inside_outline(
    study: Study, camera: Camera, points_cm: Array, which: Array, inset_cm: Array
) -> tuple[Array, Array]:
    """Pull back what the photo shows not to be there, and say how far each vertex went."""
    points_px = camera.project(points_cm)
    outline = sample(study.outline, points_px)
    excess_px = (outline[:, 0] + 0.25 + inset_cm * PX_PER_CM).clip(0) * which * study.holds(points_px)
    return camera.lift(points_px - outline[:, 1:] * excess_px[:, None], points_cm[:, 2]), excess_px / PX_PER_CM
