"""Find the steps by which a background repeats, such as tiles or a grid. Copying by them keeps its lines straight."""

import cv2
import numpy as np
from scipy import fft

from ..core.photo import Array

_MOST = 48
_MIN_AGREEMENT = 0.8
_SAMPLES = 1200


def find_periods(grey: Array, known: Array) -> Array:
    """(N, 2) int32 (y, x) steps that map the known part of a grey picture onto itself, best first. Usually none."""
    detail = (grey - cv2.blur(grey.astype(np.float32), (7, 7))) * cv2.erode(known.view(np.uint8), np.ones((7, 7)))
    guesses = 2 * _peaks(cv2.pyrDown(detail), known[::2, ::2])
    edges = np.argwhere(abs(detail) > 4)
    if not len(guesses) or len(edges) < _SAMPLES:
        return np.zeros((0, 2), np.int32)

    # Halving blurred the period; try the steps around each guess on a sample of the edges.
    edges = edges[np.linspace(0, len(edges) - 1, _SAMPLES).astype(int)]
    steps = (guesses[:, None] + np.argwhere(np.ones((3, 3))) - 1).reshape(-1, 2)
    ys, xs = ((edges[:, n] + steps[:, n, None]).clip(-1, grey.shape[n]) + 1 for n in (0, 1))
    here, there = detail[tuple(edges.T)], np.pad(detail, 1)[ys, xs]
    heed = np.pad(cv2.erode(known.view(np.uint8), np.ones((7, 7))), 1)[ys, xs]
    misfit = (heed * (here - there) ** 2).sum(1) / ((heed * (here**2 + there**2)).sum(1) + 1)
    misfit[heed.sum(1) < 40] = 1
    order = np.argsort(misfit, kind="stable")[: _MOST // 2]
    best = steps[order[misfit[order] < 1 - _MIN_AGREEMENT]]
    return np.asarray(np.concatenate([best, -best]), np.int32)


def _peaks(detail: Array, known: Array) -> Array:
    """(N, 2) steps, one of each opposite pair, at which the picture's correlation with itself has a high peak."""
    shape = [fft.next_fast_len(round(1.6 * length), real=True) for length in detail.shape]
    alike, overlap = (
        fft.fftshift(fft.irfft2(abs(fft.rfft2(one, shape)) ** 2, shape)) for one in (detail, known.astype(np.float32))
    )
    middle = np.array(shape) // 2
    agreement = alike / np.maximum(overlap, 0.1 * overlap.max() + 1) * (overlap.max() / (alike.max() + 1))
    peaks = np.argwhere((agreement > 0.6) & (agreement >= cv2.dilate(agreement, np.ones((3, 3))))) - middle
    peaks = peaks[(peaks[:, 0] * shape[1] + peaks[:, 1] > 0) & (abs(peaks).max(1) > 4)]
    return np.asarray(peaks[np.argsort(-agreement[tuple((peaks + middle).T)], kind="stable")[: 2 * _MOST]])
