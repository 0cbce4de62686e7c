"""What a pixel's colour says about it, judged against sure samples of person and background nearby."""

from typing import NamedTuple

import numba
import numpy as np

from ..core.photo import Array
from ..core.threads import in_halves

BACKGROUND, PERSON, ASKED, IGNORED = 0, 1, 2, 3
_TILE_PX = 6  # the pixels of a tile share their samples
_SAMPLES = 48
_PAIRED = 16  # of each kind, tried in every pairing


class Evidence(NamedTuple):
    """For each asked pixel, in row order: how likely its colour is if it is all person, all background or a mix,
    and the person's share if it is a mix."""

    person: Array
    background: Array
    mix: Array
    share: Array


def weigh(colours: Array, kinds: Array, reach_px: float, mixes: bool) -> Evidence:
    """colours: (h, w, 3) uint8. kinds: (h, w) uint8 of the constants above. Most samples lie within `reach_px`."""
    n = np.arange(1, 700)
    # A sunflower spiral, dense near its middle and reaching far at its end.
    spiral = reach_px * (np.sqrt(n / 260) + (n / 430) ** 4) * np.exp(2.39996j * n)
    offsets = np.rint([spiral.imag, spiral.real]).astype(np.int32).T.copy()
    asked = np.flatnonzero(kinds == ASKED)
    slots = np.empty(kinds.shape, np.int32)
    slots.ravel()[asked] = np.arange(len(asked))
    answers = np.zeros((4, len(asked)), np.float32)
    in_halves(_weigh, -(-len(kinds) // _TILE_PX), np.ascontiguousarray(colours), kinds, slots, offsets, mixes, answers)
    return Evidence(*answers)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weigh(
    start: int, stop: int, colours: Array, kinds: Array, slots: Array, offsets: Array, mixes: bool, answers: Array
) -> None:
    height, width = kinds.shape
    samples = np.empty((2, 3, _SAMPLES), np.float32)
    pairs = np.empty((9, _PAIRED * _PAIRED), np.float32)
    for top in range(start * _TILE_PX, stop * _TILE_PX, _TILE_PX):
        for left in range(0, width, _TILE_PX):
            gathered = False
            blur_person = blur_background = np.float32(0)
            for y in range(top, min(top + _TILE_PX, height)):
                for x in range(left, min(left + _TILE_PX, width)):
                    if kinds[y, x] != ASKED:
                        continue
                    if not gathered:
                        gathered = True
                        _gather(colours, kinds, top + _TILE_PX // 2, left + _TILE_PX // 2, offsets, samples)
                        # The more varied the samples, the more colours between them are plausible too.
                        blur_person = np.float32(30 + 0.03 * _variance(samples[PERSON]))
                        blur_background = np.float32(10 + 0.03 * _variance(samples[BACKGROUND]))
                        if mixes:
                            _pair(samples, np.float32(0.5) * (blur_person + blur_background), pairs)
                    r, g, b = np.float32(colours[y, x, 0]), np.float32(colours[y, x, 1]), np.float32(colours[y, x, 2])
                    slot = slots[y, x]
                    answers[0, slot] = _density(samples, PERSON, r, g, b, blur_person)
                    answers[1, slot] = _density(samples, BACKGROUND, r, g, b, blur_background)
                    if mixes:
                        blur = np.float32(0.5) * (blur_person + blur_background)
                        answers[2, slot], answers[3, slot] = _mix(pairs, r, g, b, blur)


@numba.njit(cache=True, nogil=True)
def _gather(colours: Array, kinds: Array, y: int, x: int, offsets: Array, samples: Array) -> None:
    backgrounds = persons = 0
    for n in range(len(offsets)):
        v, u = y + offsets[n, 0], x + offsets[n, 1]
        if not (0 <= v < kinds.shape[0] and 0 <= u < kinds.shape[1]):
            continue
        if kinds[v, u] == BACKGROUND and backgrounds < _SAMPLES:
            for c in range(3):
                samples[BACKGROUND, c, backgrounds] = colours[v, u, c]
            backgrounds += 1
        elif kinds[v, u] == PERSON and persons < _SAMPLES:
            for c in range(3):
                samples[PERSON, c, persons] = colours[v, u, c]
            persons += 1
        elif backgrounds + persons == 2 * _SAMPLES:
            break
    for kind, count in enumerate((backgrounds, persons)):
        for n in range(count, _SAMPLES):
            for c in range(3):
                # With no sample at all, a colour far from every real one.
                samples[kind, c, n] = samples[kind, c, n % count] if count else 600 - 900 * kind


@numba.njit(cache=True, nogil=True, fastmath=True)
def _variance(samples: Array) -> float:
    return float(samples[0].var() + samples[1].var() + samples[2].var())


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _density(samples: Array, kind: int, r: np.float32, g: np.float32, b: np.float32, blur: np.float32) -> np.float32:
    """A heavy-tailed kernel density in colour space; `blur` is the kernel's squared width."""
    total = np.float32(0)
    for n in range(_SAMPLES):
        near = blur / (
            blur + (samples[kind, 0, n] - r) ** 2 + (samples[kind, 1, n] - g) ** 2 + (samples[kind, 2, n] - b) ** 2
        )
        total += near * near * near
    return np.float32(total / (_SAMPLES * blur * np.sqrt(blur)))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _pair(samples: Array, blur: np.float32, pairs: Array) -> None:
    """Rows: the background's colour, the step to the person's, 1 / length squared, the density's scale, length."""
    for i in range(_PAIRED):
        for j in range(_PAIRED):
            n, length2 = i * _PAIRED + j, np.float32(1)
            for c in range(3):
                pairs[c, n] = samples[BACKGROUND, c, 2 * i]
                pairs[3 + c, n] = samples[PERSON, c, 2 * j] - pairs[c, n]
                length2 += pairs[3 + c, n] ** 2
            pairs[6, n] = np.float32(1) / length2
            pairs[7, n] = np.sqrt(blur / (blur + length2))
            pairs[8, n] = np.sqrt(length2)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _mix(pairs: Array, r: np.float32, g: np.float32, b: np.float32, blur: np.float32) -> tuple[float, float]:
    density = total = weighted = np.float32(1e-20)
    for n in range(_PAIRED * _PAIRED):
        dr, dg, db = r - pairs[0, n], g - pairs[1, n], b - pairs[2, n]
        share = (dr * pairs[3, n] + dg * pairs[4, n] + db * pairs[5, n]) * pairs[6, n]
        share = min(max(share, np.float32(0)), np.float32(1))
        miss = (dr - share * pairs[3, n]) ** 2 + (dg - share * pairs[4, n]) ** 2 + (db - share * pairs[5, n]) ** 2
        near = blur / (blur + miss)
        weight = near * near * near
        density += weight * pairs[7, n]
        # For the share, trust the pairs that differ most: the others' samples may be mixes themselves.
        total += weight * pairs[8, n]
        weighted += weight * pairs[8, n] * share
    return float(density / (_PAIRED * _PAIRED * blur * np.sqrt(blur))), float(weighted / total)
