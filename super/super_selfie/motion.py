"""Where an edit takes each point of the person."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from .camera import EYE_SPACING_CM, Camera, Pose, aim, rotation_of, turn, vector_of
from .edit import MAX_PITCH_DEG, MAX_ROLL_DEG, Edit
from .errors import SelfieError
from .head.model import NECK_PIVOT_CM
from .photo import Array

FULL_AIM = 0.5  # the camera aims straight at the eyes once the distance has halved or doubled
FADE_CM = (24.0, 70.0)  # from the neck; the new perspective fades out down the torso and arms
YAW_OVERREADING = 1.08  # the fit puts part of a face's depth down to turning
NEAREST_CM = 4.0
SIGHT_STEPS = 8


@dataclass(frozen=True, eq=False)
class Motion:
    """A turn about a pivot, then a new camera. All in the frame of the photo's camera.

    turn_rad: (3,) rotation vector. retreat_cm: (3,) what backing away adds to each point.
    aim: (3, 3) the new camera's axes. camera, new_camera: both at the photo's size.
    """

    camera: Camera
    pose: Pose
    pivot_cm: Array
    turn_rad: Array
    with_body: bool
    retreat_cm: Array
    aim: Array
    new_camera: Camera

    @property
    def moves_camera(self) -> bool:
        return bool(np.linalg.norm(self.retreat_cm) > 1e-6)

    @property
    def is_still(self) -> bool:
        return not self.moves_camera and bool(np.linalg.norm(self.turn_rad) < 1e-9)

    @property
    def new_pose(self) -> Pose:
        """The head in the new camera's frame."""
        rotation = rotation_of(self.turn_rad)
        eyes_cm = rotation @ (self.pose.eyes_cm - self.pivot_cm) + self.pivot_cm + self.retreat_cm
        return Pose(self.aim.T @ rotation @ self.pose.rotation, eyes_cm @ self.aim)

    def apply(self, points_cm: Array, weight: Array) -> tuple[Array, Array]:
        """Pixels (..., 2) and depths (...) after the edit. `weight` is the share of the turn that each point takes."""
        shape = points_cm.shape[:-1]
        shares = np.broadcast_to(1.0 if self.with_body else weight, shape).astype(float).ravel()
        lenses = np.array([(one.focal_px, *one.centre_px) for one in (self.camera, self.new_camera)])
        neck_cm, axes = self.pose.to_camera(NECK_PIVOT_CM), np.ascontiguousarray(self.aim)
        flat_cm = np.array(points_cm, float).reshape(-1, 3)
        moved_px, depth_cm = _move(
            flat_cm, shares, self.turn_rad, self.pivot_cm, self.retreat_cm, axes, lenses, neck_cm
        )
        return moved_px.reshape(*shape, 2), depth_cm.reshape(shape)


def read_angles_deg(pose: Pose) -> tuple[float, float, float]:
    """A fitted pose's yaw, pitch and roll as users are told them."""
    yaw_deg, pitch_deg, roll_deg = pose.angles_deg
    return yaw_deg / YAW_OVERREADING, pitch_deg, roll_deg


def plan(camera: Camera, pose: Pose, edit: Edit, max_yaw_deg: float) -> Motion:
    sight = aim(pose.eyes_cm)
    pivot_cm = pose.eyes_cm if edit.with_body else pose.to_camera(NECK_PIVOT_CM)
    ratio = edit.new_distance_cm(pose.distance_cm) / pose.distance_cm
    retreat_cm = pose.eyes_cm * (ratio - 1)
    axes = aim(pose.eyes_cm, min(1.0, (1 - min(ratio, 1 / ratio)) / FULL_AIM))
    # The eyes keep their place and size.
    eyes_cm = pose.eyes_cm + np.outer([-0.5, 0.5], sight @ turn(0, 0, pose.angles_deg[2])[:, 0] * EYE_SPACING_CM)
    old_px = camera.project(eyes_cm)
    unit_lens = replace(camera, focal_px=1.0, centre_px=(0.0, 0.0))
    slopes = unit_lens.project((eyes_cm + retreat_cm) @ axes)
    focal_px = float(np.linalg.norm(old_px[1] - old_px[0]) / np.linalg.norm(slopes[1] - slopes[0]))
    centre_x, centre_y = camera.project(pose.eyes_cm) - focal_px * unit_lens.project((pose.eyes_cm + retreat_cm) @ axes)
    new_camera = replace(camera, focal_px=focal_px, centre_px=(float(centre_x), float(centre_y)))
    turn_rad = _turn_rad(pose, turn(*_new_angles_deg(pose, edit, max_yaw_deg)), pivot_cm, retreat_cm)
    return Motion(camera, pose, pivot_cm, turn_rad, edit.with_body, retreat_cm, axes, new_camera)


