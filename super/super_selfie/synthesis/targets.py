"""Where the true motion would take each vertex, and the framing that keeps the head's size and place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.photo import Array
from ..geometry.mesh import unit
from ..geometry.motion import NEAREST_CM, Motion, project_ahead
from ..reconstruction.group import Group, Member
from ..reconstruction.warp_mesh import WarpMesh

# What lies before the eyes is all in view, and so exempt from saturation: how far, across and down; and at most.
EXEMPT, MOST_EXEMPT = (1.0, 0.6), 1.9
ROOM_TAKEN = 0.6  # the most of the room above the crown, or below the chin, that the head may take
CROWN_FALL_CM = 0.1  # at most, since that uncovers background
CHIN_RISE = 0.4  # at most, of all that lies below it, since that has to stretch


def targets_px(group: Group, motions: Sequence[Motion]) -> Array:
    """(N, 2), given a motion for each member."""
    rest_px = group.mesh.rest_px
    moves_px = (
        (moved_px(member, motion) - rest_px) * member.ownership[:, None]
        for member, motion in zip(group.members, motions, strict=True)
    )
    return np.asarray(rest_px + sum(moves_px))


def moved_px(member: Member, motion: Motion) -> Array:
    """(N, 2): where one person's motion takes the vertices."""
    # On a turn the outline is not a line on the head: it slides round to where the new rays graze it.
    turned_cm = member.points_cm
    if motion.turn_rad.any():
        old, new = member.rays, replace(motion, retreat_cm=np.zeros(3)).new_rays(member.points_cm, member.head_share)
        lean_cm = np.einsum("nk,nk->n", member.radius_cm, new) / (1 + np.einsum("nk,nk->n", old, new))
        turned_cm = motion.turned_cm(member.points_cm - lean_cm[:, None] * (old + new), member.head_share)
    turned_px = project_ahead(motion.camera, turned_cm)
    if not motion.moves_camera:
        return turned_px

    # Each point slides along its ray to its relief. What saturates goes to the plane that no distance distorts.
    # By einsum, since BLAS would wake its threads for products of this size.
    sight, off_eyes_cm = unit(motion.pose.eyes_cm), member.points_cm - motion.pose.eyes_cm
    exempt = min(1 / motion.saturation, MOST_EXEMPT) ** np.array(EXEMPT)
    relief_cm = member.relief_cm * np.where(member.relief_cm < 0, exempt, 1)
    deeper_cm = relief_cm - np.einsum("nk,k->n", off_eyes_cm, sight)[:, None]
    to_relief = deeper_cm / np.einsum("nk,k->n", turned_cm, sight).clip(NEAREST_CM)[:, None]
    to_plane = -off_eyes_cm[:, 2:] / turned_cm[:, 2:].clip(NEAREST_CM)
    scales = 1 + to_plane + motion.saturation * (to_relief - to_plane)
    seen_px = np.column_stack([motion.seen_px(turned_cm * scales[:, [axis]])[:, axis] for axis in (0, 1)])
    moves_px = member.camera_share * (seen_px - turned_px)
    inward_px = np.einsum("nk,nk->n", moves_px, member.covering).clip(max=0)
    return np.asarray(turned_px + moves_px - inward_px[:, None] * member.covering)


def framed(mesh: WarpMesh, member: Member, motion: Motion) -> Motion:
    """The motion with its new camera zoomed and shifted, so that moving the camera leaves the head its size."""
    if not motion.moves_camera:
        return motion
    triangles = mesh.triangles[member.skull[mesh.triangles].all(1)]
    before_px, after_px = mesh.rest_px, moved_px(member, replace(motion, turn_rad=np.zeros(3)))
    (old_area, old_px), (new_area, new_px) = (_area_and_centre_px(one[triangles]) for one in (before_px, after_px))
    zoom = (new_area / old_area) ** -0.5

    # A crown or a chin that is in the frame stays in it, and neither draws back far.
    ends_px, new_ends_px = (np.array([one[member.head, 1].min(), one[member.chin, 1]]) for one in (before_px, after_px))
    room_px = np.array([-0.5, motion.camera.height - 0.5]) - ends_px
    cut = abs(room_px) < 0.01
    outer_px = ends_px + np.where(cut, (-np.inf, np.inf), ROOM_TAKEN * room_px)
    inner_px = ends_px + np.array([CROWN_FALL_CM * mesh.px_per_cm, -CHIN_RISE * room_px[1]])
    least, most = np.diff([inner_px, outer_px])[:, 0] / np.ptp(new_ends_px)
    zoom = min(max(zoom, min(least, zoom**0.5)), most)  # the crown falls before the head swells
    # The eyes keep their height, since level lines behind glasses would bend with them.
    shift_px = np.array([old_px[0] - zoom * new_px[0], (1 - zoom) * motion.camera.project(motion.pose.eyes_cm)[1]])
    (above_px, below_px), (hair_px, throat_px) = outer_px - zoom * new_ends_px, inner_px - zoom * new_ends_px
    shift_px[1] = np.clip(max(min(shift_px[1], hair_px), throat_px), above_px, below_px)

    camera = motion.new_camera
    x_px, y_px = zoom * np.array(camera.centre_px) + shift_px
    return replace(motion, new_camera=replace(camera, focal_px=float(zoom * camera.focal_px), centre_px=(x_px, y_px)))


def _area_and_centre_px(corners_px: Array) -> tuple[float, Array]:
    first, second, third = corners_px.transpose(1, 0, 2)
    along, across = second - first, third - first
    areas = along[:, 0] * across[:, 1] - along[:, 1] * across[:, 0]
    return float(areas.sum()), np.einsum("n,nk->k", areas, first + second + third) / (3 * areas.sum())
