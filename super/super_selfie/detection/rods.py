"""Finds straight things that lie across a face, such as a pen, a straw or the edge of a phone."""

import cv2
import numpy as np

from ..camera import EYE_SPACING_CM
from ..fields import blur, sample
from ..photo import Array, Box, Photo, display
from ..vision.mesh import OVAL, eye_spacing_px

_PX_PER_CM = 6.0
_SHORTEST_CM, _ON_FACE_CM, _WIDEST_CM = 7.5, 4.0, 2.5
_LEAST_CONTRAST = 0.1  # of the logarithm of colour, per pixel; a shadow or a crease is softer


def find_rod(photo: Photo, landmarks_px: Array) -> Array | None:
    """(4, 2) corners, in the photo, of the longest straight thing that crosses the face below the eyes."""
    px_per_cm = eye_spacing_px(landmarks_px) / EYE_SPACING_CM
    box = Box.around(landmarks_px[OVAL, :2], 6 * px_per_cm, photo.width, photo.height)
    rgb = display(photo, round(max(box[2:]) * _PX_PER_CM / px_per_cm), box)
    scale = len(rgb) / box.height
    px_per_cm *= scale
    points_px = (landmarks_px[:, :2] - box[:2]) * scale
    # Inside the cheeks and chin, clear of the outline and of glasses.
    lower_face = cv2.convexHull(points_px[[123, 50, 5, 280, 352, 416, 430, 199, 210, 192]].astype(np.float32))
    level = blur(np.log(rgb.astype(np.float32) + 25), 0.7)

    edges = cv2.Canny(cv2.GaussianBlur(rgb, (3, 3), 0), 60, 130)
    thick = cv2.dilate(edges, np.ones((2, 2), np.uint8))  # or a slight bow would break a line
    shortest_px = _SHORTEST_CM * px_per_cm
    found = cv2.HoughLinesP(thick, 1, np.pi / 360, round(0.8 * shortest_px), None, shortest_px, 0.5 * px_per_cm)
    lines = []
    for ends_px in () if found is None else found.reshape(-1, 2, 2):
        along_px, way = np.linspace(ends_px[0], ends_px[1], 40), np.diff(ends_px, axis=0)[0]
        length_px = float(np.hypot(*way))
        across = way[::-1] * (1, -1) / length_px
        step = np.linalg.norm(sample(level, along_px + across) - sample(level, along_px - across), axis=1) / 2
        on_face = np.mean([cv2.pointPolygonTest(lower_face, point, False) > 0 for point in along_px.tolist()])
        if on_face * length_px > _ON_FACE_CM * px_per_cm and np.percentile(step, 20) > _LEAST_CONTRAST:
            lines.append((length_px, ends_px, across))
    if not lines:
        return None
    _, longest_px, across = max(lines, key=lambda line: line[0])
    # Its other side, and its ends, are edges that run beside the longest.
    every_px = cv2.HoughLinesP(edges, 1, np.pi / 180, 10, None, 1.5 * px_per_cm, 2).reshape(-1, 2, 2)
    offsets_px = (every_px - longest_px[0]) @ across
    parallel = abs(np.diff(offsets_px)[:, 0]) < 0.12 * np.linalg.norm(np.diff(every_px, axis=1)[:, 0], axis=1)
    beside_px = every_px[parallel & (abs(offsets_px).max(1) < 0.7 * _WIDEST_CM * px_per_cm)]
    centre_px, size_px, tilt_deg = cv2.minAreaRect(np.vstack([longest_px, *beside_px]))
    margins_cm = np.where(np.array(size_px) == max(size_px), 4.0, 0.4)  # its tapering ends have no straight edge
    corners_px = cv2.boxPoints((centre_px, np.add(size_px, margins_cm * px_per_cm).tolist(), tilt_deg))
    return np.asarray(corners_px / scale + box[:2])
