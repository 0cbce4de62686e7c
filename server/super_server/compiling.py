"""Say when Numba compiles the library's kernels. That takes many seconds, once after each install."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress

from super_link.connection import Progress

STAGE = "Compiling the renderer for this computer, only this once"


@contextmanager
def announced(say: Callable[[], object]) -> Iterator[None]:
    """Calls `say` at the first kernel that is not in Numba's cache, on whichever thread needs that kernel."""
    import numba  # slow, and the server answers `hello` without it

    unsaid = [say]

    class Listener(numba.core.event.Listener):  # type: ignore[misc]
        def on_start(self, event: object) -> None:
            while unsaid:  # Numba compiles on one thread at a time
                unsaid.pop()()

        def on_end(self, event: object) -> None:
            pass

    with numba.core.event.install_listener("numba:compile", Listener()):
        yield


@contextmanager
def as_stage(progress: Progress) -> Iterator[Progress]:
    """The same progress, but with STAGE from the first compilation on: more follow, and they are most of the wait."""
    done, compiling = 0.0, False

    def report(share: float, stage: str) -> None:
        nonlocal done
        done = share
        progress(share, STAGE if compiling else stage)

    def begin() -> None:
        nonlocal compiling
        compiling = True
        with suppress(CancelledError):  # this may be the thread of another job, which goes on
            progress(done, STAGE)

    with announced(begin):
        yield report
