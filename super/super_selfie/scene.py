"""What is found in a photo whatever the edit, remembered for as long as the caller keeps the photo."""

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from .canvas import Format
from .photo import Array, Box, Photo, resize
from .study import Study
from .vision.cutout import Cutout, cut_out
from .vision.faces import Face, find_faces
from .vision.matte import Separation, separate

KEPT_SIZES = 3  # a preview, a zoomed preview and the full picture


def turn_box(box: Box, turns: int, width: int, height: int) -> Box:
    """Where `np.rot90(pixels, turns)` takes a box of a picture this size."""
    for _ in range(turns % 4):
        box, width, height = Box(box.y, width - box.x - box.width, box.height, box.width), height, width
    return box


@dataclass(frozen=True, eq=False)
class Scene:
    """A photo turned so that its main face is upright. `faces` are in the turned photo."""

    photo: Photo
    turns: int
    faces: tuple[Face, ...]
    format: Format
    _separations: dict[int, Separation] = field(default_factory=dict)
    _scaled: dict[tuple[int, int], tuple[Array, dict[int, Cutout]]] = field(default_factory=dict)

    def separation(self, index: int) -> Separation:
        if index not in self._separations:
            self._separations[index] = separate(self.photo, self.faces, index)
        return self._separations[index]

    def study(self, index: int, matte: bool = True) -> Study:
        landmarks_px = self.faces[index].landmarks_px
        assert landmarks_px is not None
        return Study.of(
            self.photo, landmarks_px, self.separation(index).matte if matte else np.zeros((1, 1), np.float32)
        )

    def study_pixels(self, study: Study) -> Array:
        """The study's window as float32 work pixels."""
        return self.format.to_work(resize(self.photo.pixels[study.box.slices], *study.frame[2:])).astype(np.float32)

    def work_pixels(self, size: tuple[int, int]) -> Array:
        return self._at(size)[0]

    def cutout(self, index: int, size: tuple[int, int]) -> Cutout:
        pixels, cutouts = self._at(size)
        if index not in cutouts:
            cutouts[index] = cut_out(self.separation(index), pixels)
        return cutouts[index]

    def _at(self, size: tuple[int, int]) -> tuple[Array, dict[int, Cutout]]:
        entry = self._scaled.pop(size, None)
        if entry is None:
            pixels = self.format.to_work(self.photo.pixels)
            entry = (pixels if size == (self.photo.width, self.photo.height) else resize(pixels, *size), {})
        self._scaled[size] = entry
        for stale in list(self._scaled)[:-KEPT_SIZES]:
            self._scaled.pop(stale, None)
        return entry


_scenes: WeakKeyDictionary[Photo, dict[int, Scene]] = WeakKeyDictionary()


def scene_of(photo: Photo, turns: int = 0, within: Box | None = None) -> Scene:
    """The photo turned by `turns`. A box, in the photo as given, is searched again if no known face is in it."""
    known = _scenes.setdefault(photo, {})
    scene = known.get(turns)
    within = within and turn_box(within, turns, photo.width, photo.height)
    if scene is None or (within and face_in(scene.faces, within) is None):
        # A new record even when nothing turns: one that held the key would never be let go.
        turned = replace(photo, pixels=np.ascontiguousarray(np.rot90(photo.pixels, turns)))
        scene = known[turns] = Scene(turned, turns, find_faces(turned, within), Format.of(photo.pixels))
    return scene


def face_in(faces: tuple[Face, ...], box: Box) -> int | None:
    """The index of the face that a box selects: the one it covers best, or lies within."""

    def overlap(face: Box) -> int:
        width = min(face.x + face.width, box.x + box.width) - max(face.x, box.x)
        height = min(face.y + face.height, box.y + box.height) - max(face.y, box.y)
        return max(width, 0) * max(height, 0)

    shares = [
        round(overlap(face.box) / max(1, min(face.box.width * face.box.height, box.width * box.height)), 1)
        for face in faces
    ]
    return int(np.argmax(shares)) if max(shares, default=0) >= 0.3 else None
