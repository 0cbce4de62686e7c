"""Pictures of random painted heads with their true geometry, and what MediaPipe finds in them."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse

from super_selfie.core.photo import Array, Box
from super_selfie.detection.faces import landmarks
from super_selfie.geometry import mesh
from super_selfie.geometry.camera import EYE_SPACING_CM, Camera, Pose, turn
from super_selfie.geometry.raster import rasterise

from .bust import Bust

SIDE_PX, EYE_SPACING_PX = 448, 80
SKINS = np.array([[0.95, 0.78, 0.68], [0.85, 0.62, 0.48], [0.66, 0.45, 0.32], [0.42, 0.28, 0.21]])


@dataclass(frozen=True)
class Sitter:
    """vertices_cm: (N, 3) in the head frame. landmarks_px: (478, 3) as found in `picture`."""

    vertices_cm: Array
    camera: Camera
    pose: Pose
    picture: Array
    landmarks_px: Array


def openness(bust: Bust) -> Array:
    """The share of the sky that each vertex of the subdivided mean head sees."""
    vertices, triangles = _subdivision(bust) @ bust.arrays["mean_cm"], bust.arrays["fine_triangles"]
    normals = mesh.normals(vertices, triangles)
    seen, total = np.zeros(len(vertices)), np.zeros(len(vertices))
    random = np.random.default_rng(1)
    for _ in range(400):
        rotation = turn(random.uniform(-180, 180), 0, 0)
        rotation = turn(0, np.degrees(np.arcsin(random.uniform(-1, 1))), 0) @ rotation
        points = (vertices + 0.12 * normals - (0, 15, 8)) @ rotation.T * 12 + 500
        surface = (vertices - (0, 15, 8)) @ rotation.T * 12 + 500
        depth = rasterise(surface[:, :2], surface[:, 2], triangles, Box(0, 0, 1000, 1000), cull=False).depth_cm
        x, y = np.rint(points[:, :2]).astype(int).clip(0, 999).T
        facing = np.maximum(-(normals @ rotation.T)[:, 2], 0)
        seen += facing * (points[:, 2] <= depth[y, x])
        total += facing
    return seen / total


def sitters(bust: Bust, sky: Array, count: int) -> Iterator[Sitter]:
    """Heads from 18 cm to far away, evenly spread in 1 / distance, turned up to about 35 degrees."""
    random = np.random.default_rng(2)
    for _ in range(count):
        vertices_cm = bust.arrays["mean_cm"] + bust.smile_cm * max(0, random.uniform(-1.2, 1.3))
        for name, spread in (("shapes_cm", 1.0), ("expressions_cm", random.uniform(0, 0.7))):
            vertices_cm += np.tensordot(random.normal(0, spread, len(bust.arrays[name])), bust.arrays[name], 1)
        distance_cm = 1 / random.uniform(1 / 400, 1 / 18)
        rotation = turn(*(random.normal(0, (15, 9, 3)).clip(-38, 38)))
        pose = Pose(rotation, np.array([0, 0, distance_cm]))
        focal_px = EYE_SPACING_PX / EYE_SPACING_CM * distance_cm
        camera = Camera(focal_px, (SIDE_PX / 2, SIDE_PX * 0.45), SIDE_PX, SIDE_PX)
        picture = _paint(bust, sky, pose.to_camera(_subdivision(bust) @ vertices_cm), camera, random)
        found = landmarks(picture)
        if found is not None:
            yield Sitter(vertices_cm, camera, pose, picture, found)


def _subdivision(bust: Bust) -> sparse.csr_matrix:
    return sparse.csr_matrix(tuple(bust.arrays[f"subdivision_{part}"] for part in ("data", "indices", "indptr")))


def _paint(bust: Bust, sky: Array, points_cm: Array, camera: Camera, random: np.random.Generator) -> Array:
    subdivision, triangles = _subdivision(bust), bust.arrays["fine_triangles"]
    light = mesh.unit(random.normal((0, -0.4, -1), 0.45))
    lit = (mesh.normals(points_cm, triangles) @ light).clip(0)
    ambient = random.uniform(0.35, 0.7)
    shade = sky * (ambient + (1.1 - ambient) * lit)
    masks = subdivision @ np.c_[bust.arrays["mean_cm"], bust.lips, bust.eyeballs, bust.mouth]
    drawn = rasterise(camera.project(points_cm), points_cm[:, 2], triangles, Box(0, 0, SIDE_PX, SIDE_PX))
    x, y, z, lips, eyeball, mouth, shade = np.moveaxis(drawn.interpolate(np.c_[masks, shade]), 2, 0)
    x = abs(x)
    skin = SKINS[random.integers(len(SKINS))] * random.uniform(0.9, 1.1, 3) ** 0.5
    hair = random.uniform(0.05, 0.4) * np.array([1, 0.75, 0.55])
    brow_y = random.uniform(-2.1, -1.5) + 0.09 * (x - 3.7) ** 2
    brow = np.exp(-(((y - brow_y) / random.uniform(0.25, 0.45)) ** 2) - ((x - 3.4) / 2.2) ** 6) * (z < 4)
    hairline = (-y + 0.7 * z - random.uniform(6.5, 14)).clip(0, 1) * (y < 0)
    iris = np.hypot(x - EYE_SPACING_CM / 2, y)
    colour = np.broadcast_to(skin, (*x.shape, 3))
    for where, paint in (
        (lips.clip(0, 1) * random.uniform(0.5, 1), skin * (0.85, 0.55, 0.58)),
        (brow * 0.85, hair),
        (hairline, hair),
        ((y > random.uniform(17, 26)) * 1.0, random.uniform(0, 1, 3)),
        ((eyeball > 0.004) * 0.8, hair / 2),
        ((eyeball > 0.1) * 1.0, np.full(3, 0.9)),
        ((eyeball > 0.1) * (iris < 0.58) * 1.0, random.uniform(0.1, 0.35, 3)),
        ((eyeball > 0.1) * (iris < 0.22) * 1.0, np.zeros(3)),
    ):
        colour = colour + (paint - colour) * where[..., None]
    teeth = mouth > 0.02
    colour[teeth], shade[teeth] = 0.9, random.uniform(0.1, 1)
    backdrop = cv2.resize(random.uniform(0.1, 1, (3, 3, 1)) * random.uniform(0.7, 1, 3), (SIDE_PX, SIDE_PX))
    picture = np.where(drawn.covered[..., None], colour * shade[..., None].clip(0) ** 0.7, backdrop)
    picture = cv2.GaussianBlur(picture + random.normal(0, 0.02, (*x.shape, 1)), (0, 0), 0.8)
    return np.asarray((picture.clip(0, 1) * 255).astype(np.uint8))
