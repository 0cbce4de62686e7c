"""What the library promises about any edit, on a public-domain portrait."""

import gc
import weakref

import cv2
import numpy as np
import pytest
from skimage.data import astronaut

from backdrops import alpha_of, on_backdrop
from super_selfie import Box, Edit, NoFaceError, Photo, SelfieError, analyse, blend, inspect, render
from super_selfie.detection.faces import find_faces
from super_selfie.detection.landmarks import eye_spacing_px

EDITS = [Edit(200), Edit(yaw_deg=15), Edit(pitch_deg=-10), Edit(roll_deg=10), Edit(25, -20, 8, with_body=True)]


@pytest.fixture(scope="module")
def portrait(portrait_pixels):
    return analyse(Photo(portrait_pixels), from_cm=40)


def _landmarks(pixels):
    return find_faces(Photo(pixels))[0].landmarks_px


@pytest.mark.parametrize("edit", [Edit(), Edit(40), Edit(yaw_deg=0, roll_deg=0, with_body=True)])
def test_a_null_edit_is_exact(portrait, edit):
    result = render(portrait, edit, parts=True)
    assert np.array_equal(result.picture, portrait.photo.pixels)
    assert result.mask.min() == 255
    assert result.parts is None


def test_a_tiny_edit_changes_little(portrait):
    result = render(portrait, Edit(40.05, yaw_deg=0.02))
    assert np.percentile(abs(result.picture.astype(int) - portrait.photo.pixels), 99.9) <= 12


def test_a_far_photo_is_left_alone_with_a_message(portrait_pixels):
    result = render(analyse(Photo(portrait_pixels), from_cm=300), Edit.undistort())
    assert np.array_equal(result.picture, portrait_pixels)
    assert "300 cm" in result.notes[0]


@pytest.mark.parametrize("edit", EDITS)
def test_lines_behind_the_person_stay_put(portrait, edit):
    y, x = np.indices(portrait.photo.pixels.shape[:2])
    grid = np.where((x % 24 < 2) | (y % 24 < 2), 30, 200)[..., None] * np.array([0.2, 1.0, 0.3])
    pixels = on_backdrop(portrait, grid)
    before = analyse(Photo(pixels), from_cm=40)
    picture = render(before, edit).picture
    not_green = picture[..., 1] < 1.6 * picture[..., 0].astype(float)
    person = cv2.morphologyEx(not_green.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2))) | (alpha_of(before) > 0)
    far = cv2.distanceTransform(1 - person, cv2.DIST_L2, 5) > eye_spacing_px(_landmarks(pixels)) / 4
    assert far.mean() > 0.1
    assert np.array_equal(picture[far], pixels[far])
    assert not np.array_equal(picture, pixels)


def test_white_stays_white():
    photo = analyse(Photo(astronaut()[:300, 80:380]))
    pixels = on_backdrop(photo, 255)
    result = render(analyse(Photo(pixels)), Edit(roll_deg=20))
    clear = cv2.erode((result.picture.min(2) > 235).astype(np.uint8), np.ones((9, 9))) > 0
    clear[170:] = False
    uncovered = clear & (pixels.min(2) < 200)
    assert uncovered.sum() > 50
    assert np.percentile(result.picture[uncovered], 10) >= 253


def test_roll_turns_the_line_of_the_eyes_and_leaves_the_chest(portrait):
    picture = render(portrait, Edit(roll_deg=10)).picture
    before, after = (
        np.diff(_landmarks(one)[[33, 263], :2], axis=0)[0] @ (1, 1j) for one in (portrait.photo.pixels, picture)
    )
    assert np.degrees(np.angle(after / before)) == pytest.approx(10, abs=1)
    assert np.array_equal(picture[500:], portrait.photo.pixels[500:])


@pytest.mark.parametrize(("axis", "edit"), [(0, Edit(yaw_deg=15)), (0, Edit(yaw_deg=-15)), (1, Edit(pitch_deg=10))])
def test_the_pose_changes_as_asked(axis, edit):
    portrait = analyse(Photo(astronaut()), from_cm=40)
    before, after = portrait.faces[0], inspect(Photo(render(portrait, edit).picture), from_cm=40)[0]
    change = (after.yaw_deg - before.yaw_deg, after.pitch_deg - before.pitch_deg)[axis]
    assert change == pytest.approx(edit.yaw_deg or edit.pitch_deg, abs=3.5)


