"""Score edits against real second photos: `python -m benchmarks.pairs LIST.csv -o SHEET.jpg`."""

import csv
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click
import cv2
import numpy as np
from tqdm import tqdm

import super_selfie
from super_selfie import Edit, Photo, SelfieError
from super_selfie.core.photo import Array, resize
from super_server.files import encode, read_photo
from super_server.files.outputs import plan, write_files

from .pairs_fidelity import face_widths, invented_share, widths_removed
from .pairs_geometry import Shot, landmark_warp, moved_landmarks
from .pairs_metrics import METRICS, Scorer

METHODS = ("untouched", "landmark warp", "warp to truth's landmarks", "SUPER Selfie")
NUMBERS = ("to", "from", "yaw", "pitch", "roll", "with_body")
TILE_PX = 320
LEAST_PAIRS_FOR_WIDTHS = 10


@dataclass(frozen=True)
class Pair:
    photo: Path
    truth: Path
    edit: Edit
    from_cm: float | None


@dataclass(frozen=True, eq=False)
class Scores:
    """Of one pair. metrics: (method, metric). invented: (method,). widths: (method, width). true_widths: (width,)."""

    metrics: Array
    invented: Array
    widths: Array
    true_widths: Array


def read_pairs(path: Path) -> list[Pair]:
    """The rows of a CSV file, whose paths start from its folder."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
        rows = csv.DictReader(lines, dialect=csv.Sniffer().sniff("".join(lines[:1]), ",;\t"), restval="")
    except (csv.Error, UnicodeDecodeError) as error:
        raise SelfieError(f"{path} is not CSV in UTF-8 with a header, such as photo,truth,to.") from error
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    if not {"photo", "truth"} <= set(rows.fieldnames) <= {"photo", "truth", *NUMBERS}:
        raise SelfieError(f"{path} needs the columns photo and truth, and may have only {', '.join(NUMBERS)} besides.")
    pairs = []
    for row in rows:
        try:
            if None in row:
                raise ValueError("it has more cells than the header")
            if any(row.values()):
                pairs.append(_pair({name: cell.strip() for name, cell in row.items()}, path.parent))
        except (ValueError, SelfieError) as error:
            raise SelfieError(f"{path}, line {rows.line_num}: {error}") from error
    return pairs


def _pair(row: dict[str, str], folder: Path) -> Pair:
    to_cm, from_cm, yaw, pitch, roll, with_body = (float(row[name]) if row.get(name) else None for name in NUMBERS)
    if (to_cm, yaw, pitch, roll) == (None,) * 4:
        raise ValueError("it needs a distance in `to`, or an angle")
    edit = Edit(to_cm, yaw, pitch, roll, with_body=bool(with_body))
    return Pair(folder / row["photo"], folder / row["truth"], edit, from_cm)


def attempts(pair: Pair, engine: Literal["head", "eg3d"]) -> tuple[list[Shot], Shot]:
    """What each of METHODS makes of the photo, and the truth."""
    photo = read_photo(pair.photo).photo
    portrait = super_selfie.analyse(photo, from_cm=pair.from_cm, engine=engine)
    distance_cm = portrait.faces[portrait.chosen[0] - 1].distance_cm
    assert distance_cm is not None
    before, truth = Shot.of(photo), Shot.of(read_photo(pair.truth).photo)
    return [
        before,
        landmark_warp(before, moved_landmarks(before.landmarks_px, distance_cm, pair.edit)),
        landmark_warp(before, truth.landmarks_px[:, :2]),
        Shot.of(Photo(super_selfie.render(portrait, pair.edit).picture, linear=photo.linear)),
    ], truth


def _tile(crop: Array, label: str) -> Array:
    strip = np.full((22, TILE_PX, 3), 255, np.uint8)
    cv2.putText(strip, label, (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    return np.vstack([strip, resize(crop, TILE_PX, TILE_PX)])


def table(title: str, scores: list[Scores]) -> str:
    """A row for each method, in Markdown. Widths are left out where they would mean nothing."""
    with_widths = title == "Undistort" and len(scores) >= LEAST_PAIRS_FOR_WIDTHS
    rows = [[f"{title}, {len(scores)} pairs", *METRICS, "invented: mean, worst", *["widths"] * with_widths]]
    widths, truths = np.array([one.widths for one in scores]), np.array([one.true_widths for one in scores])
    for index, method in enumerate(METHODS):
        psnr, *others = np.mean([one.metrics[index] for one in scores], 0)
        invented = 100 * np.array([one.invented[index] for one in scores])
        row = [method, f"{psnr:.2f}", *(f"{value:.3f}" for value in others)]
        row.append(f"{invented.mean():.1f} %, {invented.max():.1f} %")
        if with_widths:
            row.append(f"{100 * widths_removed(widths[:, 0], widths[:, index], truths):.0f} %")
        rows.append(row)
    header, *lines = (f"| {' | '.join(row)} |\n" for row in rows)
    return "".join([header, "|---" * len(rows[0]) + "|\n", *lines])


def run(pairs: list[Pair], sheet: Path, engine: Literal["head", "eg3d"]) -> int:
    """Print a table for each kind of edit and write the sheet. Returns how many pairs had to be left out."""
    scorer = Scorer()
    scores: dict[str, list[Scores]] = {}
    rows = []
    for pair in tqdm(pairs, disable=None, leave=False):
        try:
            shots, truth = attempts(pair, engine)
        except SelfieError as error:
            tqdm.write(f"Left out {pair.photo}, {pair.truth}: {error}", file=sys.stderr)
            continue
        crops, metrics = scorer.compare(shots, truth)
        invented = np.array([invented_share(shots[0], shot) for shot in shots])
        widths = np.array([face_widths(shot.landmarks_px) for shot in shots])
        score = Scores(metrics, invented, widths, face_widths(truth.landmarks_px))
        turned = any((pair.edit.yaw_deg, pair.edit.pitch_deg, pair.edit.roll_deg))
        scores.setdefault("Rotate" if turned else "Undistort", []).append(score)
        labels = [f"{method}: {psnr:.1f} dB" for method, psnr in zip(METHODS, metrics[:, 0], strict=True)]
        rows.append(np.hstack([_tile(*tile) for tile in zip(crops, [*labels, pair.truth.name], strict=True)]))
    for title, group in scores.items():
        print(table(title, group))
    if rows:
        write_files({sheet: encode(np.vstack(rows), sheet)})
        print(f"Contact sheet: {sheet}")
    return len(pairs) - len(rows)


@click.command()
@click.argument("listing", metavar="LIST.csv", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", "out", default="contact-sheet.png", show_default=True, help="The contact sheet.")
@click.option("--engine", type=click.Choice(["head", "eg3d"]), default="head", show_default=True)
def main(listing: Path, out: str, engine: Literal["head", "eg3d"]) -> None:
    """Edit each photo in the list, and compare the result with its truth.

    The columns are photo and truth, and any of to, from (cm), yaw, pitch, roll (degrees) and with_body (0 or 1).
    Widths are reported for ten undistortions or more.
    """
    try:
        pairs = read_pairs(listing)
        if not pairs:
            raise SelfieError(f"{listing} lists no pairs.")
        (task,) = plan([listing], out, None, [path for pair in pairs for path in (pair.photo, pair.truth)])
        if left_out := run(pairs, task.result, engine):
            raise SelfieError(f"{left_out} of {len(pairs)} pairs are left out of every row.")
    except SelfieError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
