"""Photos through the library. While one is edited, the next is decoded and the last is encoded."""

import os
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

import super_selfie
from super_selfie.errors import SelfieError
from super_selfie.photo import Photo
from super_selfie.progress import Progress
from super_selfie.records import FaceInfo, Rendering

from . import system
from .cli_report import edit_summary, shown
from .cli_request import Lens, Request
from .files import PhotoFile, encode, losses, read_photo
from .files_outputs import Task, write_outputs
from .files_stamp import Role

ANALYSIS_SHARE = 0.6  # of one photo's stretch of the progress bar


def _load_library_meanwhile() -> None:
    """Importing the library takes longer than decoding a photo, and a bad file need not wait for it."""

    def load() -> None:
        with suppress(Exception):  # the main thread meets the same failure, and reports it
            _ = super_selfie.render

    threading.Thread(target=load, daemon=True).start()


def _report(text: str, stream: TextIO) -> None:
    with suppress(OSError):  # the reader has left, as `head` does; the photos are still wanted
        tqdm.write(text, file=stream)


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
        return super_selfie.inspect(photo, from_cm=lens.from_cm, focal_mm=lens.focal_mm)


def _edit(
    request: Request, photo: Photo, references: dict[str, Photo], progress: Progress
) -> tuple[Rendering, list[str]]:
    """The result, and what to tell the user about it."""
    portrait = super_selfie.analyse(
        photo,
        face=request.face,
        from_cm=request.lens.from_cm,
        focal_mm=request.lens.focal_mm,
        references=references,
        engine=request.engine,
        steps=request.steps,
        progress=lambda share, stage: progress(share * ANALYSIS_SHARE, stage),
    )
    rendering = super_selfie.render(
        portrait,
        request.edit,
        progress=lambda share, stage: progress(ANALYSIS_SHARE + share * (1 - ANALYSIS_SHARE), stage),
    )
    lines = edit_summary(portrait.faces, portrait.chosen, request.edit)
    if request.engine != "head":
        lines.append(f"Engine: {portrait.engine}.")
    return rendering, [*lines, *portrait.notes, *rendering.notes]


def _save(task: Task, file: PhotoFile, rendering: Rendering, lines: list[str]) -> str:
    """Write the task's files, and return the report."""
    with _about(task.photo):
        encoded: dict[Role, bytes] = {"result": encode(rendering.picture, task.result, file, rendering.focal_mm)}
        if task.mask:
            encoded["mask"] = encode(rendering.mask, task.mask, role="mask")
        write_outputs(task, encoded)
    heading = f"{shown(task.photo)} -> {', '.join(map(shown, task.outputs.values()))}"
    return "\n  ".join([heading, *lines, *losses(file, task.result)])


class _Batch:
    """The state of one run: at most one photo is being decoded, one edited and one encoded.

    Only the main thread prints: Ctrl+C can leave it holding tqdm's lock, for which a worker would wait for ever.
    """

    def __init__(self, request: Request, pool: ThreadPoolExecutor, count: int) -> None:
        self.request, self.pool, self.failures = request, pool, 0
        self.saving: Future[str] | None = None
        self.references = {}
        for path in request.references:
            with _about(path):
                self.references[shown(path)] = read_photo(path).photo
        self.bar = tqdm(total=count, disable=None, leave=False, bar_format="{percentage:3.0f}% |{bar:24}| {desc}")

    def edit(self, index: int, task: Task, decoding: Future[PhotoFile]) -> None:
        def progress(share: float, stage: str) -> None:
            if self.saving and self.saving.done():
                self.finish_saving()
            self.bar.n = index + min(share, 1)
            self.bar.set_description_str(f"{shown(Path(task.photo.name))}: {stage}")

        with self._reporting():
            try:
                with _about(task.photo):
                    progress(0, "Reading")
                    file = decoding.result()
                    rendering, lines = _edit(self.request, file.photo, self.references, progress)
            finally:
                self.finish_saving()  # keeps the reports in order
            self.saving = self.pool.submit(_save, task, file, rendering, lines)

    def finish_saving(self) -> None:
        saving, self.saving = self.saving, None
        with self._reporting():
            if saving:
                _report(saving.result(), sys.stdout)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except SelfieError as error:
            self.failures += 1
            _report(f"Error: {error}", sys.stderr)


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
    if batch.failures and len(tasks) > 1:
        _report(f"{batch.failures} of {len(tasks)} photos could not be edited.", sys.stderr)
    return not batch.failures
