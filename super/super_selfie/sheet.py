"""The depth-induced mesh: a grid laid over the photo, lifted to the person's depth and cut along the jaw."""

from dataclasses import dataclass

import cv2
import numpy as np

from .camera import Camera, Pose
from .far_side import far_side
from .fields import blur, gradient, ramp, sample
from .head.solid import Solid
from .motion import Motion
from .photo import Array
from .relief import JAW_STEP_CM, Relief
from .slack import Rim, Sliver, Throat, drag, emerged, slide
from .slack_zones import rim_of, sliver_of, throat_of
from .study import PX_PER_CM, Study

FINE_CM, COARSE_CM = 0.3, 1.2
SKIRT_CM = 1.6  # the mesh reaches this far past the outline, to carry stray hairs
GRAZING_DEG = 80.0
STRETCH = (2.1, 3.5)  # the photo's pixels give way to the fill between these
SIDES = ((0, np.s_[:, 0], 1), (0, np.s_[:, -1], -1), (1, np.s_[0, :], 1), (1, np.s_[-1, :], -1))


@dataclass(frozen=True, eq=False)
class Sheet:
    """Vertex arrays are (rows, columns, ...); `triangles` numbers them row by row.

    points_px: in the photo. points_cm: camera frame. weight: 1 with the head, 0 with the chest.
    outside_cm: distance past the person's outline, negative inside. off_head_cm: the same for the head with short hair.
    grazing: seen almost edge-on. jaw: 1 along the jaw line, which is never filled. ears: 1 on an ear.
    give: times STRETCH. More on ears and lines such as the hairline, which the fill would blur; less where a mirror
    image can stand in. faces_out: as in `FarSide`.
    lengths_px: of the edges along rows and down columns; infinite across the cut.
    """

    points_px: Array
    points_cm: Array
    weight: Array
    outside_cm: Array
    off_head_cm: Array
    grazing: Array
    jaw: Array
    lengths_px: tuple[Array, Array]
    triangles: Array
    ears: Array
    give: Array
    faces_out: float
    rim: Rim
    throat: Throat
    sliver: Sliver


@dataclass(frozen=True, eq=False)
class Moved:
    """A sheet's vertices after an edit.

    yields: 1 where it gives way to the closed head, outline and all. torn: 1 where only its colour does.
    """

    points_px: Array
    depth_cm: Array
    yields: Array
    torn: Array


def lay_sheet(study: Study, camera: Camera, pose: Pose, relief: Relief, solid: Solid) -> Sheet:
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
    was_px, edge_px = edge_px, np.where(side == 0, edge_px, 0.1 * side)
    shift_px = sample(gradient(relief.edge_px), grid_px) * (was_px - edge_px)[..., None]
    for axis, edge, _ in SIDES:
        shift_px[edge][:, axis] = 0
    grid_px -= shift_px
    head, body = sample(relief.head, grid_px), sample(relief.body, grid_px)
    depth_cm, weight = np.moveaxis(np.where(on_head[..., None], head, body), 2, 0)

    slope = np.hypot(*np.gradient(depth_cm, rows, columns)) * camera.focal_px / depth_cm
    outside_cm = sample(study.outline[..., 0], grid_px) / PX_PER_CM
    step_cm = body[..., 0] - head[..., 0]
    jaw = (
        np.where(side == 0, ramp(edge_px / PX_PER_CM, 0.15, -0.2), on_head)
        * ramp(edge_px / PX_PER_CM, -1.5, -1.0)
        * ramp(step_cm, 0.5 * JAW_STEP_CM, 2 * JAW_STEP_CM)
    )
    far = far_side(study, camera, pose, relief)
    lines = np.maximum(solid.ears.in_photo, study.edges * ramp(study.off_features_px / PX_PER_CM, 0.5, 1.2))
    return Sheet(
        points_px=(grid_px + 0.5) / study.scale - 0.5 + study.box[:2],
        points_cm=camera.lift(grid_px, depth_cm),
        weight=weight.clip(0, 1),
        outside_cm=outside_cm,
        off_head_cm=np.maximum(edge_px / PX_PER_CM, sample(relief.hair_cm, grid_px) - 1.2),
        grazing=(slope > np.tan(np.radians(GRAZING_DEG))) & (side == 0),
        jaw=jaw,
        lengths_px=(_lengths_px(grid_px, side, 1) / study.scale, _lengths_px(grid_px, side, 0) / study.scale),
        triangles=grid_triangles(outside_cm < SKIRT_CM),
        ears=sample(solid.ears.in_photo, grid_px),
        give=sample((1 + 1.5 * lines * (1 - far.face)) * (1 - 0.35 * far.face), grid_px),
        faces_out=far.faces_out,
        rim=rim_of(study, camera, relief, solid, far.edge, grid_px, outside_cm),
        throat=throat_of(camera, relief, grid_px, edge_px / PX_PER_CM),
        sliver=sliver_of(camera, relief, grid_px, depth_cm),
    )


