"""One mesh over the chosen people and everyone who touches them, so that no edit can open a crack between two."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.masks import polygon_mask
from ..core.operators import blur, gradient, sample, signed_distance_px, smoothstep
from ..core.photo import Array, resize
from ..detection.faces import Face
from ..geometry.mesh import unit
from .background import REACH_CM, drag
from .stiffness import AIR, BYSTANDER, OTHER_FACE, STILL, materials, overlaid
from .view import View
from .warp_mesh import Grid, WarpMesh, assemble, grid_lines_px
from .working_crop import PX_PER_CM

HANDOVER_CM = 1.5  # where two people touch, one's motion gives way to the other's over about twice this


@dataclass(frozen=True, eq=False)
class Member:
    """A person whom edits move, at the mesh's N vertices.

    points_cm, radius_cm: (N, 3) in the camera frame, head_share: (N,), and relief_cm,
        camera_share: (N, 2), all as in `Surface`.
    rays: (N, 3) the unit vectors along which the photo saw the points.
    ownership: (N,) how far each vertex follows this person. head: (N,) boolean; on their head and its hair.
    skull: the same, without hair or a hat that stands far off. chin: the number of the vertex at its tip.
    covering: (N, 2) the way out, along hair before a background that stays. A new distance does not draw it back.
    """

    points_cm: Array
    radius_cm: Array
    head_share: Array
    relief_cm: Array
    camera_share: Array
    rays: Array
    ownership: Array
    head: Array
    skull: Array
    chin: int
    covering: Array


@dataclass(frozen=True, eq=False)
class Group:
    """At the N vertices:

    outward: (N, 2) the way out of the people. off_people_cm: (N,) the distance from them, negative on them.
    drag: (N, 3), see `drag`. pinned: (N,) boolean; the user keeps it still.
    order_cm: (N,) the depth at which it is drawn. The clear skirt is far back, so that it never hides anyone.
    """

    mesh: WarpMesh
    members: tuple[Member, ...]
    outward: Array
    off_people_cm: Array
    drag: Array
    pinned: Array
    order_cm: Array


@dataclass(frozen=True)
class _Overview:
    """The whole frame at about the crops' scale. scale: (2,) its pixels per pixel of the photo."""

    size: tuple[int, int]
    scale: Array
    px_per_cm: float

    def distance_cm(self, mask: Array) -> Array:
        return signed_distance_px(mask) / np.float32(self.px_per_cm)

    def at(self, field: Array, points_px: Array) -> Array:
        return sample(field, (points_px + 0.5) * self.scale - 0.5)


