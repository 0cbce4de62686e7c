"""Find the server, starting it if need be."""

import json
import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from .address import Address
from .connection import Connection, Progress, silent
from .errors import LinkError, LostError, MalformedError, UnreachableError, VersionError
from .messages import Message

LAUNCH_FILE = "launch.json"
LOG_FILE = "server.log"
START_S = 60.0
RIVAL_S = 2.0  # for a server that has just taken the lock to publish its address
POLL_S = 0.03
END_S = 20.0
EXIT_ALREADY_RUNNING = 3

# Builds of GIMP point these at their own Python, libraries and folders, which would break the server's.
GIMP_VARIABLES = ("PYTHON", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_", "XDG_CACHE_HOME", "XDG_DATA_HOME")
# GIMP is seldom started from the shell in which the user set these.
RECORDED_FOLDERS = ("SUPER_SELFIE_MODELS", "XDG_CACHE_HOME", "XDG_DATA_HOME", "HF_HOME")
# With glibc's usual heap for each thread, one worker cannot reuse the large blocks that another has freed.
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}
# OpenBLAS's threads would spin for a tenth of a second after each call, on the cores that our kernels need.
NO_SPINNING = {"OPENBLAS_THREAD_TIMEOUT": "4"}


@dataclass(frozen=True)
class Launch:
    """How to start the server: recorded by the Python that has it installed, read by GIMP's."""

    python: str
    environment: Mapping[str, str]

    @classmethod
    def of_this_python(cls) -> "Launch":
        libraries = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
        return cls(sys.executable, {**libraries, **_absolute_folders(os.environ)})

    @classmethod
    def read(cls, folder: Path) -> "Launch":
        try:
            saved = json.loads((folder / LAUNCH_FILE).read_bytes())
            return cls(str(saved["python"]), dict(saved["environment"]))
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise UnreachableError(
                "The plug-in does not know how to start its server; run `super-selfie install-plugin` in a terminal."
            ) from error

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / LAUNCH_FILE).write_text(json.dumps(asdict(self)))

    def command(self, name: str) -> str:
        """What the user types for a `super-selfie` command, whose environment is seldom on their PATH."""
        words = [str(Path(self.python).with_name("super-selfie")), name]
        return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def connect(folder: Path, progress: Progress = silent) -> Connection:
    """A connection to the folder's server."""
    try:
        if connection := find(folder):
            return connection
    except VersionError:
        stop(folder)
    return _start(folder, progress)


def find(folder: Path) -> Connection | None:
    """A connection to the folder's server, if that is running."""
    if address := Address.read(folder):
        with suppress(LostError, MalformedError):  # the address is stale
            connection = Connection(address)
            if connection.ask(Message("hello")).fields.get("proof") == address.proof:
                return connection
            connection.close()
    return None


def is_running(folder: Path) -> bool:
    """Whether a server of this release answers."""
    with suppress(LinkError):
        if connection := find(folder):
            connection.close()
            return True
    return False


def stop(folder: Path) -> None:
    """End the folder's server, of whatever release, and wait until its files can be removed."""
    if address := Address.read(folder):
        with suppress(LinkError), closing(Connection(address)) as connection:
            connection.ask(Message("quit"))
            if sys.platform == "win32" and address.pid != os.getpid():
                _await_end(address.pid, folder / LOG_FILE)


if sys.platform == "win32":
    import _winapi

    def _await_end(pid: int, log: Path) -> None:
        """Windows removes no file that a process has open."""
        with suppress(OSError):  # it has ended already
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
            _winapi.WaitForSingleObject(handle, round(1000 * END_S))
            _winapi.CloseHandle(handle)
        # An environment's python.exe only starts the real one, and holds the log a moment longer.
        deadline = time.monotonic() + END_S
        while time.monotonic() < deadline:
            with suppress(PermissionError):
                return log.unlink(missing_ok=True)
            time.sleep(POLL_S)


def _start(folder: Path, progress: Progress) -> Connection:
    launch = Launch.read(folder)
    try:
        return _run(launch, folder, progress)
    except UnreachableError as error:
        # Flatpak shows GIMP the home folder, but not the system's Python. Snap hides both.
        if "FLATPAK_ID" in os.environ or os.environ.get("SNAP_NAME") == "gimp":
            raise UnreachableError(
                f"The server could not start inside this GIMP's sandbox; run `{launch.command('serve')}` in a terminal."
            ) from error
        raise


def _run(launch: Launch, folder: Path, progress: Progress) -> Connection:
    process = _spawn(launch, folder)
    deadline = time.monotonic() + START_S
    while time.monotonic() < deadline:
        progress(0.0, "Starting the server")
        status = process.poll()
        if connection := find(folder):  # also when another GIMP's server won the race
            return connection
        if status == EXIT_ALREADY_RUNNING:
            deadline = min(deadline, time.monotonic() + RIVAL_S)
        elif status is not None:
            cause = _last_line(folder / LOG_FILE) or f"status {status}"
            raise UnreachableError(f"The server could not start ({cause}); run `{launch.command('doctor')}`.")
        time.sleep(POLL_S)
    if process.poll() == EXIT_ALREADY_RUNNING:
        raise UnreachableError(_last_line(folder / LOG_FILE))
    process.kill()
    raise UnreachableError(f"The server did not start in {START_S:g} seconds; run `{launch.command('doctor')}`.")


def _spawn(launch: Launch, folder: Path) -> "subprocess.Popen[bytes]":
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(GIMP_VARIABLES)}
    try:
        with (folder / LOG_FILE).open("wb") as log:
            process = subprocess.Popen(
                [launch.python, "-X", "utf8", "-m", "super_server.server", str(folder.absolute())],
                cwd=folder,
                env={**ONE_HEAP, **NO_SPINNING, **launch.environment, **inherited, **_absolute_folders(inherited)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # it outlives the plug-in, and leaves by itself when idle
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
    except OSError as error:
        raise UnreachableError(
            f"The server could not be started with {launch.python} ({error.strerror}); run `super-selfie serve` in a "
            "terminal, or install SUPER Selfie again if it was moved."
        ) from error
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie behind
    return process


def _absolute_folders(environment: Mapping[str, str]) -> dict[str, str]:
    """The server has another working folder."""
    named = {name: Path(value) for name in RECORDED_FOLDERS if (value := environment.get(name))}
    return {name: str(path.expanduser().absolute()) for name, path in named.items()}


def _last_line(log: Path) -> str:
    return log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
