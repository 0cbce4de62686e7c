"""The background with the person taken out: planned once at a modest size, painted at any size."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from ..core.masks import bounds, distance_to, frame_edge, rescale
from ..core.operators import dilate, push_pull
from ..core.photo import Array, Box, resize, white
from ..core.threads import in_halves
from .patches import STRIDE_PX, choose_patches
from .tints import find_tints

# Patches are chosen at a size where the hole has the first area, or up to the second to reach this eye spacing.
_HOLE_AREA_PX = 130_000, 300_000
_EYE_PX = 60
# Lengths in eye spacings.
_MARGIN = 0.045  # replaced around the person, to take their blur and the camera's sharpening along
_CALM_MARGIN = 0.08  # the same on a calm background, where a rim shows most and a fill least
_WISP_MARGIN = 0.025  # and around single hairs
_FEATHER = 0.6  # of the margin
_SOURCE_GAP = 0.08
_CARE = 1.6
_SEAM_PX = 4  # over which seams are melted, at the plan's size


@dataclass(frozen=True, eq=False)
class PlatePlan:
    """How to paint the background.

    cover: uint8 at the matte's size; how much of each pixel is replaced.
    calm: float32 at the same size; 1 where the background has no fine detail, so that the plate is close to the truth.
    known: boolean, the whole frame at the plan's size; where the background shows.
    box: the part of that frame in which patches were chosen.
    steps: see `choose_patches`.
    """

    cover: Array
    calm: Array
    known: Array
    box: Box
    steps: Array


def plan_plate(rgb: Array, matte: Array, calm: Array, eye_px: float) -> PlatePlan:
    present = matte > 0.02
    away_px, wisp_px = distance_to(dilate(dilate(present, -4), 4) | (matte > 0.5)), distance_to(present)
    margin_px = np.maximum(2, eye_px * (_MARGIN + (_CALM_MARGIN - _MARGIN) * calm))
    margins = np.minimum(away_px / margin_px, wisp_px / max(2, _WISP_MARGIN * eye_px))
    cover = (1 - (margins - 1) / _FEATHER).clip(0, 1)
    cover = np.rint(255 * cover).astype(np.uint8)

    scale = min(1, np.clip(_EYE_PX / eye_px, *np.sqrt(np.divide(_HOLE_AREA_PX, max(1, cv2.countNonZero(cover))))))
    size = max(1, round(matte.shape[1] * scale)), max(1, round(matte.shape[0] * scale))
    # The feather's outer half is as good as clean, and tells the patches what to continue.
    hole = rescale(cover, *size) > 100
    box = bounds(hole, 4 * eye_px * scale)
    known = np.zeros_like(hole)
    at, eye_px = box.slices, eye_px * scale
    rgb, hole = resize(rgb, *size)[at], hole[at]
    known[at] = ~hole
    banned = dilate(hole, max(3, _SOURCE_GAP * eye_px))
    steps = choose_patches(rgb, hole, banned, _CARE * eye_px)
    return PlatePlan(cover, calm, known, box, steps)


def paint_plate(plan: PlatePlan, pixels: Array, small: Array, cover: Array) -> Array:
    """(H, W, C) pixels with the background painted over them as far as the (H, W) uint8 `cover` says.

    `small` is a smaller copy of the pixels, to save making another.
    """
    height, width = cover.shape
    small = resize(small, *plan.known.shape[::-1])[plan.box.slices].astype(np.float32)
    cv2.patchNaNs(small)  # one would spread through all the tints
    known = np.ascontiguousarray(plan.known[plan.box.slices])
    if not plan.steps.any():
        # The photo shows too little background to copy a patch from.
        smooth = np.zeros((*plan.known.shape, pixels.shape[2]), pixels.dtype)
        rim = frame_edge(known.shape)
        smooth[plan.box.slices] = push_pull(small, known if known.any() else rim) + 0.5 * (pixels.dtype == np.uint8)
        return np.where(cover[..., None] > 0, resize(smooth, width, height), pixels)
    shading = _shading(small, known, plan.steps, white(pixels.dtype))
    return _patched(pixels, cover, plan.steps, shading, np.array([height, width]) / plan.known.shape, plan.box)


def _shading(small: Array, known: Array, steps: Array, white: float) -> Array:
    """What to add to the bare patches, at the plan's size, to hide their seams."""
    height, width = known.shape
    tints = find_tints(small, known, steps, (3 / 255 * white) ** 2)
    # Roughly the plate: each pixel from its nearest node.
    half = STRIDE_PX // 2
    step, tint = (
        cv2.resize(grid, None, fx=STRIDE_PX, fy=STRIDE_PX, interpolation=cv2.INTER_NEAREST)[half:, half:][
            :height, :width
        ]
        for grid in (steps[..., ::-1].astype(np.int16), tints)
    )
    step = step + np.dstack(np.meshgrid(np.arange(width, dtype=np.int16), np.arange(height, dtype=np.int16)))
    rough = cv2.remap(small, step, np.empty(0, np.uint16), cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) + tint
    cv2.copyTo(small, known.view(np.uint8), rough)
    # Two bands: the fine one switches from patch to patch, the coarse one is smooth across the seams.
    coarse = cv2.GaussianBlur(rough, (4 * _SEAM_PX + 1,) * 2, _SEAM_PX).reshape(small.shape)
    everywhere, whole = np.full(known.shape, 255, np.uint8), Box(0, 0, width, height)
    return np.asarray(coarse - _patched(coarse, everywhere, steps, np.zeros_like(small), np.ones(2), whole))


