"""Small tools for masks."""

import cv2
import numpy as np

from .photo import Array, Box


def distance_to(mask: Array) -> Array:
    """Each pixel's distance to the nearest one in a boolean mask; huge if the mask is empty."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def touching(mask: Array, seeds: Array, avoiding: Array | None = None) -> Array:
    """The connected pieces of a mask that hold a seed and nothing to avoid."""
    count, found = cv2.connectedComponents(mask.view(np.uint8))
    labels = np.asarray(found, np.int32)
    kept = np.zeros(count, bool)
    kept[labels[seeds & mask]] = True
    if avoiding is not None:
        kept[labels[avoiding & mask]] = False
    return np.asarray(kept.take(labels))


def frame_edge(shape: tuple[int, ...]) -> Array:
    """The outermost pixels of a picture of that shape."""
    edge = np.ones(shape, bool)
    edge[1:-1, 1:-1] = False
    return edge


def rescale(field: Array, width: int, height: int) -> Array:
    """Resize a smooth field or a mask, as float32. Quicker than `resize`, which guards against aliasing."""
    return cv2.resize(field.astype(np.float32, copy=False), (width, height)).reshape(height, width, *field.shape[2:])


def bounds(mask: Array, margin_px: float) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box.around(np.array([(x, y), (x + width - 1, y + height - 1)]), margin_px, mask.shape[1], mask.shape[0])


def polygon_mask(shape: tuple[int, ...], outline: Array, scale: float = 1) -> Array:
    """A polygon's convex hull as a boolean mask, scaled about its middle."""
    middle = outline.mean(0)
    hull = cv2.convexHull(np.rint(middle + scale * (outline - middle)).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(shape[:2], np.uint8), hull, (1,)).view(bool)
