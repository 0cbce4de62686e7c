"""Finds the parts of the sheet that `slack` lets give. `grid_px` holds its vertices, in the study."""

import cv2
import numpy as np
from scipy.spatial import cKDTree

from .camera import Camera
from .fields import blur, grow, ramp, sample, signed_distance_px
from .head.model import head_model
from .head.solid import Solid
from .photo import Array
from .relief import Relief
from .slack import CHIN_CM, THROAT_CM, Rim, Sliver, Throat, within
from .study import PX_PER_CM, Study

WIDEST_RIM_CM = 4.0
EDGE_CM = 0.08
OUTERMOST_CM = 4.8  # past the sheet's skirt, even where its cells are large


def rim_of(
    study: Study, camera: Camera, relief: Relief, solid: Solid, far: Array, grid_px: Array, outside_cm: Array
) -> Rim:
    """`far` is 1 where a mirror image takes over the outline."""
    model = head_model()
    count = len(model.mean_cm)
    points_cm = model.earless @ solid.points_cm[:count]
    triangles = model.triangles[(solid.weight > 0.02)[model.triangles].all(1)]

    person = cv2.morphologyEx((study.matte > 0.5).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours = cv2.findContours(person, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    outline_px = max(contours, key=len, default=np.zeros((1, 1, 2)))[::2, 0].astype(float)
    flat_px = grid_px.reshape(-1, 2)
    band = np.flatnonzero(
        (outside_cm > -WIDEST_RIM_CM) & (outside_cm < OUTERMOST_CM) & (sample(relief.edge_px, grid_px) < 12 * PX_PER_CM)
    )
    band = band if len(band) else np.zeros(1, np.intp)
    stops = band[cKDTree(flat_px[band]).query(outline_px)[1]]
    inside_cm = within(camera.project(points_cm), points_cm[:, 2], triangles, flat_px[stops], PX_PER_CM)[0]
    # Ears and glasses keep their shape.
    ears = np.maximum(blur(np.maximum(solid.ears.sticking_out, solid.ears.in_photo * study.skin), 2), relief.glasses)
    free = (abs(outside_cm.ravel()[stops]) < 0.8) & (sample(ears, flat_px[stops]) < 0.5)

    # Thick hair has room to take up the slide itself, with nothing filled.
    nearest = cKDTree(outline_px).query(flat_px[band])[1]
    bare_cm = sample(signed_distance_px(blur(study.skin * study.matte, 2.0) > 0.5), outline_px) / PX_PER_CM
    room_cm = np.maximum(sample(relief.hair_cm, flat_px[band]), 0.6 * blur(bare_cm[:, None], 3.0)[nearest, 0])
    width_cm = np.interp(room_cm, [0.7, 1.6, 3.0], [0.6, 1.2, WIDEST_RIM_CM - 0.6])
    # The edge itself moves in one piece, or the grid would show in it as ripples.
    smooth_cm = sample(blur(study.outline[..., 0], 2.0), flat_px[band]) / PX_PER_CM
    off_ears = 1 - sample(ears, flat_px[band])
    share = ramp((smooth_cm + EDGE_CM) / (width_cm + 0.5), -1.0, 0.0) ** (1 + 1.1 / width_cm) * off_ears
    reach = ramp(sample(relief.body[..., 1], flat_px[stops]), 0.0, 0.1)
    inside_cm = np.where(free, inside_cm.clip(-0.5), np.inf)
    on_mesh = cKDTree(camera.project(points_cm)).query(flat_px[band])[1]
    low = ramp(sample(relief.height_cm, flat_px[band]), 3.5, 5.5) * solid.ears.open_neck[on_mesh]
    jaw = ramp(sample(relief.height_cm, flat_px[stops]), 3.5, 7.0) * ramp(
        sample(relief.edge_px, flat_px[stops]) / PX_PER_CM, 2.0, 0.5
    )
    shaved = 1 - sample(blur(grow(relief.beard, 3 * PX_PER_CM), PX_PER_CM), flat_px[band])
    past_cm = outside_cm.ravel()[band]
    below_ear = ramp(past_cm / (0.4 + 0.6 * shaved), -0.9, -0.2) * ramp(past_cm, 1.0, 0.6) * low
    brink = np.maximum(below_ear, sample(far, flat_px[band]) * ramp(past_cm, -0.7, -0.15)) * off_ears
    slides = 1 - np.maximum(jaw, sample(far, flat_px[stops]))
    return Rim(
        band,
        share,
        nearest,
        stops,
        2.2 / PX_PER_CM,
        inside_cm,
        reach,
        slides,
        brink,
        points_cm,
        solid.weight[:count],
        triangles,
    )


def throat_of(camera: Camera, relief: Relief, grid_px: Array, below_cm: Array) -> Throat:
    near = (below_cm > -CHIN_CM) & (below_cm < THROAT_CM)
    outward = sample(relief.outward, grid_px[near])
    cut_px = grid_px[near] - outward * below_cm[near, None] * PX_PER_CM
    ends = np.stack([sample(layer, cut_px) for layer in (relief.head, relief.body)])
    return Throat(np.flatnonzero(near), below_cm[near], outward, camera.lift(cut_px, ends[..., 0]), ends[..., 1])


def sliver_of(camera: Camera, relief: Relief, grid_px: Array, depth_cm: Array) -> Sliver:
    share = sample(relief.slivers, grid_px)
    at = share > 0
    outward = sample(relief.outward, grid_px[at])
    cheek_cm, ear_cm = (camera.lift(grid_px[at], depth_cm[at] + behind_cm) for behind_cm in (0.0, 3.0))
    return Sliver(np.flatnonzero(at), share[at], outward, cheek_cm, ear_cm)