def test_backing_away_shortens_the_nose_within_a_head_of_the_same_size(portrait):
    green = analyse(Photo(on_backdrop(portrait, (0, 200, 0))), from_cm=25)
    pictures = green.photo.pixels, render(green, Edit(300)).picture
    before, after = (_landmarks(one)[:, :2] for one in pictures)
    assert np.ptp(after[[168, 1], 1]) < 0.93 * np.ptp(before[[168, 1], 1])
    old_px, new_px = (np.argwhere(one[:320, :, 1] - one[:320, :, 0].astype(int) < 100) for one in pictures)
    assert 1 < len(new_px) / len(old_px) < 1.1
    assert new_px.mean(0) == pytest.approx(old_px.mean(0), abs=8)


def test_shoulders_still_reach_the_frame(portrait):
    red = np.broadcast_to(np.array([255, 0, 0]), portrait.photo.pixels.shape)
    pixels = np.ascontiguousarray(on_backdrop(portrait, red)[:, 110:420])
    picture = render(analyse(Photo(pixels), from_cm=60), Edit(yaw_deg=20, pitch_deg=-10, with_body=True)).picture
    for edge in (picture[-1], picture[540:, 0], picture[540:, -1]):
        assert (edge[:, 0].astype(int) - edge[:, 1]).max() < 150


def test_fine_grain_survives_at_full_size(portrait_pixels):
    large = cv2.resize(portrait_pixels, (2049, 2401), interpolation=cv2.INTER_CUBIC)
    large = (large + np.random.default_rng(0).normal(0, 6, (*large.shape[:2], 1))).clip(0, 255).astype(np.uint8)
    large = cv2.GaussianBlur(large, (0, 0), 0.6)
    picture = render(analyse(Photo(large)), Edit(yaw_deg=5)).picture
    before, after = (cv2.Laplacian(one[700:1200, 900:1250, 1], cv2.CV_32F).std() for one in (large, picture))
    assert picture.shape == large.shape
    assert after / before > 0.85


def test_a_preview_is_the_result_made_smaller(portrait):
    full, small = (render(portrait, Edit(150, 12), longest_px=size).picture for size in (None, 300))
    assert small.shape == (300, 256, 3)
    assert abs(cv2.resize(full, (256, 300), interpolation=cv2.INTER_AREA).astype(int) - small).mean() < 2.5


def test_the_parts_blend_to_the_picture_and_follow_a_painted_mask(portrait):
    result = render(portrait, Edit(150, 20), parts=True)
    box, warp, fill = result.parts.box, result.parts.warp, result.parts.fill
    mask = result.mask[box.slices]
    assert (mask == 0).any()
    assert np.array_equal(blend(warp, fill, mask), result.picture[box.slices])
    assert np.array_equal(result.picture, render(portrait, Edit(150, 20)).picture)
    assert np.array_equal(blend(warp, fill, np.zeros_like(mask)), fill)
    assert np.array_equal(blend(warp, fill, np.full_like(mask, 255)), warp)


def test_blend_changes_tone_slowly_and_detail_quickly():
    checks = np.indices((64, 64)).sum(0) % 2 * 40 - 20
    warp, fill = (160 + checks).astype(np.uint8), np.full((64, 64), 80, np.uint8)
    middle = blend(warp, fill, np.full((64, 64), 191, np.uint8))[16:48, 16:48]
    assert middle.mean() == pytest.approx(140, abs=1)
    assert middle.std() > 0.9 * 20


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_deep_pixels_keep_their_precision(portrait, dtype):
    top = 65535 if dtype == np.uint16 else 1.0
    level = (portrait.photo.pixels + np.random.default_rng(0).uniform(-0.4, 0.4, portrait.photo.pixels.shape)).clip(
        0, 255
    )
    pixels = (level / 255 * top).astype(dtype)
    picture = render(analyse(Photo(pixels), from_cm=40), Edit(yaw_deg=10)).picture
    assert picture.dtype == dtype
    assert np.array_equal(picture[500:], pixels[500:])
    assert len(np.unique(picture[150:300, 200:330])) > 5000
    assert abs(picture / top * 255 - render(portrait, Edit(yaw_deg=10)).picture).mean() < 1.5


