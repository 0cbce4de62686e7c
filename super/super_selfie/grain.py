"""Fine texture for invented surfaces, lifted from places in the photo that look like them."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.spatial import cKDTree

from .fields import blur, sample
from .photo import Array, resize, white
from .study import PX_PER_CM, Study

PATCH_CM = 1.6
LARGEST_PATCH_PX = 128
COARSEST_CM = 0.16  # blur radius that separates grain from tone


@dataclass(frozen=True, eq=False)
class Donors:
    """centres_px: (K, 2) of the patches, in the photo. chosen: (N,) int32, each vertex's patch."""

    centres_px: Array
    chosen: Array
    px_per_cm: float
    _cut: dict[float, Array] = field(default_factory=dict)

    def grain(self, pixels: Array, scale: float) -> Array:
        """The patches from work pixels at `scale` times the photo's size. The last few sizes are remembered."""
        if scale not in self._cut and len(self._cut) > 3:
            self._cut.clear()
        found = self._cut.get(scale)
        return self._cut.setdefault(scale, _cut_grain(self, pixels, scale)) if found is None else found


def choose_donors(study: Study, points_px: Array, tones: Array, roughness: Array, pixels: Array) -> Donors:
    """For vertices at (N, 2) study pixels, a plain patch nearby of like (N,) roughness and (N, C) tone in `pixels`."""
    side = round(PATCH_CM * PX_PER_CM)
    smooth = blur(study.lab, 1.2)
    variation = np.sqrt((cv2.blur(smooth**2, (side, side)) - cv2.blur(smooth, (side, side)) ** 2).sum(2).clip(0))
    unfit = cv2.blur(
        np.maximum(study.off_features_px < 0.8 * PX_PER_CM, 1 - study.matte),
        (side + 2, side + 2),
        borderType=cv2.BORDER_REPLICATE,
    )
    cost = variation / (smooth[..., 0] + 30) * 3 + 8 * unfit
    y, x = np.mgrid[side // 2 : len(cost) : side // 2, side // 2 : cost.shape[1] : side // 2].reshape(2, -1)
    near = (np.c_[x, y] > points_px.min(0) - side).all(1) & (np.c_[x, y] < points_px.max(0) + side).all(1)
    order = np.argsort(cost[y, x] + 100 * ~near, kind="stable")[: max(1, (near & (unfit[y, x] < 0.2)).sum())]
    centres_px = np.c_[x, y][order]
    usual = max(float(np.median(abs(tones))), 1e-4)

    def describe(where_px: Array, tone: Array, rough: Array, penalty: Array) -> Array:
        tone = 0.3 * np.log(abs(tone) / usual + 0.15)
        return np.column_stack([where_px / (18 * PX_PER_CM), tone, 1.2 * np.log(rough + 0.01), penalty])

    donor_tones = sample(blur(pixels, side / 4), centres_px).reshape(len(order), -1)
    patches = describe(centres_px, donor_tones, cv2.blur(study.roughness, (side, side))[y, x][order], cost[y, x][order])
    nearest = cKDTree(patches).query(describe(points_px, tones, roughness.clip(0), np.zeros(len(tones))), eps=0.3)[1]
    used, chosen = np.unique(nearest, return_inverse=True)
    in_photo_px = (centres_px[used] + 0.5) / study.scale + study.box[:2]
    return Donors(in_photo_px, chosen.astype(np.int32), PX_PER_CM / study.scale)


def _cut_grain(donors: Donors, pixels: Array, scale: float) -> Array:
    """(K, side, side) float32 brightness over the local tone, less 1."""
    side = int(np.clip(PATCH_CM * donors.px_per_cm * scale, 2, min(LARGEST_PATCH_PX, *pixels.shape[:2])))
    side = 1 << side.bit_length() - 1  # a power of two wraps around with a bit mask
    corners = np.rint(donors.centres_px * scale - side / 2).astype(int).clip(0, np.array(pixels.shape[1::-1]) - side)
    colours = 3 if pixels.shape[2] >= 3 else 1
    grain = np.empty((len(corners), side, side), np.float32)
    small = max(1, round(side / (2.5 * COARSEST_CM * donors.px_per_cm * scale)))
    for patch, (x, y) in zip(grain, corners, strict=True):
        level = pixels[y : y + side, x : x + side, colours // 2].astype(np.float32) / white(pixels.dtype)
        tone = cv2.resize(resize(level, small, small), (side, side), interpolation=cv2.INTER_CUBIC)
        np.divide(level - tone, abs(tone) + 0.01, out=patch)
    # An edge that strayed into a patch is not grain.
    limit = 3.5 * np.median(abs(grain[:, ::2, ::2]), (1, 2), keepdims=True)
    return _tiling(grain.clip(-limit, limit))


def _tiling(patches: Array) -> Array:
    """Fade each patch's edges into its own middle, so that it repeats without a seam and keeps its contrast."""
    side = patches.shape[1]
    angle_rad = np.linspace(0, np.pi, side, endpoint=False, dtype=np.float32)
    for axis, along_rad in ((1, angle_rad[:, None]), (2, angle_rad)):
        patches = patches * np.sin(along_rad) + np.roll(patches, side // 2, axis) * abs(np.cos(along_rad))
    return patches
