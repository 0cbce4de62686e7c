"""Meshes ready to draw, in the pixels of the picture being made: the photo's own, and those of other views."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.operators import smoothstep
from ..core.photo import Array, Photo
from ..geometry.mesh import unit
from ..geometry.motion import Motion
from ..matting.cutout import Cutout
from ..reconstruction.group import Group
from ..reconstruction.source_views import SourceView
from ..reconstruction.view import View
from .gaze import Flow, gaze_flows
from .targets import moved_px, targets_px
from .warp import solve_warp

MOST_PUSH_CM, MOST_PULL_CM = 1.6, 2.6  # of the background
# A fill as thin as a sliver looks ragged, so by a head the background is stretched instead, whatever its lines.
SLIVER_CM, SLIVER_REACH_CM = (1.0, 0.5), (1.2, 0.1)
OFF_FRAME = 0.4  # the most that it is pulled from the frame's edge, as a share of its distance
RETREAT_CM = (0.2, 0.5)  # as the outline draws back this far, what it leaves behind is painted out
# The photo gives way to another view where all three hold. Each pair is where that starts and where it is complete.
GRAZING = (0.7, 0.5)  # the cosine between the way that the head faces there and the way to the photo's camera
SIDE = (0.1, 0.45)  # the cosine between the way that it faces and the way round to the other view
OPENED_RAD = (0.04, 0.22)  # how far the camera has gone that way round
AGREEMENT = 200.0  # how strongly the reference nearest to the new view prevails


@dataclass(frozen=True, eq=False)
class Layer:
    """A picture on its moved mesh.

    colour: (H, W, C) work pixels. alpha: (H, W) uint8. source_px: (N, 2) in them.
    target_px: (N, 2) in the picture being made. order_cm: (N,); of two triangles, the nearer is drawn.
    """

    colour: Array
    alpha: Array
    triangles: Array
    source_px: Array
    target_px: Array
    order_cm: Array


@dataclass(frozen=True, eq=False)
class OwnLayer(Layer):
    """background_px: (N, 2) where the background under each vertex goes.

    retreat: (N,) 1 where the outline has drawn back from that.
    flows: those of the gaze, each with (2, 2) opposite corners round it in the new picture.
    """

    background_px: Array
    retreat: Array
    flows: Sequence[tuple[Flow, Array]]


@dataclass(frozen=True, eq=False)
class OtherLayer(Layer):
    """weight: (N,) how far it replaces the photo. expression, gain: as in `SourceView`.

    priority: its say among the other layers.
    """

    weight: Array
    expression: Array
    gain: Array
    priority: float

    @cached_property
    def seen(self) -> Array:
        """The triangles that have any weight."""
        return np.asarray(self.triangles[self.weight[self.triangles].any(1)])


def own_layer(group: Group, views: Sequence[View], motions: Sequence[Motion], cutout: Cutout) -> OwnLayer:
    photo = views[0].scene.photo
    mesh, scale = group.mesh, np.array(cutout.alpha.shape[::-1]) / (photo.width, photo.height)
    warped_px = solve_warp(mesh, targets_px(group, motions))
    background_px = mesh.rest_px + _dragged_px(group, warped_px - mesh.rest_px, photo)
    retreat = smoothstep(((background_px - warped_px) * group.outward).sum(1) / mesh.px_per_cm, *RETREAT_CM)
    places_px = scaled_px(mesh.rest_px, scale), scaled_px(warped_px, scale)
    flows = []
    for flow in (flow for pair in zip(views, motions, strict=True) for flow in gaze_flows(*pair)):
        around = flow.covers(mesh.rest_px)
        if not group.pinned[around].any():
            around_px = places_px[1][around]
            flows.append((flow.scaled(scale), np.array([around_px.min(0), around_px.max(0)])))
    return OwnLayer(
        cutout.foreground,
        cutout.alpha,
        mesh.triangles,
        *places_px,
        group.order_cm,
        scaled_px(background_px, scale),
        retreat,
        flows,
    )


def _dragged_px(group: Group, moves_px: Array, photo: Photo) -> Array:
    rest_px, inward_cm = group.mesh.rest_px, -(moves_px * group.outward).sum(1, keepdims=True) / group.mesh.px_per_cm
    push_cm = 0.1 + MOST_PUSH_CM * group.drag[:, 2:]
    most_px = (push_cm + (MOST_PULL_CM - push_cm) * smoothstep(inward_cm, 0.0, 0.3)) * group.mesh.px_per_cm
    dragged_px = moves_px * group.drag[:, :2] / (1 + (np.hypot(*moves_px.T)[:, None] / most_px) ** 4) ** 0.25
    gap_px = ((dragged_px - moves_px) * group.outward).sum(1).clip(0)
    gap_px *= smoothstep(gap_px / group.mesh.px_per_cm, *SLIVER_CM) * smoothstep(group.off_people_cm, *SLIVER_REACH_CM)
    gap_px *= smoothstep(np.sum([one.head_share * one.ownership for one in group.members], 0), 0.5, 0.9)
    dragged_px -= gap_px[:, None] * group.outward
    # The frame's edge stays covered.
    return np.asarray(
        dragged_px.clip(
            -OFF_FRAME * ((photo.width, photo.height) - rest_px - 0.5).clip(0), OFF_FRAME * (rest_px + 0.5).clip(0)
        )
    )


def reference_layers(
    main: View, references: Sequence[SourceView], motion: Motion, size: tuple[int, int]
) -> list[OtherLayer]:
    scale, found = np.array(size) / (main.camera.width, main.camera.height), []
    for reference in references:
        (member,) = reference.group.members
        new_rays = motion.new_rays(member.points_cm, np.ones_like(member.head_share))
        weight = reference.trust * view_weight(reference.outward, unit(member.points_cm), new_rays, reference.rays)
        found.append((reference, weight, (new_rays * reference.rays).sum(1)[member.head].mean()))
    best, layers = max((alike for _, _, alike in found), default=0), []
    for reference, weight, alike in found:
        if not weight.any():
            continue
        view, mesh, (member,) = reference.view, reference.group.mesh, reference.group.members
        zoom = main.px_per_cm / view.px_per_cm
        warped_px = zoom * solve_warp(mesh, moved_px(member, motion) / zoom)
        own_size = np.array([view.camera.width, view.camera.height])
        width, height = np.rint(own_size * min(1.0, scale[0] * zoom)).astype(int).clip(2).tolist()
        cutout = view.scene.cutout((view.index,), (width, height))
        places_px = scaled_px(mesh.rest_px, (width, height) / own_size), scaled_px(warped_px, scale)
        drawn = (cutout.foreground, cutout.alpha, mesh.triangles, *places_px, reference.group.order_cm)
        priority = 0.01 + np.exp(AGREEMENT * (alike - best))
        layers.append(OtherLayer(*drawn, weight, reference.expression, reference.gain, priority))
    return layers


def view_weight(outward: Array, own_rays: Array, new_rays: Array, other_rays: Array) -> Array:
    """(N,) how far another view replaces the photo. All are (N, 3) unit vectors. It is 0 until the view changes."""
    way = unit(own_rays - other_rays)
    opened, facing = ((own_rays - new_rays) * way).sum(1), -(outward * own_rays).sum(1)
    side = smoothstep((outward * way).sum(1), *SIDE) * smoothstep(
        np.linalg.norm(own_rays - other_rays, axis=1), 0.0, 0.12
    )
    return np.asarray(smoothstep(facing, *GRAZING) * smoothstep(opened, *OPENED_RAD) * side)


def scaled_px(points_px: Array, scale: Array) -> Array:
    return np.asarray((points_px + 0.5) * scale - 0.5)
