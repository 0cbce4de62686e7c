"""How steady the distance is when a photo is trimmed, framed, scaled or saved again.

python -m benchmarks.distance [--no-exif] PHOTO...
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np

from super_selfie import Box, Photo, inspect
from super_selfie.core.photo import Array, display, resize
from super_server.files import read_photo


def screenshot(rgb: Array) -> Array:
    """The picture on a tall phone's black screen, with a clock above it and buttons below."""
    height, width = rgb.shape[:2]
    bar_px = max(width * 13 // 6 - height, width // 2) // 2
    screen = np.pad(rgb, ((bar_px, bar_px), (0, 0), (0, 0)))
    for text, y in (("9:41        LTE 80%", bar_px // 2), ("Share   Edit   Delete", len(screen) - bar_px // 3)):
        cv2.putText(screen, text, (width // 20, y), 0, width / 500, (255, 255, 255), max(1, width // 300))
    return screen


def saved_again(rgb: Array, quality: int = 70) -> Array:
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR))


def variants(rgb: Array, face: Box) -> Iterator[tuple[str, Array]]:
    """What people do to a picture that leaves its perspective alone."""
    height, width = rgb.shape[:2]
    side = min(width, height)
    yield "trim 8 px", rgb[:, 8:]
    yield "trim width", rgb[:, width // 20 : -(width // 20)]
    yield "trim height", rgb[height // 10 :]
    yield "trim both", rgb[height // 20 : -(height // 20), width // 20 : -(width // 20)]
    x, y = np.clip(np.add(face[:2], np.subtract(face[2:], side) // 2), 0, (width - side, height - side))
    yield "square", rgb[y : y + side, x : x + side]
    yield "border", saved_again(np.pad(rgb, ((side // 16,) * 2,) * 2 + ((0, 0),), constant_values=255), 90)
    yield "bars", saved_again(screenshot(rgb), 90)
    scale = min(0.75, 1080 / max(width, height))
    yield "resized", resize(rgb, round(width * scale), round(height * scale))
    yield "mirrored", rgb[:, ::-1]
    yield "saved again", saved_again(rgb)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path)
@click.option("--no-exif", is_flag=True, help="Strip Exif first. Otherwise every variant keeps it unchanged.")
def main(paths: tuple[Path, ...], no_exif: bool) -> None:
    worst = []
    for path in paths:
        photo = read_photo(path).photo
        rgb = display(photo, max(photo.width, photo.height))
        photo = Photo(rgb) if no_exif else Photo(rgb, photo.focal_mm, recorded_size=photo.recorded_size)
        face = inspect(photo)[0]
        if face.distance_cm is None:
            raise click.ClickException(f"{path}: {face.refusal}")
        changes = {
            name: (inspect(replace(photo, pixels=pixels))[0].distance_cm or np.inf) / face.distance_cm - 1
            for name, pixels in variants(rgb, face.box)
        }
        name = max(changes, key=lambda name: abs(changes[name]))
        worst.append(abs(changes[name]))
        click.echo(f"{path.name:24}{face.distance_cm:4.0f} cm  {changes[name]:+4.0%} {name}")
    click.echo(f"{sum(one <= 0.15 for one in worst)} of {len(worst)} within 15 %; the worst {max(worst):.0%}")


if __name__ == "__main__":
    main()
