"""The analyses that the server keeps, so that a second edit of a photo costs only a render."""

import secrets
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from super_link.errors import UnknownIdError
from super_selfie.core.photo import Photo

if TYPE_CHECKING:
    from super_selfie import Portrait

MAX_ANALYSES = 3
MAX_PHOTO_BYTES = 80_000_000  # two phone photos; the newest analysis stays whatever its size


@dataclass(frozen=True)
class Kept:
    """An analysis and what it was made from."""

    photos: tuple[Photo, ...]
    options: Hashable
    portrait: Portrait
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class Recent:
    """Drops the analysis that was used longest ago. Safe on any thread."""

    def __init__(self) -> None:
        self._kept: dict[str, Kept] = {}  # most recently used last
        self._lock = threading.Lock()

    def get(self, analysis_id: str) -> Kept:
        with self._lock:
            if analysis_id not in self._kept:
                raise UnknownIdError("The server no longer holds this photo; run the filter again.")
            kept = self._kept[analysis_id] = self._kept.pop(analysis_id)
            return kept

    def recognise(self, photo: Photo) -> Photo:
        """The same photo as an object already held, whose faces and matte the library still knows; else `photo`."""
        with self._lock:
            held = {other for kept in self._kept.values() for other in kept.photos}
        return next((other for other in held if _same(photo, other)), photo)

    def find(self, photos: tuple[Photo, ...], options: Hashable) -> Kept | None:
        with self._lock:
            return next(
                (kept for kept in self._kept.values() if (kept.photos, kept.options) == (photos, options)), None
            )

    def make_room(self, photos: Sequence[Photo]) -> None:
        """Call before analysing them, so that the old and the new do not fill memory together."""
        with self._lock:
            self._trim(photos)

    def add(self, kept: Kept) -> None:
        with self._lock:
            self._trim(kept.photos)
            self._kept[kept.id] = kept

    def _trim(self, photos: Sequence[Photo]) -> None:
        while self._kept:
            held = {*photos, *(photo for kept in self._kept.values() for photo in kept.photos)}
            if len(self._kept) < MAX_ANALYSES and sum(photo.pixels.nbytes for photo in held) <= MAX_PHOTO_BYTES:
                return
            del self._kept[next(iter(self._kept))]


def _same(first: Photo, second: Photo) -> bool:
    def facts(photo: Photo) -> tuple[object, ...]:
        return photo.focal_mm, photo.linear, photo.recorded_size, photo.pixels.shape, photo.pixels.dtype

    # Row by row, so that another frame of a burst is told apart at once.
    return facts(first) == facts(second) and all(map(np.array_equal, first.pixels, second.pixels, strict=True))
