"""Where the distance comes from."""

import numpy as np
import pytest

from super_selfie import Photo, SelfieError, inspect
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
    with pytest.raises(SelfieError, match="between 15 and 1000"):
        inspect(photo, from_cm=5)


def test_a_crop_is_noticed_and_a_smaller_copy_is_not(portrait_pixels):
    exif = {"focal_mm": 85, "recorded_size": (512, 600)}
    whole = _face(portrait_pixels, **exif)
    cropped = _face(portrait_pixels[20:420, 60:460], **exif)
    smaller = _face(np.ascontiguousarray(portrait_pixels[::2, ::2]), **exif)
    assert (cropped.distance_from, smaller.distance_from) == ("estimate", "exif")
    assert [cropped.distance_cm, smaller.distance_cm] == pytest.approx([whole.distance_cm] * 2, rel=0.06)


def _estimates_cm(paths):
    faces = [inspect(read_photo(path).photo)[0] for path in paths]
    return [face.distance_cm for face in faces if not face.refusal]


def test_selfies_without_exif_come_out_near_and_in_order(shared):
    found_cm = _estimates_cm(shared / f"data/selfies/{cm}cm.jpg" for cm in (15, 30, 45, 60))
    assert found_cm == sorted(found_cm)
    assert found_cm[0] < 35


@pytest.mark.parametrize("pattern", ["london/*_03.jpg", "portraits/*.jpg"])
def test_portraits_are_not_taken_for_selfies(shared, pattern):
    found_cm = _estimates_cm(sorted((shared / "data").glob(pattern)))
    assert len(found_cm) >= 10
    assert sum(cm < 80 for cm in found_cm) <= 2
