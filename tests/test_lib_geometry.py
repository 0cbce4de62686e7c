"""Cameras, angles, motion and the rasteriser, against hand-worked cases and slow obvious code."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from super_selfie import Box, Edit, SelfieError
from super_selfie.geometry.camera import Camera, Pose, aim, turn
from super_selfie.geometry.motion import plan, read_angles_deg
from super_selfie.geometry.raster import rasterise
from super_selfie.reconstruction.scene import turn_box

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
angles = st.tuples(st.floats(-60, 60), st.floats(-40, 40), st.floats(-80, 80))
places = st.tuples(st.floats(-12, 12), st.floats(-12, 12), st.floats(22, 200))

CAMERA = Camera(1000.0, (399.5, 299.5), 800, 600)
AHEAD = Pose(np.eye(3), np.array([0.0, 0.0, 30.0]))


def moved_px(motion, point_cm):
    return motion.seen_px(motion.turned_cm(point_cm, np.array(1.0)))


def test_a_lens_is_measured_along_the_diagonal():
    camera = Camera.of_lens(50, 3600, 2400)
    assert camera.focal_px == pytest.approx(5000)
    assert camera.centre_px == (1799.5, 1199.5)
    assert camera.focal_mm == pytest.approx(50)


def test_projection_by_hand():
    assert CAMERA.project(np.array([3.0, -1.5, 30.0])) == pytest.approx([499.5, 249.5])
    assert CAMERA.lift(np.array([499.5, 249.5]), 60.0) == pytest.approx([6, -3, 60])


def test_a_window_keeps_pixel_corners_not_centres():
    half = CAMERA.window(100, 40, 0.5, 50, 50)
    assert half.project(CAMERA.lift(np.array([100.5, 42.5]), 30.0)) == pytest.approx([0, 1])


def test_signs_of_the_angles():
    nose, right_eye = np.array([0, 0, -1]), np.array([1, 0, 0])
    assert turn(30, 0, 0) @ nose == pytest.approx([0.5, 0, -np.sqrt(0.75)])
    assert turn(0, 30, 0) @ nose == pytest.approx([0, -0.5, -np.sqrt(0.75)])
    assert turn(0, 0, 90) @ right_eye == pytest.approx([0, 1, 0])


@seeded
@given(angles, places)
def test_angles_are_read_against_the_line_to_the_eyes(angles_deg, eyes_cm):
    eyes_cm = np.array(eyes_cm)
    assert aim(eyes_cm)[:, 2] == pytest.approx(eyes_cm / np.linalg.norm(eyes_cm))
    assert Pose(aim(eyes_cm) @ turn(*angles_deg), eyes_cm).angles_deg == pytest.approx(angles_deg, abs=1e-6)


def test_backing_away_by_hand():
    # From 30 to 150 cm the focal length goes from 1000 to 5000; a point 10 cm behind the eyes grows by 40/160 * 5.
    motion = plan(CAMERA, AHEAD, Edit(150))
    assert motion.new_camera.focal_px == pytest.approx(5000)
    assert moved_px(motion, np.array([8.0, 0, 40])) == pytest.approx([399.5 + 250, 299.5])


@seeded
@given(angles, places, st.floats(15, 1000))
def test_a_new_distance_keeps_the_eyes_in_place_and_the_pose(angles_deg, eyes_cm, distance_cm):
    eyes_cm = np.array(eyes_cm)
    pose = Pose(aim(eyes_cm) @ turn(*angles_deg), eyes_cm)
    motion = plan(CAMERA, pose, Edit(distance_cm))
    assert motion.new_pose.distance_cm == pytest.approx(distance_cm)
    assert motion.new_pose.angles_deg == pytest.approx(angles_deg, abs=1e-5)
    assert moved_px(motion, eyes_cm) == pytest.approx(CAMERA.project(eyes_cm))


@seeded
@given(angles, places, st.booleans())
def test_the_moved_points_agree_with_the_new_pose(angles_deg, eyes_cm, with_body):
    eyes_cm = np.array(eyes_cm)
    pose = Pose(aim(eyes_cm) @ turn(*angles_deg), eyes_cm)
    motion = plan(CAMERA, pose, Edit(120, 20, -10, 15, with_body=with_body))
    nose_cm = np.array([0.0, 4.0, -3.0])
    expected_px = motion.new_camera.project(motion.new_pose.to_camera(nose_cm))
    assert moved_px(motion, pose.to_camera(nose_cm)) == pytest.approx(expected_px, abs=0.01)


@seeded
@given(angles, places, st.sampled_from([None, 20.0, 150.0]))
def test_the_camera_sees_the_asked_turn_though_the_eyes_move(angles_deg, eyes_cm, distance_cm):
    eyes_cm = np.array(eyes_cm)
    pose = Pose(aim(eyes_cm) @ turn(*angles_deg), eyes_cm)
    motion = plan(CAMERA, pose, Edit(distance_cm, 20, -10))
    moved = Pose(motion.aim @ motion.new_pose.rotation, motion.aim @ motion.new_pose.eyes_cm)
    assert moved.angles_deg == pytest.approx(np.add(angles_deg, (20, -10, 0)), abs=0.2)


def test_absolute_angles_leave_the_others_alone():
    pose = Pose(turn(20, -8, 5), AHEAD.eyes_cm)
    motion = plan(CAMERA, pose, Edit(yaw_deg=0, absolute=True, with_body=True))
    assert motion.new_pose.angles_deg == pytest.approx((20 - read_angles_deg(pose)[0], -8, 5), abs=1e-6)
    assert motion.notes == ()


@pytest.mark.parametrize(
    ("angles_deg", "references", "change_deg"),
    [((0, 30, 0), False, (0, -25, 0)), ((45, 0, 0), False, (-18, 0, 0)), ((55, 0, 0), True, (-45, 0, 0))],
)
def test_facing_the_camera_goes_as_far_as_the_limit_and_says_so(angles_deg, references, change_deg):
    pose = Pose(turn(*angles_deg), AHEAD.eyes_cm)
    motion = plan(CAMERA, pose, Edit(None, 0, 0, 0, absolute=True, with_body=True), references)
    assert motion.new_pose.angles_deg == pytest.approx(np.add(angles_deg, change_deg), abs=1e-5)
    (note,) = motion.notes
    assert f"changed by {-min(change_deg)} of the" in note


def test_a_turn_past_the_limit_is_refused():
    with pytest.raises(SelfieError, match="yaw by 39 degrees"):
        plan(CAMERA, AHEAD, Edit(yaw_deg=39))


def test_the_default_never_moves_closer():
    far = Pose(np.eye(3), np.array([0.0, 0.0, 200.0]))
    assert plan(CAMERA, far, Edit.undistort()).is_still
    assert not plan(CAMERA, far, Edit.undistort(150)).is_still


@pytest.mark.parametrize("turns", [1, 2, 3, -1])
def test_a_box_turns_with_the_pixels(turns):
    pixels, box = np.arange(35).reshape(5, 7), Box(1, 2, 4, 3)
    assert np.array_equal(
        np.rot90(pixels, turns)[turn_box(box, turns, 7, 5).slices], np.rot90(pixels[box.slices], turns)
    )


def _slow_raster(points, depths, triangles, values, box, cull):
    winner = np.full((box.height, box.width), -1)
    nearest, spread = np.full(winner.shape, np.inf), np.zeros(winner.shape)
    for index, corners in enumerate(triangles):
        matrix = np.vstack([points[corners].T, np.ones(3)])
        if cull and np.linalg.det(matrix) < 0:
            continue
        for y, x in np.ndindex(winner.shape):
            shares = np.linalg.solve(matrix, [x + box.x, y + box.y, 1])
            if shares.min() >= 0 and shares @ depths[corners] < nearest[y, x]:
                winner[y, x], nearest[y, x], spread[y, x] = index, shares @ depths[corners], shares @ values[corners]
    return winner, nearest, spread


@pytest.mark.parametrize("cull", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_rasteriser_matches_a_slow_one(seed, cull):
    random = np.random.default_rng(seed)
    points, depths, values = random.uniform(-8, 40, (45, 2)), random.uniform(10, 50, 45), random.normal(size=45)
    triangles, box = np.arange(45).reshape(-1, 3), Box(3, 5, 29, 19)
    winner, nearest, spread = _slow_raster(points, depths, triangles, values, box, cull)
    drawn = rasterise(points, depths, triangles, box, cull)
    assert (winner >= 0).mean() > 0.2
    assert np.array_equal(drawn.triangle, winner)
    assert drawn.depth_cm == pytest.approx(nearest, rel=1e-5)
    assert drawn.interpolate(values[:, None])[..., 0] == pytest.approx(spread, abs=1e-4)


def test_no_pixel_falls_between_two_triangles():
    corners = np.array([[0, 0], [10, 0], [10, 10], [0, 10]], float)  # the diagonal runs through pixel centres
    assert rasterise(corners, np.full(4, 9.0), np.array([[0, 1, 2], [0, 2, 3]]), Box(0, 0, 10, 10)).covered.all()
