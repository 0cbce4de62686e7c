"""Small float images: reading them between pixels, and continuing them past what is known."""

import cv2
import numpy as np

from .photo import Array

_ROW = 1024  # OpenCV wants the points as an image


def pixel_grid(width: int, height: int) -> Array:
    """(height, width, 2): each pixel's own position."""
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height)))


def sample(field: Array, points_px: Array) -> Array:
    """Bilinear values of an (h, w[, K]) image at (..., 2) points; its edge goes on forever."""
    flat = points_px.reshape(-1, 2)
    rows = np.zeros((len(flat) // _ROW + 1, _ROW, 2), np.float32)
    rows.reshape(-1, 2)[: len(flat)] = flat
    values = cv2.remap(field, rows, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(values.reshape(-1, *field.shape[2:])[: len(flat)].reshape(points_px.shape[:-1] + field.shape[2:]))


def blur(field: Array, sigma_px: float) -> Array:
    smooth = cv2.GaussianBlur(np.asarray(field, np.float32), (0, 0), sigma_px, borderType=cv2.BORDER_REPLICATE)
    return smooth.reshape(field.shape)


def dilate(mask: Array, radius_px: float) -> Array:
    """Dilate a boolean mask by a disc; a negative radius erodes."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(abs(radius_px)) + 1,) * 2)
    return np.asarray((cv2.dilate if radius_px > 0 else cv2.erode)(mask.astype(np.uint8), disc) > 0)


def signed_distance_px(mask: Array) -> Array:
    """Distance to a boolean mask's outline, negative inside. The image's edge is no outline."""
    inside, outside = (cv2.distanceTransform(part.astype(np.uint8), cv2.DIST_L2, 5) for part in (mask, ~mask))
    return np.asarray(np.where(mask, 0.5 - inside, outside - 0.5).clip(-1e4, 1e4), np.float32)


def gradient(field: Array) -> Array:
    """(h, w, 2) change per pixel along x and y."""
    return np.dstack([cv2.Sobel(field, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)])


def smoothstep(values: Array, zero: float, one: float) -> Array:
    """A smooth step that is 0 at `zero` and 1 at `one`."""
    share = np.clip((values - zero) / (one - zero), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def push_pull(values: Array, known: Array) -> Array:
    """Continue (h, w[, K]) values from the known pixels over the whole image, like a soap film."""
    layers = np.atleast_3d(values).astype(np.float32)
    weight = known.astype(np.float32)[..., None]
    return _film(np.where(weight > 0, layers, 0) * weight, weight).reshape(values.shape)


def _film(weighted: Array, weight: Array) -> Array:
    height, width, count = weighted.shape
    if max(height, width) <= 2:
        return np.broadcast_to(weighted.sum((0, 1)) / max(weight.sum(), 1e-9), weighted.shape).copy()
    half = ((width + 1) // 2, (height + 1) // 2)
    coarse, coarse_weight = (
        np.atleast_3d(cv2.resize(one, half, interpolation=cv2.INTER_AREA)) for one in (weighted, weight)
    )
    boost = np.minimum(2, 1 / np.maximum(coarse_weight, 1e-9))
    film = cv2.resize(_film(coarse * boost, coarse_weight * boost), (width, height))
    free = np.repeat(1 - weight, count, 2)
    for _ in range(4):
        film = weighted + free * cv2.blur(film, (3, 3), borderType=cv2.BORDER_REPLICATE).reshape(weighted.shape)
    return np.asarray(film)
