"""Where an edit takes each point of the person."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.photo import Array
from ..edit import MAX_PITCH_DEG, MAX_ROLL_DEG, MAX_YAW_DEG, MAX_YAW_WITH_REFERENCES_DEG, Edit
from ..errors import SelfieError
from .camera import EYE_SPACING_CM, Camera, Pose, aim, rotation_of, turn, vector_of
from .head_model import NECK_PIVOT_CM
from .mesh import unit

FULL_AIM = 0.5  # the camera aims straight at the eyes once the distance has halved or doubled
YAW_OVERREADING = 1.08  # the fit puts part of a face's depth down to turning
# A photo from the side lacks the far cheek and the throat behind the chin. By its yaw, how far it can be turned back:
TURN_BACK_DEG = ((25.0, 35.0), (25.0, 18.0))
# A very near photo hides the whole side of the head, and cheeks that were widened to stand in for it would balloon.
SATURATION_PER_CM = 0.048
NEAREST_CM = 4.0
SIGHT_STEPS = 8


@dataclass(frozen=True, eq=False)
class Motion:
    """A turn about a pivot, then a new camera. All in the frame of the photo's camera.

    turn_rad: (3,) rotation vector. retreat_cm: (3,) what backing away adds to each point.
    saturation: the share of the change in 1 / distance that a warp can show.
    aim: (3, 3) the new camera's axes. camera, new_camera: both at the photo's size.
    notes: for the user, where the turn stops short of what was asked.
    """

    camera: Camera
    pose: Pose
    pivot_cm: Array
    turn_rad: Array
    with_body: bool
    retreat_cm: Array
    saturation: float
    aim: Array
    new_camera: Camera
    keeps_gaze: bool
    notes: tuple[str, ...]

    @property
    def moves_camera(self) -> bool:
        return bool(np.linalg.norm(self.retreat_cm) > 1e-6)

    @property
    def is_still(self) -> bool:
        return not self.moves_camera and bool(np.linalg.norm(self.turn_rad) < 1e-9)

    @property
    def new_pose(self) -> Pose:
        """The head in the new camera's frame."""
        eyes_cm = self.turned_cm(self.pose.eyes_cm, np.array(1.0)) + self.retreat_cm
        return Pose(self.aim.T @ rotation_of(self.turn_rad) @ self.pose.rotation, eyes_cm @ self.aim)

    def turned_cm(self, points_cm: Array, head_share: Array) -> Array:
        """(..., 3) points after the turn, of which each takes its (...) share, or all of it `with_body`."""
        angle_rad = float(np.linalg.norm(self.turn_rad))
        if not angle_rad:
            return points_cm
        angles_rad = angle_rad * np.maximum(head_share, self.with_body)[..., None]
        about_axis = np.cross(self.turn_rad / angle_rad, np.eye(3))
        sideways_cm = (points_cm - self.pivot_cm) @ about_axis  # Rodrigues' formula
        return np.asarray(
            points_cm + np.sin(angles_rad) * sideways_cm + (1 - np.cos(angles_rad)) * sideways_cm @ about_axis
        )

    def seen_px(self, turned_cm: Array) -> Array:
        """Where the new camera sees (..., 3) points."""
        return project_ahead(self.new_camera, (turned_cm + self.retreat_cm) @ self.aim)

    def new_rays(self, points_cm: Array, head_share: Array) -> Array:
        """(N, 3) unit vectors from the new camera to the points, with each point's turn taken back out."""
        eye_cm = np.broadcast_to(-self.retreat_cm, points_cm.shape)
        return unit(points_cm - replace(self, turn_rad=-self.turn_rad).turned_cm(eye_cm, head_share))


def project_ahead(camera: Camera, points_cm: Array) -> Array:
    """Project points, of which a turn or a near camera may have put some behind the lens."""
    return camera.project(np.maximum(points_cm, (-np.inf, -np.inf, NEAREST_CM)))


def read_angles_deg(pose: Pose) -> tuple[float, float, float]:
    """A fitted pose's yaw, pitch and roll as users are told them."""
    yaw_deg, pitch_deg, roll_deg = pose.angles_deg
    return yaw_deg / YAW_OVERREADING, pitch_deg, roll_deg


