"""What must keep its shape, its place or its gaze through an edit."""

import cv2
import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator
from skimage.data import astronaut

from backdrops import alpha_of, on_backdrop
from super_selfie import Edit, Photo, SelfieError, analyse, inspect, render
from super_selfie.core.photo import display
from super_selfie.detection.accessories import find_accessories
from super_selfie.detection.faces import find_faces
from super_selfie.geometry.motion import plan
from super_selfie.reconstruction.proportions import Proportions
from super_selfie.synthesis.targets import framed, targets_px
from super_selfie.synthesis.warp import solve_warp
from super_server.files import read_photo


@pytest.fixture(scope="module")
def bare():
    """A face without glasses, 130 px between the eyes."""
    return cv2.resize(astronaut()[:330, 90:360], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)


@pytest.fixture
def person(shared):
    return lambda name: Photo(display(read_photo(shared / f"data/people/{name}.jpg").photo, 1600))


def landmarks(pixels):
    return find_faces(Photo(pixels))[0].landmarks_px


def warped_px(portrait, edit, points_px):
    """Where an edit takes points of the photo."""
    group, (view,) = portrait.group, (one.view for one in portrait.people.values())
    motion = framed(group.mesh, group.members[0], plan(view.camera, view.pose, edit))
    return LinearNDInterpolator(group.mesh.rest_px, solve_warp(group.mesh, targets_px(group, [motion])))(points_px)


def misshapen(portrait, edit, points_px):
    """How far points end up from their best shift, turn and scale, over their spread; and that scale."""
    old, new = (one @ (1, 1j) for one in (points_px, warped_px(portrait, edit, points_px)))
    old, new = old - old.mean(), new - new.mean()
    factor = np.vdot(old, new) / np.vdot(old, old)
    return abs(new - factor * old).max() / abs(old).max(), abs(factor)


def with_thin_glasses(pixels):
    points_px, drawn = landmarks(pixels)[:, :2], pixels.copy()
    centres_px = np.rint(points_px[[468, 473]] + (0, 10)).astype(int)
    for centre_px in centres_px:
        cv2.circle(drawn, centre_px, 54, (60, 50, 40), 2, cv2.LINE_AA)
    cv2.line(drawn, np.add(centres_px[0], (50, -18)), np.add(centres_px[1], (-50, -18)), (60, 50, 40), 2, cv2.LINE_AA)
    angles = np.linspace(0, 2 * np.pi, 24)
    return drawn, (centres_px[:, None] + 54 * np.c_[np.cos(angles), np.sin(angles)]).reshape(-1, 2)


def test_a_bare_face_has_nothing_before_it(bare):
    found = find_accessories(Photo(bare), landmarks(bare))
    assert (found.in_front_px, found.hands_px) == ((), ())


def test_thin_glasses_stay_round_and_get_smaller(bare):
    pixels, rims_px = with_thin_glasses(bare)
    error, scale = misshapen(analyse(Photo(pixels), from_cm=20), Edit(200), rims_px)
    assert error < 0.04 and scale < 0.98  # a wide lens had stretched them a little
    assert misshapen(analyse(Photo(bare), from_cm=20), Edit(200), rims_px)[0] > 1.5 * error


@pytest.mark.parametrize("edit", [Edit(200), Edit(yaw_deg=15)])
def test_a_pen_across_the_face_stays_straight(bare, edit):
    lip_px, pixels = landmarks(bare)[0, :2], bare.copy()
    pen_px = np.linspace(lip_px - (190, 35), lip_px - (-190, -15), 20)
    cv2.line(pixels, *np.rint(pen_px[[0, -1]]).astype(int), (20, 40, 160), 16, cv2.LINE_AA)

    def bend_px(photo):
        moved_px = warped_px(analyse(Photo(photo), from_cm=20), edit, pen_px)
        along_px = (moved_px - moved_px[0]) @ (1, 1j)
        return abs((along_px / along_px[-1]).imag).max() * abs(along_px[-1])

    assert bend_px(pixels) < 1.5 < bend_px(bare)


