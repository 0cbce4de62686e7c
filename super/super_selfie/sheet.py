"""The depth-induced mesh: a grid laid over the photo, lifted to the person's depth and cut along the jaw."""

from dataclasses import dataclass

import cv2
import numpy as np

from .camera import Camera
from .fields import blur, gradient, ramp, sample
from .head.solid import Solid
from .motion import Motion
from .photo import Array
from .relief import JAW_STEP_CM, Relief
from .slack import Rim, Throat, drag_px, slide_px
from .study import PX_PER_CM, Study

FINE_CM, COARSE_CM = 0.3, 1.2
SKIRT_CM = 1.6  # the mesh reaches this far past the outline, to carry stray hairs
THROAT_CM = 4.5
GRAZING_DEG = 80.0
STRETCH = (2.0, 3.6)  # the photo's pixels give way to the fill between these
SIDES = ((0, np.s_[:, 0], 1), (0, np.s_[:, -1], -1), (1, np.s_[0, :], 1), (1, np.s_[-1, :], -1))


@dataclass(frozen=True, eq=False)
class Sheet:
    """Vertex arrays are (rows, columns, ...); `triangles` numbers them row by row.

    points_px: in the photo. points_cm: camera frame. weight: 1 with the head, 0 with the chest.
    outside_cm: distance past the person's outline, negative inside. grazing: seen almost edge-on.
    side: -1 on the jaw's edge, +1 just behind it on the neck, else 0.
    steps_px: the grid's spacing between columns and between rows. ears: 1 on an ear that is always drawn from the photo.
    """

    points_px: Array
    points_cm: Array
    weight: Array
    outside_cm: Array
    grazing: Array
    side: Array
    steps_px: tuple[Array, Array]
    triangles: Array
    ears: Array
    rim: Rim
    throat: Throat