def _patched(pixels: Array, cover: Array, steps: Array, shading: Array, scale: Array, box: Box) -> Array:
    """`scale` is the (y, x) size of the plan's pixels in these, and `box` where the plan's steps and shading lie."""
    height, width, channels = pixels.shape
    ys = ((np.arange(height) + 0.5) / scale[0] - box.y).clip(0.5, box.height - 0.5)
    xs = ((np.arange(width) + 0.5) / scale[1] - box.x).clip(0.5, box.width - 0.5)
    # Each node reaches from the one before it to the one after, in elements of a row.
    reach = np.searchsorted(xs, STRIDE_PX * np.arange(-1, steps.shape[1] + 1)) * channels
    plate = np.empty_like(pixels)
    in_halves(
        _paint, height, frozen(pixels).reshape(height, -1), cover, np.rint(steps * scale).astype(np.int32),
        shading, ys, _next_share(ys), xs, _next_share(xs).repeat(channels), reach, pixels.dtype == np.uint8,
        plate.reshape(height, -1),
    )  # fmt: skip
    return plate


def frozen(pixels: Array) -> Array:
    """A contiguous, read-only view. Numba compiles a kernel anew for every other kind of array."""
    view = np.ascontiguousarray(pixels).view()
    view.flags.writeable = False
    return view


def _next_share(places: Array) -> Array:
    """The weight of the node after each place. Averaging dulls grain, so the cross-fade is short."""
    return np.interp(places / STRIDE_PX % 1, (0.125, 0.375, 0.625, 0.875), (0, 0.25, 0.75, 1)).astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _paint(
    start: int,
    stop: int,
    pixels: Array,
    cover: Array,
    steps: Array,
    shading: Array,
    ys: Array,
    downs: Array,
    xs: Array,
    rights: Array,
    reach: Array,
    whole: bool,
    plate: Array,
) -> None:
    """Paint some rows. `pixels` and `plate` are (H, W * C)."""
    channels = shading.shape[2]
    line = np.empty(pixels.shape[1], np.float32)
    shade = np.empty((2, pixels.shape[1]), np.float32)
    lefts = 1 - rights
    shaded = -1
    for y in range(start, stop):
        source, target = pixels[y], plate[y]
        for n in range(len(source)):
            target[n] = source[n]
        first, last = 0, cover.shape[1]
        while first < last and not cover[y, first]:
            first += 1
        while first < last and not cover[y, last - 1]:
            last -= 1
        if first == last:
            continue
        above = int(ys[y] - 0.5)
        if above != shaded:
            shaded = above
            _stretch(shading[above], xs, shade[0])
            _stretch(shading[min(above + 1, len(shading) - 1)], xs, shade[1])
        down = np.float32(ys[y] - 0.5 - above)
        low, high = np.uintp(first * channels), np.uintp(last * channels)
        for n in range(low, high):
            line[n] = shade[0, n] + down * (shade[1, n] - shade[0, n])
        for below in range(2):
            row, weight = int(ys[y] / STRIDE_PX) + below, np.float32(downs[y] if below else 1 - downs[y])
            for column in range(int(xs[first] / STRIDE_PX), int(xs[last - 1] / STRIDE_PX) + 2 if weight else 0):
                origin = pixels[min(max(y + steps[row, column, 0], 0), len(pixels) - 1)]
                begin, middle, end = reach[column], reach[column + 1], reach[column + 2]
                shift = min(max(steps[row, column, 1] * channels, -begin), len(origin) - end)
                for n in range(np.uintp(begin), np.uintp(middle)):
                    line[n] += weight * rights[n] * np.float32(origin[np.uintp(np.intp(n) + shift)])
                for n in range(np.uintp(middle), np.uintp(end)):
                    line[n] += weight * lefts[n] * np.float32(origin[np.uintp(np.intp(n) + shift)])
        for x in range(np.uintp(first), np.uintp(last)):
            if cover[y, x] < 255:
                for n in range(np.intp(x) * channels, (np.intp(x) + 1) * channels):
                    line[n] = (
                        source[n] + np.float32(cover[y, x] / 255) * (line[n] - source[n]) if cover[y, x] else source[n]
                    )
        for n in range(low, high):
            target[n] = min(max(line[n] + np.float32(0.5), np.float32(0)), np.float32(255)) if whole else line[n]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _stretch(row: Array, xs: Array, stretched: Array) -> None:
    width, channels = row.shape
    for x in range(len(xs)):
        left = np.uintp(xs[x] - 0.5)
        right, share = np.uintp(min(xs[x] + 0.5, width - 1)), np.float32(xs[x] - 0.5 - left)
        for c in range(channels):
            stretched[np.uintp(x * channels + c)] = row[left, c] + share * (row[right, c] - row[left, c])
