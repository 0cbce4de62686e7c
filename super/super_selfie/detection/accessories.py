"""The rigid things on and around a face. They belong to the person, whatever the segmenter makes of them."""

from dataclasses import dataclass

import numpy as np

from ..core.photo import Array, Photo
from . import anatomy
from .glasses import find_glasses
from .hands import find_hands
from .rods import find_rod


@dataclass(frozen=True, eq=False)
class Accessories:
    """In the photo's pixels.

    in_front_px: (K, 2) points round each convex part of what stands in front of the face: glasses, or a pen.
    hands_px: (21, 2) landmarks of each hand.
    """

    in_front_px: tuple[Array, ...]
    hands_px: tuple[Array, ...]


def find_accessories(photo: Photo, landmarks_px: Array) -> Accessories:
    parts_px = []
    if (frames_px := find_glasses(photo, landmarks_px)) is not None:
        parts_px += [*frames_px, np.vstack([frames_px.mean(1), landmarks_px[[anatomy.GLABELLA, anatomy.BRIDGE], :2]])]
    if (rod_px := find_rod(photo, landmarks_px)) is not None:
        parts_px.append(rod_px)
    return Accessories(tuple(parts_px), tuple(find_hands(photo, landmarks_px)))
