"""Edit a photo through a real server process, as GIMP does. For the installer's check and the benchmarks."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

from super_link import Picture, Session, Subject, launcher
from super_selfie.core.photo import Array, Box, Photo
from super_selfie.edit import Edit

from .arrays import to_array, to_pixels


@contextmanager
def private_session() -> Iterator[Session]:
    """A session with a server of its own, which ends with it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, closing(Session(Path(name))) as session:
        launcher.Launch.of_this_python().write(session.folder)
        try:
            yield session
        finally:
            launcher.stop(session.folder)


def to_picture(photo: Photo, name: str = "") -> Picture:
    return Picture(to_pixels(photo.pixels), name, photo.focal_mm, photo.linear, photo.recorded_size)


def edit_photo(session: Session, photo: Photo, edit: Edit) -> Array:
    """The whole edited picture."""
    picture = photo.pixels.copy()
    if change := session.render(Subject(to_picture(photo)), asdict(edit)).change:
        changed = picture[Box(*change.box).slices]
        changed[:] = to_array(change.picture).reshape(changed.shape)
    return picture
