"""Time every way in, in units of R: `python -m benchmarks.speed`."""

import os
import platform
import shlex
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import median

import click
import cv2
import numpy as np
from matplotlib.cbook import get_sample_data

import super_selfie
from super_link import LinkError
from super_selfie import Photo, SelfieError
from super_selfie.core.photo import Array, display
from super_selfie.detection.faces import find_faces
from super_server.files import encode, read_photo

from . import speed_doors

FACE_SHARE = {"filling": 0.5, "small": 0.1}  # brow to chin, of the frame's height
FACE_SHARE_AT_1_CM = 14  # through a phone's lens
DOORS = ("library", "server", "cli", "gimp")


def unit_s() -> float:
    """R: one bicubic remap of a 12 MP RGB frame."""
    frame = np.random.default_rng(0).integers(0, 256, (4000, 3000, 3), np.uint8)
    xs, ys = np.meshgrid(np.arange(3000, dtype=np.float32) * 0.99, np.arange(4000, dtype=np.float32) * 0.99)
    times_s = []
    for _ in range(7):
        start = time.perf_counter()
        cv2.remap(frame, xs, ys, cv2.INTER_CUBIC)
        times_s.append(time.perf_counter() - start)
    return median(times_s)


def scene(portrait: Photo, megapixels: float, face_share: float) -> Array:
    """A 3:4 frame with the portrait's face at that size, standing on its lower edge before a textured wall."""
    rgb = display(portrait, 4000)
    faces = find_faces(Photo(rgb))
    if not faces:
        raise SelfieError("The benchmark's photo has no face; choose another.")
    face = faces[0].box
    height = round((megapixels * 1e6 * 4 / 3) ** 0.5)
    width = round(height * 3 / 4)
    scale = face_share * height / face.height
    x_px = width / 2 - (face.x + face.width / 2) * scale
    y_px = max(0.45 * height - (face.y + face.height / 2) * scale, height - (len(rgb) - 1) * scale)

    random = np.random.default_rng(0)
    frame = cv2.resize(random.integers(90, 160, (200, 150, 3), np.uint8), (width, height))
    placing = np.array([[scale, 0, x_px], [0, scale, y_px]])
    cv2.warpAffine(rgb, placing, (width, height), frame, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
    # An enlarged picture has no grain, and would be quicker to decode and encode than a photo.
    return cv2.add(frame, random.integers(0, 6, frame.shape, np.uint8))


def rows(label: str, runs: list[speed_doors.Run], r_s: float) -> list[str]:
    """The medians of the runs, and the highest peak."""
    lines = []
    for step in runs[0].seconds:
        seconds = median(run.seconds[step] for run in runs)
        lines.append(f"| {label} | {step} | {seconds / r_s:.1f} R | {seconds * 1000:.0f} ms |")
    if peak_bytes := max(run.peak_bytes for run in runs):
        lines.append(f"| {label} | peak memory | | {peak_bytes / 1e9:.2f} GB |")
    return lines


@click.command(context_settings={"show_default": True})
@click.option("--door", "doors", multiple=True, type=click.Choice(DOORS), default=DOORS)
@click.option("--megapixels", "sizes", multiple=True, type=click.FloatRange(0.1, 250), default=[1, 12, 48])
@click.option("--face", "faces", multiple=True, type=click.Choice(list(FACE_SHARE)), default=list(FACE_SHARE))
@click.option("--repeat", type=click.IntRange(1), default=3, help="Runs to take the median of.")
@click.option("--photo", type=click.Path(path_type=Path), help="A portrait to make the frames from.")
@click.option("--gimp", default="gimp-console", help="The command that starts GIMP 3 without a window.")
def main(doors: list[str], sizes: list[float], faces: list[str], repeat: int, photo: Path | None, gimp: str) -> None:
    """Print a Markdown table. Repeat --door, --megapixels or --face to choose several."""
    measure: dict[str, Callable[[Path, float], speed_doors.Run]] = {
        "library": speed_doors.library,
        "server": speed_doors.server,
        "cli": speed_doors.command_line,
        "gimp": lambda path, from_cm: speed_doors.gimp(path, from_cm, shlex.split(gimp)),
    }
    try:
        portrait = read_photo(photo or Path(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))).photo
        super_selfie.warm_up()  # as the installer does
        units_s = [unit_s()]
        print(f"On {os.cpu_count()} cores, {platform.system()} {platform.machine()}\n")
        print("| photo | through | step | in R | measured |\n|---|---|---|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "selfie.jpg")
            for megapixels, face in product(sizes, faces):
                path.write_bytes(encode(scene(portrait, megapixels, FACE_SHARE[face]), path))
                for door in doors:
                    runs = [measure[door](path, FACE_SHARE_AT_1_CM / FACE_SHARE[face]) for _ in range(repeat)]
                    units_s.append(unit_s())  # a machine's pace drifts over a long run
                    r_s = median(units_s[-2:])
                    print(*rows(f"{megapixels:g} MP, {face} face | {door}", runs, r_s), sep="\n", flush=True)
        print(f"\nR was {min(units_s) * 1000:.0f} to {max(units_s) * 1000:.0f} ms")
    except (SelfieError, LinkError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
