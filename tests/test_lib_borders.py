"""Borders and the bars of a screenshot are no part of the picture."""

import numpy as np
import pytest
from skimage import data

from benchmarks.distance import saved_again, screenshot
from super_selfie import Box, Edit, Photo, analyse, inspect, render
from super_selfie.detection.borders import picture_in
from super_server.files import read_photo

INSIDE = Box(30, 50, 512, 600)
EDIT = Edit(150, yaw_deg=10)


def framed(pixels, level=255):
    return np.pad(pixels, ((50, 90), (30, 10), *[(0, 0)] * (pixels.ndim - 2)), constant_values=level)


@pytest.mark.parametrize(
    "convert",
    [
        lambda rgb: rgb,
        lambda rgb: saved_again(rgb, 80),
        lambda rgb: rgb[..., 1],
        lambda rgb: rgb.astype(np.uint16) * 257,
        lambda rgb: rgb.astype(np.float32) / 255,
    ],
    ids=["plain", "jpeg", "grey", "16 bits", "float"],
)
def test_a_border_is_found_to_the_pixel(portrait_pixels, convert):
    assert picture_in(Photo(convert(framed(portrait_pixels)))) == INSIDE


def test_a_transparent_margin_is_a_border(portrait_pixels):
    rgba = np.dstack([portrait_pixels, np.full((600, 512), 255, np.uint8)])
    assert picture_in(Photo(framed(rgba, 0))) == INSIDE


def test_bars_with_text_around_a_border(portrait_pixels):
    screen = screenshot(framed(portrait_pixels))
    assert picture_in(Photo(screen)) == INSIDE._replace(y=50 + (len(screen) - 740) // 2)


def test_a_plain_backdrop_is_no_border(shared):
    for path in [*shared.glob("data/people/*.jpg"), *shared.glob("data/london/0[01]*.jpg")]:
        photo = read_photo(path).photo
        assert picture_in(photo) == (0, 0, photo.width, photo.height), path.name


@pytest.mark.parametrize("turns", [0, 1])
def test_the_edit_is_that_of_the_picture_alone_and_the_border_stays(portrait_pixels, turns):
    bare = np.rot90(portrait_pixels, turns)
    alone, portrait = (analyse(Photo(pixels), from_cm=30) for pixels in (bare, framed(bare)))
    expected, result = render(alone, EDIT, parts=True), render(portrait, EDIT, parts=True)
    assert np.array_equal(result.picture, framed(expected.picture))
    assert np.array_equal(result.mask, framed(expected.mask))
    assert np.subtract(portrait.faces[0].box, alone.faces[0].box).tolist() == [30, 50, 0, 0]
    assert np.subtract(result.parts.box, expected.parts.box).tolist() == [30, 50, 0, 0]


def test_a_preview_shows_the_whole_frame(portrait_pixels):
    portrait = analyse(Photo(framed(portrait_pixels[..., 1])), face=Box(200, 180, 190, 200), from_cm=30)
    preview = render(portrait, EDIT, longest_px=370)
    assert preview.picture.shape == preview.mask.shape == (370, 276)
    assert (preview.picture[:25] == 255).all() and (preview.picture[325:] == 255).all()
    assert abs(preview.picture - render(portrait, EDIT).picture[::2, ::2].astype(float)).mean() < 8


@pytest.mark.parametrize("recorded_size", [(512, 600), (552, 740)], ids=["kept", "rewritten"])
def test_a_border_leaves_the_distance_from_exif(portrait_pixels, recorded_size):
    bare = inspect(Photo(portrait_pixels, 85, recorded_size=(512, 600)))[0]
    face = inspect(Photo(framed(portrait_pixels), 85, recorded_size=recorded_size))[0]
    assert (face.distance_cm, face.distance_from) == (bare.distance_cm, "exif")


def test_a_face_on_a_bar_can_be_selected(portrait_pixels):
    frame = np.pad(portrait_pixels, ((0, 900), (0, 0), (0, 0)))
    frame[700:850, 30:158] = portrait_pixels[::4, ::4]
    photo = Photo(frame)
    assert len(inspect(photo)) == 1
    portrait = analyse(photo, face=Box(60, 720, 70, 70))
    assert portrait.faces[portrait.chosen[0] - 1].box.y > 700


def test_a_face_on_a_bar_is_found_when_the_picture_has_none(portrait_pixels):
    page = np.pad(data.coffee(), ((700, 0), (0, 0), (0, 0)), constant_values=255)
    page[200:400, 200:371] = portrait_pixels[::3, ::3]
    assert picture_in(Photo(page)).y == 700
    assert [face.box.y < 400 for face in inspect(Photo(page))] == [True]
