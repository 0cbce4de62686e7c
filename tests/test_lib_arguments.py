"""A bad argument is a SelfieError that names it, never a raw exception or a wrong picture."""

import math

import numpy as np
import pytest

from super_selfie import Edit, Photo, SelfieError, blend, inspect

GREY = np.full((8, 8), 128, np.uint8)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: blend(GREY / 255, GREY / 255, GREY), "not float64"),
        (lambda: blend(GREY.astype(int), GREY.astype(int), GREY), "not int"),
        (lambda: blend(np.dstack([GREY] * 5), np.dstack([GREY] * 5), GREY), "1 to 4 channels"),
        (lambda: blend(GREY, GREY, None), "NumPy array"),
        (lambda: Photo(GREY.tolist()), "NumPy array"),
        (lambda: Photo(GREY, focal_mm=math.inf), "focal length"),
        (lambda: Photo(GREY, focal_mm="26"), "focal length must be a number"),
        (lambda: Photo(GREY, recorded_size=(-1, 5)), "recorded size"),
        (lambda: Photo(GREY, recorded_size=(math.inf, 5)), "recorded size"),
        (lambda: Photo(GREY, recorded_size=(4000,)), "recorded size"),
        (lambda: Edit(yaw_deg="5"), "yaw must be a number"),
        (lambda: Edit(strength=None), "strength must be a number"),
    ],
)
def test_it_is_named(call, cause):
    with pytest.raises(SelfieError, match=cause):
        call()


def test_what_cameras_write_for_unknown_means_unknown(portrait_pixels):
    assert inspect(Photo(portrait_pixels, 26, recorded_size=(0, 0))) == inspect(Photo(portrait_pixels, 26))
    for focal_mm in (0, math.nan):
        assert inspect(Photo(portrait_pixels, focal_mm)) == inspect(Photo(portrait_pixels))
