"""Edits against exact renders of two scanned heads, and with further photos as references."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from super_selfie import Edit, Photo, analyse, inspect, render
from super_selfie.vision.faces import find_faces
from super_server.files import read_photo


@pytest.fixture
def case(shared):
    return lambda name: read_photo(shared / f"cases/{name}.jpg").photo


def _psnr_db(shared, name, picture):
    """Inside the true head, after the best shift of up to 8 pixels."""
    truth = cv2.imread(str(shared / f"cases/{name}.truth.jpg"))[8:-8, 8:-8, ::-1].astype(np.float32)
    head = cv2.imread(str(shared / f"cases/{name}.head.png"))[8:-8, 8:-8] > 0
    errors = cv2.matchTemplate(picture.astype(np.float32), truth, cv2.TM_SQDIFF, mask=head.astype(np.float32))
    return 10 * np.log10(255**2 * head.sum() / errors.min())


@pytest.mark.parametrize("who", ["lee", "james"])
@pytest.mark.parametrize(
    ("name", "edit"), [("30cm", Edit(200)), ("0_yaw-15_pitch0", Edit(yaw_deg=-15, with_body=True))]
)
def test_an_edit_comes_close_to_the_truth(shared, case, who, name, edit):
    name = f"{who}_{name}"
    photo = case(name)
    assert _psnr_db(shared, name, render(analyse(photo), edit).picture) > _psnr_db(shared, name, photo.pixels) + 4


@pytest.mark.parametrize("who", ["lee", "james"])
def test_absolute_zero_faces_the_camera(case, who):
    photo = case(f"{who}_20_yaw-20_pitch0")
    picture = render(analyse(photo), Edit(yaw_deg=0, pitch_deg=0, absolute=True)).picture
    face = inspect(replace(photo, pixels=picture))[0]
    assert (face.yaw_deg, face.pitch_deg) == pytest.approx((0, 0), abs=3)


def _outline_px(rgb, y):
    """Where the person starts and ends in a row, before the London set's grey wall."""
    row = rgb[y].astype(int)
    return np.flatnonzero(abs(row - row[0]).max(1) > 40)[[0, -1]]


@pytest.mark.parametrize("name", ["010_04", "042_02", "125_02"])
def test_a_three_quarter_view_turns_into_a_whole_face(shared, name):
    portrait = analyse(read_photo(shared / f"data/london/{name}.jpg").photo)
    picture = render(portrait, Edit(yaw_deg=-33 * np.sign(portrait.faces[0].yaw_deg))).picture
    points = find_faces(Photo(picture))[0].landmarks_px[:, :2]
    spacing_px = np.linalg.norm(points[468] - points[473])
    assert np.ptp(points[[33, 133], 0]) / np.ptp(points[[263, 362], 0]) == pytest.approx(1, abs=0.2)
    # The far cheek is one smooth curve, and no wall shows through the throat.
    side = int(portrait.faces[0].yaw_deg > 0)
    cheek_px = np.array([_outline_px(picture, y)[side] for y in range(int(points[13, 1]), int(points[200, 1]))])
    rows = np.arange(len(cheek_px))
    assert abs(cheek_px - np.polyval(np.polyfit(rows, cheek_px, 2), rows)).max() < 0.05 * spacing_px
    x, y = points[152].astype(int)
    reach = round(spacing_px / 4)
    assert abs(picture[y : y + reach, x - reach : x + reach].astype(int) - picture[y, 0]).max(2).min() > 15


def test_hidden_ears_come_out(shared, case):
    picture = render(analyse(case("lee_22cm")), Edit(200)).picture.astype(int)
    truth = cv2.imread(str(shared / "cases/lee_22cm.head.png"))[..., 0] > 0
    skin = cv2.medianBlur((picture[..., 0] - picture[..., 2] > 25).astype(np.uint8), 9) > 0
    widest = truth.sum(1).argmax()
    assert skin[widest].sum() == pytest.approx(truth[widest].sum(), rel=0.06)
    assert skin[widest].sum() > 1.1 * skin[widest - 200].sum()


@pytest.mark.parametrize("who", ["lee", "james"])
def test_a_reference_improves_a_turn_and_stays_out_of_the_white(shared, case, who):
    name, edit = f"{who}_0_yaw25_pitch0", Edit(yaw_deg=25, with_body=True)
    photo, reference = case(name), case(f"{who}_20_yaw-20_pitch0")
    alone, helped = (render(analyse(photo, references=given), edit).picture for given in ({}, {"side": reference}))
    assert _psnr_db(shared, name, helped) > _psnr_db(shared, name, alone) + 1.5

    # Thin blue stripes: too fine for the colour match to take out.
    stripes = (np.arange(reference.height) % 6 < 3)[:, None, None] * np.array([0, 0, 30])
    marked = replace(reference, pixels=(reference.pixels + stripes).clip(0, 255).astype(np.uint8))
    result = render(analyse(photo, references={"side": marked}), edit)
    blue = result.picture[..., 2].astype(np.float32) - result.picture[..., 1]
    striped = abs(cv2.blur(blue - cv2.blur(blue, (1, 7)), (15, 1))) > 8
    plain = render(analyse(photo), edit).picture
    own = plain[..., 2].astype(np.float32) - plain[..., 1]
    striped &= cv2.dilate(abs(cv2.blur(own - cv2.blur(own, (1, 7)), (15, 1))), np.ones((15, 15))) < 4
    white = cv2.erode(result.mask, np.ones((15, 15))) == 255
    assert (striped & ~white).sum() > 3000
    assert (striped & white).sum() < 30


def test_references_that_do_not_fit_are_named_and_change_nothing(case):
    photo, edit = case("james_0_yaw25_pitch0"), Edit(yaw_deg=25)
    wrong = {"<a> stranger": case("lee_20_yaw-20_pitch0"), "wall": Photo(np.zeros((64, 64, 3), np.uint8))}
    portrait = analyse(photo, references=wrong)
    assert sorted(note.split('"')[1] for note in portrait.notes) == sorted(wrong)
    assert np.array_equal(render(portrait, edit).picture, render(analyse(photo), edit).picture)


def test_a_reference_in_another_format_serves_and_widens_the_range(portrait_pixels):
    deep = Photo(cv2.cvtColor(portrait_pixels, cv2.COLOR_RGB2RGBA).astype(np.uint16) * 257)
    portrait = analyse(Photo(portrait_pixels), references={"again": deep})
    assert portrait.notes == ()
    assert render(portrait, Edit(yaw_deg=45)).picture.shape == portrait_pixels.shape
