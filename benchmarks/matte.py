"""How well the outline of the head is found, with and without MODNet.

    python -m benchmarks.matte PHOTO...

Each photo must show one person before a plain backdrop. Keying that out gives the truth, and the person is then laid
over other pictures.
"""

import os
import tempfile
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import click
import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes
from skimage import data

from super_selfie.core.masks import touching
from super_selfie.core.photo import Array, Photo, display, resize
from super_selfie.detection.faces import find_faces
from super_selfie.detection.landmarks import eye_spacing_px
from super_selfie.geometry.camera import EYE_SPACING_CM
from super_selfie.matting import modnet_file
from super_selfie.matting.separation import separate
from super_server.files import read_photo

BACKDROPS = ("coffee", "rocket", "brick")


def key(rgb: Array, landmarks_px: Array) -> Array:
    """(h, w) alpha, true above the chin: how far each pixel is from a smooth surface through the margins."""
    ys, xs = np.meshgrid(*(np.linspace(-1, 1, side) for side in rgb.shape[:2]), indexing="ij")
    terms = np.stack([xs**i * ys**j for i in range(3) for j in range(3)], -1)
    margins = ((abs(xs) > 0.7) | (ys < -0.97)) & (np.arange(len(rgb))[:, None] < landmarks_px[152, 1])
    backdrop = terms @ np.linalg.lstsq(terms[margins], rgb[margins], rcond=None)[0]
    alpha = ((abs(rgb - backdrop).max(2) - 15) / 30).clip(0, 1)
    face = cv2.fillConvexPoly(np.zeros(alpha.shape, np.uint8), cv2.convexHull(landmarks_px[:, :2].astype("i4")), (1,))
    solid = binary_fill_holes(touching(alpha > 0.5, face > 0))
    return np.asarray(np.maximum(alpha, cv2.erode(solid.view(np.uint8), np.ones((15, 15), np.uint8))))


def miss_cm2(rgb: Array, truth: Array, landmarks_px: Array) -> tuple[float, float]:
    """The area above the mouth that is given to the wrong side, and the seconds that the matte took."""
    photo = Photo(rgb)
    faces, start = find_faces(photo), perf_counter()
    matte = separate(photo, faces, 0).matte
    seconds = perf_counter() - start
    wrong = abs(resize(matte, photo.width, photo.height) - truth)[: int(landmarks_px[13, 1])]
    return float(wrong.sum() * (EYE_SPACING_CM / eye_spacing_px(landmarks_px)) ** 2), seconds


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path)
def main(paths: tuple[Path, ...]) -> None:
    if not modnet_file.is_ready():
        raise click.ClickException("MODNet is not in use; see `super-selfie models`.")
    results: dict[str, list[tuple[float, ...]]] = {}
    for path in paths:
        rgb = display(read_photo(path).photo, 1000)
        landmarks_px = find_faces(Photo(rgb))[0].landmarks_px
        assert landmarks_px is not None
        truth = key(rgb, landmarks_px)
        # Clothes may have the backdrop's colour, so below the chin the photo's own matte stands in.
        chin = int(landmarks_px[152, 1])
        with tempfile.TemporaryDirectory() as empty:
            without = patch.dict(os.environ, SUPER_SELFIE_MODELS=empty)
            with without:
                truth[chin:] = resize(separate(Photo(rgb), find_faces(Photo(rgb)), 0).matte, *truth.shape[::-1])[chin:]
            for name in ("plain", *BACKDROPS):
                behind = rgb if name == "plain" else np.atleast_3d(resize(getattr(data, name)(), *truth.shape[::-1]))
                picture = np.rint(behind + (rgb - behind.astype(float)) * truth[..., None]).astype(np.uint8)
                with without:
                    plain = miss_cm2(picture, truth, landmarks_px)
                results.setdefault(name, []).append((*plain, *miss_cm2(picture, truth, landmarks_px)))
    for name, rows in results.items():
        area, seconds, modnet_area, modnet_seconds = np.array(rows).T
        click.echo(
            f"{name:8}{area.mean():5.1f} cm2 without, {modnet_area.mean():5.1f} with MODNet, which is better on "
            f"{(modnet_area < area).sum()} of {len(rows)}, in {np.median(modnet_seconds / seconds):.1f} x the time"
        )


if __name__ == "__main__":
    main()
