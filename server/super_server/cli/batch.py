"""Photos through the library. While one is edited, the next is decoded and the last is encoded."""

import os
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np
from tqdm import tqdm

import super_selfie
from super_selfie.errors import NoFaceError, SelfieError
from super_selfie.photo import Array, Box, Photo
from super_selfie.progress import Progress
from super_selfie.records import FaceInfo, Rendering

from .. import compiling, system
from ..files import PhotoFile, encode, losses, read_mask, read_photo
from ..files.inputs import shown
from ..files.outputs import FORMATS, Task, write_outputs, write_sheet
from ..files.stamp import Role
from .report import EDITED, FAILED, UNCHANGED, batch_summary, edit_summary, said_once
from .request import Lens, Request

if TYPE_CHECKING:
    from PIL.Image import Image

    from .sheet import Sheet

ANALYSIS_SHARE = 0.6  # of one photo's stretch of the progress bar


@dataclass(frozen=True)
class _Edited:
    """faces: the boxes of the chosen ones. lines: what was done to them. notes: what may hold for other photos too."""

    rendering: Rendering
    faces: Sequence[Box]
    lines: Sequence[str]
    notes: Sequence[str]


@dataclass(frozen=True)
class _Saved:
    """pair: the contact sheet's thumbnails."""

    outcome: str
    lines: Sequence[str]
    notes: Sequence[str]
    pair: Sequence["Image"]


def _load_library_meanwhile() -> None:
    """Importing the library takes longer than decoding a photo, and a bad file need not wait for it."""

    def load() -> None:
        with suppress(Exception):  # the main thread meets the same failure, and reports it
            _ = super_selfie.render

    threading.Thread(target=load, daemon=True).start()


def _report(text: str, stream: TextIO) -> None:
    with suppress(OSError):  # the reader has left, as `head` does; the photos are still wanted
        tqdm.write(text, file=stream)


@cache
def _say_compiling() -> None:
    with suppress(OSError):
        tqdm.write(f"{compiling.STAGE}.", file=sys.stderr, nolock=True)  # on any thread, so without tqdm's lock


@contextmanager
def _about(path: Path) -> Iterator[None]:
    """Turns any failure into one sentence that names the file."""
    try:
        yield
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
    _load_library_meanwhile()
    with _about(path):
        photo = read_photo(path).photo
        with compiling.announced(_say_compiling):
            return super_selfie.inspect(photo, from_cm=lens.from_cm, focal_mm=lens.focal_mm)


def _edit(
    request: Request, photo: Photo, references: dict[str, Photo], still: Array | None, progress: Progress
) -> _Edited:
    try:
        portrait = super_selfie.analyse(
            photo,
            face=request.face,
            from_cm=request.lens.from_cm,
            focal_mm=request.lens.focal_mm,
            references=references,
            keep_still=still,
            engine=request.engine,
            steps=request.steps,
            progress=lambda share, stage: progress(share * ANALYSIS_SHARE, stage),
        )
    except NoFaceError as error:
        if not request.is_batch:
            raise
        untouched = Rendering(photo.pixels, np.full(photo.pixels.shape[:2], 255, np.uint8))
        return _Edited(untouched, [], [], [str(error)])
    rendering = super_selfie.render(
        portrait,
        request.edit,
        progress=lambda share, stage: progress(ANALYSIS_SHARE + share * (1 - ANALYSIS_SHARE), stage),
    )
    engine = [] if request.engine == "head" else [f"Engine: {portrait.engine}."]
    return _Edited(
        rendering,
        [portrait.faces[number - 1].box for number in portrait.chosen],
        edit_summary(portrait.faces, portrait.chosen, request.edit),
        said_once([*engine, *portrait.notes, *rendering.notes]),
    )


