"""Reads reference photos in the main photo's pixel format."""

from dataclasses import replace

import numpy as np

from .errors import SelfieError
from .photo import Photo, to_linear, to_srgb, white


def in_format_of(main: Photo, reference: Photo) -> Photo:
    if (reference.pixels.dtype, reference.channels, reference.linear) == (
        main.pixels.dtype,
        main.channels,
        main.linear,
    ):
        return reference
    if reference.channels < 3 <= main.channels:
        raise SelfieError("It has no colour.")
    colour = np.atleast_3d(reference.pixels)[..., : reference.channels - reference.has_alpha]
    level = np.multiply(colour, np.float32(1 / white(colour.dtype)), dtype=np.float32)
    if main.channels < 3 <= reference.channels:
        level = level @ np.array([[0.2126], [0.7152], [0.0722]], np.float32)
    if main.linear != reference.linear:
        level = to_linear(level) if main.linear else to_srgb(level)
    if main.has_alpha:
        level = np.dstack([level, np.ones_like(level[..., 0])])
    if main.pixels.dtype != np.float32:
        level = np.rint(level.clip(0, 1) * white(main.pixels.dtype))
    return replace(reference, pixels=level.astype(main.pixels.dtype, copy=False), linear=main.linear)