def lay_group(views: Sequence[View], keep_still: Array | None = None, held_to_frame: bool = True) -> Group:
    """`views` are of one scene, and `keep_still` is a uint8 mask over it. What the frame cuts stays on its edge or
    beyond, if `held_to_frame`."""
    scene, chosen = views[0].scene, [view.index for view in views]
    frame_px = np.array([scene.photo.width, scene.photo.height])
    px_per_cm = float(np.mean([view.px_per_cm for view in views]))
    width, height = np.ceil(frame_px * min(1.0, PX_PER_CM / px_per_cm)).astype(int).tolist()
    overview = _Overview((width, height), (width, height) / frame_px, px_per_cm * width / frame_px[0])
    matte = np.max([resize(scene.separation(index).matte, width, height) for index in chosen], 0)
    away_cm, outside_cm = overview.distance_cm(matte > 0.002), overview.distance_cm(matte > 0.3)
    grid = _grid(views, overview, away_cm)
    rest_px = grid.points_px
    off_people_cm = overview.at(outside_cm, rest_px)

    marked = np.zeros(matte.shape, bool) if keep_still is None else resize(keep_still // 128 * 255, width, height) > 0
    pinned = overview.at(overview.distance_cm(marked), rest_px) * px_per_cm < grid.diagonals_px
    claims = np.array([overview.at(_claim(view, overview), rest_px) for view in views])
    others = np.min([resize(scene.separation(index).others, width, height) for index in chosen], 0)
    theirs = smoothstep(overview.at(overview.distance_cm(others > 0.5), rest_px), 0.6, 0.1)
    other_faces = theirs * _on_faces([face for n, face in enumerate(scene.faces) if n not in chosen], rest_px)
    own_faces = [smoothstep(view.at(view.regions.off_head_cm, rest_px), 1.0, -0.5) for view in views]
    claims = np.maximum(claims, own_faces) * (1 - other_faces)
    ownership = claims / claims.sum(0).clip(1) * ~pinned
    outward = unit(overview.at(gradient(blur(outside_cm, 2.0)), rest_px))
    dragged = overview.at(_drag(views, overview, away_cm), rest_px)
    held = (outward**2 * (1 - dragged[:, :2])).sum(1) * smoothstep(off_people_cm, -4.0, -0.5)
    covering = outward * np.sqrt(held.clip(0))[:, None]
    members = tuple(_member(view, rest_px, share, covering) for view, share in zip(views, ownership, strict=True))

    material = BYSTANDER.logarithms
    for view, share in zip(views, ownership, strict=True):
        material = material + share[:, None] * (view.at(materials(view.regions), rest_px) - BYSTANDER.logarithms)
    material = overlaid(
        material, (smoothstep(off_people_cm, 0.5, 1.1), AIR), (other_faces, OTHER_FACE), (pinned, STILL)
    )
    cut = ((off_people_cm < 0.7) & held_to_frame)[:, None]
    no_less, no_more = ((cut & edge) | pinned[:, None] for edge in (rest_px > frame_px - 0.51, rest_px < -0.49))
    limits_px = np.stack([np.where(no_less, 0, -np.inf), np.where(no_more, 0, np.inf)])

    depth_cm = np.array([member.points_cm[:, 2] for member in members])[claims.argmax(0), np.arange(len(rest_px))]
    return Group(
        assemble(grid, material, limits_px, px_per_cm),
        members,
        outward=outward,
        off_people_cm=off_people_cm,
        drag=dragged,
        pinned=pinned,
        order_cm=depth_cm + 100 * (off_people_cm - 0.2).clip(0),
    )


def _grid(views: Sequence[View], overview: _Overview, away_cm: Array) -> Grid:
    """Over the people, and as much of the background as they can drag along."""
    x, y, width, height = cv2.boundingRect((away_cm < REACH_CM).view(np.uint8))
    extent_px = np.array([[x, y], [x + width, y + height]]) / overview.scale - 0.5
    xs_px, ys_px = grid_lines_px(extent_px, [(_head_bounds_px(view), view.px_per_cm) for view in views])
    return Grid.over(xs_px, ys_px, overview.at(away_cm, np.dstack(np.meshgrid(xs_px, ys_px))) < REACH_CM)


def _drag(views: Sequence[View], overview: _Overview, away_cm: Array) -> Array:
    # The matte has no sure outline round the hinges of glasses, so what is behind them goes along.
    separations = [view.scene.separation(view.index) for view in views]
    in_front = np.zeros(away_cm.shape, bool)
    for part_px in (part_px for one in separations for part_px in one.accessories.in_front_px):
        in_front |= polygon_mask(away_cm.shape, part_px * overview.scale)
    doubted = np.max([resize(one.doubted.astype(np.float32), *overview.size) for one in separations], 0)
    attached = smoothstep(overview.distance_cm(in_front), 1.3, 0.4)
    return drag(resize(separations[0].rgb, *overview.size), away_cm, attached, doubted, overview.px_per_cm)


def _head_bounds_px(view: View) -> Array:
    x, y, width, height = cv2.boundingRect((view.regions.off_head_cm < 1.5).view(np.uint8))
    return np.asarray(np.array([[x, y], [x + width, y + height]]) / view.crop.scale + view.crop.box[:2])


def _claim(view: View, overview: _Overview) -> Array:
    """1 on this person and 0 on other people, whether they touch or not."""
    separation = view.scene.separation(view.index)
    matte, others = (resize(field, *overview.size) for field in (separation.matte, separation.others))
    near = overview.distance_cm(matte > 0.002) < REACH_CM
    return smoothstep(blur(near * (1 - others), HANDOVER_CM * overview.px_per_cm), 0.03, 0.8)


def _on_faces(faces: Sequence[Face], points_px: Array) -> Array:
    """(N,) 1 in the ellipse that fills the box of any face."""
    boxes = np.array([face.box for face in faces], float).reshape(-1, 1, 4)
    radius = np.linalg.norm(2 * (points_px - boxes[..., :2]) / boxes[..., 2:] - 1, axis=2)
    return smoothstep(radius.min(0, initial=np.inf), 1.2, 1.0)


def _member(view: View, rest_px: Array, ownership: Array, covering: Array) -> Member:
    surface, regions = view.surface, view.regions
    points_cm = view.camera.lift(rest_px, view.at(surface.depth_cm, rest_px))
    flat_cm, rays = np.c_[view.at(surface.radius_cm, rest_px), np.zeros(len(rest_px))], unit(points_cm)
    radius_cm = flat_cm - rays * (flat_cm * rays).sum(1, keepdims=True)
    off_head_cm = view.at(regions.off_head_cm, rest_px)
    head = (off_head_cm < 0) | ((view.at(view.crop.matte * (1 - regions.body), rest_px) > 0.5) & (off_head_cm < 9))
    head_share, relief_cm, camera_share = (
        view.at(field, rest_px) for field in (surface.head_share, surface.relief_cm, surface.camera_share)
    )
    skull = head & (off_head_cm < 2.5)
    covering = covering * view.at(smoothstep(regions.shell_cm[..., 1], -2.0, -6.0), rest_px)[:, None]
    chin = int(np.argmax(np.where(off_head_cm < -0.2, rest_px[:, 1], -np.inf)))
    return Member(
        points_cm, radius_cm, head_share, relief_cm, camera_share, rays, ownership, head, skull, chin, covering
    )