def lay_sheet(study: Study, camera: Camera, relief: Relief, solid: Solid) -> Sheet:
    """`camera` is the study's."""
    x, y, width, height = cv2.boundingRect((relief.edge_px < 1.5 * PX_PER_CM).astype(np.uint8))
    columns = _lines(study.box.width * study.scale, x, x + width)
    rows = _lines(study.box.height * study.scale, y, y + height + 2 * PX_PER_CM)
    grid_px = np.dstack(np.meshgrid(columns, rows))

    edge_px = sample(relief.edge_px, grid_px)
    head, body = sample(relief.head, grid_px), sample(relief.body, grid_px)
    on_head = edge_px < 0
    border = cv2.morphologyEx(on_head.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    side = np.where(on_head, -1, 1) * (border & (body[..., 0] - head[..., 0] > JAW_STEP_CM) & (body[..., 1] < 0.999))
    # Vertices on both sides move onto the jaw line, or the cut would be a staircase.
    shift_px = sample(gradient(relief.edge_px), grid_px) * ((edge_px - 0.1 * side) * abs(side))[..., None]
    for axis, edge, _ in SIDES:
        shift_px[edge][:, axis] = 0
    grid_px -= shift_px
    depth_cm, weight = np.moveaxis(np.where(on_head[..., None], head, body), 2, 0)

    slope = np.hypot(*np.gradient(depth_cm, rows, columns)) * camera.focal_px / depth_cm
    outside_cm = sample(study.outline[..., 0], grid_px) / PX_PER_CM
    ears = sample(relief.ears, grid_px)

    band_cm = (1.5 * sample(relief.hair_cm, grid_px) + 0.5).clip(0.8, 4.0)
    share = (
        ramp(outside_cm / band_cm, -1.0, 0.0)
        * ramp(weight, 0.6, 1.0)
        * (1 - sample(blur(relief.ears, 3), grid_px) * 2).clip(0)
    )
    band = (weight > 0.6) & (outside_cm < 2 * SKIRT_CM)
    skull = (solid.weight > 0.95) & (solid.pinna < 0.1) & (solid.rest_cm[:, 2] > 4) & (solid.rest_cm[:, 1] < 6)
    rim = Rim(np.flatnonzero(band), share[band], outside_cm[band] < 0.15, solid.points_cm[skull])
    below = ~on_head & (edge_px < THROAT_CM * PX_PER_CM)
    outward = sample(gradient(blur(relief.edge_px, PX_PER_CM)), grid_px[below])
    follows = (1 - edge_px[below] / (THROAT_CM * PX_PER_CM)) ** 1.3 * ramp(
        body[below, 0] - head[below, 0], 0.3, 2 * JAW_STEP_CM
    )
    throat = Throat(
        np.flatnonzero(below), follows, outward, camera.lift(grid_px[below], head[below, 0]), head[below, 1]
    )
    return Sheet(
        points_px=(grid_px + 0.5) / study.scale - 0.5 + study.box[:2],
        points_cm=camera.lift(grid_px, depth_cm),
        weight=weight.clip(0, 1),
        outside_cm=outside_cm,
        grazing=(slope > np.tan(np.radians(GRAZING_DEG))) & (side == 0),
        side=side,
        steps_px=(np.diff(columns) / study.scale, np.diff(rows) / study.scale),
        triangles=grid_triangles(outside_cm < SKIRT_CM),
        ears=ears,
        rim=rim,
        throat=throat,
    )


def move(sheet: Sheet, motion: Motion) -> tuple[Array, Array]:
    """The vertices' pixels and depths after an edit."""
    moved_px, depth_cm = motion.apply(sheet.points_cm, sheet.weight)
    flat_px = moved_px.reshape(-1, 2)
    flat_px[sheet.throat.vertices] += drag_px(sheet.throat, flat_px[sheet.throat.vertices], motion)
    flat_px[sheet.rim.vertices] += slide_px(sheet.rim, flat_px[sheet.rim.vertices], motion)
    return moved_px, depth_cm


def stretch(sheet: Sheet, moved_px: Array) -> Array:
    """(rows, columns): the most that an edit lengthens an edge at each vertex. The cut counts on its far side only."""
    most = np.zeros(sheet.side.shape, np.float32)
    for moved, side, out, steps_px in (
        (moved_px, sheet.side, most, sheet.steps_px[0]),
        (moved_px.transpose(1, 0, 2), sheet.side.T, most.T, sheet.steps_px[1]),
    ):
        edges = np.diff(moved, axis=1)
        ratio = np.hypot(edges[..., 0], edges[..., 1]) / steps_px
        for end in (np.s_[:, :-1], np.s_[:, 1:]):
            np.maximum(out[end], ratio * (side[end] >= 0), out=out[end])
    return most


def visibility(sheet: Sheet, moved_px: Array) -> Array:
    """(rows, columns, 2); where the lesser is 1 the photo's pixels serve, where it is 0 or less the fill does.

    The first is feathered. The second falls steeply behind the jaw, whose edge must stay crisp.
    """
    ratio = stretch(sheet, moved_px)
    lost = np.maximum(ramp(ratio, *STRETCH), sheet.grazing * ramp(ratio, 1.2, 1.6)).astype(np.float32)
    lost *= 1 - sheet.ears
    behind = (sheet.side > 0) * lost
    # The jaw's shadow, and any sliver of the chin, must not stay behind on the neck.
    hidden = np.maximum(lost, cv2.dilate(behind, np.ones((3, 3), np.uint8)) * (sheet.side >= 0))
    feathered = np.maximum(cv2.GaussianBlur(hidden, (0, 0), 1.0), 0.8 * hidden)
    jaw = (
        cv2.dilate((sheet.side < 0).astype(np.uint8), np.ones((7, 7), np.uint8))
        * (sheet.weight > 0.97)
        * (sheet.side <= 0)
    )
    feathered = np.where(jaw, lost, np.maximum(feathered, behind)) * (1 - sheet.ears)
    return np.dstack([ramp(feathered, 0.9, 0.05), 1 - behind * ratio * 2])


def _lines(extent_px: float, fine_from_px: float, fine_to_px: float) -> Array:
    """Grid lines from edge to edge of the study, close together over the head."""
    at_px = np.linspace(-0.5, extent_px - 0.5, round(extent_px) + 2)
    away_cm = np.maximum(fine_from_px - at_px, at_px - fine_to_px).clip(0) / PX_PER_CM
    count = np.cumsum(1 / (np.minimum(FINE_CM + 0.1 * away_cm, COARSE_CM) * PX_PER_CM))
    return np.asarray(np.interp(np.linspace(count[0], count[-1], round(count[-1]) + 2), count, at_px))


def grid_triangles(wanted: Array) -> Array:
    """Two triangles for each cell of a grid that has a wanted corner."""
    number = np.arange(wanted.size, dtype=np.int32).reshape(wanted.shape)
    corners = np.stack([number[:-1, :-1], number[:-1, 1:], number[1:, 1:], number[1:, :-1]], -1).reshape(-1, 4)
    return np.ascontiguousarray(corners[wanted.ravel()[corners].any(1)][:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