def _save(task: Task, file: PhotoFile, edited: _Edited, may_copy: bool, sheet: "Sheet | None") -> _Saved:
    rendering = edited.rendering
    unchanged = all(map(np.array_equal, rendering.picture, file.photo.pixels))  # by rows, to stop at the first change
    copied = unchanged and may_copy and task.photo.suffix.lower() in FORMATS
    with _about(task.photo):
        result = task.photo.read_bytes() if copied else encode(rendering.picture, task.result, file, rendering.focal_mm)
        encoded: dict[Role, bytes] = {"result": result}
        if task.mask:
            encoded["mask"] = encode(rendering.mask, task.mask, role="mask")
        pair = sheet.pair(file, rendering.picture, edited.faces) if sheet else []
        write_outputs(task, encoded)
    heading = f"{shown(task.photo)} -> {', '.join(map(shown, task.outputs.values()))}{' (copied)' * copied}"
    notes = [*edited.notes, *([] if copied else losses(file, task.result))]
    return _Saved(UNCHANGED if unchanged else EDITED, [heading, *edited.lines], notes, pair)


class _Batch:
    """The state of one run: at most one photo is being decoded, one edited and one encoded.

    Only the main thread prints: Ctrl+C can leave it holding tqdm's lock, for which a worker would wait for ever.
    """

    def __init__(self, request: Request, pool: ThreadPoolExecutor, count: int) -> None:
        self.request, self.pool = request, pool
        self.outcomes: list[str] = []
        self.notes: dict[str, list[Path]] = {}
        self.saving: tuple[Task, Future[_Saved]] | None = None
        self.sheet: Sheet | None = None
        if request.sheet:
            from . import sheet

            self.sheet = sheet.Sheet(count)
        self.references = {}
        for path in request.references:
            with _about(path):
                self.references[shown(path)] = read_photo(path).photo
        self.still = None
        if request.keep_still:
            with _about(request.keep_still):
                self.still = read_mask(request.keep_still)
        self.bar = tqdm(total=count, disable=None, leave=False, bar_format="{percentage:3.0f}% |{bar:24}| {desc}")

    def edit(self, index: int, task: Task, decoding: Future[PhotoFile]) -> None:
        def progress(share: float, stage: str) -> None:
            if self.saving and self.saving[1].done():
                self.finish_saving()
            self.bar.n = index + min(share, 1)
            self.bar.set_description_str(f"{shown(Path(task.photo.name))}: {stage}")

        with self._reporting(task):
            try:
                with _about(task.photo):
                    progress(0, "Reading")
                    file = decoding.result()
                    with compiling.announced(_say_compiling):
                        edited = _edit(self.request, file.photo, self.references, self.still, progress)
            finally:
                self.finish_saving()  # keeps the reports in order
            self.saving = task, self.pool.submit(_save, task, file, edited, self.request.is_batch, self.sheet)

    def finish_saving(self) -> None:
        if not self.saving:
            return
        (task, saving), self.saving = self.saving, None
        with self._reporting(task):
            saved = saving.result()
            _report("\n  ".join([*saved.lines, *([] if self.request.is_batch else saved.notes)]), sys.stdout)
            for note in saved.notes:
                self.notes.setdefault(note, []).append(task.photo)
            self._count(task, saved.outcome, saved.pair)

    @contextmanager
    def _reporting(self, task: Task) -> Iterator[None]:
        try:
            yield
        except SelfieError as error:
            _report(f"Error: {error}", sys.stderr)
            self._count(task, FAILED)

    def _count(self, task: Task, outcome: str, pair: Sequence["Image"] = ()) -> None:
        self.outcomes.append(outcome)
        if self.sheet:
            self.sheet.add(f"{shown(Path(task.photo.name))}\n{outcome}", pair)


def run(request: Request, tasks: Sequence[Task]) -> bool:
    """Do every task that can be done, and say whether that was all of them."""
    _load_library_meanwhile()
    with ThreadPoolExecutor(2) as pool:
        upcoming = pool.submit(read_photo, tasks[0].photo)
        batch = _Batch(request, pool, len(tasks))
        with batch.bar:
            for index, task in enumerate(tasks):
                decoding = upcoming
                if index + 1 < len(tasks):
                    upcoming = pool.submit(read_photo, tasks[index + 1].photo)
                batch.edit(index, task, decoding)
            batch.finish_saving()
    if request.is_batch:
        _report(batch_summary(batch.outcomes, batch.notes), sys.stdout)
    if request.sheet and batch.sheet:
        write_sheet(request.sheet, batch.sheet.encoded(request.sheet), tasks)
    return FAILED not in batch.outcomes
