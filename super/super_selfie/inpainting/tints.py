"""Match the brightness and colour of copied patches, so that gradients run on without a step."""

import numba
import numpy as np

from ..core.photo import Array
from .patches import PATCH_PX, STRIDE_PX


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def find_tints(small: Array, known: Array, steps: Array, noise: float) -> Array:
    """(rows, columns, C) float32: what to add to each node's patch so that it meets its neighbours and the photo.

    Least squares over the overlaps. One that differs in more than tint, by a variance above `noise`, counts for little.
    """
    rows, columns, channels = steps.shape[0], steps.shape[1], small.shape[2]
    # Per node: its ties to the photo, to the node on its right and to the one below.
    weights = np.zeros((rows + 2, columns + 2, 3), np.float32)
    pulls = np.zeros((rows + 2, columns + 2, 4), np.float32)
    gap = np.zeros(4, np.float32)
    used = np.argwhere((steps[:, :, 0] != 0) | (steps[:, :, 1] != 0))
    for row, column in used:
        for tie in range(3):
            r, c = row + (tie == 2), column + (tie == 1)
            if r >= rows or c >= columns or (steps[r, c, 0] == 0 and steps[r, c, 1] == 0):
                continue
            dy, dx = (steps[r, c, 0], steps[r, c, 1]) if tie else (0, 0)
            own_y, own_x = steps[row, column, 0], steps[row, column, 1]
            if tie and dy == own_y and dx == own_x:
                weights[row + 1, column + 1, tie] = 1
                continue
            gap[:] = 0
            count, squares = 0, 0.0
            for y in range((r - 1) * STRIDE_PX, (row - 1) * STRIDE_PX + PATCH_PX):
                for x in range((c - 1) * STRIDE_PX, (column - 1) * STRIDE_PX + PATCH_PX):
                    if tie or (0 <= y < known.shape[0] and 0 <= x < known.shape[1] and known[y, x]):
                        count += 1
                        for k in range(channels):
                            difference = small[y + dy, x + dx, k] - small[y + own_y, x + own_x, k]
                            gap[k] += difference
                            squares += difference * difference
            if count:
                gap /= count
                scatter = (squares / count - 0.97 * (gap[0] ** 2 + gap[1] ** 2 + gap[2] ** 2 + gap[3] ** 2)) / channels
                weight = noise / (noise + max(scatter, 0)) * (1 if tie else count / 8)
                weights[row + 1, column + 1, tie] = weight
                for k in range(channels):
                    pulls[row + 1, column + 1, k] += weight * gap[k]
                    if tie:
                        pulls[r + 1, c + 1, k] -= weight * gap[k]

    tints = np.zeros((rows + 2, columns + 2, 4), np.float32)
    for _ in range(80):
        for n in range(len(used)):
            r, c = np.uintp(used[n, 0] + 1), np.uintp(used[n, 1] + 1)
            above, before, below, after = np.uintp(r - 1), np.uintp(c - 1), np.uintp(r + 1), np.uintp(c + 1)
            right, down, left, up = weights[r, c, 1], weights[r, c, 2], weights[r, before, 1], weights[above, c, 2]
            inverse = np.float32(1) / (weights[r, c, 0] + right + down + left + up + np.float32(0.0007))
            for k in range(4):
                around = right * tints[r, after, k] + down * tints[below, c, k]
                around += left * tints[r, before, k] + up * tints[above, c, k]
                tints[r, c, k] += np.float32(1.9) * ((pulls[r, c, k] + around) * inverse - tints[r, c, k])
    return tints[1:-1, 1:-1, :channels].copy()
