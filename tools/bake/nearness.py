"""Learns how a face's landmarks change as the camera comes nearer."""

import numpy as np

from super_selfie.distance import face_shape
from super_selfie.photo import Array

from .sitters import Sitter

RIDGE = 1e-4
HELD_OUT = 0.2


def learn_nearness(sitters: list[Sitter]) -> dict[str, Array]:
    """A linear map from `face_shape` to 1 / distance in metres."""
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
    return {"template": template, "weights": weights / slope, "offset": np.array(-offset / slope)}