@pytest.mark.parametrize("angle_deg", [4, 37, 80, 151])
@pytest.mark.parametrize("scale", [0.4, 0.7, 1.5])
def test_a_pen_is_found_at_any_size_and_angle(bare, angle_deg, scale):
    points_px, pixels = landmarks(bare), bare.copy()
    reach_px = 145 * np.array([np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))])
    ends_px = points_px[0, :2] + np.outer([-1, 1], reach_px)
    cv2.line(pixels, *np.rint(ends_px).astype(int), (20, 40, 160), 16, cv2.LINE_AA)
    photo = Photo(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    (corners_px,) = find_accessories(photo, points_px * scale).in_front_px
    assert all(cv2.pointPolygonTest(np.float32(corners_px / scale), end_px, True) > -3 for end_px in ends_px.tolist())


@pytest.mark.parametrize(("name", "parts"), [("glasses-on-black", 3), ("older-couple-touching", 0), ("longhair", 0)])
def test_a_shadow_or_a_smile_is_no_pen_and_a_cheek_no_hand(person, name, parts):
    portrait = analyse(person(name))
    found = portrait.scene.separation(portrait.chosen[0] - 1).accessories
    assert (len(found.in_front_px), len(found.hands_px)) == (parts, 0)


def scales(portrait, edit, *pairs):
    """The change in the distance between each pair of landmarks, over that between the irises."""
    points_px = landmarks(portrait.photo.pixels)[[(468, 473), *pairs], :2]
    before, after = (
        np.linalg.norm(one[:, 0] - one[:, 1], axis=1) for one in (points_px, warped_px(portrait, edit, points_px))
    )
    return (after / before)[1:] * before[0] / after[0]


def test_from_very_near_the_nose_shrinks_more_and_the_cheeks_swell_less(bare):
    (near_nose, near_cheeks), (nose, cheeks) = (
        scales(analyse(Photo(bare), focal_mm=focal_mm), Edit(200), (129, 358), (132, 361))
        for focal_mm in (8, 16)  # from about 10 and 20 cm
    )
    assert near_nose < nose - 0.03 and nose < 0.97
    assert near_cheeks < cheeks


def test_more_strength_never_corrects_less(bare):
    portrait = analyse(Photo(bare), focal_mm=8)
    noses = [scales(portrait, Edit(200, strength=share), (129, 358))[0] for share in np.linspace(0.2, 1, 5)]
    assert np.diff(noses).max() < 0.005


def test_a_tapered_jaw_widens_more_than_a_broad_one(bare, monkeypatch):
    def jaw(tapered):
        monkeypatch.setattr(Proportions, "of", lambda _: Proportions(tapered, 0.5, 0.5))
        return scales(analyse(Photo(bare), from_cm=22), Edit(200), (172, 397))[0]

    points_px = landmarks(bare)
    narrowed_px = points_px.copy()
    narrowed_px[[172, 397], 0] += (12, -12)
    assert Proportions.of(narrowed_px).tapered > Proportions.of(points_px * (1, 1.2, 1)).tapered + 0.2
    assert jaw(1) > jaw(0) + 0.03


def test_a_sliver_before_lines_is_stretched_shut_and_a_wide_gap_is_filled(bare):
    y, x = np.indices(bare.shape[:2])
    grid = np.where((x % 40 < 4) | (y % 40 < 4), 30, 200)[..., None] * np.array([0.2, 1.0, 0.3])
    portrait = analyse(Photo(on_backdrop(analyse(Photo(bare)), grid)))
    narrow, wide = ((render(portrait, Edit(roll_deg=deg)).mask < 128).sum() for deg in (1.5, 15))
    assert narrow < 0.005 * wide


def test_a_door_that_is_half_taken_for_a_person_stays_straight(shared):
    photo = Photo(display(read_photo(shared / "data/selfies/15cm.jpg").photo, 1000))
    picture = render(analyse(photo, from_cm=22), Edit.undistort()).picture
    edge = np.s_[250:600, : photo.width // 7]
    assert np.percentile(abs(picture[edge].astype(int) - photo.pixels[edge]), 99) < 12


@pytest.mark.parametrize("yaw_deg", [15, -15])
def test_a_tuft_before_a_bare_wall_stays_whole(person, yaw_deg):
    photo = person("updo-strands")
    result = render(analyse(photo), Edit(yaw_deg=yaw_deg)).picture
    before, after = ((one[: photo.height // 7, :, 1] < 90).view(np.uint8) for one in (photo.pixels, result))

    def loose_px(dark):
        areas = cv2.connectedComponentsWithStats(dark)[2][1:, cv2.CC_STAT_AREA]
        return areas.sum() - areas.max()

    assert loose_px(after) < 1.5 * loose_px(before)


def test_the_bar_of_a_clock_behind_the_hair_stays_where_it_is(shared):
    photo = read_photo(shared / "data/selfies/lisa1.jpg").photo
    picture = render(analyse(photo), Edit.undistort()).picture
    bar = np.s_[photo.height // 5 : photo.height // 3, photo.width * 9 // 10 :]
    assert photo.pixels[bar].std() > 30
    assert np.percentile(abs(picture[bar].astype(int) - photo.pixels[bar]), 99) < 25


@pytest.mark.parametrize("tile_px", [1, 2, 4])
def test_tiles_of_a_few_pixels_give_the_same_picture(portrait_pixels, monkeypatch, tile_px):
    """OpenCV takes such an array for a scalar."""
    portrait, edit = analyse(Photo(portrait_pixels)), Edit(yaw_deg=12)
    usual = render(portrait, edit, longest_px=48).picture
    monkeypatch.setattr("super_selfie.synthesis.compositing.TILE_PX", tile_px)
    assert abs(render(portrait, edit, longest_px=48).picture.astype(int) - usual).max() <= 8


def test_asking_for_the_layers_changes_no_pixel(portrait_pixels):
    portrait, edit = analyse(Photo(portrait_pixels), from_cm=30), Edit(200, yaw_deg=12)
    plain, layered = (render(portrait, edit, parts=parts) for parts in (False, True))
    assert np.array_equal(plain.picture, layered.picture) and np.array_equal(plain.mask, layered.mask)


@pytest.mark.parametrize("name", ["hand-chin", "hand-on-head"])
@pytest.mark.parametrize("edit", [Edit(yaw_deg=12), Edit(yaw_deg=-15), Edit(roll_deg=20)])
def test_a_hand_keeps_its_shape(person, name, edit):
    portrait = analyse(person(name))
    (hand_px,) = portrait.scene.separation(0).accessories.hands_px
    error, scale = misshapen(portrait, edit, hand_px)
    assert error < 0.08 and scale == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("yaw_deg", [15, -15])
def test_a_touching_face_keeps_its_shape_and_nothing_cracks(person, yaw_deg):
    portrait, edit = analyse(person("older-couple-touching")), Edit(yaw_deg=yaw_deg)
    (other,) = (face.box for number, face in enumerate(portrait.faces, 1) if number not in portrait.chosen)
    middle_px = other[:2] + np.array(other[2:]) * (np.mgrid[0.2:0.61:0.2, 0.25:0.76:0.25].reshape(2, -1).T)
    assert misshapen(portrait, edit, middle_px)[0] < 0.04
    own = portrait.faces[portrait.chosen[0] - 1].box
    between = np.s_[
        own.y + own.height // 3 : own.y + own.height // 2, other.x + other.width // 2 : own.x + own.width // 2
    ]
    assert render(portrait, edit).mask[between].min() == 255


def test_a_group_shares_a_mesh_of_about_one_heads_cost(portrait_pixels):
    row = Photo(np.tile(portrait_pixels[:450, 90:440], (1, 4, 1)))
    portrait = analyse(row, face="all", from_cm=60)
    assert len(portrait.chosen) == 4 and len(portrait.group.mesh.rest_px) < 21_000
    turned = render(portrait, Edit(yaw_deg=15)).picture
    before, after = (sorted(inspect(one), key=lambda face: face.box.x) for one in (row, Photo(turned)))
    assert all(new.yaw_deg - old.yaw_deg > 5 for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize("name", ["updo-strands", "hoop-earrings", "curly-shadow"])
def test_a_nudge_changes_no_strand(person, name):
    photo = person(name)
    result = render(analyse(photo), Edit(yaw_deg=0.2))
    near = np.ones((5, 5), np.uint8)
    least, most = (extreme(photo.pixels, near).astype(int) for extreme in (cv2.erode, cv2.dilate))
    assert not np.array_equal(result.picture, photo.pixels)
    assert ((result.picture < least - 25) | (result.picture > most + 25)).sum() < 10
    assert result.mask.min() == 255


def gaze(pixels):
    points = landmarks(pixels)[:, :2] @ (1, 1j)
    return np.mean(((points[[468, 473]] - points[[33, 362]]) / (points[[133, 263]] - points[[33, 362]])).real)


@pytest.mark.parametrize("yaw_deg", [15, -15])
def test_the_irises_turn_back_to_the_camera_and_nothing_else_does(bare, yaw_deg):
    portrait = analyse(Photo(bare), from_cm=150)
    kept, followed = (render(portrait, Edit(yaw_deg=yaw_deg, gaze=one)).picture for one in (None, "follow"))
    assert -0.12 < (gaze(kept) - gaze(followed)) * np.sign(yaw_deg) < -0.04
    changed_px = np.argwhere(abs(kept.astype(int) - followed).max(2) > 12)[:, ::-1]
    assert np.linalg.norm(changed_px[:, None] - landmarks(followed)[[468, 473], :2], axis=2).min(1).max() < 45


def test_with_the_body_the_eyes_follow(bare):
    portrait = analyse(Photo(bare))
    pictures = [
        render(portrait, Edit(yaw_deg=10, with_body=True, gaze=one)).picture for one in (None, "follow", "keep")
    ]
    assert np.array_equal(*pictures[:2]) and not np.array_equal(*pictures[1:])
    with pytest.raises(SelfieError, match="keep or follow"):
        Edit(gaze="camera")


def test_dark_glasses_are_left_alone(bare):
    pixels = bare.copy()
    for centre_px in np.rint(landmarks(bare)[[468, 473], :2]).astype(int):
        cv2.ellipse(pixels, centre_px, (52, 38), 0, 0, 360, (25, 22, 20), -1, cv2.LINE_AA)
    noisy = (pixels + np.random.default_rng(0).normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)
    portrait = analyse(Photo(noisy))
    assert np.array_equal(*(render(portrait, Edit(yaw_deg=15, gaze=one)).picture for one in ("keep", "follow")))


def test_closed_eyes_are_left_alone(shared):
    portrait = analyse(read_photo(shared / "cases/lee_61cm.jpg").photo)
    assert np.array_equal(*(render(portrait, Edit(yaw_deg=15, gaze=one)).picture for one in ("keep", "follow")))


@pytest.mark.parametrize("turns", [0, 1])
def test_what_is_marked_stays_still(portrait_pixels, turns):
    marked = np.zeros(portrait_pixels.shape[:2], np.uint8)
    marked[360:430, 180:350] = 255  # the collar
    photo, marked = Photo(np.rot90(portrait_pixels, turns)), np.rot90(marked, turns)
    free, held = (render(analyse(photo, from_cm=25, keep_still=mask), Edit(200, 15)).picture for mask in (None, marked))
    assert (free != photo.pixels)[marked > 0].mean() > 0.5
    assert np.array_equal(held[marked > 0], photo.pixels[marked > 0])
    assert (held != photo.pixels).mean() > 0.2
    with pytest.raises(SelfieError, match="keep-still mask"):
        analyse(photo, keep_still=marked[1:])


def test_a_crown_and_a_chin_in_the_frame_stay_in_it(bare):
    rows = np.flatnonzero(alpha_of(analyse(Photo(bare))).max(1) > 127)
    chin_px = landmarks(bare)[152, :2]
    top, bottom = rows[0] - 8, round(chin_px[1]) + 12
    green = on_backdrop(analyse(Photo(bare)), (0, 200, 0))[top:bottom]
    portrait = analyse(Photo(green), from_cm=15)
    picture = render(portrait, Edit(200)).picture.astype(int)
    assert (picture[0, :, 1] - picture[0, :, 0] > 100).mean() > 0.97
    assert warped_px(portrait, Edit(200), chin_px - (0, top))[0, 1] < len(green) - 2


def test_painting_the_mask_black_shows_what_lies_behind(portrait_pixels):
    pixels = on_backdrop(analyse(Photo(portrait_pixels)), (0, 200, 0))
    result = render(analyse(Photo(pixels), from_cm=30), Edit(200), parts=True)
    box = result.parts.box
    cheek = np.s_[230 - box.y : 270 - box.y, 190 - box.x : 330 - box.x]
    assert result.mask[box.slices][cheek].min() == 255
    assert np.median(result.parts.fill[cheek], (0, 1)) == pytest.approx((0, 200, 0), abs=10)
