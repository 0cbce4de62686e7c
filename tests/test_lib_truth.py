"""Facing the camera, and further photos as references, mostly on exact renders of two scanned heads."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from super_selfie import Edit, Photo, analyse, inspect, render
from super_selfie.detection.faces import find_faces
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
def test_absolute_zero_faces_the_camera(case, who):
    photo = case(f"{who}_20_yaw-20_pitch0")
    picture = render(analyse(photo), Edit(yaw_deg=0, pitch_deg=0, absolute=True)).picture
    face = inspect(replace(photo, pixels=picture))[0]
    assert (face.yaw_deg, face.pitch_deg) == pytest.approx((0, 0), abs=6)  # from 20; the far ear stays hidden


def test_a_farther_photo_gives_a_selfie_its_ears(case):
    photo, truth = case("lee_22cm"), case("lee_22cm.truth").pixels

    def ears(pixels):
        """How much wider the head is at the ears than at the temples."""
        skin = cv2.medianBlur((pixels[..., 0].astype(int) - pixels[..., 2] > 25).astype(np.uint8), 9).sum(1)
        points_px = find_faces(Photo(pixels))[0].landmarks_px
        return skin[round(points_px[6, 1]) : round(points_px[4, 1])].max() / skin[round(points_px[151, 1])]

    alone, helped = (
        render(analyse(photo, references=one), Edit(200)).picture for one in ({}, {"far": case("lee_61cm")})
    )
    assert abs(ears(helped) - ears(truth)) < 0.45 * abs(ears(alone) - ears(truth))


def test_nothing_pops_along_a_slider_with_a_reference(shared):
    photo, side = (read_photo(shared / f"data/london/042_{view}.jpg").photo for view in ("03", "02"))
    portrait = analyse(photo, references={"side": side})
    results = [render(portrait, Edit(yaw_deg=yaw_deg), longest_px=600) for yaw_deg in np.arange(-0.5, -20, -0.5)]
    steps = (abs(np.diff([one.picture[..., 1].astype(int) for one in results], axis=0)) > 40).sum((1, 2))
    # The ear alone has over 1,000 pixels, so swapping it would be one step far above its neighbours.
    assert (steps[1:-1] < np.maximum(steps[:-2], steps[2:]) + 150).all() and steps.max() < 700
    assert results[0].mask.min() == 255 and (results[-1].mask == 0).sum() > 2000


def test_references_leave_a_selfie_its_chin(shared):
    photo, *others = (read_photo(shared / f"data/selfies/lisa{number}.jpg").photo for number in "1234")
    alone, helped = (
        render(analyse(photo, references=given), Edit.undistort()).picture
        for given in ({}, dict(zip("234", others, strict=True)))
    )
    chins_px = [find_faces(Photo(one))[0].landmarks_px[[152, 148, 377], :2] for one in (alone, helped)]
    assert abs(chins_px[1] - chins_px[0]).max() < 12


@pytest.mark.parametrize("who", ["lee", "james"])
def test_a_reference_improves_a_turn_and_stays_out_of_the_white(shared, case, who):
    name, edit = f"{who}_0_yaw25_pitch0", Edit(yaw_deg=25, with_body=True)
    photo, reference = case(name), case(f"{who}_20_yaw-20_pitch0")
    alone, helped = (render(analyse(photo, references=given), edit).picture for given in ({}, {"side": reference}))
    assert _psnr_db(shared, name, helped) > _psnr_db(shared, name, alone) + 3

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
