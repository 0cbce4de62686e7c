"""Split a picture into the person and the background behind them."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..photo import Array, resize
from .matte import Separation


@dataclass(frozen=True, eq=False)
class Cutout:
    """alpha, hole: (H, W) uint8. foreground, plate: like the pixels."""

    alpha: Array
    foreground: Array
    plate: Array
    hole: Array


def cut_out(separation: Separation, pixels: Array) -> Cutout:
    height, width = pixels.shape[:2]
    alpha = resize(np.rint(separation.matte * 255).astype(np.uint8), width, height)
    grown = cv2.dilate((separation.matte > 0).astype(np.uint8), np.ones((7, 7), np.uint8))
    nearest = cv2.distanceTransformWithLabels(grown, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    small = resize(pixels, *grown.shape[::-1])
    hole = cv2.resize(grown, (width, height), interpolation=cv2.INTER_NEAREST)
    plate = np.where(hole[..., None], resize(small[grown == 0][nearest - 1], width, height), pixels)
    return Cutout(alpha, pixels, plate, hole)
