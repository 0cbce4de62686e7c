"""Ties MediaPipe's landmarks to the mesh, by triangulating them over many pictures of known heads."""

import numpy as np

from super_selfie.core.photo import Array
from super_selfie.detection.landmarks import MIRROR

from .sitters import Sitter

LANDMARKS = 468  # the irises follow the gaze, not the head
CANDIDATES = 60
OFFSET_COST = 0.02  # among vertices that fit alike, prefer the nearest


def bind(sitters: list[Sitter], mean_cm: Array, twin: Array) -> dict[str, Array]:
    """For each landmark: its vertex, its offset from that, and how far it strays."""
    heads_cm = np.stack([sitter.vertices_cm for sitter in sitters])
    eyes_cm = np.stack([sitter.pose.to_head(np.zeros(3)) for sitter in sitters])
    rays = np.stack([one.camera.lift(one.landmarks_px[:LANDMARKS, :2], 1.0) @ one.pose.rotation for one in sitters])
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    # Each picture counts mirrored too, so that the result is symmetric.
    flip = np.array([-1, 1, 1])
    heads_cm = np.concatenate([heads_cm, heads_cm[:, twin] * flip])
    eyes_cm = np.concatenate([eyes_cm, eyes_cm * flip])
    rays = np.concatenate([rays, rays[:, MIRROR[:LANDMARKS]] * flip])
    bound = [_bind_one(heads_cm, eyes_cm, rays[:, index], mean_cm) for index in range(LANDMARKS)]
    names = ("landmark_vertex", "landmark_offset_cm", "landmark_error_cm")
    return {name: np.array(values) for name, values in zip(names, zip(*bound, strict=True), strict=True)}


def _bind_one(heads_cm: Array, eyes_cm: Array, rays: Array, mean_cm: Array) -> tuple[int, Array, float]:
    across = np.eye(3) - rays[:, :, None] * rays[:, None, :]
    inverse = np.linalg.inv(across.sum(0))
    crossing_cm = inverse @ np.einsum("sij,sj->i", across, eyes_cm)
    nearby = np.argsort(np.linalg.norm(mean_cm - crossing_cm, axis=1))[:CANDIDATES]
    misses_cm = (eyes_cm[:, None] - heads_cm[:, nearby]) @ across
    offsets_cm = misses_cm.sum(0) @ inverse
    variances = ((misses_cm - offsets_cm @ across) ** 2).sum(2).mean(0) / 2
    best = np.argmin(variances + OFFSET_COST * (offsets_cm**2).sum(1))
    return int(nearby[best]), offsets_cm[best], float(np.sqrt(variances[best]))
