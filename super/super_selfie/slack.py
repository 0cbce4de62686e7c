"""Lets the photo's own pixels give a little, so that real edges stay where an edit would show invented ones."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from .fields import ramp
from .head.solid import SKULL_CENTRE_CM
from .motion import Motion
from .photo import Array

DIRECTIONS = 72
THROAT_CM, SHADOW_CM = 4.5, 1.1
NECK_GIVE_CM = 1.8


@dataclass(frozen=True, eq=False)
class Rim:
    """The band along the head's outline. It slides out over the sides of the skull as they come into view.

    vertices: (R,) in the flattened sheet. share: (R,) 1 at the outline. beyond_px: (R,) past the outline.
    skull_cm: (S, 3) the closed head, in the camera frame.
    """

    vertices: Array
    share: Array
    beyond_px: Array
    skull_cm: Array


@dataclass(frozen=True, eq=False)
class Throat:
    """The neck just below the jaw. It follows a rising jaw for a while, and so does the jaw's shadow.

    vertices: (T,) in the flattened sheet. below_cm: (T,) from the jaw. outward: (T, 2) away from it.
    ends_cm: (2, T, 3) and weights: (2, T), the nearest point of the cut on the jaw's side and on the neck's.
    """

    vertices: Array
    below_cm: Array
    outward: Array
    ends_cm: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Sliver:
    """The little that the photo shows of an ear behind the cheek. It gives way when the whole ear is drawn.

    vertices, share: (E,). outward: (E, 2). cheek_cm, ear_cm: (E, 3), the same pixels at the depth of each.
    """

    vertices: Array
    share: Array
    outward: Array
    cheek_cm: Array
    ear_cm: Array


def slide_px(rim: Rim, moved_px: Array, motion: Motion) -> Array:
    """(R, 2) to add to the rim, given where the edit took those vertices."""
    one = np.array(1.0)
    centre_px = motion.apply(motion.pose.to_camera(SKULL_CENTRE_CM), one)[0]
    turns, radii_px = _polar(moved_px - centre_px)
    near = rim.beyond_px < 0.4 * _px_per_cm(motion)
    have_px = _farthest_px(turns[near], (radii_px - rim.beyond_px.clip(0))[near])
    need_px = _farthest_px(*_polar(motion.apply(rim.skull_cm, one)[0] - centre_px))
    gap_px = np.where(have_px > 0, need_px - have_px, 0).clip(0)
    gap_px = gaussian_filter1d(maximum_filter1d(gap_px, 3, mode="wrap"), 1.5, mode="wrap")
    push_px = np.interp(turns, np.arange(DIRECTIONS) + 0.5, gap_px, period=DIRECTIONS) * rim.share
    return np.asarray((moved_px - centre_px) * (push_px / np.maximum(radii_px, 1e-6))[:, None])


def drag_px(throat: Throat, motion: Motion) -> Array:
    """(T, 2) to add to the throat. A jaw that comes down slides over the neck instead.

    The whole throat gives a little. The rest of a wide gap pulls the shadow apart, and the fill takes over there.
    """
    jaw_px, neck_px = motion.apply(throat.ends_cm, throat.weights)[0]
    gap_px = jaw_px - neck_px
    length_px = np.maximum(np.hypot(*gap_px.T), 1e-9)
    opening = ramp(-(gap_px * throat.outward).sum(1) / length_px, -0.8, -0.1)
    give_px = NECK_GIVE_CM * _px_per_cm(motion)
    eased = give_px * np.tanh(length_px / give_px) / length_px
    share = eased * (1 - throat.below_cm / THROAT_CM) ** 1.3 + (1 - eased) * ramp(throat.below_cm, SHADOW_CM, 0.0)
    return np.asarray(gap_px * (share * opening)[:, None])


def emerged(sliver: Sliver, motion: Motion) -> Array:
    """(E,) 1 where the edit has brought the ear out from behind the cheek, 0 where it has not."""
    one = np.array(1.0)
    gap_px = motion.apply(sliver.ear_cm, one)[0] - motion.apply(sliver.cheek_cm, one)[0]
    return ramp((gap_px * sliver.outward).sum(1) / _px_per_cm(motion), 0.1, 0.4) * sliver.share


def _px_per_cm(motion: Motion) -> float:
    return motion.camera.focal_px / motion.pose.distance_cm


def _polar(offsets_px: Array) -> tuple[Array, Array]:
    return (np.arctan2(offsets_px[:, 1], offsets_px[:, 0]) / (2 * np.pi) + 0.5) * DIRECTIONS, np.hypot(*offsets_px.T)


def _farthest_px(turns: Array, radii_px: Array) -> Array:
    farthest_px = np.zeros(DIRECTIONS)
    np.maximum.at(farthest_px, turns.astype(np.intp) % DIRECTIONS, radii_px)
    return farthest_px
