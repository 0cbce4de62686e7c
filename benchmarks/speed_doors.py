"""One timed run of a photo through the library, the server, the command line or GIMP. Each starts a new process."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import super_selfie
from super_link import Subject, launcher
from super_link.address import server_folder
from super_selfie import Edit, SelfieError
from super_server import remote
from super_server.files import read_photo

PREVIEW_PX = 800
TO_CM, YAW_DEG = 200, 10  # every edit backs the camera away and turns the head
BATCH = 4
COMMAND = str(Path(sys.executable).with_name("super-selfie"))


@dataclass(frozen=True)
class Run:
    """The time of each step, and the peak memory: 0 where that is not measured."""

    seconds: dict[str, float]
    peak_bytes: int = 0


def _timed_s(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def _peak_bytes(pid: int) -> int:
    """Linux's high-water mark. `getrusage` will not do: a child's starts from its parent's."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return 0


def _steps(preview: Callable[[Edit], object], render: Callable[[Edit], object]) -> dict[str, float]:
    """A session in the dialog. No edit comes twice, so that none can be answered from a cache."""
    edits = (Edit(TO_CM, YAW_DEG + step / 4) for step in range(99))
    return {
        "new photo to first preview": _timed_s(lambda: preview(next(edits))),
        "slider move to new preview": median(_timed_s(lambda: preview(next(edits))) for _ in range(9)),
        "first full-size render": _timed_s(lambda: render(next(edits))),
        "each later full-size render": median(_timed_s(lambda: render(next(edits))) for _ in range(3)),
    }


def _library(path: Path, from_cm: float) -> Run:
    photo = read_photo(path).photo
    super_selfie.warm_up()
    portrait = cache(lambda: super_selfie.analyse(photo, from_cm=from_cm))
    seconds = _steps(
        lambda edit: super_selfie.render(portrait(), edit, longest_px=PREVIEW_PX),
        lambda edit: super_selfie.render(portrait(), edit),
    )
    peak_bytes = _peak_bytes(os.getpid())

    def analysis_s(references: int) -> float:
        """Of new records, for which nothing is remembered. The photo is its own reference."""
        given = {str(number): replace(photo) for number in range(references)}
        return _timed_s(lambda: super_selfie.analyse(replace(photo), from_cm=from_cm, references=given))

    alone_s = analysis_s(0)
    return Run({**seconds, "analysis alone": alone_s, "each reference": (analysis_s(2) - alone_s) / 2}, peak_bytes)


def library(path: Path, from_cm: float) -> Run:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_library, path, from_cm).result()


def server(path: Path, from_cm: float) -> Run:
    subject = Subject(remote.to_picture(read_photo(path).photo), from_cm=from_cm)
    with remote.private_session() as session:
        session.warm_up()
        seconds = _steps(
            lambda edit: session.preview(subject, asdict(edit), PREVIEW_PX),
            lambda edit: session.render(subject, asdict(edit)),
        )
        return Run(seconds, _peak_bytes(session.server_pid))


def _command(photos: Sequence[Path], from_cm: float, out: Path) -> tuple[float, int]:
    """The seconds and peak bytes of one call."""
    edit = [f"--from={from_cm}", f"--to={TO_CM}", f"--yaw={YAW_DEG}"]
    start, peak_bytes = time.perf_counter(), 0
    with subprocess.Popen([COMMAND, "rotate", *photos, "-o", out, *edit], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, _peak_bytes(process.pid))
            time.sleep(0.01)
    if process.returncode:
        raise SelfieError("The command line failed for the reason above.")
    return time.perf_counter() - start, peak_bytes


def command_line(path: Path, from_cm: float) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        one_s, _ = _command([path], from_cm, Path(folder))
        batch_s, peak_bytes = _command([path] * BATCH, from_cm, Path(folder))
    further_s = (batch_s - one_s) / (BATCH - 1)
    return Run({"from cold, JPEG to JPEG": one_s, "each further photo in a batch": further_s}, peak_bytes)


def gimp(path: Path, from_cm: float, command: Sequence[str]) -> Run:
    if not shutil.which(command[0]):
        raise SelfieError(f"There is no {command[0]}; name GIMP's command with --gimp, or choose other doors.")
    with tempfile.TemporaryDirectory() as folder:
        profile, times = Path(folder, "profile"), Path(folder, "times.json")
        job = {"photo": str(path), "times": str(times), "from_cm": from_cm, "to_cm": TO_CM, "yaw_deg": YAW_DEG}
        environment = os.environ | {"GIMP3_DIRECTORY": str(profile), "SUPER_SELFIE_BENCHMARK": json.dumps(job)}
        script = f"import runpy; runpy.run_path({str(Path(__file__).with_name('speed_in_gimp.py'))!r})"
        batch = ["-i", "-f", "--batch-interpreter=python-fu-eval", "-b", script, "--quit"]
        subprocess.run([COMMAND, "install-plugin"], env=environment, stdout=subprocess.DEVNULL, check=True)
        try:
            done = subprocess.run([*command, *batch], env=environment, capture_output=True, errors="replace")
        finally:
            launcher.stop(server_folder(profile))
        if not times.exists():
            raise SelfieError(f"GIMP did not finish the benchmark:\n{done.stderr[-2000:]}")
        return Run(json.loads(times.read_bytes()))
