"""From an outline to a soft matte: the person's share of each pixel, with wisps of hair."""

import numba
import numpy as np

from ..core.masks import touching
from ..core.operators import dilate, signed_distance_px
from ..core.photo import Array
from . import evidence
from .wisps import Wisps

_INWARD = 0.08  # in eye spacings: how deep inside the outline the background may show through
_OUTWARD = 0.05, 0.10  # and how far outside it the person may reach, before a busy and a calm background
_NOISE = 1.5  # in 8-bit levels


def soften(rgb: Array, person: Array, solid: Array, wisps: Wisps, eye_px: float) -> Array:
    """(h, w) float32 matte. The masks are boolean: the person, and what is surely opaque."""
    strands = wisps.strands > 0
    depth_px = -signed_distance_px(person)
    kinds = np.full(person.shape, evidence.ASKED, np.uint8)
    outward_px = np.maximum(3, eye_px * (_OUTWARD[0] + (_OUTWARD[1] - _OUTWARD[0]) * wisps.calm))
    kinds[(depth_px < -outward_px) & ~dilate(strands, 2)] = evidence.BACKGROUND
    kinds[(depth_px > max(3, _INWARD * eye_px)) | solid] = evidence.PERSON
    asked = kinds == evidence.ASKED
    seen = evidence.weigh(rgb, kinds, 0.3 * eye_px, mixes=True)

    # Pixels mix along the outline and in strands. Away from them it takes a clear colour to say so, and a colour
    # that no sample explains belongs to the side it is on.
    depth = depth_px[asked] / max(1.5, 0.02 * eye_px)
    in_strand = dilate(strands, 1)[asked]
    is_person = seen.person * np.exp((1.5 * depth - 1).clip(-8, 0)) + 1e-5 * depth.clip(0, 2)
    is_background = seen.background * np.exp((-1.5 * depth).clip(-7, 0)) + 2e-7 * (-depth).clip(1e-6, 2) * ~in_strand
    is_background += 3e-4 * (-depth - 0.4).clip(0, 2) * (1 - wisps.calm[asked]) * ~in_strand
    is_mix = seen.mix * np.where(in_strand, 1, np.exp(-np.maximum(depth, -0.6 * depth).clip(0, 4)))
    total = is_person + is_background + is_mix
    guess = (is_person + is_mix * seen.share) / total
    doubt = (is_person + is_mix * seen.share**2) / total - guess**2

    matte = person.astype(np.float32)
    matte[asked] = np.where(guess < 0.02, 0, np.where(guess > 0.98, 1, guess))
    # Only pixels near a doubtful one are worth solving for.
    free = dilate((matte > 0) & (matte < 1), 2) & asked
    sure = ((guess > 0.9) & (depth > 0.5)) | ((guess < 0.1) & (wisps.calm[asked] < 0.5))
    trust = np.zeros_like(matte)
    trust[asked] = np.where(sure, 0.002, 0.0004) / (0.005 + doubt)
    free[[0, -1]] = free[:, [0, -1]] = False
    _solve(
        np.ascontiguousarray(rgb),
        free,
        np.ascontiguousarray(np.argwhere(dilate(free, 1)[1:-1, 1:-1]) + 1),
        trust,
        matte,
    )
    matte = ((matte - 0.03) / 0.945).clip(0, 1)
    return np.asarray(np.maximum(matte * touching(dilate((matte > 0) | strands, 2), person), wisps.strands))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve(rgb: Array, free: Array, windows: Array, trust: Array, matte: Array) -> None:
    """Closed-form matting (Levin, Lischinski and Weiss), in place, held to the first guess by `trust`.

    Within each 3 x 3 window the matte should be a linear function of the colour.
    """
    ys, xs = np.nonzero(free)
    slots = np.full(free.shape, -1, np.int32)
    for n in range(len(ys)):
        slots[ys[n], xs[n]] = n
    stencils = np.zeros((len(ys), 5, 5), np.float32)
    white = np.empty((12, 3), np.float32)
    for window in range(len(windows)):
        top, left = windows[window, 0] - 1, windows[window, 1] - 1
        _whiten(rgb, top, left, white)
        for i in range(9):
            n = slots[top + i // 3, left + i % 3]
            if n >= 0:
                stencils[n, 2, 2] += 1
                for j in range(9):
                    alike = white[i, 0] * white[j, 0] + white[i, 1] * white[j, 1] + white[i, 2] * white[j, 2]
                    stencils[n, 2 + j // 3 - i // 3, 2 + j % 3 - i % 3] -= np.float32(1 / 9) + alike

    padded = np.zeros((free.shape[0] + 4, free.shape[1] + 4), np.float32)
    padded[2:-2, 2:-2] = matte
    for sweep in range(22):
        for k in range(len(ys)):
            n = k if sweep % 2 else len(ys) - 1 - k
            y, x = ys[n], xs[n]
            error = trust[y, x] * (padded[y + 2, x + 2] - matte[y, x])
            for v in range(5):
                for u in range(5):
                    error += stencils[n, v, u] * padded[np.uintp(y + v), np.uintp(x + u)]
            padded[y + 2, x + 2] -= np.float32(1.6) * error / (stencils[n, 2, 2] + trust[y, x])
    matte[:] = padded[2:-2, 2:-2]


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _whiten(rgb: Array, top: int, left: int, white: Array) -> None:
    """A window's nine colours, centred and made orthonormal. Three more rows add noise, which mutes faint variation."""
    for c in range(3):
        mean = 0.0
        for i in range(9):
            white[i, c] = rgb[top + i // 3, left + i % 3, c]
            mean += white[i, c] / 9
        for i in range(12):
            white[i, c] = white[i, c] - mean if i < 9 else 3 * _NOISE * (i == 9 + c)
        for other in range(c + 1):
            along = 0.0
            for i in range(12):
                along += white[i, c] * white[i, other]
            for i in range(12):
                white[i, c] = white[i, c] - along * white[i, other] if other < c else white[i, c] / np.sqrt(along)
