"""Find the faces in a photo, whatever their size and whichever way up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit

from ..detection.nearness import Cues, shape_per_m
from ..photo import Array, Box, Photo
from . import mesh
from .crops import Square, View, as_complex
from .networks import DETECTOR, SEGMENTER

MIN_EYE_SPACING_PX = 16
_UPRIGHT_DEG = 55
_TURNS = (1, 1j, -1, -1j)
_VIEW_PX = 1100
# The mesh's logit is about 25 on a clear face, 15 on a three-quarter view and under 10 where its landmarks are wrong.
_POSSIBLE_LOGIT = 2
_TRUSTED_LOGIT = 12
_CLEAR_LOGIT = 20
_LIKELY_SCORE = 0.58  # the detector gives coins and letters up to about 0.5
# From under about 18 cm a face is narrower than any that the mesh knows, and it misses the chin and the cheeks.
_WIDENING_PER_M, _WIDENING = (5.5, 9.0), (1.0, 1.5)


@dataclass(frozen=True, eq=False)
class Face:
    """A face in the photo.

    landmarks_px: (478, 3) MediaPipe landmarks; pixel centres at whole numbers, z away from the camera in the same
        unit. None where they cannot be trusted, as for a profile.
    quarter_turns: the k for which `np.rot90(pixels, k)` has this face upright.
    refusal: why it cannot be edited, in one sentence; None if it can.
    cues: to how near it was; None without landmarks.
    """

    box: Box
    landmarks_px: Array | None
    quarter_turns: int = 0
    refusal: str | None = None
    cues: Cues | None = None


@dataclass(frozen=True)
class _Hit:
    """A detection: the face's square from brow to chin, tilted with it."""

    square: Square
    score: float

    def covers(self, other: "_Hit") -> bool:
        reach = 0.5 * max(abs(self.square.side), abs(other.square.side))
        return abs(self.square.centre - other.square.centre) < reach


def find_faces(photo: Photo, within: Box | None = None) -> tuple[Face, ...]:
    """Every face, largest first. `within` is searched closely as well."""
    view = View.of(photo, _VIEW_PX)
    found: list[tuple[_Hit, Face]] = []

    def is_new(hit: _Hit) -> bool:
        return not any(known.covers(hit) for known, _ in found)

    def search(view: View, squares: Iterable[Square]) -> None:
        hits = [hit for square in squares for hit in _detect(view, square)]
        for hit in _distinct(hits):
            # A stray hit may lead to a face that is known already.
            if is_new(hit) and (checked := _check(photo, hit)) and is_new(checked[0]):
                found.append(checked)

    search(view, _tiles(view.box, 1, _TURNS))
    if not found:
        search(view, _tiles(view.box, 0.5, _TURNS))
    if not found or max(abs(hit.square.side) for hit, _ in found) < 0.2 * max(photo.width, photo.height):
        search(view, _tiles(view.box, 2, tuple({1j**face.quarter_turns for _, face in found}) or _TURNS))
    if not found:
        search(view, _tiles(view.box, 4, _TURNS))
    if within:
        corners = np.array([within[:2], (within.x + within.width, within.y + within.height)])
        box = Box.around(corners, 0.25 * max(within[2:]), photo.width, photo.height)
        if box.width and box.height:
            close = View.of(photo, _VIEW_PX, box)
            search(close, [*_tiles(box, 1, _TURNS), *_tiles(box, 2, (1,))])
    return tuple(sorted((face for _, face in found), key=lambda face: -face.box.width * face.box.height))


def landmarks(rgb8: Array) -> Array | None:
    """(478, 3) landmarks of the one upright face that roughly fills an (H, W, 3) uint8 picture."""
    view = View(rgb8, Box(0, 0, rgb8.shape[1], rgb8.shape[0]))
    for zoom in (1, 0.5):
        for hit in _distinct(_detect(view, next(_tiles(view.box, zoom, (1,))))):
            points, presence = mesh.settle(view, hit.square.scaled(mesh.MARGIN))
            if presence > 0:
                return mesh.average(view, points)
    return None


def _tiles(box: Box, zoom: float, turns: tuple[complex, ...]) -> Iterator[Square]:
    """Overlapping squares that cover the box, `zoom` of them to its long side."""
    side = max(box.width, box.height) / zoom * (1.15 if zoom > 1 else 1)

    def centres(start: int, length: int) -> Array:
        count = int(np.ceil(max(0, length - side) / (0.8 * side))) + 1
        return np.asarray(start + (length - 1) / 2 + np.linspace(-1, 1, count) * max(0, length - side) / 2)

    for y in centres(box.y, box.height):
        for x in centres(box.x, box.width):
            yield from (Square(complex(x, y), side * turn) for turn in turns)


