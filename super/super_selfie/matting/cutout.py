"""Split a picture, at any size, into the person and the background behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numba
import numpy as np

from ..core.masks import bounds, rescale
from ..core.operators import push_pull
from ..core.photo import Array, resize, white
from ..core.threads import in_halves
from ..inpainting.plate import PlatePlan, frozen, paint_plate, plan_plate
from .separation import Separation


@dataclass(frozen=True, eq=False)
class Foreground:
    """The people whom an edit may move. matte: (h, w) float32, over the whole frame. plan: for what is behind them."""

    matte: Array
    plan: PlatePlan

    @classmethod
    def of(cls, separations: Sequence[Separation]) -> Foreground:
        finest = max(separations, key=lambda one: one.matte.size)
        size = finest.matte.shape[::-1]
        matte = np.max([rescale(one.matte, *size) for one in separations], 0)
        calm = np.max([rescale(one.calm, *size) for one in separations], 0)
        return cls(matte, plan_plate(finest.rgb, matte, calm, finest.eye_px))


@dataclass(frozen=True, eq=False)
class Cutout:
    """Two layers that give back the picture when `foreground` is laid over `plate` by `alpha`.

    alpha: (H, W) uint8; exactly 255 inside the person. Fine hair makes it non-zero anywhere in the hole.
    foreground: like the pixels. The picture inside the person, their own colour in the soft edge, and that colour
        continued wherever `hole` is non-zero.
    plate: like the pixels; the picture without the person.
    backdrop: like the pixels; the plate, and whatever the two layers leave unexplained.
    hole: (H, W) uint8; how much of the plate's pixel is invented. Where it is 0, the plate is the picture.
    """

    alpha: Array
    foreground: Array
    plate: Array
    backdrop: Array
    hole: Array


def cut_out(people: Foreground, pixels: Array) -> Cutout:
    """`pixels` is the whole frame at any scale: (H, W, C) uint8, or float32 with any alpha premultiplied."""
    pixels = frozen(pixels)
    height, width = pixels.shape[:2]
    plan = people.plan
    hole = resize(plan.cover, width, height)
    size = min(width, plan.cover.shape[1]), min(height, plan.cover.shape[0])
    small = resize(pixels, *size)
    plate = paint_plate(plan, pixels, small, hole)

    box = bounds(rescale(plan.cover, *size) > 0, 2)
    at = box.slices
    matte, calm = (rescale(field, *size)[at] for field in (people.matte, plan.calm))
    small, behind = small[at].astype(np.float32), resize(plate, *size)[at].astype(np.float32)
    colour = _own_colour(small, behind, matte)
    # Pixels finer than the matte's may be more or less opaque than it, but only next to its soft edge.
    zoom = width / size[0]
    square = np.ones((3, 3), np.uint8)
    green = np.ascontiguousarray(behind[..., behind.shape[2] // 3])
    noise = 4 * cv2.blur(cv2.absdiff(green, cv2.blur(green, (3, 3))), (9, 9)) + 0.006 * white(pixels.dtype)
    limits = cv2.merge([matte, cv2.erode(matte, square), np.minimum(1, zoom * cv2.dilate(matte, square)), calm, noise])

    alpha = resize(np.rint(255 * people.matte).astype(np.uint8), width, height)
    foreground, backdrop = pixels.copy(), plate.copy()
    inside = (cv2.erode(matte, np.ones((5, 5), np.uint8)) >= 1).view(np.uint8)
    places = [
        ((np.arange(n) + 0.5) * m / n - 0.5 - start).clip(0, length - 1)
        for n, m, start, length in ((height, size[1], box.y, box.height), (width, size[0], box.x, box.width))
    ]
    maps = inside, limits, small, behind, colour
    in_halves(_unmix, height, pixels, plate, hole, *places, *maps, white(pixels.dtype), alpha, foreground, backdrop)
    return Cutout(alpha, foreground, plate, backdrop, hole)


def _own_colour(picture: Array, plate: Array, matte: Array) -> Array:
    """The person's colour without the background, smooth, and continued outwards."""
    height, width = matte.shape
    squared = matte * matte
    behind = squared * (1 - matte)
    planes = [
        seen * squared - hidden * behind for seen, hidden in zip(cv2.split(picture), cv2.split(plate), strict=True)
    ]
    weight, *sums = (cv2.pyrDown(cv2.pyrDown(plane)) for plane in (squared * matte, *planes))
    return rescale(
        push_pull(np.dstack([one / (weight + 1e-9) for one in sums]), np.minimum(1, 3 * weight)), width, height
    )


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _unmix(
    start: int,
    stop: int,
    pixels: Array,
    plate: Array,
    hole: Array,
    ys: Array,
    xs: Array,
    inside: Array,
    limits: Array,
    small: Array,
    behind: Array,
    colour: Array,
    white: float,
    alpha: Array,
    foreground: Array,
    backdrop: Array,
) -> None:
    """Sharpen `alpha` and take the background out of `foreground`, along the outline.

    Row y and column x lie at (ys[y], xs[x]) in the small maps: `limits` (the matte, its least and greatest value
    nearby, the background's calm and its noise), the picture, the plate and the person's colour.
    """
    _, width, channels = pixels.shape
    own = np.empty(4)
    for y in range(start, stop):
        for x in range(width):
            if not hole[y, x] or inside[int(ys[y]), int(xs[x])]:
                continue
            v, u = ys[y], xs[x]
            # What the small picture lacks, measured along the line from the background's colour to the person's.
            noise, along, length2 = _sample(limits, v, u, 4), 0.0, channels * (0.04 * white) ** 2
            for c in range(channels):
                own[c], background = _sample(colour, v, u, c), _sample(behind, v, u, c)
                along += (own[c] - background) * (pixels[y, x, c] - _sample(small, v, u, c))
                length2 += (own[c] - background) ** 2 + 4 * (plate[y, x, c] - background) ** 2
                noise += abs(plate[y, x, c] - background) / channels
            share = _sample(limits, v, u, 0) + along / length2
            share = min(max(share, _sample(limits, v, u, 1)), _sample(limits, v, u, 2))
            # On a calm background, whatever else differs from the plate is hair too fine for the matte.
            calm, unexplained = _sample(limits, v, u, 3), 0.0
            for c in range(channels):
                rest = pixels[y, x, c] - share * own[c] - (1 - share) * plate[y, x, c]
                room = white - plate[y, x, c] if rest > 0 else plate[y, x, c]
                unexplained = max(unexplained, (abs(rest) - noise) / min(max(room, 0.25 * white), 0.5 * white))
            share += (1 - share) * calm * min(unexplained, 0.5)
            alpha[y, x] = int(255 * share + 0.5)
            if alpha[y, x] == 255:
                continue
            # The fainter the person, the more of what is unexplained is the plate's error rather than their colour.
            gain = share / (share**2 + (0.1 - 0.0995 * calm) * (1 - share) ** 2)
            for c in range(channels):
                seen = pixels[y, x, c]
                value = own[c] + gain * (seen - share * own[c] - (1 - share) * plate[y, x, c])
                foreground[y, x, c] = min(max(value + 0.5 * (white > 1), min(seen, 0)), max(seen, white))
                value = seen - alpha[y, x] / 255 * (np.float32(foreground[y, x, c]) - plate[y, x, c])
                backdrop[y, x, c] = min(max(value + 0.5, 0), white) if white > 1 else value


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _sample(picture: Array, y: float, x: float, channel: int) -> float:
    top, left = np.uintp(y), np.uintp(x)
    bottom, right = np.uintp(np.ceil(y)), np.uintp(np.ceil(x))
    upper = picture[top, left, channel] + (x - left) * (picture[top, right, channel] - picture[top, left, channel])
    lower = picture[bottom, left, channel] + (x - left) * (
        picture[bottom, right, channel] - picture[bottom, left, channel]
    )
    return float(upper + (y - top) * (lower - upper))
