"""Fetches previews on a thread, so that the dialog never waits. Only the newest request is worked on."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass

from super_link import Analysis, LinkError, Preview, Session, Subject, UnreachableError, launcher
from super_link.connection import Progress
from super_link.records import Edit

QUIET_S = 0.3  # a shorter job shows no progress, which would only flicker
RECONNECT_S = 0.5
SETTLE_S = 0.2  # a slider must rest this long before a slow, sharp picture is begun


@dataclass(frozen=True)
class Request:
    """sizes_px: the longest sides to render at, in turn, for as long as the request is the newest."""

    subject: Subject
    edit: Edit
    sizes_px: tuple[int, ...]


@dataclass(frozen=True)
class Frame:
    """A picture of the whole photo."""

    analysis: Analysis
    preview: Preview


@dataclass(frozen=True)
class Step:
    """How far a slow request has come."""

    share: float
    stage: str


Event = Frame | Step | LinkError


class Previewer:
    """Has the session to itself until `finish` returns. `tell` is called on its thread."""

    def __init__(self, session: Session, tell: Callable[[Event], object]) -> None:
        self._session, self._tell = session, tell
        self._wanted: Request | None = None
        self._changed = threading.Event()
        self._finishing = False
        self._step: Step | None = None
        self._shown: Request | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def show(self, request: Request | None) -> None:
        """None drops what was asked for before."""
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
            if self._finishing:
                return
            try:
                if request := self._wanted:
                    self._serve(request)
            except CancelledError:
                pass
            except LinkError as error:
                self._tell(error)
                if isinstance(error, UnreachableError):
                    self._await_server()

    def _serve(self, request: Request) -> None:
        shown, self._shown = self._shown, None
        # After a mere zoom, the quick picture would be a step back.
        zoomed = shown and (shown.subject, shown.edit) == (request.subject, request.edit)
        for longest_px in request.sizes_px[-1:] if zoomed else request.sizes_px:
            frame = self._fetch(request, longest_px)
            self._drop_if_stale(request)
            self._tell(frame)
            self._shown = request
            if self._changed.wait(0 if longest_px == request.sizes_px[-1] else SETTLE_S):
                return

    def _fetch(self, request: Request, longest_px: int) -> Frame:
        subject, started_at = request.subject, time.monotonic()

        def progress(share: float, stage: str) -> None:
            self._drop_if_stale(request)
            if time.monotonic() - started_at > QUIET_S:
                self._step = Step(share, stage)
                self._tell(self._step)

        analysis = self._session.analyse(subject, progress)
        if self._finishing:
            raise CancelledError
        return Frame(analysis, self._session.preview(subject, request.edit, longest_px, progress=progress))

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