def _detect(view: View, square: Square) -> list[_Hit]:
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
        hits.append(_Hit(Square(centre, size * right / abs(right)), float(expit(logits[cell]))))
    return hits


def _distinct(hits: list[_Hit]) -> list[_Hit]:
    """The best hit on each face, best first."""
    kept: list[_Hit] = []
    for hit in sorted(hits, key=lambda hit: -hit.score):
        if not any(better.covers(hit) for better in kept):
            kept.append(hit)
    return kept


def _check(photo: Photo, hit: _Hit) -> tuple[_Hit, Face] | None:
    """Look closely at a detection. None if it is no face after all."""
    box = hit.square.scaled(2.6).bounds(photo.width, photo.height)
    if not box.width or not box.height:
        return None
    view = View.of(photo, 560, box)
    points, presence = mesh.settle(view, hit.square.scaled(mesh.MARGIN))
    if presence < _TRUSTED_LOGIT and _widening(points) > 1:
        # The detector takes in only the middle of a very near face, and the mesh may then settle on a part of it.
        for scale in (1.2, 1.5):
            whole = mesh.settle(view, replace(hit.square.scaled(scale * mesh.MARGIN), widening=_WIDENING[1]))
            if whole[1] > max(presence, _TRUSTED_LOGIT) and _widening(whole[0]) > 1:
                points, presence = whole
    if presence < _CLEAR_LOGIT and (presence > -5 or hit.score > _LIKELY_SCORE):
        # Both networks will see a face in one that is upside down, but with less conviction.
        for turn in _TURNS[1:]:
            turned = mesh.settle(view, hit.square.scaled(mesh.MARGIN * turn))
            if turned[1] > max(presence + 3, _TRUSTED_LOGIT):
                points, presence = turned
    if presence < _POSSIBLE_LOGIT:
        return None
    square = mesh.square_around(points)
    if (widening := _widening(points)) > 1:
        points, presence = mesh.settle(view, mesh.square_around(points, widening))
    settled = _Hit(square.scaled(1 / mesh.MARGIN), 0)
    score = max((other.score for other in _detect(view, square.scaled(2)) if other.covers(settled)), default=0)
    if score > 0.45 and presence + 20 * (score - 0.75) > _TRUSTED_LOGIT:
        points = mesh.average(view, points, widening)
        box = Box.around(points[:, :2], 0, photo.width, photo.height)
        return settled, Face(box, points, _quarter_turns(square), _refusal(photo, points), Cues.of(view, points))
    large = abs(hit.square.side) > 2.5 * MIN_EYE_SPACING_PX
    if large and max(score, hit.score) > _LIKELY_SCORE and _is_person(view, hit.square):
        refusal = "This face is in profile or partly hidden; choose a photo that shows both eyes."
        return hit, Face(hit.square.bounds(photo.width, photo.height), None, _quarter_turns(hit.square), refusal)
    return None


def _widening(points: Array) -> float:
    """How much wider the mesh should be shown this face. Not a turned one, which is narrow for another reason."""
    turned = abs(points[33, 2] - points[263, 2]) / np.linalg.norm(points[33] - points[263])
    return float(np.interp(shape_per_m(points), _WIDENING_PER_M, _WIDENING)) if turned < 0.35 else 1.0


def _is_person(view: View, square: Square) -> bool:
    """A second opinion on a face without landmarks: the segmenter must see a head there, and shoulders below."""
    side = SEGMENTER.side_px
    crop = view.crop(square.scaled(2.6), side, cv2.BORDER_REPLICATE)
    rows = SEGMENTER(crop)[0].reshape(8, side // 8, side)
    return bool(rows[3:5, :, side * 3 // 8 : side * 5 // 8].mean() > 0.8 and rows[7].mean() > 0.25)


def _quarter_turns(square: Square) -> int:
    tilt_deg = float(np.angle(square.side, deg=True))
    return 0 if abs(tilt_deg) < _UPRIGHT_DEG else round(tilt_deg / 90) % 4


def _refusal(photo: Photo, points: Array) -> str | None:
    if mesh.eye_spacing_px(points) < MIN_EYE_SPACING_PX:
        return (
            f"This face is too small to edit; use a photo with at least {MIN_EYE_SPACING_PX} pixels between the eyes."
        )
    features = points[[468, 473, 1], :2]
    if (features < 0).any() or (features > (photo.width, photo.height)).any():
        return "Too much of this face is outside the picture; choose a photo that shows both eyes and the nose."
    return None
