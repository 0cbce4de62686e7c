"""Finds the picture inside a border, or between the bars of a screenshot, and puts a result back there."""

from dataclasses import replace

import numpy as np

from ..core.photo import MAX_SIDE_PX, Array, Box, Photo, display, resize
from ..core.pixel_format import PixelFormat
from ..core.results import Rendering

_SAMPLES = 256  # along each line of pixels
_ROUNDS = 3  # a status bar, an app's bar and a border may lie one inside the other
_LEAST_PICTURE = 0.2  # of each side
_SAME, _RINGING = 5, 16  # in 8-bit levels; a JPEG rings beside an edge
_EDGE_PX = 2  # how far to either side an edge may be blurred
_PLAIN_SHARE = 0.85  # the rest of a bar may be text and icons
_EDGE_SHARE = 0.35  # along the rest, the picture may have the bar's colour


def picture_in(photo: Photo) -> Box:
    """The whole frame, less each strip of one colour that ends in a straight edge with nothing across it."""
    box = Box(0, 0, photo.width, photo.height)
    for _ in range(_ROUNDS):
        top, bottom = _bars_px(photo.pixels[box.slices], photo.linear)
        rows = Box(box.x, box.y + top, box.width, box.height - top - bottom)
        left, right = _bars_px(photo.pixels[rows.slices].swapaxes(0, 1), photo.linear)
        inner = Box(rows.x + left, rows.y, rows.width - left - right, rows.height)
        if inner == box or min(inner.width / photo.width, inner.height / photo.height) < _LEAST_PICTURE:
            break
        box = inner
    return box


def with_borders(inner: Rendering, photo: Photo, inside: Box, scale: float) -> Rendering:
    """A rendering of the picture at `inside`, in the rest of the photo at the same scale."""
    if inside[2:] == (photo.width, photo.height):
        return inner
    height, width = inner.mask.shape
    size = (max(width, round(photo.width * scale)), max(height, round(photo.height * scale)))
    if scale < 1:
        form = PixelFormat.of(photo.pixels)
        picture = form.from_work(resize(form.to_work(photo.pixels), *size)).reshape(size[::-1] + photo.pixels.shape[2:])
    else:
        picture = photo.pixels.copy()
    x, y = min(round(inside.x * scale), size[0] - width), min(round(inside.y * scale), size[1] - height)
    mask = np.full(size[::-1], 255, np.uint8)
    at = Box(x, y, width, height).slices
    picture[at], mask[at] = inner.picture, inner.mask
    parts = inner.parts
    if parts:
        parts = replace(parts, box=parts.box._replace(x=parts.box.x + x, y=parts.box.y + y))
    return replace(inner, picture=picture, mask=mask, parts=parts)


def _bars_px(pixels: Array, linear: bool) -> tuple[int, int]:
    """The heights of the bars at the top and at the bottom."""
    columns = pixels[:, :: max(1, pixels.shape[1] // _SAMPLES)]
    top = _bar_px(columns, linear)
    return top, _bar_px(columns[top:][::-1], linear)


def _bar_px(rows: Array, linear: bool) -> int:
    def levels(part: Array) -> Array:
        return display(Photo(np.ascontiguousarray(part), linear=linear), MAX_SIDE_PX).astype(np.int16)

    first = levels(rows[:1])[0]
    colour = np.median(first, 0).astype(np.int16)
    if len(rows) < 16 or (abs(first - colour).max(1) <= _SAME).mean() < _PLAIN_SHARE:
        return 0
    rgb = levels(rows[: round((1 - _LEAST_PICTURE) * len(rows))])
    off = _largest(rgb - colour)
    starts = np.arange(1, len(rgb) - _EDGE_PX)  # where the picture may start
    before = np.maximum(starts - 1 - _EDGE_PX, 0)
    plain = np.cumsum((off <= _SAME).mean(1))[before] / (before + 1) >= _PLAIN_SHARE
    clear = (off <= _RINGING).mean(1)[before] > 0.98
    starts, before = starts[plain & clear], before[plain & clear]
    steps = np.quantile(_largest(rgb[starts + _EDGE_PX] - rgb[before]), 1 - _EDGE_SHARE, 1) if len(starts) else starts
    if not len(edges := starts[steps > 2 * _SAME]):
        return 0
    # The innermost edge, at its steepest row.
    edges = edges[edges >= edges[-1] - 2 * _EDGE_PX]
    return int(edges[np.argmax(_largest(rgb[edges] - rgb[edges - 1]).mean(1))])


def _largest(differences: Array) -> Array:
    """The largest of each pixel's three, without sign."""
    red, green, blue = np.moveaxis(abs(differences), -1, 0)
    return np.asarray(np.maximum(np.maximum(red, green), blue))
