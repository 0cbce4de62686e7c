"""MediaPipe's 478 face landmarks, read from a crop and made repeatable."""

import cv2
import numpy as np

from ..core.photo import Array
from . import anatomy
from .crops import ScaledCopy, Square, as_complex, as_xy
from .networks import MESH


def _indices(text: str) -> Array:
    return np.array(text.split(), np.intp)


def _mirror() -> Array:
    mirror: Array = np.arange(478)
    runs = [(3, 248, 1), (7, 249, 1), (20, 250, 74), (95, 324, 56), (153, 380, 11), (165, 391, 3), (169, 394, 6)]
    runs += [(176, 400, 19), (196, 419, 1), (198, 420, 1), (201, 421, 47)]
    for left, right, count in runs:
        mirror[left : left + count] += right - left
        mirror[right : right + count] -= right - left
    mirror[468:] = 473, 476, 475, 474, 477, 468, 471, 470, 469, 472
    return mirror


MIRROR = _mirror()  # each landmark's twin on the other side of the face
OVAL = _indices(
    "10 338 297 332 284 251 389 356 454 323 361 288 397 365 379 378 400 377 "
    "152 148 176 149 150 136 172 58 132 93 234 127 162 21 54 103 67 109"
)
_LIPS = _indices(
    "61 146 91 181 84 17 314 405 321 375 291 185 40 39 37 0 267 269 270 409 78 95 88 178 87 14 317 402 318 324 308 "
    "191 80 81 82 13 312 311 310 415 76 77 90 180 85 16 315 404 320 307 306 184 74 73 72 11 302 303 304 408 62 96 89 "
    "179 86 15 316 403 319 325 292 183 42 41 38 12 268 271 272 407"
)
_EYE = _indices(  # on the picture's left; the first 16 are the lids
    "33 7 163 144 145 153 154 155 133 246 161 160 159 158 157 173 130 25 110 24 23 22 26 112 243 247 30 29 27 28 56 "
    "190 226 31 228 229 230 231 232 233 244 113 225 224 223 222 221 189 35 124 46 53 52 65 143 111 117 118 119 120 "
    "121 128 245 156 70 63 105 66 107 55 193"
)
MARGIN = 1.5  # the network was trained on crops this much larger than the face
# Crops a little larger, smaller and tilted; every second one is mirrored. Their errors partly cancel.
_JITTER = (1, 1, 0.93 + 0.07j, 0.93 - 0.07j, 1.07 - 0.07j, 1.07 + 0.07j)


def read(view: ScaledCopy, square: Square, mirrored: bool = False) -> tuple[Array, float]:
    """(478, 3) landmarks in the photo's pixels, and the logit that the square holds a face."""
    side = MESH.side_px
    crop = view.crop(square, side, cv2.BORDER_REPLICATE)
    coarse, *fine, presence = MESH(crop[:, ::-1] if mirrored else crop)
    points: Array = np.zeros((478, 3))
    points[:468] = coarse.reshape(-1, 3)
    for where, values in zip((_LIPS, _EYE, MIRROR[_EYE], np.r_[468:473], np.r_[473:478]), fine, strict=True):
        points[where, :2] = values.reshape(-1, 2)
    points[468:473, 2], points[473:, 2] = points[_EYE[:16], 2].mean(), points[MIRROR[_EYE[:16]], 2].mean()
    if mirrored:
        points = points[MIRROR] * (-1, 1, 1) + (side, 0, 0)
    # The network measures from the crop's corner, half a pixel before the first centre.
    xy = as_xy(square.to_photo(as_complex(points - 0.5), side))
    return np.c_[xy, points[:, 2] * abs(square.side) / square.widening / side], float(presence[0])


def square_around(points: Array, widening: float = 1.0) -> Square:
    """The crop that the network likes best for a face with these landmarks."""
    flat = as_complex(points[:468])
    right = (flat[263] - flat[33]) / abs(flat[263] - flat[33])
    level = as_xy(flat / right)
    low, high = level.min(0), level.max(0)
    return Square(complex(*(low + high) / 2) * right, MARGIN * ((high - low) * (widening, 1)).max() * right, widening)


def settle(view: ScaledCopy, square: Square) -> tuple[Array, float]:
    """Landmarks and logit once the crop has been re-centred on them until it stays put."""
    for _ in range(4):
        points, presence = read(view, square)
        square, before = square_around(points, square.widening), square
        if abs(square.centre - before.centre) + abs(square.side - before.side) < 0.04 * abs(square.side):
            break
    return points, presence


def average(view: ScaledCopy, points: Array, widening: float = 1.0) -> Array:
    """Settled landmarks, made more precise."""
    square = square_around(points, widening)
    return np.asarray(np.mean([read(view, square.scaled(k), n % 2 == 1)[0] for n, k in enumerate(_JITTER)], 0))


def eye_spacing_px(points: Array) -> float:
    """The distance between the eyes' middles, which a turn of the head does not shorten."""
    return float(np.linalg.norm(points[anatomy.LEFT_EYE].mean(0) - points[anatomy.RIGHT_EYE].mean(0)))
