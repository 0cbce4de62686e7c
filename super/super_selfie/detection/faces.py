"""Find the faces in a photo, whatever their size and whichever way up."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..core.photo import Array, Box, Photo
from . import anatomy
from . import landmarks as mesh
from .crops import ScaledCopy, Square
from .detector import VIEW_PX, Hit, detect, distinct, is_person, tiles, touching_head
from .nearness import Cues, shape_per_m

MIN_EYE_SPACING_PX = 16
_UPRIGHT_DEG = 55
_TURNS = (1, 1j, -1, -1j)
# The mesh's logit is about 25 on a clear face, 15 on a three-quarter view and under 10 where its landmarks are wrong.
_POSSIBLE_LOGIT = 2
_TRUSTED_LOGIT = 12
_CLEAR_LOGIT = 20
_LIKELY_SCORE = 0.58  # the detector gives coins and letters up to about 0.5
# From under about 18 cm a face is narrower than any that the mesh knows, and it misses the chin and the cheeks.
_WIDENING_PER_M, _WIDENING = (5.5, 9.0), (1.0, 1.5)
_TWO_HEADS_WIDE = 1.6  # in face widths; long hair can be as wide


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


def find_faces(photo: Photo, within: Box | None = None) -> tuple[Face, ...]:
    """Every face, largest first. `within` is searched closely as well."""
    view = ScaledCopy.of(photo, VIEW_PX)
    found: list[tuple[Hit, Face]] = []
    seen: list[Hit] = []

    def is_new(hit: Hit) -> bool:
        return not any(known.covers(hit) for known, _ in found)

    def search(view: ScaledCopy, squares: Iterable[Square]) -> None:
        hits = [hit for square in squares for hit in detect(view, square)]
        seen.extend(hits)
        for hit in distinct(hits):
            # A stray hit may lead to a face that is known already.
            if is_new(hit) and (checked := _check(photo, hit)) and is_new(checked[0]):
                found.append(checked)

    search(view, tiles(view.box, 1, _TURNS))
    if not found:
        search(view, tiles(view.box, 0.5, _TURNS))
    if not found or max(abs(hit.square.side) for hit, _ in found) < 0.2 * max(photo.width, photo.height):
        search(view, tiles(view.box, 2, tuple({1j**face.quarter_turns for _, face in found}) or _TURNS))
    if not found:
        search(view, tiles(view.box, 4, _TURNS))
    for known, face in tuple(found):
        if face.cues and not face.refusal and face.cues.head_width > _TWO_HEADS_WIDE:
            leads = [hit for hit in seen if hit.is_beside(known) and is_new(hit)]
            if leads and (head := touching_head(photo, known, distinct(leads)[0])) and is_new(head):
                found.append((head, _hidden(photo, head)))
    if within:
        corners = np.array([within[:2], (within.x + within.width, within.y + within.height)])
        box = Box.around(corners, 0.25 * max(within[2:]), photo.width, photo.height)
        if box.width and box.height:
            close = ScaledCopy.of(photo, VIEW_PX, box)
            search(close, [*tiles(box, 1, _TURNS), *tiles(box, 2, (1,))])
    return tuple(sorted((face for _, face in found), key=lambda face: -face.box.width * face.box.height))


def landmarks(rgb8: Array) -> Array | None:
    """(478, 3) landmarks of the one upright face that roughly fills an (H, W, 3) uint8 picture."""
    view = ScaledCopy(rgb8, Box(0, 0, rgb8.shape[1], rgb8.shape[0]))
    for zoom in (1, 0.5):
        for hit in distinct(detect(view, next(tiles(view.box, zoom, (1,))))):
            points, presence = mesh.settle(view, hit.square.scaled(mesh.MARGIN))
            if presence > 0:
                return mesh.average(view, points)
    return None


def _check(photo: Photo, hit: Hit) -> tuple[Hit, Face] | None:
    """Look closely at a detection. None if it is no face after all."""
    box = hit.square.scaled(2.6).bounds(photo.width, photo.height)
    if not box.width or not box.height:
        return None
    view = ScaledCopy.of(photo, 560, box)
    points, presence, widening = _read(view, hit)
    if presence < _POSSIBLE_LOGIT:
        return None
    square = mesh.square_around(points)
    settled = Hit(square.scaled(1 / mesh.MARGIN), 0)
    score = max((other.score for other in detect(view, square.scaled(2)) if other.covers(settled)), default=0)
    if score > 0.45 and presence + 20 * (score - 0.75) > _TRUSTED_LOGIT:
        points = mesh.average(view, points, widening)
        box = Box.around(points[:, :2], 0, photo.width, photo.height)
        return settled, Face(box, points, _quarter_turns(square), _refusal(photo, points), Cues.of(view, points))
    large = abs(hit.square.side) > 2.5 * MIN_EYE_SPACING_PX
    if large and max(score, hit.score) > _LIKELY_SCORE and is_person(view, hit.square):
        return hit, _hidden(photo, hit)
    return None


def _hidden(photo: Photo, hit: Hit) -> Face:
    refusal = "This face is in profile or partly hidden; choose a photo that shows both eyes."
    return Face(hit.square.bounds(photo.width, photo.height), None, _quarter_turns(hit.square), refusal)


def _read(view: ScaledCopy, hit: Hit) -> tuple[Array, float, float]:
    """The landmarks, their logit, and the widening that they were read with. A doubtful face is read in more ways."""
    points, presence = first = mesh.settle(view, hit.square.scaled(mesh.MARGIN))
    if presence < _CLEAR_LOGIT and (presence > -5 or hit.score > _LIKELY_SCORE):
        # Both networks will see a face in one that is upside down, but with less conviction.
        turned = [mesh.settle(view, hit.square.scaled(mesh.MARGIN * turn)) for turn in _TURNS[1:]]
        best = max([first, *turned], key=lambda reading: reading[1])
        if best[1] > max(presence + 3, _TRUSTED_LOGIT):
            points, presence = best
        elif _POSSIBLE_LOGIT < best[1] < _TRUSTED_LOGIT + 3 and _is_frontal(best[0]):
            # It may be very near. The detector then takes in only its middle, and the mesh may settle on a part.
            square = mesh.square_around(best[0], _WIDENING[1])
            wide = max((mesh.settle(view, square.scaled(scale)) for scale in (1, 1.25)), key=lambda reading: reading[1])
            if wide[1] > _TRUSTED_LOGIT and _widening(wide[0]) > 1:
                return *wide, _WIDENING[1]
    if presence > _POSSIBLE_LOGIT and (widening := _widening(points)) > 1:
        return *mesh.settle(view, mesh.square_around(points, widening)), widening
    return points, presence, 1.0


def _widening(points: Array) -> float:
    """How much wider the mesh should be shown this face. Not a turned one, which is narrow for another reason."""
    return float(np.interp(shape_per_m(points), _WIDENING_PER_M, _WIDENING)) if _is_frontal(points) else 1.0


def _is_frontal(points: Array) -> bool:
    return bool(
        abs(points[anatomy.LEFT_EYE[0], 2] - points[anatomy.RIGHT_EYE[0], 2])
        < 0.35 * np.linalg.norm(points[anatomy.LEFT_EYE[0]] - points[anatomy.RIGHT_EYE[0]])
    )


def _quarter_turns(square: Square) -> int:
    tilt_deg = float(np.angle(square.side, deg=True))
    return 0 if abs(tilt_deg) < _UPRIGHT_DEG else round(tilt_deg / 90) % 4


def _refusal(photo: Photo, points: Array) -> str | None:
    if mesh.eye_spacing_px(points) < MIN_EYE_SPACING_PX:
        return (
            f"This face is too small to edit; use a photo with at least {MIN_EYE_SPACING_PX} pixels between the eyes."
        )
    features = points[[*anatomy.IRISES, anatomy.NOSE_TIP], :2]
    if (features < 0).any() or (features > (photo.width, photo.height)).any():
        return "Too much of this face is outside the picture; choose a photo that shows both eyes and the nose."
    return None
