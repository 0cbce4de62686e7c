"""Where the distance comes from."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data

from benchmarks.distance import variants
from super_selfie import Box, Edit, Photo, SelfieError, analyse, inspect, render
from super_selfie.core.photo import display, resize
from super_selfie.detection.nearness import Cues
from super_server.files import read_photo


def _face(pixels, **settings):
    return inspect(Photo(pixels, **settings))[0]


def test_given_beats_focal_beats_exif(portrait_pixels):
    photo = Photo(portrait_pixels, focal_mm=100, recorded_size=(512, 600))
    given, focal, exif = (
        inspect(photo, **known)[0] for known in ({"from_cm": 33, "focal_mm": 50}, {"focal_mm": 50}, {})
    )
    assert [face.distance_from for face in (given, focal, exif)] == ["given", "focal", "exif"]
    assert given.distance_cm == pytest.approx(33)
    assert exif.distance_cm / focal.distance_cm == pytest.approx(2, rel=0.05)
    assert _face(portrait_pixels).distance_from == "estimate"
    assert inspect(photo, from_cm=9)[0].distance_cm == pytest.approx(9, rel=0.02)
    with pytest.raises(SelfieError, match="between 6 and 1000"):
        inspect(photo, from_cm=5)


def test_a_crop_is_noticed_and_a_smaller_copy_is_not(portrait_pixels):
    exif = {"focal_mm": 85, "recorded_size": (512, 600)}
    whole = _face(portrait_pixels, **exif)
    cropped = _face(portrait_pixels[20:420, 60:460], **exif)
    smaller = _face(np.ascontiguousarray(portrait_pixels[::2, ::2]), **exif)
    assert (cropped.distance_from, smaller.distance_from) == ("estimate", "exif")
    assert [cropped.distance_cm, smaller.distance_cm] == pytest.approx([whole.distance_cm] * 2, rel=0.06)


def _estimates_cm(paths):
    photos = (Photo(display(read_photo(path).photo, 2400)) for path in paths)
    return [face.distance_cm for photo in photos for face in inspect(photo) if not face.refusal]


def test_selfies_without_exif_come_out_near_and_in_order(shared):
    found_cm = _estimates_cm(shared / f"data/selfies/{cm}cm.jpg" for cm in (15, 30, 45, 60))
    assert found_cm == sorted(found_cm)
    assert found_cm[0] < 35


@pytest.mark.parametrize(("folders", "far"), [(["london/*_03"], 12), (["portraits/*", "people/*"], 20)])
def test_portraits_are_not_taken_for_selfies(shared, folders, far):
    found_cm = _estimates_cm(path for folder in folders for path in shared.glob(f"data/{folder}.jpg"))
    assert sum(cm >= 80 for cm in found_cm) >= far


@pytest.mark.parametrize("name", ["15cm.jpg", "30cm.jpg", "60cm.jpg", "lisa3.jpg"])
def test_trimming_framing_and_saving_hardly_change_the_estimate(shared, name):
    rgb = read_photo(shared / "data/selfies" / name).photo.pixels
    whole = _face(rgb)
    found_cm = {name: _face(pixels).distance_cm for name, pixels in variants(rgb, whole.box)}
    assert found_cm == pytest.approx(dict.fromkeys(found_cm, whole.distance_cm), rel=0.15)


def test_no_shape_of_frame_is_special(portrait_pixels):
    found_cm = [_face(portrait_pixels[:, 62 + cut :]).distance_cm for cut in (-8, 0, 8)]  # 4:3 in the middle
    assert found_cm == pytest.approx([found_cm[1]] * 3, rel=0.06)


@pytest.mark.parametrize("size", [(810, 1080), (1080, 1440), (1158, 1544)])
def test_a_small_copy_that_keeps_its_exif_keeps_its_distance(shared, size):
    photo = read_photo(shared / "data/selfies/heic_face_data.heic").photo
    whole, small = inspect(photo)[0], inspect(replace(photo, pixels=resize(photo.pixels, *size)))[0]
    assert small.distance_from == "exif" and small.distance_cm == pytest.approx(whole.distance_cm, rel=0.05)


def test_exif_gives_way_to_a_face_that_cannot_have_been_so_near(shared):
    """A tight crop, whose editor rewrote the size and left the wide lens."""
    rgb = read_photo(shared / "data/london/115_03.jpg").photo.pixels[250:1050, 375:975]
    believed, face = inspect(Photo(rgb), focal_mm=16)[0], _face(rgb, focal_mm=16, recorded_size=(600, 800))
    assert face.distance_from == "estimate" and face.distance_cm > 3 * believed.distance_cm


def test_hidden_ears_speak_for_a_near_camera_and_hair_for_neither():
    def odds_of_near(head_width):
        near, far = Cues(2.5, head_width).likelihood(np.array([4.0, 0.6]))
        return near / far

    assert odds_of_near(1.0) > 3 * odds_of_near(1.4)
    assert odds_of_near(2.0) == pytest.approx(odds_of_near(1.4), rel=0.01)


@pytest.fixture(scope="module")
def pair(portrait_pixels):
    """A large face on the left and a smaller one far off the axis."""
    frame = cv2.resize(data.coffee(), (1500, 700))
    frame[100:, 250:762] = portrait_pixels
    frame[188:, 988:] = data.astronaut()
    return Photo(frame)


def test_a_given_distance_is_the_chosen_faces_and_the_others_share_its_lens(pair):
    first, second = (face.distance_cm for face in inspect(pair, from_cm=90))
    assert first == pytest.approx(90) and 1.8 < second / first < 2.8  # half the size, and off the axis
    for face in (None, "all"):
        found_cm = [each.distance_cm for each in analyse(pair, face=face, from_cm=90).faces]
        assert found_cm == pytest.approx([first, second], rel=0.03)
    chosen_second = [each.distance_cm for each in analyse(pair, face=2, from_cm=second).faces]
    assert chosen_second[1] == pytest.approx(second) and chosen_second[0] == pytest.approx(first, rel=0.05)


@pytest.mark.parametrize("from_cm", [15, 45])
def test_a_given_distance_holds_far_off_the_axis_and_does_not_turn_the_face(pair, from_cm):
    near, far = (analyse(pair, face=2, from_cm=cm).faces[1] for cm in (from_cm, None))
    assert near.distance_cm == pytest.approx(from_cm)
    assert near.yaw_deg == pytest.approx(far.yaw_deg, abs=8)


def test_of_two_touching_heads_only_the_chosen_one_is_taken(shared):
    photo = read_photo(shared / "data/people/older-couple-touching.jpg").photo
    portrait = analyse(photo, from_cm=45)
    his, hers = portrait.faces
    assert "profile" in his.refusal and hers.distance_cm == pytest.approx(45)
    separation = portrait.scene.separation(1)
    matte = resize(separation.matte * (1 - separation.others), photo.width, photo.height)
    assert matte[Box(1000, 350, 220, 250).slices].max() == 0 and matte[Box(1400, 600, 100, 150).slices].min() == 1


def test_the_old_lens_stays_on_record_while_a_near_face_is_unedited(portrait_pixels):
    pair = Photo(np.hstack([portrait_pixels[:480, 90:420], resize(data.astronaut()[:320, 120:340], 330, 480)]))

    def new_focal_mm(**choice):
        return render(analyse(pair, **choice), Edit.undistort(), longest_px=200).focal_mm

    assert new_focal_mm(from_cm=40) is None
    assert new_focal_mm(from_cm=40, face="all") > 30
    assert new_focal_mm(from_cm=140) is not None  # the other face is far enough already


def test_a_selection_changes_no_later_call(portrait_pixels):
    frame = np.tile(data.gravel(), (6, 8))[:3000, :4000, None].repeat(3, 2)
    frame[:2700, :2304] = resize(portrait_pixels, 2304, 2700)
    frame[2000:2180, 3500:3654] = resize(portrait_pixels, 154, 180)
    photo, small = Photo(frame), Box(3500, 2000, 160, 160)
    before, selected = inspect(photo), analyse(photo, face=small).faces
    assert (len(before), len(selected)) == (1, 2)
    assert inspect(photo) == before
    assert analyse(photo, face=small).faces == selected


def test_a_face_is_chosen_by_any_whole_number_or_any_four(portrait_pixels):
    photo = Photo(display(Photo(portrait_pixels), 300))
    for face in ((80, 60, 100, 100), [80, 60, 100, 100], np.int64(1)):
        assert analyse(photo, face=face).chosen == (1,)


@pytest.mark.parametrize(
    "face",
    [
        (1, 2),
        (0.5, 0, 9, 9),
        (0, 0, 0, 9),
        (0, 0, 10**30, 9),
        "first",
        "1",
        1.0,
        True,
        set(),
        {"1"},
        np.ones(4),
        b"abcd",
    ],
    ids=repr,
)
def test_any_other_choice_of_face_is_refused_in_a_sentence(portrait_pixels, face):
    with pytest.raises(SelfieError, match="Choose a face by its number"):
        analyse(Photo(portrait_pixels), face=face)
