"""Finds the hands around a face, with MediaPipe's palm detector and hand landmarks."""

import numpy as np

from ..core.photo import Array, Photo
from .crops import ScaledCopy, Square, as_complex, as_xy
from .landmarks import square_around
from .networks import HAND, PALMS

# The wrist is point 0; then four points along the thumb, and along each finger.
_PALM = [(0, 1, 5), (0, 5, 9), (0, 9, 13), (0, 13, 17)]
BONES = np.array(_PALM + [(joint, joint + 1, joint + 1) for joint in range(1, 20) if joint % 4])  # as triangles
_ANCHORS = np.concatenate(
    [
        ((np.arange(cells) + 1j * np.arange(cells)[:, None] + 0.5 + 0.5j) / cells).repeat(count)
        for cells, count in ((24, 2), (12, 6))
    ]
)
_LEAST_PALM_LOGIT, _LEAST_PRESENCE, _TRIES = -1.5, 0.85, 3


def find_hands(photo: Photo, landmarks_px: Array) -> list[Array]:
    """(21, 2) points in the photo for each hand within about a head's length of this face."""
    face = square_around(landmarks_px)
    around = Square(face.centre, 2.0 * abs(face.side))
    view = ScaledCopy.of(photo, 700, around.scaled(1.4).bounds(photo.width, photo.height))
    side = PALMS.side_px
    boxes, logits = PALMS(view.crop(around, side))
    tried: list[Square] = []
    hands = []
    for anchor in np.argsort(-logits)[: np.count_nonzero(logits > _LEAST_PALM_LOGIT)]:
        values = as_complex(boxes.reshape(-1, 9, 2)[anchor].astype(float))
        centre, _, wrist, _, knuckle = around.to_photo(_ANCHORS[anchor] * side + values[:5], side)
        up = (knuckle - wrist) / abs(knuckle - wrist) * values[1].real * abs(around.side) / side
        square = Square(centre + 0.5 * up, 2.6j * up)  # the crop that the landmark network was trained on
        if len(tried) == _TRIES or any(abs(square.centre - one.centre) < 0.35 * abs(one.side) for one in tried):
            continue
        tried.append(square)
        points, presence = HAND(view.crop(square, HAND.side_px))
        if presence[0] > _LEAST_PRESENCE:
            hands.append(as_xy(square.to_photo(as_complex(points.reshape(-1, 3)), HAND.side_px)))
    return hands