def test_linear_light_above_white_is_kept(portrait_pixels):
    pixels = (1.5 * (portrait_pixels / 255) ** 2.2).astype(np.float32)
    picture = render(analyse(Photo(pixels, linear=True)), Edit(yaw_deg=10)).picture
    assert picture[:350, 150:380].max() > 1.2
    assert np.isfinite(picture).all()


@pytest.mark.parametrize("shape", [(), (1,)])
def test_grey_keeps_its_axes(portrait_pixels, shape):
    pixels = portrait_pixels[..., 1].reshape(600, 512, *shape)
    result = render(analyse(Photo(pixels)), Edit(yaw_deg=10), parts=True)
    assert result.picture.shape == pixels.shape
    assert result.parts.warp.ndim == pixels.ndim
    assert not np.array_equal(result.picture, pixels)


def test_alpha_moves_with_the_colour_and_hidden_colour_stays_hidden(portrait):
    solid = alpha_of(portrait) > 127
    pixels = np.dstack([np.where(solid[..., None], portrait.photo.pixels, (0, 255, 0)), solid * 255]).astype(np.uint8)
    picture = render(analyse(Photo(pixels)), Edit(roll_deg=15)).picture
    before, after = (np.nonzero(one[:120, :, 3] > 127)[1].mean() for one in (pixels, picture))
    shown = picture[picture[..., 3] > 30].astype(int)
    assert after - before > 25
    assert (shown[:, 1] - shown[:, 0]).max() < 120


def test_an_opaque_alpha_channel_changes_nothing(portrait):
    pixels = cv2.cvtColor(portrait.photo.pixels, cv2.COLOR_RGB2RGBA)
    picture = render(analyse(Photo(pixels), from_cm=40), Edit(yaw_deg=10)).picture
    assert picture[..., 3].min() == 255
    assert abs(picture[..., :3].astype(int) - render(portrait, Edit(yaw_deg=10)).picture).mean() < 0.1


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gives_the_upright_result_turned(portrait, turns):
    turned = render(analyse(Photo(np.rot90(portrait.photo.pixels, turns)), from_cm=40), Edit(150, 10), parts=True)
    upright = render(portrait, Edit(150, 10))
    assert np.array_equal(turned.picture, np.rot90(upright.picture, turns))
    at = turned.parts.box.slices
    assert np.array_equal(turned.picture[at][turned.mask[at] == 0], turned.parts.fill[turned.mask[at] == 0])


@pytest.fixture(scope="module")
def couple(portrait_pixels):
    return Photo(np.hstack([portrait_pixels, cv2.resize(astronaut()[:400, 60:400], (510, 600))]))


@pytest.mark.parametrize(
    ("face", "left", "right"),
    [(None, 1, 0), (2, 0, 1), (Box(650, 80, 220, 220), 0, 1), ("all", 1, 1), ({2}, 0, 1), ({2, 1}, 1, 1)],
)
def test_only_the_chosen_face_changes(couple, face, left, right):
    changed = (render(analyse(couple, face=face), Edit(yaw_deg=12)).picture != couple.pixels).any(2)
    assert (changed[:, :480].any(), changed[:, 540:].any()) == (left, right)


def test_one_lens_took_the_whole_group(couple):
    first, second = inspect(couple)
    assert second.distance_cm / first.distance_cm == pytest.approx(first.box.width / second.box.width, rel=0.25)


def test_wrong_requests_are_named(couple):
    with pytest.raises(NoFaceError, match="No face"):
        analyse(Photo(np.zeros((40, 60, 3), np.uint8)))
    with pytest.raises(NoFaceError, match="selection"):
        analyse(couple, face=Box(0, 500, 80, 80))
    with pytest.raises(SelfieError, match="no face 3"):
        analyse(couple, face={1, 3})
    with pytest.raises(SelfieError, match="nan"):
        Edit(yaw_deg=float("nan"))
    with pytest.raises(SelfieError, match="at most 35"):
        render(analyse(couple), Edit(yaw_deg=40))


def test_raising_from_progress_cancels(portrait):
    def cancel(share, stage):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render(portrait, Edit(100), progress=cancel)


def test_a_photo_is_let_go_with_its_portrait(portrait_pixels):
    portrait = analyse(Photo(portrait_pixels.copy()))
    pixels = weakref.ref(portrait.photo.pixels)
    del portrait
    gc.collect()
    assert pixels() is None
