"""Which pixels belong to the chosen person."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..photo import Array, Photo
from . import mesh
from .crops import Square, View
from .faces import Face
from .networks import SEGMENTER


@dataclass(frozen=True, eq=False)
class Separation:
    """matte, others: (h, w) float32 over the whole frame. eye_px: the eyes' spacing at that size."""

    matte: Array
    others: Array | None
    eye_px: float


def separate(photo: Photo, faces: tuple[Face, ...], index: int) -> Separation:
    view = View.of(photo, 1024)
    square = Square(complex(photo.width - 1, photo.height - 1) / 2, max(photo.width, photo.height))
    person = SEGMENTER(view.crop(square, 256, cv2.BORDER_REPLICATE))[0].reshape(256, 256)
    matte = cv2.warpAffine(person, view.crop_to(view.rgb.shape, square, 256), view.rgb.shape[1::-1], borderMode=1)
    points = faces[index].landmarks_px
    assert points is not None
    return Separation(np.clip(2 * matte - 0.5, 0, 1), None, mesh.eye_spacing_px(points) * matte.shape[1] / photo.width)