def _turn_rad(pose: Pose, wanted: Array, pivot_cm: Array, retreat_cm: Array) -> Array:
    """The turn that leaves the head at `wanted` against the line of sight, which swings as the eyes move."""
    arm_cm = pose.eyes_cm - pivot_cm
    turn_rad = vector_of(aim(pose.eyes_cm) @ wanted @ pose.rotation.T)
    for _ in range(SIGHT_STEPS):
        eyes_cm = rotation_of(turn_rad) @ arm_cm + pivot_cm + retreat_cm
        # Damped, or a near camera would make it swing to and fro.
        turn_rad += 0.7 * (vector_of(aim(eyes_cm) @ wanted @ pose.rotation.T) - turn_rad)
    return turn_rad


def _new_angles_deg(pose: Pose, edit: Edit, max_yaw_deg: float) -> list[float]:
    asked = (edit.yaw_deg, edit.pitch_deg, edit.roll_deg)
    limits = (max_yaw_deg, MAX_PITCH_DEG, MAX_ROLL_DEG)
    angles = []
    names = ("yaw", "pitch", "roll")
    for name, now, read, value, limit in zip(names, pose.angles_deg, read_angles_deg(pose), asked, limits, strict=True):
        change = 0.0 if value is None else value - read * edit.absolute
        if abs(change) > limit + 1e-6:
            raise SelfieError(f"That changes the {name} by {abs(change):.0f} degrees; ask for at most {limit:g}.")
        angles.append(now + change)
    return angles


@njit(cache=True, nogil=True, error_model="numpy")
def _move(
    points: Array, shares: Array, turn_rad: Array, pivot: Array, retreat: Array, axes: Array, lenses: Array, neck: Array
) -> tuple[Array, Array]:
    pixels, depths = np.empty((len(points), 2)), np.empty(len(points))
    angle = np.sqrt((turn_rad**2).sum())
    ax, ay, az = turn_rad / max(angle, 1e-300)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        from_neck = np.sqrt((x - neck[0]) ** 2 + (y - neck[1]) ** 2 + (z - neck[2]) ** 2)
        fade = min(1.0, max(0.0, (FADE_CM[1] - from_neck) / (FADE_CM[1] - FADE_CM[0])))
        # Rodrigues' formula, with each point's own share of the angle.
        sine, versine = np.sin(angle * shares[index]), 1 - np.cos(angle * shares[index])
        dx, dy, dz = x - pivot[0], y - pivot[1], z - pivot[2]
        sx, sy, sz = ay * dz - az * dy, az * dx - ax * dz, ax * dy - ay * dx
        x += sine * sx + versine * (ay * sz - az * sy)
        y += sine * sy + versine * (az * sx - ax * sz)
        z += sine * sz + versine * (ax * sy - ay * sx)
        bx, by, bz = x + retreat[0], y + retreat[1], z + retreat[2]
        depths[index] = max(NEAREST_CM, bx * axes[0, 2] + by * axes[1, 2] + bz * axes[2, 2])
        for k in range(2):
            old = (y if k else x) / max(z, NEAREST_CM) * lenses[0, 0] + lenses[0, 1 + k]
            new = (bx * axes[0, k] + by * axes[1, k] + bz * axes[2, k]) / depths[index] * lenses[1, 0] + lenses[
                1, 1 + k
            ]
            pixels[index, k] = old + (new - old) * fade * fade * (3 - 2 * fade)
    return pixels, depths
