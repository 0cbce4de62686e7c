"""Small tools for masks and for spreading colours across them."""

import cv2
import numpy as np

from ..photo import Array, Box


def distance_to(mask: Array) -> Array:
    """Each pixel's distance to the nearest one in a boolean mask; huge if the mask is empty."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def depth_in(mask: Array) -> Array:
    """Distance to the mask's outline, positive inside. The frame's edge is no outline."""
    return np.asarray(np.minimum(distance_to(~mask), 1e4) - np.minimum(distance_to(mask), 1e4))


def grow(mask: Array, radius_px: float) -> Array:
    side = 2 * round(radius_px) + 1
    return cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))).view(bool)


def touching(mask: Array, seeds: Array, avoiding: Array | None = None) -> Array:
    """The connected pieces of a mask that hold a seed and nothing to avoid."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    kept = np.zeros(count, bool)
    kept[labels[seeds & mask]] = True
    if avoiding is not None:
        kept[labels[avoiding & mask]] = False
    return np.asarray(kept.take(labels))


def bounds(mask: Array, margin_px: float) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box.around(np.array([(x, y), (x + width - 1, y + height - 1)]), margin_px, mask.shape[1], mask.shape[0])


def spread(colours: Array, weight: Array) -> Array:
    """(h, w, c) float32 colours, kept where the (h, w) weight is 1 and continued smoothly where it is 0."""
    weight = weight.astype(np.float32)
    planes = [plane * weight for plane in cv2.split(colours.astype(np.float32, copy=False))]
    weights = [weight]
    while max(weights[-1].shape) > 1:
        weights.append(cv2.pyrDown(weights[-1]))
    # A pixel of a coarser level counts in full once a quarter of it is known.
    gains = [weight * 0 + 1, *(np.minimum(4, 1 / np.maximum(w, 1e-12)) for w in weights[1:-1])]
    gains.append(1 / np.maximum(weights[-1], 1e-12))
    rests = [1 - w * gain for w, gain in zip(weights, gains, strict=False)]

    def fill(plane: Array, level: int) -> Array:
        if level == len(weights) - 1:
            return np.asarray(plane * gains[-1])
        coarse = cv2.pyrUp(fill(cv2.pyrDown(plane), level + 1), dstsize=plane.shape[::-1])
        return np.asarray(plane * gains[level] + coarse * rests[level])

    return np.atleast_3d(cv2.merge([fill(plane, 0) for plane in planes]))
