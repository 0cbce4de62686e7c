"""Finds straight things that lie across a face, such as a pen, a straw or the edge of a phone."""

import cv2
import numpy as np

from ..core.masks import polygon_mask
from ..core.operators import blur
from ..core.photo import Array, Box, Photo, display
from ..geometry.camera import EYE_SPACING_CM
from . import anatomy
from .landmarks import eye_spacing_px

_PX_PER_CM = 5.5
_REACH_CM = 12.0  # from the mouth
_DIRECTIONS = 60
_SHORTEST_CM, _ON_FACE_CM, _WIDEST_CM = 11.0, 4.0, 1.8
_TAPER_CM = 2.0  # its ends have no straight edge
_CONTRAST = 0.3  # of the logarithm of colour, over two pixels; a shadow or a crease is softer
_UNBROKEN = 0.96  # the share of its length that shows such an edge


def find_rod(photo: Photo, landmarks_px: Array) -> Array | None:
    """(4, 2) corners, in the photo, of the clearest straight thing that crosses the face below the eyes."""
    px_per_cm = eye_spacing_px(landmarks_px) / EYE_SPACING_CM
    box = Box.around(landmarks_px[[anatomy.MOUTH], :2], _REACH_CM * px_per_cm, photo.width, photo.height)
    rgb = display(photo, max(1, round(max(box[2:]) * _PX_PER_CM / px_per_cm)), box)
    scale = len(rgb) / box.height
    points_px = (landmarks_px[:, :2] - box[:2]) * scale
    level = blur(np.log(rgb.astype(np.float32) + 25), 0.5)
    face = polygon_mask(rgb.shape, points_px[anatomy.LOWER_FACE], 0.7).astype(np.float32)
    planes, side_px = cv2.merge([level[..., 0], level[..., 2], face]), round(2 * _REACH_CM * _PX_PER_CM)

    def along_rows(angle_deg: float) -> tuple[float, int, Array, Array]:
        turn: Array = cv2.getRotationMatrix2D(points_px[anatomy.MOUTH].tolist(), angle_deg, 1)
        turn[:, 2] += side_px / 2 - points_px[anatomy.MOUTH]
        red, blue, on_face = cv2.split(cv2.warpAffine(planes, turn, (side_px,) * 2, borderMode=cv2.BORDER_REPLICATE))
        edges = _edges(red, blue)
        window = (round(_SHORTEST_CM * _PX_PER_CM), 1)
        unbroken = cv2.blur(edges, window, borderType=cv2.BORDER_CONSTANT)
        crosses = cv2.blur(on_face, window, borderType=cv2.BORDER_CONSTANT) > _ON_FACE_CM / _SHORTEST_CM
        shares = np.maximum(unbroken[..., 0], unbroken[..., 1]) * crosses
        rows = shares.max(1) + 1e-3 * shares.sum(1) / window[0]  # of equals, the longest
        return float(rows.max()), int(rows.argmax()), unbroken, turn

    share, row, unbroken, turn = max(map(along_rows, np.arange(_DIRECTIONS) * 180 / _DIRECTIONS), key=lambda x: x[0])
    if share < _UNBROKEN:
        return None
    # Its other side, and its ends, are edges that run beside the clearest.
    top = max(0, row - round(_WIDEST_CM * _PX_PER_CM))
    ys, xs = np.nonzero(unbroken[top : 2 * row - top + 1].max(2) > 0.65)
    beyond_px = (0.15 * _SHORTEST_CM + _TAPER_CM) * _PX_PER_CM
    left, right, upper, lower = xs.min() - beyond_px, xs.max() + beyond_px, top + ys.min() - 1, top + ys.max() + 1
    corners_px = np.array([[left, upper], [right, upper], [right, lower], [left, lower]])
    return np.asarray(cv2.transform(corners_px[None], cv2.invertAffineTransform(turn))[0] / scale + box[:2])


def _edges(red: Array, blue: Array) -> Array:
    """(h, w, 2): 1 within a pixel of where the picture brightens down its columns, and of where it darkens."""
    steps = [cv2.Sobel(plane, cv2.CV_32F, 0, 1, ksize=1) for plane in (red, blue)]
    edges = cv2.merge([np.maximum(*steps), -np.minimum(*steps)])
    return np.asarray(cv2.dilate((edges / _CONTRAST - 0.5).clip(0, 0.5) * 2, np.ones((2, 1), np.uint8)))
