"""Learns how a face's landmarks and a head's outline change as the camera comes nearer."""

import numpy as np

from super_selfie.core.photo import Array, Photo
from super_selfie.detection.crops import ScaledCopy
from super_selfie.detection.nearness import face_shape, head_width

from .sitters import SIDE_PX, Sitter

RIDGE = 3e-3  # far more than renders need: it keeps the map to broad proportions, which hold in photos too
FRONTAL_DEG = 12
HELD_OUT = 0.2


def learn_nearness(sitters: list[Sitter]) -> dict[str, Array]:
    """A linear map from `face_shape` to 1 / distance in metres, and a line from that to `head_width`."""
    faces = np.stack([sitter.landmarks_px[:468] for sitter in sitters])
    template = (faces - faces.mean(1, keepdims=True)).mean(0)
    shapes = np.stack([face_shape(face, template) for face in faces])
    nearness = np.array([100 / sitter.pose.distance_cm for sitter in sitters])
    held = int(HELD_OUT * len(sitters))
    centred = shapes[held:] - shapes[held:].mean(0)
    weights = np.linalg.solve(
        centred.T @ centred + RIDGE * len(centred) * np.eye(shapes.shape[1]), centred.T @ nearness[held:]
    )
    # A regression leans towards the average. Undo that, since the caller brings its own prior.
    slope, offset = np.polyfit(nearness[:held], shapes[:held] @ weights, 1)
    error = np.std((shapes[:held] @ weights - offset) / slope - nearness[:held])
    print(f"1 / distance on held-out heads: {error:.2f} per metre")
    shape = {"template": template, "weights": weights / slope, "offset": np.array(-offset / slope)}
    return shape | {"head_width": _head_width_line(sitters)}


def _head_width_line(sitters: list[Sitter]) -> Array:
    frontal = [sitter for sitter in sitters if abs(sitter.pose.angles_deg[0]) < FRONTAL_DEG]
    nearness = np.array([100 / sitter.pose.distance_cm for sitter in frontal])
    widths = np.array([head_width(ScaledCopy.of(Photo(one.picture), SIDE_PX), one.landmarks_px) for one in frontal])
    line = np.polyfit(nearness, widths, 1)
    print(
        f"Head width: {line[1]:.2f} {line[0]:+.3f} / distance, within {np.std(widths - np.polyval(line, nearness)):.3f}"
    )
    return line
