"""How far the background may go along with the outline.

Where it does, nothing is cut or filled, and a hair that the matte missed stays on its head. Straight lines would show
the bend, so near them the background stays and the person slides over it.
"""

import cv2
import numpy as np

from ..core.masks import frame_edge, touching
from ..core.operators import blur, dilate, gradient, push_pull, signed_distance_px, smoothstep
from ..core.photo import Array

REACH_CM = 6.0  # from the outline
OWN_CM = 6.5  # a line that gets farther from the people than this is the background's
LINE_MARGIN_CM = (1.5, 4.5)  # over which a line's hold fades out
# Contrasts are in 8-bit levels: across a pixel, but a lock's is against its background.
SHORT_LINE, LONG_LINE = (3.0, 5.5), (7.5, 0.9)  # the length in cm, and the least contrast
MARK_CONTRAST, LOCK_CONTRAST = 9.0, 80.0
DOUBTED_SHARE = 0.3  # of its surroundings; less is a thing in the background
BUSY, AROUND_CM = 0.06, 10.0  # the share of a busy background that has marks, this near the people


def drag(rgb: Array, away_cm: Array, attached: Array, doubted: Array, px_per_cm: float) -> Array:
    """(h, w, 3): the share of a motion along x, and along y, that the background takes; then 1 near marks that may
    belong to the person, and so are worth pushing.

    `away_cm` is (h, w), the distance from the people. A line holds back only what would move it across itself. Only a
    long, strong one holds back what is `attached`, and only a level or upright one locks of hair or what is `doubted`.
    """
    off_locks_cm = signed_distance_px(_locks(rgb, away_cm, px_per_cm)) / px_per_cm
    grey, clear = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), ((away_cm > 0.3) & (off_locks_cm > 0.6))[..., None]
    fine, broad = (gradient(blur(one, 0.6)) * clear for one in (grey, cv2.medianBlur(grey, 5)))
    fine -= blur(fine.clip(-1.5, 1.5), 1.5 * px_per_cm) * clear  # shading is no line
    held, level, ruled = _background_lines(fine, broad, away_cm, px_per_cm)

    def off(lines: Array) -> Array:
        return np.dstack([smoothstep(signed_distance_px(one) / px_per_cm, *LINE_MARGIN_CM) for one in lines])

    doubted = blur(doubted * (away_cm < REACH_CM), px_per_cm) > DOUBTED_SHARE
    missed = smoothstep(np.minimum(off_locks_cm, signed_distance_px(doubted) / px_per_cm), 2.5, 0.7)
    attached = np.maximum(attached[..., None] * off(ruled), missed[..., None] * off(level[None]))
    shares = blur(np.maximum(off(held), attached), 0.4 * px_per_cm)
    marks = (np.hypot(*fine.T).T > MARK_CONTRAST) & (away_cm < REACH_CM) & ~dilate(held.any(0), 2)
    loose = smoothstep(blur(dilate(marks, 1.5 * px_per_cm), px_per_cm), 0.1, 0.7)
    return np.dstack(
        [shares * smoothstep(away_cm, REACH_CM, 0.8)[..., None], np.maximum(loose, attached.max(2))]
    ).astype(np.float32)


def _background_lines(fine: Array, broad: Array, away_cm: Array, px_per_cm: float) -> tuple[Array, Array, Array]:
    """From the slopes of the picture, and of the picture without thin marks: its lines as in `_lines`; (h, w) the
    strong ones that are level or upright; and, as in `_lines` again, those that are both long and strong.

    The background's lines run on. Those that end near the person are hair or headphones that the matte missed.
    """
    level, long = _lines(fine, px_per_cm, *SHORT_LINE, 2), _lines(fine, px_per_cm, *LONG_LINE, 32)
    held = level | long | _lines(broad, px_per_cm, *SHORT_LINE, 16)
    leaving = frame_edge(away_cm.shape) & (long | level).any(0)
    ruled = _lines(fine, px_per_cm, LONG_LINE[0], SHORT_LINE[1], 32)  # no hair is so straight and so strong
    held &= touching(dilate(held.any(0), 1), (away_cm > OWN_CM) | leaving | ruled.any(0))
    return held, (held & level).any(0), ruled


def _locks(rgb: Array, away_cm: Array, px_per_cm: float) -> Array:
    """(h, w) boolean: thin marks in the colour of the person beside them, that hang from them and do not run on."""
    own = push_pull(rgb, away_cm < -0.8)
    behind = cv2.medianBlur(np.rint(push_pull(rgb, away_cm > 0)).astype(np.uint8), 2 * round(2 * px_per_cm) + 1)
    apart, from_own = (np.linalg.norm(colour - own, axis=2) for colour in (behind, rgb))
    marks = (away_cm > 0) & (apart > LOCK_CONTRAST) & (from_own < 0.6 * apart)
    marks &= touching(dilate(marks, 1), away_cm < 0.3, (away_cm > OWN_CM + 2) | frame_edge(marks.shape))
    # Before a busy background they are more likely furniture.
    around = (away_cm > 0.5) & (away_cm < AROUND_CM) & ~dilate(marks, 2)
    sharp = np.hypot(*gradient(blur(rgb[..., 1], 0.6)).T).T > MARK_CONTRAST
    return np.asarray(marks & (sharp[around].sum() < BUSY * around.sum()))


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
