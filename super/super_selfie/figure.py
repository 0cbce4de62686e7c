"""Moves one person's meshes for an edit, at the size of the picture being made."""

from dataclasses import dataclass

import numpy as np

from .anchors import Anchor, anchors, hold
from .compose import Figure
from .fields import blur, ramp
from .layers import Mesh, Painted, Warped
from .motion import Motion
from .overlap import seen_from
from .person import Likeness, Person, Witness
from .photo import Array
from .sheet import move, stretch, visibility

SKIRT_SETBACK = 6.0  # the clear skirt is drawn far back, so that it never hides a shoulder or an ear
WITNESS_STRETCH = (2.5, 4.0)


@dataclass(frozen=True, eq=False)
class _Stage:
    """An edit at one size. `edges` hold the person to the frame."""

    likeness: Likeness
    motion: Motion
    size: tuple[int, int]
    edges: list[Anchor]

    @property
    def scale(self) -> float:
        return self.size[0] / self.likeness.camera.width

    def placed_px(self, source_px: Array, moved_px: Array) -> Array:
        return _resized_px(hold(self.edges, source_px, moved_px), self.likeness, self.size)


def pose_figure(person: Person, motion: Motion, size: tuple[int, int]) -> Figure:
    likeness, sheet = person.likeness, person.likeness.sheet
    moved = move(sheet, motion)
    moved_px, depth_cm, yields = moved.points_px, moved.depth_cm, moved.yields
    stage = _Stage(likeness, motion, size, anchors(sheet, moved_px, likeness.camera))
    source_px, target_px = _resized_px(sheet.points_px, likeness, size), stage.placed_px(sheet.points_px, moved_px)

    # A view that is about as near to the new one as the photo's takes over its side of the head; others fill gaps.
    new = seen_from(motion.new_pose)
    own = seen_from(likeness.pose)
    own_miss = np.linalg.norm(new - own)
    on_the_way = [witness for witness in person.witnesses if (new - own) @ (witness.seen_from - own) > -0.02]
    witnesses = sorted(on_the_way, key=lambda witness: witness.seen_from @ new)
    leading = [
        witness
        for witness in witnesses
        if np.linalg.norm(new - witness.seen_from) < 2 * own_miss and witness.better.any()
    ]
    led = np.maximum.reduce([np.zeros_like(yields), *(witness.better for witness in leading)])
    travel_px = np.hypot(*(target_px - source_px).T).reshape(led.shape)
    traits = np.dstack([visibility(sheet, moved), 1 + travel_px, np.maximum(yields, led), led]).reshape(-1, 4)
    photo = _warped(likeness, size, target_px, depth_cm, sheet.triangles, traits)

    head = _painted(person, stage)
    others = [_testimony(witness, stage, witness in leading) for witness in witnesses]
    drawn = [mesh.points_px[mesh.triangles[:, 0]] for mesh in (photo.mesh, head.mesh, *(one.mesh for one in others))]
    extent_px = np.vstack([source_px[sheet.triangles[:, 0]], *drawn])
    px_per_cm = likeness.px_per_cm * stage.scale
    return Figure(
        photo,
        head,
        others,
        px_per_cm,
        np.array([extent_px.min(0), extent_px.max(0)]) + np.array([[-1], [1]]) * px_per_cm,
    )


def _resized_px(points_px: Array, likeness: Likeness, size: tuple[int, int]) -> Array:
    scale = np.array(size) / (likeness.camera.width, likeness.camera.height)
    return np.asarray((points_px.reshape(-1, 2) + 0.5) * scale - 0.5)


def _warped(
    likeness: Likeness, size: tuple[int, int], target_px: Array, depth_cm: Array, triangles: Array, traits: Array
) -> Warped:
    """The likeness's photo, resampled from `size`."""
    sheet, cutout = likeness.sheet, likeness.scene.cutout(likeness.index, size)
    mesh = Mesh(target_px, (depth_cm + SKIRT_SETBACK * (sheet.outside_cm - 0.2).clip(0)).ravel(), triangles)
    source_px = _resized_px(sheet.points_px, likeness, size).astype(np.float32)
    return Warped(mesh, source_px, traits.astype(np.float32), cutout.foreground, cutout.alpha)


def _painted(person: Person, stage: _Stage) -> Painted:
    likeness = person.likeness
    view = person.head.view(stage.motion, quick=stage.scale < 1)
    mesh = Mesh(stage.placed_px(view.source_px, view.mesh.points_px), view.mesh.depth_cm, view.mesh.triangles)
    eyes_px = stage.motion.apply(likeness.pose.eyes_cm, np.array(1.0))[0]
    x, y = np.rint(_resized_px(eyes_px, likeness, stage.size)[0])
    grain = view.donors.grain(likeness.scene.work_pixels(stage.size), stage.scale)
    return Painted(mesh, view.colours, view.donors.chosen, grain, view.outlining, (int(x), int(y)))


def _testimony(witness: Witness, stage: _Stage, leads: bool) -> Warped:
    other = witness.likeness
    moved_px, depth_cm = stage.motion.apply(witness.points_cm, other.sheet.weight)
    zoom = stage.likeness.px_per_cm / other.px_per_cm
    trust = witness.trust
    if not leads:
        trust = trust * blur(ramp(stretch(other.sheet, moved_px) / zoom, *WITNESS_STRETCH[::-1]), 1.0)
    target_px = stage.placed_px(stage.likeness.camera.project(witness.points_cm), moved_px)
    scale = min(1.0, stage.scale * zoom)
    size = (max(2, round(other.camera.width * scale)), max(2, round(other.camera.height * scale)))
    triangles = other.sheet.triangles[(witness.trust.ravel()[other.sheet.triangles] > 0).any(1)]
    return _warped(
        other, size, target_px, depth_cm, triangles, np.c_[trust.ravel(), witness.gain.reshape(trust.size, -1)]
    )
