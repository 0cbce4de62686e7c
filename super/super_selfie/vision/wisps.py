"""Loose hair before a calm background, which the network overlooks: strands outside the outline, gaps inside it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..photo import Array, resize
from .masks import depth_in, grow, spread, touching

# Lengths are in eye spacings.
STRAND_REACH = 1.0
_CLEAR = 0.08  # this far outside the outline, most pixels are background
_FUZZ = 0.4  # and this far, nearly all
_GAP_REACH = 0.6
_STEP = 0.03


@dataclass(frozen=True, eq=False)
class Wisps:
    """All (h, w).

    strands: float32; the least opacity that explains each mark outside the outline.
    gaps: boolean; background seen through the hair.
    calm: float32; 1 where the background is plain or out of focus, 0 where it has fine detail.
    """

    strands: Array
    gaps: Array
    calm: Array


def find_wisps(rgb: Array, person: Array, solid: Array, others: Array, eye_px: float) -> Wisps:
    """The masks are boolean: the person, what is surely opaque, and other people."""
    height, width = person.shape
    depth = depth_in(person) / eye_px
    step_px = max(1, _STEP * eye_px)
    size = max(1, round(width / step_px)), max(1, round(height / step_px))
    small, small_depth = resize(rgb, *size), cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST)

    # A median drops what is thin, and keeps gradients and straight edges.
    clear = small_depth < -_CLEAR
    backdrop = cv2.medianBlur(np.rint(spread(small, clear)).astype(np.uint8), 7)
    contrast = _difference(cv2.GaussianBlur(rgb, (3, 3), 0.6), resize(backdrop, width, height))
    # How much the background itself strays from that, judged where no hair reaches.
    far = (small_depth < -_FUZZ) & (small_depth > -STRAND_REACH)
    unrest = spread(resize(np.minimum(contrast, 20).astype(np.float32), *size), far * 0.05 + clear * 1e-4)[..., 0]
    calm = resize(((5 - unrest) / 2).clip(0, 1), width, height)
    slope = cv2.morphologyEx(cv2.cvtColor(backdrop, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    excess = contrast - resize(1.5 + 2 * unrest + 0.4 * slope, width, height)

    # A strand ends nearby, where a line of the background runs on.
    beyond = (depth < -STRAND_REACH) | others
    beyond[[0, -1]] = beyond[:, [0, -1]] = True
    marks = (excess > 0) & (depth < -_CLEAR) & (calm > 0.5)
    lines = touching(grow(marks, 1), beyond)
    strands = marks & touching(grow(marks & ~lines, 2), depth > -_FUZZ / 2) & ~lines

    # A gap has the backdrop's colour and stands out from the hair around it, where a pale shirt does not.
    alike = (contrast < 10) & (depth > 0)
    side = 2 * round(0.12 * eye_px) + 1
    framed = cv2.blur((contrast > 50).astype(np.float32), (side, side)) > 0.4
    broad = cv2.erode(alike.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    gaps = touching(alike, framed & broad, avoiding=(depth > _GAP_REACH) | solid | (calm < 1))
    return Wisps(strands * np.minimum(contrast / np.float32(150), 0.5), gaps, calm)


def _difference(a: Array, b: Array) -> Array:
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return np.asarray(np.maximum(np.maximum(red, green), blue))
