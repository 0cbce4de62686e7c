"""Lets the photo's own pixels give a little, so that real edges stay where an edit would show invented ones."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from .fields import ramp
from .head.solid import SKULL_CENTRE_CM
from .motion import Motion
from .photo import Array

DIRECTIONS = 72
NECK_GIVE_CM = 1.6


@dataclass(frozen=True, eq=False)
class Rim:
    """The band along the head's outline. It slides out over the sides of the skull as they come into view.

    vertices: (R,) in the flattened sheet. share: (R,) 1 at the outline. solid: (R,) True inside the person.
    skull_cm: (S, 3) the closed head, in the camera frame.
    """

    vertices: Array
    share: Array
    solid: Array
    skull_cm: Array


@dataclass(frozen=True, eq=False)
class Throat:
    """The neck just below the jaw. It follows a rising jaw for a while, and so does the jaw's shadow.

    vertices: (T,) in the flattened sheet. share: (T,) 1 at the jaw. outward: (T, 2) away from the jaw.
    jaw_cm: (T, 3) and weight: (T,), the same points as if they lay on the jaw.
    """

    vertices: Array
    share: Array
    outward: Array
    jaw_cm: Array
    weight: Array


def slide_px(rim: Rim, moved_px: Array, motion: Motion) -> Array:
    """(R, 2) to add to the rim, given where the edit took those vertices."""
    one = np.array(1.0)
    centre_px = motion.apply(motion.pose.to_camera(SKULL_CENTRE_CM), one)[0]
    turns, radii_px = _polar(moved_px - centre_px)
    have_px = _farthest_px(turns[rim.solid], radii_px[rim.solid])
    need_px = _farthest_px(*_polar(motion.apply(rim.skull_cm, one)[0] - centre_px))
    gap_px = np.where(have_px > 0, need_px - maximum_filter1d(have_px, 2, mode="wrap"), 0).clip(0)
    gap_px = gaussian_filter1d(maximum_filter1d(gap_px, 3, mode="wrap"), 2.0, mode="wrap")
    push_px = np.interp(turns, np.arange(DIRECTIONS) + 0.5, gap_px, period=DIRECTIONS) * rim.share
    return np.asarray((moved_px - centre_px) * (push_px / np.maximum(radii_px, 1e-6))[:, None])


def drag_px(throat: Throat, moved_px: Array, motion: Motion) -> Array:
    """(T, 2) to add to the throat. A jaw that comes down slides over the neck instead."""
    gap_px = motion.apply(throat.jaw_cm, throat.weight)[0] - moved_px
    length_px = np.maximum(np.hypot(*gap_px.T), 1e-9)
    opening = ramp(-(gap_px * throat.outward).sum(1) / length_px, -0.6, 0.4)
    give_px = NECK_GIVE_CM * motion.camera.focal_px / motion.pose.distance_cm
    return np.asarray(gap_px * (throat.share * opening * give_px * np.tanh(length_px / give_px) / length_px)[:, None])


def _polar(offsets_px: Array) -> tuple[Array, Array]:
    return (np.arctan2(offsets_px[:, 1], offsets_px[:, 0]) / (2 * np.pi) + 0.5) * DIRECTIONS, np.hypot(*offsets_px.T)


def _farthest_px(turns: Array, radii_px: Array) -> Array:
    farthest_px = np.zeros(DIRECTIONS)
    np.maximum.at(farthest_px, turns.astype(np.intp) % DIRECTIONS, radii_px)
    return farthest_px
