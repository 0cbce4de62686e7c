"""Fetches previews on a thread, so that the dialog never waits. Only the newest request is worked on."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import lru_cache

from super_link import Analysis, LinkError, Preview, Session, Subject, UnreachableError, launcher
from super_link.connection import Progress
from super_link.records import Box, Edit

QUIET_S = 0.3  # a shorter job shows no progress, which would only flicker
RECONNECT_S = 0.5
ZOOM_MARGIN = 0.6  # round the faces, as a share of the largest one's size


@dataclass(frozen=True)
class Request:
    """area: the (width, height) to fit into. compare: fetch the untouched picture as well."""

    subject: Subject
    edit: Edit
    area: tuple[int, int]
    zoom: bool = False
    compare: bool = False


@dataclass(frozen=True)
class Frame:
    """view: the part of the photo that the previews show."""

    analysis: Analysis
    view: Box
    after: Preview
    before: Preview | None


@dataclass(frozen=True)
class Step:
    """How far a slow request has come."""

    share: float
    stage: str


Event = Frame | Step | LinkError


def fit(view: Box, area: tuple[int, int]) -> tuple[int, int]:
    """The view's size when it just fits the area."""
    scale = min(area[0] / view[2], area[1] / view[3])
    return max(1, round(view[2] * scale)), max(1, round(view[3] * scale))


def around_faces(analysis: Analysis, width: int, height: int) -> Box:
    boxes = [analysis.faces[number - 1].box for number in analysis.chosen]
    margin = round(ZOOM_MARGIN * max(max(box[2:]) for box in boxes))
    left = max(0, min(box[0] for box in boxes) - margin)
    top = max(0, min(box[1] for box in boxes) - margin)
    right = min(width, max(box[0] + box[2] for box in boxes) + margin)
    bottom = min(height, max(box[1] + box[3] for box in boxes) + margin)
    return left, top, right - left, bottom - top


class Previewer:
    """Has the session to itself until `finish` returns. `tell` is called on its thread."""

    def __init__(self, session: Session, tell: Callable[[Event], object]) -> None:
        self._session, self._tell = session, tell
        self._wanted: Request | None = None
        self._changed = threading.Event()
        self._finishing = False
        self._step: Step | None = None
        self._untouched = lru_cache(1)(lambda subject, longest_px, view: session.preview(subject, {}, longest_px, view))
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def show(self, request: Request) -> None:
        if request != self._wanted:
            self._wanted = request
            self._changed.set()

    def finish(self, progress: Progress) -> None:
        """Wait for an analysis that is under way and still wanted, so that it need not start over."""
        self._finishing = True
        self._changed.set()
        while self._thread.is_alive():
            if self._step:
                progress(self._step.share, self._step.stage)
            self._thread.join(0.1)

    def cancel(self) -> None:
        self._wanted = None
        self.finish(lambda share, stage: None)

    def _work(self) -> None:
        while self._changed.wait():
            self._changed.clear()
            if self._finishing or not (request := self._wanted):
                return
            try:
                frame = self._fetch(request)
                self._drop_if_stale(request)
                self._tell(frame)
            except CancelledError:
                pass
            except LinkError as error:
                self._tell(error)
                if isinstance(error, UnreachableError):
                    self._await_server()

    def _fetch(self, request: Request) -> Frame:
        subject, started_at = request.subject, time.monotonic()

        def progress(share: float, stage: str) -> None:
            self._drop_if_stale(request)
            if time.monotonic() - started_at > QUIET_S:
                self._step = Step(share, stage)
                self._tell(self._step)

        analysis = self._session.analyse(subject, progress)
        if self._finishing:
            raise CancelledError
        width, height = subject.photo.pixels.width, subject.photo.pixels.height
        view = around_faces(analysis, width, height) if request.zoom else (0, 0, width, height)
        longest_px = max(fit(view, request.area))
        after = self._session.preview(subject, request.edit, longest_px, view, progress)
        return Frame(analysis, view, after, self._untouched(subject, longest_px, view) if request.compare else None)

    def _drop_if_stale(self, request: Request) -> None:
        """A frame that only lags behind a moving slider is still shown, or none would be until the slider stopped."""
        wanted = self._wanted
        if not wanted or wanted.subject != request.subject:
            raise CancelledError

    def _await_server(self) -> None:
        """Try again once the user has started it by hand."""
        while not self._changed.wait(RECONNECT_S):
            if launcher.is_running(self._session.folder):
                self._changed.set()
