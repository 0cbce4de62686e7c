"""What is drawn where the photo shows nothing: no holes, no grey between hair and skin, no seams."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_fill_holes

from backdrops import on_backdrop
from super_selfie import Edit, Photo, analyse, render
from super_selfie.grain import Donors
from super_server.files import read_photo


def test_no_background_shows_through_the_temple(shared):
    (path,) = shared.glob("data/portraits/kenny*")
    portrait = analyse(read_photo(path).photo)
    on_green = analyse(Photo(on_backdrop(portrait, (0, 200, 0))))
    nose_px = int(portrait.scene.faces[0].landmarks_px[1, 1])
    for yaw_deg in (15, 20):
        picture = render(on_green, Edit(yaw_deg=yaw_deg)).picture[:nose_px].astype(int)
        person = picture[..., 1] - picture[..., 0] < 60
        assert (binary_fill_holes(person) & ~person).sum() < 5


def test_a_black_cap_beside_skin_is_continued_black(shared):
    portrait = analyse(read_photo(shared / "data/selfies/15cm.jpg").photo)
    result = render(portrait, Edit.undistort())
    brow_px = int(portrait.scene.faces[0].landmarks_px[[70, 300], 1].mean())
    temples = np.s_[brow_px - 20 : brow_px + 20]
    filled = result.picture[temples][result.mask[temples] < 60]
    assert len(filled) > 500 and np.median(filled) < 20


def test_grain_repeats_without_a_seam_and_keeps_its_contrast():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 0.2, (512, 512)).astype(np.float32), (0, 0), 2)
    centres_px = np.mgrid[64:512:64, 64:512:64].reshape(2, -1).T
    grain = Donors(centres_px, np.zeros(1, np.int32), 50.0).grain((0.5 + noise / 2)[..., None], 1.0)
    for axis in (1, 2):
        steps = abs(grain - np.roll(grain, 1, axis)).mean((0, 3 - axis))
        assert steps[0] == pytest.approx(np.median(steps), rel=0.2)
    assert grain.std() == pytest.approx(noise.std(), rel=0.15)
