"""The person at the modest size where geometry is worked out."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..core.operators import blur, gradient, pixel_grid, push_pull, sample, signed_distance_px, smoothstep
from ..core.photo import Array, Box, Photo, display, resize
from ..detection import anatomy
from ..detection.landmarks import eye_spacing_px
from ..geometry.camera import EYE_SPACING_CM, Camera
from ..geometry.raster import Fragments, rasterise

PX_PER_CM = 5.0  # at the depth of the eyes
MARGIN_CM = 3.0


@dataclass(frozen=True, eq=False)
class WorkingCrop:
    """A window of the photo around one person, PX_PER_CM pixels to the centimetre.

    box: the window, in the photo's pixels. scale: window pixels per photo pixel.
    rgb: (h, w, 3) uint8. matte: (h, w) float32. landmarks_px: (478, 2) in the window.
    """

    box: Box
    scale: float
    rgb: Array
    matte: Array
    landmarks_px: Array

    @classmethod
    def of(cls, photo: Photo, landmarks_px: Array, matte: Array) -> WorkingCrop:
        """`matte` covers the whole frame at any size; the landmarks are in the photo's pixels."""
        scale = PX_PER_CM * EYE_SPACING_CM / eye_spacing_px(landmarks_px)
        per_px = np.array([matte.shape[1] / photo.width, matte.shape[0] / photo.height])
        x, y, width, height = cv2.boundingRect((matte > 0.02).astype(np.uint8))
        extent_px = np.vstack([np.array([[x, y], [x + width, y + height]]) / per_px, landmarks_px[:, :2]])
        box = Box.around(extent_px, MARGIN_CM * PX_PER_CM / scale, photo.width, photo.height)
        size = (max(2, round(box.width * scale)), max(2, round(box.height * scale)))
        rgb = resize(display(photo, max(size), box), *size)
        small = sample(matte, ((pixel_grid(*size) + 0.5) / scale + box[:2]) * per_px - 0.5)
        return cls(box, scale, rgb, small, (landmarks_px[:, :2] - box[:2] + 0.5) * scale - 0.5)

    @property
    def frame(self) -> Box:
        return Box(0, 0, self.matte.shape[1], self.matte.shape[0])

    def camera(self, photo_camera: Camera) -> Camera:
        return photo_camera.window(self.box.x, self.box.y, self.scale, self.frame.width, self.frame.height)

    def draw(self, camera: Camera, points_cm: Array, triangles: Array) -> Fragments:
        """A mesh in the camera frame, through the crop's camera."""
        return rasterise(camera.project(points_cm), points_cm[:, 2], triangles, self.frame)

    def from_photo_px(self, points_px: Array) -> Array:
        return np.asarray((points_px - self.box[:2] + 0.5) * self.scale - 0.5)

    def hull(self, points_px: Array) -> Array:
        """(h, w) boolean: the convex hull of (N, 2) points."""
        corners = cv2.convexHull(np.rint(16 * points_px).astype(np.int32))
        return cv2.fillConvexPoly(np.zeros(self.matte.shape, np.uint8), corners, (1,), shift=4) > 0

    def holds(self, points_px: Array) -> Array:
        return np.asarray(((points_px >= 0) & (points_px <= np.array(self.frame[2:]) - 1)).all(-1))

    @cached_property
    def grid_px(self) -> Array:
        return pixel_grid(*self.frame[2:])

    @cached_property
    def outline(self) -> Array:
        """(h, w, 3): the distance to the person's outline in pixels, negative inside, and its gradient."""
        distance_px = signed_distance_px(self.matte > 0.5)
        distance_px = np.where(abs(distance_px) < 0.6, (0.5 - self.matte), distance_px).astype(np.float32)
        return np.dstack([distance_px, gradient(cv2.blur(distance_px, (3, 3)))])

    @cached_property
    def lab(self) -> Array:
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2Lab) - np.array([0, 128, 128], np.float32))

    @cached_property
    def roughness(self) -> Array:
        """(h, w) float32: the local contrast of fine detail. Skin has about 0.01, a beard 0.1."""
        level = np.log(self.lab[..., 0] + 12)
        return np.asarray(np.sqrt(blur((level - blur(level, 1.0)) ** 2, 1.5)))

    @cached_property
    def skin_continued(self) -> Array:
        """`skin`, carried on from within the person over their outline."""
        return push_pull(self.skin, self.matte > 0.9)

    @cached_property
    def skin(self) -> Array:
        """(h, w) float32: how much each pixel looks like this face's skin, in light or in shade."""
        level = np.log(self.rgb.astype(np.float32) + 8)
        brightness = level.mean(2)
        tint = level - brightness[..., None]
        own = self.landmarks_px[anatomy.BARE_SKIN]
        off_tint = np.linalg.norm(tint - np.median(sample(tint, own), 0), axis=2)
        darker = np.percentile(sample(brightness, own), 25) - brightness
        return np.asarray(
            smoothstep(off_tint - 0.12 * darker.clip(0), 0.24, 0.12) * smoothstep(darker, 1.15, 0.7), np.float32
        )
