"""Moves one person's meshes for an edit, at the size of the picture being made."""

import numpy as np

from .anchors import anchors, hold
from .compose import Figure
from .grain import cut_grain
from .layers import Mesh, Painted, Warped
from .motion import Motion
from .person import Person
from .photo import Array
from .scene import Scene
from .sheet import Sheet, move, visibility

SKIRT_SETBACK = 6.0  # the clear skirt is drawn far back, so that it never hides a shoulder or an ear


def pose_figure(scene: Scene, index: int, person: Person, motion: Motion, size: tuple[int, int]) -> Figure:
    scale = np.array(size) / (scene.photo.width, scene.photo.height)

    def scaled(points_px: Array) -> Array:
        return np.asarray((points_px.reshape(-1, 2) + 0.5) * scale - 0.5)

    sheet, cutout = person.sheet, scene.cutout(index, size)
    moved_px, depth_cm = move(sheet, motion)
    edges = anchors(sheet, moved_px, person.camera)
    moved_px = hold(edges, sheet.points_px, moved_px)
    source_px, target_px = scaled(sheet.points_px), scaled(moved_px)
    travel_px = np.hypot(*(target_px - source_px).T)
    traits = np.c_[visibility(sheet, moved_px).reshape(-1, 2), 1 + travel_px].astype(np.float32)
    mesh = Mesh(target_px, _drawing_depth_cm(sheet, depth_cm), sheet.triangles)
    photo = Warped(mesh, source_px.astype(np.float32), traits, cutout.foreground, cutout.alpha)

    view = person.head.view(motion, quick=scale[0] < 1)
    head_px = scaled(hold(edges, view.source_px, view.mesh.points_px))
    x, y = np.rint(scaled(motion.apply(person.pose.eyes_cm, np.array(1.0))[0])[0])
    grain = cut_grain(view.donors, scene.work_pixels(size), scale[0])
    head = Painted(
        Mesh(head_px, view.mesh.depth_cm, view.mesh.triangles),
        view.colours,
        view.donors.chosen,
        grain,
        (int(x), int(y)),
    )
    used = sheet.outside_cm.ravel() < 3
    extent_px = np.vstack([source_px[used], target_px[used], head_px[view.mesh.triangles[:, 0]]])
    return Figure(photo, head, (), person.px_per_cm * scale[0], np.array([extent_px.min(0), extent_px.max(0)]))


def _drawing_depth_cm(sheet: Sheet, depth_cm: Array) -> Array:
    return np.asarray((depth_cm + SKIRT_SETBACK * (sheet.outside_cm - 0.2).clip(0)).ravel())
