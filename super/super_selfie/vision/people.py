"""Split one mask of everybody between the faces."""

import cv2
import numpy as np

from ..photo import Array
from .masks import distance_to, touching


def own_part(rgb: Array, everybody: Array, outlines: list[Array], index: int) -> Array:
    """The part of a boolean mask that belongs to one face. `outlines` are the faces' (N, 2) polygons.

    Pixels that only one person's head or trunk can explain are theirs. The rest go to whoever reaches them without
    crossing an edge.
    """
    faces = [polygon_mask(everybody.shape, outline, 0.92) for outline in outlines]
    region = touching(everybody, faces[index])
    rivals = [n for n, face in enumerate(faces) if n != index and (face & region).any()]
    if not rivals:
        return region
    own_face = faces[index]
    rival_faces = np.any([faces[n] for n in rivals], 0)
    own_far = _remoteness(everybody.shape, outlines[index])
    rival_far = np.min([_remoteness(everybody.shape, outlines[n]) for n in rivals], 0)
    lead = rival_far - own_far
    markers = np.zeros(everybody.shape, np.int32)
    markers[region & (lead > 0.45)] = 1
    markers[region & (lead < -0.45)] = 2
    markers[own_face & ~rival_faces] = 1
    markers[rival_faces & ~own_face] = 2

    seeds = [(markers == n).astype(np.float32) for n in (1, 2)]
    size_px = np.ptp(outlines[index][:, 1])
    smoother = cv2.ximgproc.createFastGlobalSmootherFilter(rgb * region[..., None], (2 * size_px) ** 2, 4.0)
    own, rival = (smoother.filter(seed) for seed in seeds)
    odds = np.log((own + 1e-6) / (rival + 1e-6)) + 3 * lead
    mine = np.where(markers > 0, markers == 1, odds > 0)
    mine = cv2.medianBlur(mine.view(np.uint8), 5).view(bool)
    # Scraps that are cut off from their owner go to the other side.
    mine = touching(region & mine, own_face)
    return np.asarray(region & ~touching(region & ~mine, rival_faces & ~own_face))


def polygon_mask(shape: tuple[int, ...], outline: Array, scale: float = 1) -> Array:
    """A polygon's convex hull as a boolean mask, scaled about its middle."""
    middle = outline.mean(0)
    hull = cv2.convexHull(np.rint(middle + scale * (outline - middle)).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(shape[:2], np.uint8), hull, (1,)).view(bool)


def _remoteness(shape: tuple[int, ...], outline: Array) -> Array:
    """Each pixel's distance, in face heights, from a face and the trunk that must hang below it."""
    middle, size_px = outline.mean(0), np.ptp(outline[:, 1])
    trunk = middle + size_px * np.array([(-0.2, 0.4), (0.2, 0.4), (0.45, 1.2), (0.45, 8), (-0.45, 8), (-0.45, 1.2)])
    return np.asarray(np.minimum(distance_to(polygon_mask(shape, outline) | polygon_mask(shape, trunk)), 1e4) / size_px)
