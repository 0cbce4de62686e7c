"""Exact pictures of the head model from any camera, wearing NASA's public-domain portrait of Eileen Collins."""

from functools import cache

import cv2
import numpy as np
from skimage.data import astronaut, gravel

from super_selfie import Box, Photo, analyse
from super_selfie.core.operators import sample
from super_selfie.geometry.camera import Camera, Pose, turn
from super_selfie.geometry.head_model import head_model
from super_selfie.geometry.raster import rasterise
from super_selfie.reconstruction.fit import Shot, fit_heads

WIDTH, HEIGHT, PX_PER_CM = 600, 800, 22


@cache
def _textured():
    """Vertices in the head frame, where each is in the texture, and the texture."""
    view = analyse(Photo(astronaut()), from_cm=300).people[0].view
    fit = fit_heads([Shot(view.crop, view.crop.camera(view.camera), 300)])[0]
    vertices_cm = head_model().subdivision @ fit.vertices_cm()
    return vertices_cm, view.camera.project(fit.pose.to_camera(vertices_cm)), astronaut().astype(np.float32)


def photograph(distance_cm, yaw_deg=0.0):
    """The photo, and a mask of the head in it. The eyes are always in the middle and the same size."""
    vertices_cm, texture_px, texture = _textured()
    camera = Camera(PX_PER_CM * distance_cm, ((WIDTH - 1) / 2, (HEIGHT - 1) / 2), WIDTH, HEIGHT)
    seen_cm = Pose(turn(yaw_deg, 0, 0), np.array([0.0, 0.0, distance_cm])).to_camera(vertices_cm)
    model = head_model()
    drawn = rasterise(camera.project(seen_cm), seen_cm[:, 2], model.fine_triangles, Box(0, 0, WIDTH, HEIGHT))
    values = drawn.interpolate(np.c_[texture_px, 8 * vertices_cm[:, :2] + 200, model.subdivision @ model.weight])
    pores = sample(gravel().astype(np.float32), values[..., 2:4])[..., None]
    skin = sample(texture, values[..., :2]) * (0.85 + 0.3 * pores / 255)
    cover = cv2.GaussianBlur(drawn.covered.astype(np.float32), (0, 0), 0.7)[..., None] * drawn.covered[..., None]
    pixels = np.rint(cover * skin + (1 - cover) * (70, 120, 190)).clip(0, 255).astype(np.uint8)
    return Photo(pixels), values[..., 4] > 0.95
