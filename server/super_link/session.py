"""The calls that a client makes. A server that left, died or forgot the photo is replaced without a word."""

from collections.abc import Callable, Iterator, Set
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from . import launcher
from .connection import Connection, Progress, silent
from .errors import LostError, UnknownIdError
from .messages import Message, Pixels
from .records import Analysis, Box, Change, Edit, Face, Patch, Patched, Preview, Result, Subject

T = TypeVar("T")


class Session:
    """Talks to the server of `folder`, from one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._connection: Connection | None = None
        self._analysed: tuple[Subject, Analysis] | None = None

    def analyse(self, subject: Subject, progress: Progress = silent) -> Analysis:
        return self._retry(lambda: self._analysis(subject, progress))

    def preview(
        self, subject: Subject, edit: Edit, longest_px: int, view: Box | None = None, progress: Progress = silent
    ) -> Preview:
        """The edited photo, or the part of it in `view`, at most `longest_px` long."""
        reply = self._edit("preview", subject, {"edit": edit, "longest_px": longest_px, "view": view}, progress)
        picture, mask = reply.pixels
        return Preview(picture, mask, tuple(reply.fields["notes"]))

    def render(self, subject: Subject, edit: Edit, progress: Progress = silent) -> Result:
        reply = self._edit("render", subject, {"edit": edit}, progress)
        change = Change(tuple(reply.fields["box"]), *reply.pixels) if reply.pixels else None
        return Result(change, reply.fields["focal_mm"], tuple(reply.fields["notes"]))

    @contextmanager
    def render_patches(self, subject: Subject, edit: Edit, progress: Progress = silent) -> Iterator[Patched]:
        """The same a little at a time. The session takes no other call until the `with` block ends."""
        reply = self._edit("render-patches", subject, {"edit": edit}, progress).fields
        with closing(self):  # some patches may be left unread
            connection = self._connect(progress)
            messages = (connection.next_message() for _ in range(reply["patches"]))
            patches = (Patch(each.fields["block"], tuple(each.fields["box"]), each.pixels[0]) for each in messages)
            box = reply["box"] and tuple(reply["box"])
            yield Patched(box, patches, reply["checksums"], reply["focal_mm"], tuple(reply["notes"]))

    def blend(self, warp: Pixels, fill: Pixels, mask: Pixels, progress: Progress = silent) -> Pixels:
        return self._retry(lambda: self._ask(Message("blend", {}, (warp, fill, mask)), progress)).pixels[0]

    def warm_up(self, progress: Progress = silent) -> None:
        """Return once the server has loaded its models."""
        self._retry(lambda: self._ask(Message("warm-up"), progress))

    @property
    def server_pid(self) -> int:
        return self._connect(silent).address.pid

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _edit(self, kind: str, subject: Subject, fields: dict[str, Any], progress: Progress) -> Message:
        def attempt() -> Message:
            return self._ask(Message(kind, {"id": self._analysis(subject, progress).id, **fields}), progress)

        return self._retry(attempt)

    def _analysis(self, subject: Subject, progress: Progress) -> Analysis:
        if not self._analysed or self._analysed[0] != subject:
            reply = self._ask(_analyse_request(subject), progress).fields
            faces = tuple(Face(**{**face, "box": tuple(face["box"])}) for face in reply["faces"])
            analysis = Analysis(reply["id"], faces, tuple(reply["chosen"]), reply["engine"], tuple(reply["notes"]))
            self._analysed = subject, analysis
        return self._analysed[1]

    def _retry(self, attempt: Callable[[], T]) -> T:
        """Only once: a job that kills the server would kill the next one too."""
        with suppress(LostError, UnknownIdError):
            return attempt()
        self._analysed = None
        return attempt()

    def _connect(self, progress: Progress) -> Connection:
        self._connection = self._connection or launcher.connect(self.folder, progress)
        return self._connection

    def _ask(self, request: Message, progress: Progress) -> Message:
        try:
            return self._connect(progress).ask(request, progress)
        except BaseException:
            self.close()
            raise


def _analyse_request(subject: Subject) -> Message:
    pictures = (subject.photo, *subject.references)
    fields = {
        "photos": [
            {"name": each.name, "focal_mm": each.focal_mm, "linear": each.linear, "recorded_size": each.recorded_size}
            for each in pictures
        ],
        # A list in `face` is a box.
        **({"faces": sorted(subject.face)} if isinstance(subject.face, Set) else {"face": subject.face}),
        "from_cm": subject.from_cm,
        "engine": subject.engine,
        "steps": subject.steps,
    }
    still = (subject.keep_still,) if subject.keep_still else ()
    return Message("analyse", {**fields, "keep_still": bool(still)}, (*(each.pixels for each in pictures), *still))
