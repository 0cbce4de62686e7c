"""The face detector's hits, and second opinions on doubtful ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from ..core.photo import Array, Box, Photo
from .crops import ScaledCopy, Square, as_complex
from .networks import DETECTOR, SEGMENTER

VIEW_PX = 1100
_VOTES = 6  # of ten looks; hair and hands get up to four hits


@dataclass(frozen=True)
class Hit:
    """A detection: the face's square from brow to chin, tilted with it."""

    square: Square
    score: float

    def covers(self, other: Hit) -> bool:
        reach = 0.5 * max(abs(self.square.side), abs(other.square.side))
        return abs(self.square.centre - other.square.centre) < reach

    def is_beside(self, other: Hit) -> bool:
        """Of about its size, and near enough for the heads to touch."""
        near = abs(self.square.centre - other.square.centre) < 1.5 * abs(other.square.side)
        return near and 0.7 < abs(self.square.side / other.square.side) < 1.6 and not self.covers(other)


def tiles(box: Box, zoom: float, turns: tuple[complex, ...]) -> Iterator[Square]:
    """Overlapping squares that cover the box, `zoom` of them to its long side."""
    side = max(box.width, box.height) / zoom * (1.15 if zoom > 1 else 1)

    def centres(start: int, length: int) -> Array:
        count = int(np.ceil(max(0, length - side) / (0.8 * side))) + 1
        return np.asarray(start + (length - 1) / 2 + np.linspace(-1, 1, count) * max(0, length - side) / 2)

    for y in centres(box.y, box.height):
        for x in centres(box.x, box.width):
            yield from (Square(complex(x, y), side * turn) for turn in turns)


def detect(view: ScaledCopy, square: Square) -> list[Hit]:
    side, cells = DETECTOR.side_px, 48
    boxes, logits = DETECTOR(view.crop(square, side))
    hits = []
    for cell in np.flatnonzero(logits > -0.8):
        anchor = (complex(cell % cells, cell // cells) + 0.5 + 0.5j) * side / cells - (0.5 + 0.5j)
        values = as_complex(boxes.reshape(-1, 8, 2)[cell].astype(float))
        centre, _, left_eye, right_eye, _, mouth, _, _ = square.to_photo(anchor + values, side)
        # In a profile the eyes nearly coincide, and only the mouth tells which way is down.
        right = right_eye - left_eye - 1j * (mouth - (left_eye + right_eye) / 2)
        size = max(values[1].real, values[1].imag) * abs(square.side) / side
        hits.append(Hit(Square(centre, size * right / abs(right)), float(expit(logits[cell]))))
    return hits


def distinct(hits: list[Hit]) -> list[Hit]:
    """The best hit on each face, best first."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: -hit.score):
        if not any(better.covers(hit) for better in kept):
            kept.append(hit)
    return kept


def is_person(view: ScaledCopy, square: Square) -> bool:
    """A second opinion on a face without landmarks: the segmenter must see a head there, and shoulders below."""
    side = SEGMENTER.side_px
    crop = view.crop(square.scaled(2.6), side, cv2.BORDER_REPLICATE)
    rows = SEGMENTER(crop)[0].reshape(8, side // 8, side)
    return bool(rows[3:5, :, side * 3 // 8 : side * 5 // 8].mean() > 0.8 and rows[7].mean() > 0.25)


def touching_head(photo: Photo, known: Hit, lead: Hit) -> Hit | None:
    """A head against a known one, as in a kiss. No look at it is sure, yet it must not pass for the other's hair."""
    centre, side = known.square.centre, known.square.side
    view = ScaledCopy.of(photo, VIEW_PX, known.square.scaled(7).bounds(photo.width, photo.height))
    aside = Square(centre + np.sign(((lead.square.centre - centre) / side).real) * side, side)
    looks = [aside.scaled(size * np.exp(1j * tilt)) for size in (2.5, 4) for tilt in np.linspace(-0.9, 0.9, 5)]
    hits = [hit for square in looks for hit in detect(view, square) if hit.is_beside(known)]
    if len(hits) < _VOTES:
        return None
    middle = complex(np.mean([hit.square.centre for hit in hits]))
    head = Hit(Square(middle, side * float(np.mean([abs(hit.square.side / side) for hit in hits]))), 0)
    return head if is_person(view, head.square) else None