def move(sheet: Sheet, motion: Motion) -> Moved:
    moved_px, depth_cm = motion.apply(sheet.points_cm, sheet.weight)
    flat_px, (yields, torn) = moved_px.reshape(-1, 2), np.zeros((2, depth_cm.size))
    depth_cm = depth_cm.ravel()
    pull_px, nearer_cm, torn[sheet.throat.vertices] = drag(sheet.throat, motion)
    flat_px[sheet.throat.vertices] += pull_px
    depth_cm[sheet.throat.vertices] += nearer_cm
    push_px, yields[sheet.rim.vertices] = slide(sheet.rim, flat_px, depth_cm, motion)
    flat_px[sheet.rim.vertices] += push_px
    yields[sheet.sliver.vertices] = np.maximum(yields[sheet.sliver.vertices], emerged(sheet.sliver, motion))
    return Moved(moved_px, *(values.reshape(sheet.weight.shape) for values in (depth_cm, yields, torn)))


def stretch(sheet: Sheet, moved_px: Array) -> Array:
    """(rows, columns): the most that an edit lengthens an edge at each vertex."""
    most = np.zeros(sheet.weight.shape, np.float32)
    for lengths_px, first, second in zip(
        sheet.lengths_px, (np.s_[:, :-1], np.s_[:-1]), (np.s_[:, 1:], np.s_[1:]), strict=True
    ):
        edges = moved_px[second] - moved_px[first]
        ratio = np.sqrt(edges[..., 0] ** 2 + edges[..., 1] ** 2) / lengths_px
        for end in (first, second):
            np.maximum(most[end], ratio, out=most[end])
    return most


def visibility(sheet: Sheet, moved: Moved) -> Array:
    """(rows, columns): 1 where the photo's pixels serve, 0 where the fill must; feathered, but not into the jaw."""
    ratio = blur(stretch(sheet, moved.points_px), 1.1)
    lost = np.maximum(ramp(ratio / sheet.give, *STRETCH), sheet.grazing * ramp(ratio / sheet.give.clip(1), 1.4, 2.2))
    # A thread of photo along the outline would not match the fill beside it.
    lost = np.where(
        (sheet.outside_cm > -0.5) & (sheet.ears < 0.1),
        cv2.dilate(lost.astype(np.float32), np.ones((5, 5), np.uint8)),
        lost,
    )
    return np.asarray(1 - np.maximum(ramp(blur(lost, 0.9), 0.05, 0.8) * (1 - sheet.jaw), moved.torn))


def _lengths_px(grid_px: Array, side: Array, axis: int) -> Array:
    lengths_px = np.linalg.norm(np.diff(grid_px, axis=axis), axis=2).clip(0.7 * FINE_CM * PX_PER_CM)
    return np.where(abs(np.diff(side, axis=axis)) == 2, np.inf, lengths_px)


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
