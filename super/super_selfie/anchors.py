"""Keeps a shoulder, arm or crown that the frame cuts off at the frame's edge."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from .camera import Camera
from .photo import Array
from .sheet import SIDES, Sheet

REACH = 3.0  # a pull is spread over this many times its own length
_SAMPLES = 128


@dataclass(frozen=True, eq=False)
class Anchor:
    """One edge of the frame, at `edge_px` on `axis`, and how far points along it must be pulled back out."""

    axis: int
    edge_px: float
    inward: int
    along_px: Array
    pull_px: Array

    def offsets_px(self, source_px: Array) -> Array:
        """(...,) to add on `axis` to points that were at (..., 2) in the photo."""
        depth = (source_px[..., self.axis] - self.edge_px) * self.inward / (REACH * self.pull_px.max())
        pull_px = np.interp(source_px[..., 1 - self.axis], self.along_px, self.pull_px)
        return np.asarray(-self.inward * pull_px * (1 - depth.clip(0, 1)) ** 1.5)


def anchors(sheet: Sheet, moved_px: Array, camera: Camera) -> list[Anchor]:
    found = []
    for axis, edge, inward in SIDES:
        edge_px = -0.5 if inward > 0 else (camera.width, camera.height)[axis] - 0.5
        source_px = sheet.points_px[edge]
        pull_px = ((moved_px[edge][:, axis] - edge_px) * inward).clip(0) * (sheet.outside_cm[edge] < 0.5)
        if abs(source_px[0, axis] - edge_px) < 0.01 and pull_px.max() > 0.01:
            along_px = np.linspace(source_px[0, 1 - axis], source_px[-1, 1 - axis], _SAMPLES)
            soft = max(1.0, pull_px.max() / (along_px[1] - along_px[0]))
            widened_px = maximum_filter1d(np.interp(along_px, source_px[:, 1 - axis], pull_px), 2 * int(2 * soft) + 3)
            found.append(Anchor(axis, edge_px, inward, along_px, gaussian_filter1d(widened_px, soft, truncate=2)))
    return found


def hold(found: list[Anchor], source_px: Array, moved_px: Array) -> Array:
    held_px = moved_px.copy()
    for anchor in found:
        held_px[..., anchor.axis] += anchor.offsets_px(source_px)
    return held_px
