"""Places a reference photo's mesh on the main photo's head, and says where to believe it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.operators import blur, smoothstep
from ..core.photo import Array
from ..geometry.camera import aim, vector_of
from ..geometry.head_model import NECK_PIVOT_CM
from .group import Group, Member, lay_group
from .regions import Regions
from .registration import Registration, outward_of
from .view import View
from .working_crop import PX_PER_CM


@dataclass(frozen=True, eq=False)
class SourceView:
    """Another photo of the person. All that is 3D, the member of its `group` too, is in the main photo's camera frame.

    At the N vertices:
    outward: (N, 3) the way that the head faces. rays: (N, 3) along which this photo saw it.
    trust: (N,) from 0 to 1. expression: (N,) 1 where the main photo is kept if it has anything to show.
    gain: (N, C), which matches the light.
    """

    view: View
    group: Group
    outward: Array
    rays: Array
    trust: Array
    expression: Array
    gain: Array


def place_reference(main: View, other: View, registration: Registration) -> SourceView:
    group = lay_group([other], held_to_frame=False)
    (member,), rest_px = group.members, group.mesh.rest_px
    matched_px = rest_px + other.at(registration.flow_px, rest_px) / other.crop.scale
    points_cm = other.camera.lift(matched_px, member.points_cm[:, 2])
    placed = _on_main(main, other, replace(member, points_cm=points_cm))

    frame_px = np.array([other.camera.width, other.camera.height])
    in_frame = smoothstep(np.minimum(rest_px, frame_px - rest_px).min(1) / other.px_per_cm, 0.0, 2.0)
    shoulders = main.regions.body * main.crop.matte * smoothstep(abs(main.regions.shell_cm[..., 0]), 5.0, 6.5)
    clear = main.at(smoothstep(blur(shoulders, 1.5 * PX_PER_CM), 0.2, 0.02), main.camera.project(placed.points_cm))
    return SourceView(
        other,
        replace(group, members=(placed,)),
        outward=outward_of(other.pose.to_head(points_cm)) @ main.pose.rotation.T,
        rays=member.rays @ other.pose.rotation @ main.pose.rotation.T,
        trust=other.at(_lasting(other.regions), rest_px) * in_frame * clear * member.ownership,
        expression=other.at(smoothstep(blur(other.regions.features, 0.5 * PX_PER_CM), 0.05, 0.5), rest_px),
        gain=other.at(registration.gain, rest_px).reshape(len(rest_px), -1),
    )


def _on_main(main: View, other: View, member: Member) -> Member:
    """The head goes onto the main photo's. The chest faces the camera as it did, and the neck twists between them."""
    pivot_cm, own_pivot_cm = (view.pose.to_camera(NECK_PIVOT_CM) for view in (main, other))
    facing = aim(pivot_cm) @ aim(own_pivot_cm).T
    twist_rad = vector_of(main.pose.rotation @ other.pose.rotation.T @ facing.T)
    twist = Rotation.from_rotvec(member.head_share[:, None] * twist_rad)
    arms_cm, radius_cm, rays = (
        twist.apply(vectors @ facing.T) for vectors in (member.points_cm - own_pivot_cm, member.radius_cm, member.rays)
    )
    return replace(member, points_cm=pivot_cm + arms_cm, radius_cm=radius_cm, rays=rays)


def _lasting(regions: Regions) -> Array:
    """1 on what stays the same from one photo to the next: not clothes, hands, glasses or loose hair."""
    worn = blur(np.maximum(regions.in_front, regions.hands), 0.6 * PX_PER_CM)
    thickness_cm = blur(regions.off_head_cm - regions.off_outline_cm, PX_PER_CM)
    hair = smoothstep(regions.off_head_cm, -1.5, 0.0) * (1 - np.maximum(regions.ears, regions.body))
    below = smoothstep(regions.off_head_cm, 0.5, 4.0) * smoothstep(regions.shell_cm[..., 1], 4.0, 8.0)
    return np.asarray(
        smoothstep(worn, 0.5, 0.05) * (1 - hair * smoothstep(thickness_cm, 1.8, 3.0)) * (1 - below), np.float32
    )
