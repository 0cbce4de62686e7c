"""Loose hair before a calm background, which the network leaves outside its outline."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..core.masks import bounds, distance_to, rescale, touching
from ..core.operators import blur, dilate, push_pull, signed_distance_px, smoothstep
from ..core.photo import Array, Box, resize

# Lengths are in eye spacings.
STRAND_REACH = 1.4
_CLEAR = 0.08  # this far outside the outline, most pixels are background
_LOOSE = 0.2  # before a background that is calm but not plain, strands are sought only this far out
_STEP = 0.03
_DETAIL = (1.8, 1.3)  # in 8-bit levels: of a background that is not calm, and of one that is
_BUSY = 0.35
_FOREIGN_HUE = 18  # in CIELAB's a and b


@dataclass(frozen=True, eq=False)
class Wisps:
    """All (h, w).

    strands: float32; the least opacity that explains each mark outside the outline.
    calm: float32; 1 where the background is plain or out of focus, 0 where it has fine detail.
    """

    strands: Array
    calm: Array


@dataclass(frozen=True, eq=False)
class _Backdrop:
    """The background without anything thin, continued behind the person. All (h, w); levels are 8-bit.

    contrast: how far the picture is from `rgb`. noticeable: the contrast that noise and slopes do not explain.
    calm: 0 to 1; no fine detail. plain: boolean; no broad changes either.
    """

    rgb: Array
    contrast: Array
    noise: Array
    noticeable: Array
    calm: Array
    plain: Array


def find_wisps(rgb: Array, person: Array, solid: Array, eye_px: float) -> Wisps:
    """The masks are boolean: the person, and their face, which is surely opaque."""
    depth = -signed_distance_px(person) / eye_px
    backdrop = _backdrop(rgb, depth, eye_px)
    marks = (backdrop.contrast > backdrop.noticeable) & (depth < -_CLEAR) & (depth > -STRAND_REACH - 0.05)
    lines = _lines(rgb, marks, backdrop.contrast, depth < -STRAND_REACH, eye_px)
    lines |= marks & _foreign(rgb, backdrop.rgb, depth, eye_px) & (depth < -_LOOSE)  # nearer, it may be an earring
    calm = backdrop.calm * smoothstep(distance_to(lines), 0.15 * eye_px, 0.3 * eye_px)
    face = bounds(solid, 0)
    strands = _strands(rgb, marks & ~lines & (calm > 0.5), backdrop, depth, face, eye_px)
    opacity = strands * np.minimum(backdrop.contrast / np.float32(150), 0.5)
    return Wisps(opacity, calm)


def _backdrop(rgb: Array, depth: Array, eye_px: float) -> _Backdrop:
    height, width = depth.shape
    step_px = max(1, _STEP * eye_px)
    size = max(1, round(width / step_px)), max(1, round(height / step_px))
    small, depth = resize(rgb, *size), rescale(depth, *size)
    clear = depth < -_CLEAR
    # A median drops what is thin, and keeps gradients and straight edges.
    smooth = cv2.medianBlur(np.rint(push_pull(small, clear)).astype(np.uint8), 7)
    behind = resize(smooth, width, height)
    contrast = _difference(cv2.GaussianBlur(rgb, (3, 3), 0.6), behind)

    # Means over the background nearby: of its noise, of detail coarser than noise, and of its broad changes.
    grey = cv2.cvtColor(smooth, cv2.COLOR_RGB2GRAY)
    slope = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    coarse = cv2.absdiff(blur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), 0.7), blur(grey, 0.7))
    shade = (130 / (grey + np.float32(10))).clip(1, 3)  # the eye sees as much in a dark door as in a bright wall
    measures = [resize(contrast, *size).clip(0, 8), (coarse * shade).clip(0, 6), (slope * shade).clip(0, 30)]
    heed = ((depth < -0.3) + 0.1 * clear + 1e-6).astype(np.float32)[..., None]
    means = blur(np.dstack(measures) * heed + 1e-4, 5) / blur(heed, 5)
    # A lone bump in those means is a lock of hair, unless much of the background has detail.
    busy = (means[..., 1] > _DETAIL[0])[depth < -0.3].sum() > _BUSY * (depth < -0.3).sum()
    bump, square = (np.ones((side, side), np.uint8) for side in (9 if busy else 29, 29))
    noise, detail, unevenness = cv2.split(cv2.dilate(cv2.erode(means, bump) * clear[..., None], square))

    calm = smoothstep(detail, *_DETAIL)
    fields = noise, 1 + 2.6 * noise + 0.5 * slope, calm, calm * smoothstep(unevenness, 10, 6)
    noise, noticeable, calm, plain = (rescale(field, width, height) for field in fields)
    return _Backdrop(behind, contrast, noise, noticeable, calm, plain > 0.5)


def _strands(rgb: Array, marks: Array, backdrop: _Backdrop, depth: Array, face: Box, eye_px: float) -> Array:
    """The marks that are in focus and hang from the head."""
    green = rgb[..., 1]
    sharpness = cv2.dilate(cv2.absdiff(green, cv2.blur(green, (5, 5))), np.ones((3, 3), np.uint8))
    strands = marks & (sharpness > backdrop.contrast // 4) & (backdrop.plain | (depth > -_LOOSE))
    strands[face.y + face.height + round(0.8 * eye_px) :] = False  # hair that low rests on the shoulders
    # On a noisy background, a mark with few others around it is a grain. A long one may have faint stretches.
    crowd = cv2.boxFilter(strands.view(np.uint8), -1, (9, 9), normalize=False)
    strands &= crowd > (3 * (backdrop.noise - 1)).clip(0, 6)
    linked = dilate(strands, 2) | dilate(strands & (crowd > 14), 0.06 * eye_px)
    return np.asarray(strands & touching(linked, strands & (depth > -1.5 * _CLEAR)))


def _lines(rgb: Array, marks: Array, contrast: Array, beyond: Array, eye_px: float) -> Array:
    """The marks of the background: those that run on, and long straight ones that are strong, level or upright."""
    count, labels = cv2.connectedComponents(dilate(marks, 1).view(np.uint8))
    label = labels[marks].astype(np.intp)
    gradients = (cv2.Sobel(rgb[..., 1], cv2.CV_16S, dx, 1 - dx)[marks] for dx in (1, 0))
    direction = next(gradients) + 1j * next(gradients)
    agreeing = abs(direction) * np.exp(4j * np.angle(direction))  # the same for directions a right angle apart

    def total(values: Array) -> Array:
        return np.bincount(label, values, count)

    squareness = np.hypot(total(agreeing.real), total(agreeing.imag)) / (total(abs(direction)) + 1)
    level = total(agreeing.real) / (total(abs(direction)) + 1)
    area_px = np.bincount(label, minlength=count)
    strong = total(contrast[marks]) > 35 * area_px
    beyond[[0, -1]] = beyond[:, [0, -1]] = True
    # What leaves the frame or the hair's reach may run on, unless it is as faint and curly as hair.
    leaves = (total(beyond[marks]) > 0) & ((squareness > 0.4) | strong)
    is_line = leaves & (area_px > 0.3 * eye_px)
    # A faint, straight mark is a hair, unless the background is known to have lines.
    ruled = area_px[is_line].sum() > 2 * eye_px
    is_line |= (np.where(strong, squareness, level * ruled) > 0.75) & (area_px > 1.5 * eye_px)
    lines = np.zeros_like(marks)
    lines[marks] = is_line[label]
    return lines


def _foreign(rgb: Array, behind: Array, depth: Array, eye_px: float) -> Array:
    """Patches of a hue that no mix of the person and the backdrop has, such as a sign on the wall."""
    size = tuple(max(1, round(length / max(1, _STEP * eye_px))) for length in depth.shape[::-1])
    seen, depth = cv2.cvtColor(resize(rgb, *size), cv2.COLOR_RGB2Lab)[..., 1:], rescale(depth, *size)
    wall = cv2.medianBlur(np.rint(push_pull(resize(behind, *size), depth < -_CLEAR)).astype(np.uint8), 25)
    wall = cv2.cvtColor(wall, cv2.COLOR_RGB2Lab)[..., 1:].astype(np.float32)
    mark, way = seen - wall, push_pull(seen, depth > _CLEAR) - wall
    share = ((mark * way).sum(2) / ((way * way).sum(2) + 1)).clip(0, 1)
    off_hue = np.linalg.norm(mark - share[..., None] * way, axis=2)
    return rescale(cv2.erode(off_hue, np.ones((2, 2), np.uint8)), *rgb.shape[1::-1]) > _FOREIGN_HUE


def _difference(a: Array, b: Array) -> Array:
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return np.asarray(np.maximum(np.maximum(red, green), blue))
