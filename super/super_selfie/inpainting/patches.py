"""Choose which piece of the background is copied to each place behind the person.

Coarse to fine, and at each size from the outline inwards, so that every patch continues what is already there.
The search is PatchMatch's (Barnes et al.): try the neighbours' choices, then random ones.
"""

import heapq

import cv2
import numba
import numpy as np

from ..core.masks import distance_to
from ..core.operators import dilate, push_pull
from ..core.photo import Array
from .periods import find_periods

STRIDE_PX = 4  # node (row, column) covers the 8 x 8 pixels around the corner at (4 row, 4 column)
PATCH_PX = 2 * STRIDE_PX
_CHANNELS = 5  # three of colour and two of grain
_ROW = PATCH_PX * _CHANNELS
_KNOWN_WEIGHT = 3.0
_FLOOR = 3.0  # a mismatch this small is noise, so the other preferences decide


def choose_patches(rgb: Array, hole: Array, banned: Array, care_px: float) -> Array:
    """(rows, columns, 2) int32: each node's (y, x) step to its source, 0 outside the hole or with nothing to copy.

    The masks are boolean: what to fill, and what must not be copied. Nodes deeper
    than `care_px` in the hole get little effort.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    # Matching the grain's strength and direction too keeps the fill from settling on the smoothest patches.
    clean = (~dilate(hole, 1)).astype(np.float32)
    slopes = (abs(cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, ksize=1)) for dx in (1, 0))
    grains = [cv2.blur(slope * clean, (5, 5)) / (cv2.blur(clean, (5, 5)) + 1e-3) for slope in slopes]
    picture = cv2.merge([*cv2.split(rgb.astype(np.float32)), *(12 * np.sqrt(abs(grain)) for grain in grains)])
    levels = [(picture, hole, _sources(banned, 0))]
    if not levels[0][2].any():
        return np.zeros((1, 1, 2), np.int32)
    while min(hole.shape) >= 10 * PATCH_PX:
        picture = _halved(picture)
        hole, banned = (_halved(mask.astype(np.float32)) > 0 for mask in (hole, banned))
        # Coarse patches may overlap the person, painted out, or narrow strips of background would be no source.
        sources = _sources(banned, min(3, len(levels) + 1))
        if sources.sum() < 20:
            break
        picture = _painted_out(picture, hole)
        levels.append((picture, hole, sources))

    periods = find_periods(grey, ~levels[0][1])
    steps = guess = None
    for level, (picture, hole, sources) in reversed(list(enumerate(levels))):
        height, width = hole.shape
        rows, columns = (height + 2) // STRIDE_PX + 2, (width + 2) // STRIDE_PX + 2
        if steps is None or guess is None:
            steps = np.zeros((rows, columns, 2), np.int32)
            guess = picture if level else _painted_out(picture, hole)
        else:
            steps = np.ascontiguousarray(2 * steps[np.arange(rows) // 2][:, np.arange(columns) // 2])
            guess = cv2.resize(guess, None, fx=2, fy=2)[:height, :width]
        margins = (STRIDE_PX, rows * STRIDE_PX - height), (STRIDE_PX, columns * STRIDE_PX - width)
        canvas = np.pad(picture, (*margins, (0, 0)))
        inner = canvas[STRIDE_PX : STRIDE_PX + height, STRIDE_PX : STRIDE_PX + width]
        cv2.copyTo(guess, hole.view(np.uint8), inner)
        depth = np.pad(np.minimum(distance_to(~hole), 1e4) * hole, margins)
        cells = depth.reshape(rows + 1, STRIDE_PX, columns + 1, STRIDE_PX).max(1).max(-1)
        node_depth = np.maximum.reduce([cells[1:, 1:], cells[1:, :-1], cells[:-1, 1:], cells[:-1, :-1]])
        steps[node_depth == 0] = 0
        for sweep in range(1 if level < 2 else 2):
            effort = (
                np.where(node_depth < 2 * PATCH_PX, 5, 1) * (1 + level) * (node_depth < care_px / 2**level + PATCH_PX)
            )
            weight = np.pad(np.where(hole, 0.12, _KNOWN_WEIGHT).astype(np.float32), margins)
            _sweep(
                picture,
                sources,
                np.ascontiguousarray(np.argwhere(sources)),
                canvas,
                weight,
                depth > 0,
                node_depth,
                effort.astype(np.int32),
                np.rint(periods / 2**level).astype(np.int32),
                steps,
                sweep,
            )
        guess = inner
    assert steps is not None
    return steps


def _halved(picture: Array) -> Array:
    even = cv2.copyMakeBorder(picture, 0, picture.shape[0] % 2, 0, picture.shape[1] % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(even, (even.shape[1] // 2, even.shape[0] // 2))


def _painted_out(picture: Array, mask: Array) -> Array:
    return np.dstack([push_pull(part, ~mask) for part in np.dsplit(picture, [3])])  # OpenCV takes up to four channels


def _sources(banned: Array, slack_px: int) -> Array:
    """Where a patch's top left corner may lie, if its outer `slack_px` may be banned."""
    core = np.pad(np.ones((PATCH_PX - 2 * slack_px,) * 2, np.uint8), slack_px)
    sources = cv2.dilate(banned.view(np.uint8), core, anchor=(0, 0)) == 0
    sources[1 - PATCH_PX :] = sources[:, 1 - PATCH_PX :] = False
    return np.asarray(sources)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sweep(
    picture: Array,
    sources: Array,
    source_list: Array,
    canvas: Array,
    weight: Array,
    hole: Array,
    node_depth: Array,
    effort: Array,
    periods: Array,
    steps: Array,
    seed: int,
) -> None:
    """Improve `steps` node by node, painting each choice on `canvas`, which is padded by one stride."""
    np.random.seed(seed)  # Numba's own generator, one per thread
    height, width = sources.shape
    flat = picture.ravel()
    wanted, heed = np.empty(PATCH_PX * _ROW, np.float32), np.empty(PATCH_PX * _ROW, np.float32)
    uses = np.zeros((height // STRIDE_PX + 1, width // STRIDE_PX + 1), np.float32)
    rows, columns = node_depth.shape
    arrival = node_depth / np.float32(STRIDE_PX)
    queue = [(arrival[n // columns, n % columns], n) for n in np.flatnonzero(node_depth)]
    heapq.heapify(queue)
    while queue:
        now, node = heapq.heappop(queue)
        row, column = node // columns, node % columns
        if not arrival[row, column]:
            continue
        arrival[row, column] = 0
        top, left = (row - 1) * STRIDE_PX, (column - 1) * STRIDE_PX
        _read(canvas, weight, top + STRIDE_PX, left + STRIDE_PX, wanted, heed)
        best, best_y, best_x = np.inf, -1, -1
        attempt = -1 - len(periods)
        while attempt < 8 + 14 * effort[row, column] or best_y < 0:
            attempt += 1
            if attempt < 0:
                y, x = top + periods[attempt, 0], left + periods[attempt, 1]
            elif attempt < 9:
                r, c = row + attempt // 3 - 1, column + attempt % 3 - 1
                if not (0 <= r < steps.shape[0] and 0 <= c < steps.shape[1]):
                    continue
                y, x = top + steps[r, c, 0], left + steps[r, c, 1]
            else:
                y, x = _propose(
                    attempt % 7 if best_y >= 0 else 0, top, left, best_y, best_x, source_list, width + height
                )
            if not (0 <= y < height and 0 <= x < width and sources[y, x]) or (y == best_y and x == best_x):
                continue
            # Prefer periods, large pieces, near sources, level or upright steps (as most lines are), and no repeats.
            dislike = (0.05 if attempt < 0 else 0.75 if attempt < 9 else 1) * (
                1 + 1.5 * (abs(y - top) + abs(x - left)) / (width + height)
            )
            dislike *= (0.8 if y == top or x == left else 1) * (1 + 0.04 * uses[y // STRIDE_PX, x // STRIDE_PX])
            cost = _FLOOR * dislike
            for v in (0, 7, 3, 5, 2, 6, 1, 4):
                if cost >= best:
                    break
                cost += dislike * _mismatch(flat, ((y + v) * width + x) * _CHANNELS, wanted, heed, v * _ROW)
            if cost < best:
                best, best_y, best_x = cost, y, x
        steps[row, column, 0], steps[row, column, 1] = best_y - top, best_x - left
        uses[best_y // STRIDE_PX, best_x // STRIDE_PX] += 1
        _paint(picture, best_y, best_x, canvas, weight, hole, top + STRIDE_PX, left + STRIDE_PX)
        # The front runs ahead along a level or upright edge, which would otherwise be cut off from the side.
        across_x, across_y = _slopes(picture, best_y, best_x)
        for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            r, c = row + dy, column + dx
            along, across = (across_x, across_y) if dx else (across_y, across_x)
            then = np.float32(now + max(0.25, (along + 1) / (across + 1)))
            if 0 <= r < rows and 0 <= c < columns and then < arrival[r, c]:
                arrival[r, c] = then
                heapq.heappush(queue, (then, r * columns + c))


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _slopes(picture: Array, top: int, left: int) -> tuple[float, float]:
    """A patch's mean change of green per pixel, along x and along y."""
    along_x = along_y = 0.0
    for y in range(top + 1, top + PATCH_PX, 2):
        for x in range(left + 1, left + PATCH_PX, 2):
            along_x += abs(picture[y, x, 1] - picture[y, x - 1, 1]) / 16
            along_y += abs(picture[y, x, 1] - picture[y - 1, x, 1]) / 16
    return along_x, along_y


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _propose(kind: int, top: int, left: int, y: int, x: int, source_list: Array, size: int) -> tuple[int, int]:
    """A random source: anywhere, in line with the patch at (top, left), near it, or near the best so far."""
    a = 2 * np.random.random() - 1
    b = 2 * (a * 2**20 - np.floor(a * 2**20)) - 1  # from its lower bits
    if kind == 0:
        n = int((a + 1) / 2 * len(source_list))
        return source_list[n, 0], source_list[n, 1]
    if kind == 1:
        return top, left + round(a * abs(b) * size / 2)
    if kind == 2:
        return top + round(a * abs(b) * size / 2), left
    if kind == 3:
        return top + round(a * size / 16), left + round(b * size / 16)
    radius = 12 if kind == 4 else 4 if kind == 5 else 1.5
    return y + round(a * radius), x + round(b * radius)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _read(canvas: Array, weight: Array, top: int, left: int, wanted: Array, heed: Array) -> None:
    """Flatten a patch of the canvas and its weights, which then sum to 1."""
    total = np.float32(1e-9)
    for v in range(PATCH_PX):
        for u in range(PATCH_PX):
            y, x = np.uintp(top + v), np.uintp(left + u)
            total += _CHANNELS * weight[y, x]
            for c in range(_CHANNELS):
                wanted[v * _ROW + u * _CHANNELS + c] = canvas[y, x, c]
                heed[v * _ROW + u * _CHANNELS + c] = weight[y, x]
    heed *= np.float32(1 / total)


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _mismatch(flat: Array, start: int, wanted: Array, heed: Array, wanted_start: int) -> float:
    """The weighted squared difference along one row of a patch."""
    total = np.float32(0)
    for n in range(_ROW):
        difference = flat[np.uintp(start + n)] - wanted[np.uintp(wanted_start + n)]
        total += heed[np.uintp(wanted_start + n)] * difference * difference
    return float(total)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _paint(picture: Array, y: int, x: int, canvas: Array, weight: Array, hole: Array, top: int, left: int) -> None:
    for v in range(PATCH_PX):
        for u in range(PATCH_PX):
            i, j = np.uintp(top + v), np.uintp(left + u)
            if hole[i, j]:
                weight[i, j] += np.float32(0.5)
                share = np.float32(0.5) / weight[i, j]
                for c in range(_CHANNELS):
                    canvas[i, j, c] += share * (picture[np.uintp(y + v), np.uintp(x + u), c] - canvas[i, j, c])
