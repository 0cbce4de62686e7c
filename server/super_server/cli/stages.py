"""One photo's way through the library: analyse, render, save. Each stage may run on a thread of its own."""

import os
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

import super_selfie
from super_selfie.core.photo import Array, Box, Photo
from super_selfie.core.results import FaceInfo, Rendering
from super_selfie.errors import NoFaceError, SelfieError
from super_selfie.progress import Progress

from .. import compiling, system
from ..files import PhotoFile, encode, losses, read_photo
from ..files.inputs import shown
from ..files.outputs import FORMATS, Task, write_outputs
from ..files.stamp import Role
from .report import EDITED, UNCHANGED, edit_summary, said_once
from .request import Lens, Request

if TYPE_CHECKING:
    from PIL.Image import Image

    from super_selfie import Portrait

    from .sheet import Sheet


@dataclass(frozen=True)
class Analysed:
    """portrait: or, in a batch, why the photo has none."""

    file: PhotoFile
    portrait: Portrait | str


@dataclass(frozen=True)
class Edited:
    """faces: the boxes of the chosen ones. lines: what was done to them. notes: what may hold for other photos too."""

    file: PhotoFile
    rendering: Rendering
    faces: Sequence[Box]
    lines: Sequence[str]
    notes: Sequence[str]


@dataclass(frozen=True)
class Saved:
    """pair: the contact sheet's thumbnails."""

    outcome: str
    lines: Sequence[str]
    notes: Sequence[str]
    pair: Sequence[Image]


def load_library_meanwhile() -> None:
    """Importing the library takes longer than decoding a photo, and a bad file need not wait for it."""

    def load() -> None:
        with suppress(Exception):  # the main thread meets the same failure, and reports it
            _ = super_selfie.render

    threading.Thread(target=load, daemon=True).start()


@cache
def _say_compiling() -> None:
    with suppress(OSError):
        tqdm.write(f"{compiling.STAGE}.", file=sys.stderr, nolock=True)  # on any thread, so without tqdm's lock


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Turns any failure into one sentence that names the file."""
    try:
        yield
    except CancelledError:
        raise
    except SelfieError as error:
        raise SelfieError(f"{shown(path)}: {error}") from error
    except MemoryError as error:
        raise SelfieError(f"{shown(path)}: Memory ran out; close other programs or scale the photo down.") from error
    except Exception as error:
        if os.environ.get("SUPER_SELFIE_DEBUG"):
            traceback.print_exc()
        raise SelfieError(
            system.complaint()
            or f"{shown(path)}: SUPER Selfie failed with {error!r}; set SUPER_SELFIE_DEBUG=1 for details to report."
        ) from error


def faces_in(path: Path, lens: Lens) -> tuple[FaceInfo, ...]:
    load_library_meanwhile()
    with about(path):
        photo = read_photo(path).photo
        with compiling.announced(_say_compiling):
            return super_selfie.inspect(photo, from_cm=lens.from_cm, focal_mm=lens.focal_mm)


def analyse(
    request: Request, path: Path, references: dict[str, Photo], still: Array | None, progress: Progress
) -> Analysed:
    with about(path):
        file = read_photo(path)
        try:
            with compiling.announced(_say_compiling):
                portrait = super_selfie.analyse(
                    replace(file.photo),  # the library keeps its findings for as long as this record lives
                    face=request.face,
                    from_cm=request.lens.from_cm,
                    focal_mm=request.lens.focal_mm,
                    references=references,
                    keep_still=still,
                    engine=request.engine,
                    steps=request.steps,
                    progress=progress,
                )
        except NoFaceError as error:
            if not request.is_batch:
                raise
            return Analysed(file, str(error))
        return Analysed(file, portrait)


def render(request: Request, path: Path, analysed: Analysed, progress: Progress) -> Edited:
    file, portrait = analysed.file, analysed.portrait
    if isinstance(portrait, str):
        untouched = Rendering(file.photo.pixels, np.full(file.photo.pixels.shape[:2], 255, np.uint8))
        return Edited(file, untouched, [], [], [portrait])
    with about(path), compiling.announced(_say_compiling):
        rendering = super_selfie.render(portrait, request.edit, progress=progress)
    engine = [] if request.engine == "head" else [f"Engine: {portrait.engine}."]
    return Edited(
        file,
        rendering,
        [portrait.faces[number - 1].box for number in portrait.chosen],
        edit_summary(portrait.faces, portrait.chosen, request.edit),
        said_once([*engine, *portrait.notes, *rendering.notes]),
    )


def save(task: Task, edited: Edited, may_copy: bool, sheet: Sheet | None) -> Saved:
    file, rendering = edited.file, edited.rendering
    # By rows, to stop at the first change.
    unchanged = all(map(np.array_equal, rendering.picture, file.photo.pixels, strict=True))
    copied = unchanged and may_copy and task.photo.suffix.lower() in FORMATS
    with about(task.photo):
        result = task.photo.read_bytes() if copied else encode(rendering.picture, task.result, file, rendering.focal_mm)
        encoded: dict[Role, bytes] = {"result": result}
        if task.mask:
            encoded["mask"] = encode(rendering.mask, task.mask, role="mask")
        pair = sheet.pair(file, rendering.picture, edited.faces) if sheet else []
        write_outputs(task, encoded)
    heading = f"{shown(task.photo)} -> {', '.join(map(shown, task.outputs.values()))}{' (copied)' * copied}"
    notes = [*edited.notes, *([] if copied else losses(file, task.result))]
    return Saved(UNCHANGED if unchanged else EDITED, [heading, *edited.lines], notes, pair)
