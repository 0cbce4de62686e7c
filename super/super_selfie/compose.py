"""Lays one person over the background, strip by strip, keeping apart what is photo and what is fill."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
from numba import njit

from .layers import HIDES, Painted, Warped, draw_warped, fragments, paint
from .photo import Array, Box
from .raster import widen
from .workers import each

STRIP_PIXELS = 300_000  # small enough for the processor's cache
EDGE_CM = 0.035  # how soft a drawn edge is: about what a good lens makes of a real one
BEHIND_CM = (2.0, 3.0)  # the sheet is hidden where the closed head is this much nearer


@dataclass(frozen=True, eq=False)
class Easel:
    """The three pictures being built, over `box`. `photo` is there for reading; `keep` is uint8 or None."""

    box: Box
    photo: Array
    warp: Array
    fill: Array
    mask: Array
    keep: Array | None


@dataclass(frozen=True, eq=False)
class Figure:
    """One person, moved.

    The photo's traits: its visibility; 1 + the distance moved in pixels; how far it yields, outline and all; and how
    far it yields to a witness. A witness's traits: how far to trust it, then a gain for each channel.
    extent_px: (2, 2), the corners of all that can change.
    """

    photo: Warped
    head: Painted
    witnesses: Sequence[Warped]
    px_per_cm: float
    extent_px: Array


def compose(easel: Easel, figure: Figure, whole_fill: bool) -> None:
    """With `whole_fill`, draw the head under a white mask too, for a user who paints it black."""
    soft_px = max(1, round(EDGE_CM * figure.px_per_cm))
    box, halo = easel.box, 2 * soft_px + 1
    rows = max(8 * halo, min(STRIP_PIXELS // box.width, box.height // 4 + 1))
    keep = np.zeros(easel.mask.shape, np.uint8) if easel.keep is None else easel.keep
    spans_px = np.tile([np.inf, -np.inf], (ceil(box.height / rows), 1))
    for mesh in (figure.photo.mesh, figure.head.mesh, *(witness.mesh for witness in figure.witnesses)):
        widen(spans_px, mesh.points_px, mesh.triangles, box.y, rows)
    spans_px = (spans_px - box.x + (-2 * halo, 2 * halo)).clip(0, box.width).astype(int)

    def compose_strip(top: int) -> None:
        here, (left, right) = np.s_[top : top + rows], spans_px[top // rows].tolist()
        if left >= right:
            return
        padded = Box(box.x + left, box.y + top - halo, right - left, len(easel.mask[here]) + 2 * halo)
        strip = draw_warped(figure.photo, padded, soft_px)
        head = fragments(figure.head.mesh, padded, cull=True)
        good = _usable(strip.traits, strip.depth_cm, head.depth_cm, head.triangle, figure.head.outlining)
        wanted = (good < 1) | (strip.alpha < 255) | whole_fill
        under = paint(figure.head, head, wanted, 3 if easel.photo.shape[2] >= 3 else 1)
        cover = _soft_inside(head.covered, soft_px)
        standing = _standing(head.triangle, figure.head.outlining, strip.traits, cover)
        for witness in figure.witnesses:
            seen = draw_warped(witness, padded, soft_px)
            _testify(seen.colour, seen.alpha, seen.traits, seen.depth_cm, head.depth_cm, wanted, under, cover, standing)
        inner = np.s_[halo:-halo]
        layers = (
            strip.colour[inner],
            strip.alpha[inner],
            good[inner],
            strip.traits[inner],
            under[inner],
            cover[inner],
            standing[inner],
        )
        pictures = (np.ascontiguousarray(easel.photo[here]), easel.warp[here], easel.fill[here], easel.mask[here])
        _lay(*layers, np.ascontiguousarray(keep[here]), *pictures, left, easel.photo.dtype == np.uint8, whole_fill)

    each(compose_strip, range(0, box.height, rows))


def _soft_inside(covered: Array, soft_px: int) -> Array:
    """uint8 opacity that fades out towards a mask's edge, from within."""
    size = (2 * soft_px + 1,) * 2
    solid = covered.view(np.uint8) * np.uint8(255)
    blurred = cv2.blur(cv2.blur(solid, size), size) if soft_px > 1 else cv2.GaussianBlur(solid, (5, 5), 0)
    return cv2.bitwise_and(cv2.addWeighted(blurred, 2.3, blurred, 0, -1.3 * 255), solid)


@njit(cache=True, nogil=True)
def _usable(traits: Array, sheet_cm: Array, head_cm: Array, triangle: Array, outlining: Array) -> Array:
    good = np.zeros(sheet_cm.shape, np.float32)
    for y in range(good.shape[0]):
        for x in range(good.shape[1]):
            if sheet_cm[y, x] < np.inf or traits[y, x, 0] > 0:
                in_front = 1.0
                if triangle[y, x] >= 0 and outlining[triangle[y, x]] == HIDES:  # elsewhere the sheet hides itself
                    in_front = (BEHIND_CM[1] - sheet_cm[y, x] + head_cm[y, x]) / (BEHIND_CM[1] - BEHIND_CM[0])
                good[y, x] = max(0, min(1, 1.002 * traits[y, x, 0], in_front, 1 - 1.002 * traits[y, x, 2]))
    return good


