"""How far the background may go along with the outline.

Where it does, nothing is cut or filled, and a hair that the matte missed stays on its head. Straight lines would show
the bend, so near them the background stays and the person slides over it.
"""

import cv2
import numpy as np

from ..fields import blur, gradient, grow, ramp, signed_distance_px
from ..photo import Array
from ..vision.masks import touching

REACH_CM = 6.0
SHORT_LINE, LONG_LINE = (3.0, 5.5), (7.5, 0.9)  # the length in cm, and the least contrast in 8-bit levels a pixel
OWN_CM = 6.5
LINE_MARGIN_CM = (1.5, 4.5)


def drag(rgb: Array, away_cm: Array, attached: Array, px_per_cm: float) -> Array:
    """(h, w, 2): the share of a motion along x, and along y, that the background takes.

    `away_cm` is (h, w), the distance from the people. A line holds back only what would move
    it across itself, and nothing where `attached` is 1.
    """
    grey, clear = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (away_cm > 0.3)[..., None]
    fine, broad = (gradient(blur(one, 0.6)) * clear for one in (grey, cv2.medianBlur(grey, 5)))
    fine -= blur(fine.clip(-1.5, 1.5), 1.5 * px_per_cm) * clear  # shading is no line
    level, long = _lines(fine, px_per_cm, *SHORT_LINE, 2), _lines(fine, px_per_cm, *LONG_LINE, 32)
    held = level | long | _lines(broad, px_per_cm, *SHORT_LINE, 16)
    # The background's lines run on. Those that end near the person are hair or headphones that the matte missed.
    # One that leaves the frame may run on, unless it is short and no other line says so.
    far, at_frame = away_cm > OWN_CM, np.pad(np.zeros_like(away_cm, bool)[1:-1, 1:-1], 1, constant_values=True)
    leaving = at_frame & (long | (level & (level & far).any())).any(0)
    held &= touching(grow(held.any(0), 1), far | leaving)
    free = [ramp(signed_distance_px(lines) / px_per_cm, *LINE_MARGIN_CM) for lines in held]
    return np.asarray(
        blur(np.maximum(np.dstack(free), attached[..., None]), 0.4 * px_per_cm)
        * ramp(away_cm, REACH_CM, 0.8)[..., None],
        np.float32,
    )


def _lines(slopes: Array, px_per_cm: float, length_cm: float, contrast: float, directions: int) -> Array:
    """(2, h, w) boolean: straight edges that a motion along x would bend, and those that one along y would."""
    slopes = slopes / np.maximum(1, np.hypot(*slopes.T).T / contrast / 1.5)[..., None]  # one spot is no line
    reach_px, held = max(2, round(length_cm * px_per_cm / 2)), np.zeros((2, *slopes.shape[:2]), bool)
    for angle in np.arange(directions) * np.pi / directions:
        normal = np.array([np.cos(angle), np.sin(angle)], np.float32)
        end = np.rint(reach_px * normal[::-1] * (-1, 1)).astype(int)
        stroke = cv2.line(np.zeros((2 * reach_px + 1,) * 2, np.float32), reach_px - end, reach_px + end, (1,))
        along = cv2.filter2D(slopes @ normal, -1, stroke / stroke.sum(), borderType=cv2.BORDER_REFLECT)
        held[abs(normal) > 0.3] |= abs(along) > contrast
    return held
