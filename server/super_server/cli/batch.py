"""Photos through the stages. While one is rendered, the next is analysed and the last is saved."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tqdm import tqdm

from super_selfie.errors import SelfieError

from ..files import read_mask, read_photo
from ..files.inputs import shown
from ..files.outputs import Task, write_sheet
from . import stages
from .report import FAILED, batch_summary
from .request import Request
from .stages import Analysed, Saved, about

if TYPE_CHECKING:
    from PIL.Image import Image

    from .sheet import Sheet

ANALYSIS_SHARE = 0.6  # of one photo's stretch of the progress bar
REFRESH_S = 0.1


def _report(text: str, stream: TextIO) -> None:
    with suppress(OSError):  # the reader has left, as `head` does; the photos are still wanted
        tqdm.write(text, file=stream)


class _Batch:
    """The state of one run: at most one photo is being analysed, one rendered and one saved.

    Only the main thread takes tqdm's lock: Ctrl+C can leave it holding that, and a worker would wait for ever.
    """

    def __init__(self, request: Request, tasks: Sequence[Task]) -> None:
        self.request, self.tasks = request, tasks
        self.outcomes: list[str] = []
        self.notes: dict[str, list[Path]] = {}
        self.sheet: Sheet | None = None
        if request.sheet:
            from . import sheet

            self.sheet = sheet.Sheet(len(tasks))
        self._references = {}
        for path in request.references:
            with about(path):
                self._references[shown(path)] = read_photo(path).photo
        self._still = None
        if request.keep_still:
            with about(request.keep_still):
                self._still = read_mask(request.keep_still)
        self._pool, self._closed = ThreadPoolExecutor(2), False
        self._analyses: dict[int, Future[Analysed]] = {}
        self._analysis_at = 0.0, "Reading"
        self._saving: tuple[Task, Future[Saved]] | None = None
        self._bar = tqdm(total=len(tasks), disable=None, leave=False, bar_format="{percentage:3.0f}% |{bar:24}| {desc}")

    def edit(self, index: int) -> None:
        task = self.tasks[index]

        def progress(share: float, stage: str) -> None:
            self._show(index, ANALYSIS_SHARE + share * (1 - ANALYSIS_SHARE), stage)

        self._await_analysis(index)
        if index + 1 < len(self.tasks) and self.request.engine == "head":  # two of eg3d's would not fit in memory
            self._start_analysis(index + 1)
        with self._reporting(task):
            try:
                edited = stages.render(self.request, task.photo, self._analyses.pop(index).result(), progress)
            finally:
                self.finish_saving()  # keeps the reports in order
            self._saving = task, self._pool.submit(stages.save, task, edited, self.request.is_batch, self.sheet)

    def close(self) -> None:
        """A photo that is being saved is finished; one that is being analysed is not."""
        self._closed = True
        self._bar.close()
        self._pool.shutdown(wait=False)
        if self._saving:
            wait([self._saving[1]])

    def _start_analysis(self, index: int) -> None:
        def progress(share: float, stage: str) -> None:
            if self._closed:
                raise CancelledError
            self._analysis_at = share * ANALYSIS_SHARE, stage

        self._analysis_at = 0.0, "Reading"
        arguments = self.request, self.tasks[index].photo, self._references, self._still, progress
        self._analyses[index] = self._pool.submit(stages.analyse, *arguments)

    def _await_analysis(self, index: int) -> None:
        if index not in self._analyses:
            self._start_analysis(index)
        while not self._analyses[index].done():
            self._show(index, *self._analysis_at)
            wait([self._analyses[index]], REFRESH_S)

    def _show(self, index: int, share: float, stage: str) -> None:
        if self._saving and self._saving[1].done():
            self.finish_saving()
        self._bar.n = index + min(share, 1)
        self._bar.set_description_str(f"{shown(Path(self.tasks[index].photo.name))}: {stage}")

    def finish_saving(self) -> None:
        if not self._saving:
            return
        task, saving = self._saving
        wait([saving])  # first, so that after Ctrl+C here `close` still waits for the file
        self._saving = None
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

    def _count(self, task: Task, outcome: str, pair: Sequence[Image] = ()) -> None:
        self.outcomes.append(outcome)
        if self.sheet:
            self.sheet.add(f"{shown(Path(task.photo.name))}\n{outcome}", pair)


def run(request: Request, tasks: Sequence[Task]) -> bool:
    """Do every task that can be done, and say whether that was all of them."""
    stages.load_library_meanwhile()
    with closing(_Batch(request, tasks)) as batch:
        for index in range(len(tasks)):
            batch.edit(index)
        batch.finish_saving()
    if request.is_batch:
        _report(batch_summary(batch.outcomes, batch.notes), sys.stdout)
    if request.sheet and batch.sheet:
        write_sheet(request.sheet, batch.sheet.encoded(request.sheet), tasks)
    return FAILED not in batch.outcomes