def plan(camera: Camera, pose: Pose, edit: Edit, has_references: bool = False) -> Motion:
    sight = aim(pose.eyes_cm)
    pivot_cm = pose.eyes_cm if edit.with_body else pose.to_camera(NECK_PIVOT_CM)
    ratio = edit.new_distance_cm(pose.distance_cm) / pose.distance_cm
    retreat_cm = pose.eyes_cm * (ratio - 1)
    saturation = (1 + ((1 - 1 / ratio) / pose.distance_cm / SATURATION_PER_CM) ** 8) ** (-1 / 8)
    axes = aim(pose.eyes_cm, saturation * min(1.0, (1 - min(ratio, 1 / ratio)) / FULL_AIM))
    # The eyes keep their place and size.
    eyes_cm = pose.eyes_cm + np.outer([-0.5, 0.5], sight @ turn(0, 0, pose.angles_deg[2])[:, 0] * EYE_SPACING_CM)
    old_px = camera.project(eyes_cm)
    unit_lens = replace(camera, focal_px=1.0, centre_px=(0.0, 0.0))
    slopes = unit_lens.project((eyes_cm + retreat_cm) @ axes)
    focal_px = float(np.linalg.norm(old_px[1] - old_px[0]) / np.linalg.norm(slopes[1] - slopes[0]))
    centre_x, centre_y = camera.project(pose.eyes_cm) - focal_px * unit_lens.project((pose.eyes_cm + retreat_cm) @ axes)
    new_camera = replace(camera, focal_px=focal_px, centre_px=(float(centre_x), float(centre_y)))
    angles_deg, notes = _new_angles_deg(pose, edit, has_references)
    turn_rad = _turn_rad(pose, turn(*angles_deg), pivot_cm, retreat_cm)
    keeps_gaze = edit.gaze == "keep" if edit.gaze else not edit.with_body
    return Motion(
        camera, pose, pivot_cm, turn_rad, edit.with_body, retreat_cm, saturation, axes, new_camera, keeps_gaze, notes
    )


def _turn_rad(pose: Pose, wanted: Array, pivot_cm: Array, retreat_cm: Array) -> Array:
    """The turn that leaves the head at `wanted` against the line of sight, which swings as the eyes move."""
    arm_cm = pose.eyes_cm - pivot_cm
    turn_rad = vector_of(aim(pose.eyes_cm) @ wanted @ pose.rotation.T)
    for _ in range(SIGHT_STEPS):
        eyes_cm = rotation_of(turn_rad) @ arm_cm + pivot_cm + retreat_cm
        # Damped, or a near camera would make it swing to and fro.
        turn_rad += 0.7 * (vector_of(aim(eyes_cm) @ wanted @ pose.rotation.T) - turn_rad)
    return turn_rad


def _new_angles_deg(pose: Pose, edit: Edit, has_references: bool) -> tuple[list[float], tuple[str, ...]]:
    """The pose to reach, and a note on each absolute angle that is too far off."""
    most_yaw_deg = MAX_YAW_WITH_REFERENCES_DEG if has_references else MAX_YAW_DEG
    read_deg = read_angles_deg(pose)
    if edit.absolute and not has_references and abs(edit.yaw_deg or 0) < abs(read_deg[0]):
        most_yaw_deg = min(most_yaw_deg, float(np.interp(abs(read_deg[0]), *TURN_BACK_DEG)))
    asked, limits = (edit.yaw_deg, edit.pitch_deg, edit.roll_deg), (most_yaw_deg, MAX_PITCH_DEG, MAX_ROLL_DEG)
    angles, notes = [], []
    names = ("yaw", "pitch", "roll")
    for name, now, read, value, limit in zip(names, pose.angles_deg, read_deg, asked, limits, strict=True):
        change = 0.0 if value is None else value - read * edit.absolute
        if abs(change) > limit + 1e-6 and not edit.absolute:
            raise SelfieError(f"That changes the {name} by {abs(change):.0f} degrees; ask for at most {limit:g}.")
        if abs(change) > limit + 0.5:
            notes.append(
                f"The {name} changed by {limit:.0f} of the {abs(change):.0f} degrees needed, which is the limit."
            )
        angles.append(now + float(np.clip(change, -limit, limit)))
    return angles, tuple(notes)
