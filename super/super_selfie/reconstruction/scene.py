"""What is found in a photo whatever the edit, remembered for as long as the caller keeps the photo."""

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from ..core.photo import Array, Box, Photo, resize
from ..core.pixel_format import PixelFormat
from ..detection.borders import picture_in
from ..detection.faces import Face, find_faces
from ..matting.cutout import Cutout, Foreground, cut_out
from ..matting.separation import Separation, separate
from .working_crop import WorkingCrop

KEPT_SIZES = 3  # a preview, a zoomed preview and the full picture
KEPT_SELECTIONS = 2  # one, in the photo as given and turned upright


def turn_box(box: Box, turns: int, width: int, height: int) -> Box:
    """Where `np.rot90(pixels, turns)` takes a box of a picture this size."""
    for _ in range(turns % 4):
        box, width, height = Box(box.y, width - box.x - box.width, box.height, box.width), height, width
    return box


@dataclass(frozen=True, eq=False)
class Scene:
    """A photo without its borders, turned so that its main face is upright. `faces` are in that picture.

    inside: where it lies in the photo as given.
    """

    photo: Photo
    turns: int
    faces: tuple[Face, ...]
    format: PixelFormat
    inside: Box
    _separations: dict[int, Separation] = field(default_factory=dict)
    _foregrounds: dict[tuple[int, ...], Foreground] = field(default_factory=dict)
    _scaled: dict[tuple[int, int], tuple[Array, dict[tuple[int, ...], Cutout]]] = field(default_factory=dict)

    def from_given(self, box: Box) -> Box:
        """Where a box of the photo as given is in this picture."""
        return turn_box(box.within(self.inside), self.turns, self.inside.width, self.inside.height)

    def to_given(self, box: Box) -> Box:
        back = turn_box(box, -self.turns, self.photo.width, self.photo.height)
        return back._replace(x=back.x + self.inside.x, y=back.y + self.inside.y)

    def separation(self, index: int) -> Separation:
        if index not in self._separations:
            self._separations[index] = separate(self.photo, self.faces, index)
        return self._separations[index]

    def crop(self, index: int, matte: bool = True) -> WorkingCrop:
        landmarks_px = self.faces[index].landmarks_px
        assert landmarks_px is not None
        if not matte:
            return WorkingCrop.of(self.photo, landmarks_px, np.zeros((1, 1), np.float32))
        separation = self.separation(index)
        return WorkingCrop.of(self.photo, landmarks_px, separation.matte * (1 - separation.others))

    def foreground(self, indices: tuple[int, ...]) -> Foreground:
        if indices not in self._foregrounds:
            self._foregrounds[indices] = Foreground.of([self.separation(index) for index in indices])
        return self._foregrounds[indices]

    def crop_pixels(self, crop: WorkingCrop) -> Array:
        """The crop's window as float32 work pixels."""
        return self.format.to_work(resize(self.photo.pixels[crop.box.slices], *crop.frame[2:])).astype(np.float32)

    def work_pixels(self, size: tuple[int, int]) -> Array:
        return self._at(size)[0]

    def cutout(self, indices: tuple[int, ...], size: tuple[int, int]) -> Cutout:
        pixels, cutouts = self._at(size)
        if indices not in cutouts:
            cutouts[indices] = cut_out(self.foreground(indices), pixels)
        return cutouts[indices]

    def _at(self, size: tuple[int, int]) -> tuple[Array, dict[tuple[int, ...], Cutout]]:
        entry = self._scaled.pop(size, None)
        if entry is None:
            pixels = self.format.to_work(self.photo.pixels)
            entry = (pixels if size == (self.photo.width, self.photo.height) else resize(pixels, *size), {})
        self._scaled[size] = entry
        for stale in list(self._scaled)[:-KEPT_SIZES]:
            self._scaled.pop(stale, None)
        return entry


@dataclass
class _Known:
    """A photo's scenes: the plain ones by their turns, and the last few that needed a selection."""

    inside: Box
    plain: dict[int, Scene]
    selected: dict[tuple[int, Box], Scene] = field(default_factory=dict)


_known: WeakKeyDictionary[Photo, _Known] = WeakKeyDictionary()


def scene_of(photo: Photo, turns: int = 0, within: Box | None = None) -> Scene:
    """The photo turned by `turns`. A box, in the photo as given, is searched closely if it selects no face.

    What such a search finds is kept apart, so that no call depends on those before it.
    """
    known = _known.get(photo) or _known.setdefault(photo, _first_look(photo))
    scene = known.plain.get(turns) or known.plain.setdefault(turns, _search(photo, known.inside, turns))
    if within is None or face_in(scene.faces, scene.from_given(within)) is not None:
        return scene
    if not (selected := known.selected.get((turns, within))):
        inside = known.inside if _overlap(known.inside, within) > 0.5 else _whole(photo)
        selected = known.selected[turns, within] = _search(photo, inside, turns, within)
    for stale in list(known.selected)[:-KEPT_SELECTIONS]:
        known.selected.pop(stale, None)
    return selected


def _first_look(photo: Photo) -> _Known:
    scene = _search(photo, picture_in(photo), 0)
    if not scene.faces and scene.inside != _whole(photo):  # the face may stand on what looked like a bar
        scene = _search(photo, _whole(photo), 0)
    return _Known(scene.inside, {0: scene})


def _whole(photo: Photo) -> Box:
    return Box(0, 0, photo.width, photo.height)


def _search(photo: Photo, inside: Box, turns: int, within: Box | None = None) -> Scene:
    # Where an editor has recorded the size with the border, it has cropped nothing.
    with_border = photo.recorded_size is not None and sorted(photo.recorded_size) == sorted((photo.width, photo.height))
    # A new record even when nothing changes: one that held the key would never be let go.
    picture = replace(
        photo,
        pixels=np.ascontiguousarray(np.rot90(photo.pixels[inside.slices], turns)),
        recorded_size=inside[2:] if with_border else photo.recorded_size,
    )
    empty = Scene(picture, turns, (), PixelFormat.of(picture.pixels), inside)
    return replace(empty, faces=find_faces(picture, within and empty.from_given(within)))


def face_in(faces: tuple[Face, ...], box: Box) -> int | None:
    """The index of the face that a box selects: the one it covers best, or lies within."""
    shares = [round(_overlap(face.box, box), 1) for face in faces]
    return int(np.argmax(shares)) if max(shares, default=0) >= 0.3 else None


def _overlap(first: Box, second: Box) -> float:
    """The share of the smaller box that lies in the other."""
    width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
    height = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
    return max(width, 0) * max(height, 0) / max(1, min(first.width * first.height, second.width * second.height))