@njit(cache=True, nogil=True)
def _standing(triangle: Array, outlining: Array, traits: Array, cover: Array) -> Array:
    """The closed head's opacity where it makes the outline. Also clears its `cover` where a witness leads."""
    standing = np.zeros_like(cover)
    for y in range(cover.shape[0]):
        for x in range(cover.shape[1]):
            if cover[y, x]:
                cover[y, x] = cover[y, x] * min(1, max(0, 1 - traits[y, x, 3]))
                standing[y, x] = cover[y, x] * (outlining[triangle[y, x]] > 0)
    return standing


@njit(cache=True, nogil=True, error_model="numpy")
def _testify(
    colour: Array,
    alpha: Array,
    traits: Array,
    depth_cm: Array,
    head_cm: Array,
    wanted: Array,
    under: Array,
    cover: Array,
    standing: Array,
) -> None:
    """Put a witness's pixels, and its outline, in place of the invented ones."""
    for y in range(alpha.shape[0]):
        for x in range(alpha.shape[1]):
            trust = min(1, traits[y, x, 0])
            if trust <= 0 or not wanted[y, x] or depth_cm[y, x] > head_cm[y, x] + 2 * BEHIND_CM[1]:
                continue
            new, old = trust * alpha[y, x], (1 - trust) * cover[y, x]
            cover[y, x] = min(255, new + old + 0.5)
            standing[y, x] = min(255, new + (1 - trust) * standing[y, x] + 0.5)
            for k in range(colour.shape[2]):
                under[y, x, k] = (new * colour[y, x, k] * traits[y, x, 1 + k] + old * under[y, x, k]) / max(
                    new + old, 1e-6
                )


@njit(cache=True, nogil=True, inline="always")
def _stored(value: float, bytes_: bool) -> float:
    return min(max(value + 0.5, 0.0), 255.0) if bytes_ else value


@njit(cache=True, nogil=True, error_model="numpy")
def _lay(
    colour: Array,
    alpha: Array,
    good: Array,
    traits: Array,
    under: Array,
    cover: Array,
    standing: Array,
    keep: Array,
    photo: Array,
    warp: Array,
    fill: Array,
    mask: Array,
    left: int,
    bytes_: bool,
    whole_fill: bool,
) -> None:
    """Sheet over closed head over background. The layers start at column `left` of the pictures.

    Inside the person the mask is their visibility, and `blend` does the mixing. A soft edge over anything invented
    is mixed here and counts as fill, since the warp still has the old picture behind it.
    """
    height, width, channels = colour.shape
    for y in range(height):
        for x in range(width):
            u = np.uintp(x + left)
            on_sheet = traits[y, x, 1] > 0
            if not on_sheet and standing[y, x] == 0:
                continue
            # What hardly moves fades into the untouched photo.
            moved = min(1.0, max(0.0, (traits[y, x, 1] - 1.02) / 0.5)) if on_sheet and good[y, x] == 1 else 1.0
            free = 1 - keep[y, u] / 255
            sheet, head = alpha[y, x] / 255 * free, standing[y, x] / 255 * free
            if traits[y, x, 2] > 0 and cover[y, x] < 255:  # the photo's outline yields too
                sheet *= 1 - min(1, 1.002 * traits[y, x, 2]) * (1 - cover[y, x] / 255)
            lost = cover[y, x] / 255 * (1 - good[y, x])
            if moved == 0:
                for k in range(channels):
                    warp[y, u, k] = fill[y, u, k] = photo[y, u, k]
                mask[y, u] = 255
            elif sheet == 1 and moved == 1:
                mask[y, u] = 255.5 - 255 * lost
                for k in range(channels):
                    warp[y, u, k] = colour[y, x, k]
                    drawn = cover[y, x] > 0 and (whole_fill or lost > 0)
                    fill[y, u, k] = _stored(under[y, x, k], bytes_) if drawn else colour[y, x, k]
            elif sheet > 0 or head > 0 or moved < 1:
                was_photo = mask[y, u] > 127
                for k in range(channels):
                    old, new = np.float32(photo[y, u, k]), np.float32(colour[y, x, k])
                    behind = np.float32(warp[y, u, k] if was_photo else fill[y, u, k])
                    behind += head * (under[y, x, k] - behind)
                    mixed = behind + sheet * (new + lost * (under[y, x, k] - new) - behind)
                    fill[y, u, k] = _stored(old + moved * (mixed - old), bytes_)
                    plain = warp[y, u, k] + sheet * (new - warp[y, u, k])
                    warp[y, u, k] = fill[y, u, k] if sheet == 1 else _stored(old + moved * (plain - old), bytes_)
                mask[y, u] = 255 if sheet == 1 or (was_photo and head == 0 and lost * sheet == 0) else 0
