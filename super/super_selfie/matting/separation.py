"""Which pixels belong to the chosen person."""

from dataclasses import dataclass

import numpy as np

from ..core.masks import bounds, distance_to, polygon_mask, rescale, touching
from ..core.operators import dilate
from ..core.photo import Array, Box, Photo, display, resize
from ..core.threads import both
from ..detection import landmarks as mesh
from ..detection.accessories import Accessories, find_accessories
from ..detection.crops import handy_size_px
from ..detection.faces import Face
from ..detection.hands import BONES
from . import modnet_file
from .opacity import soften
from .outline import opinion, snap, with_modnet
from .people import own_part
from .wisps import STRAND_REACH, find_wisps

_LONGEST_PX = 1024
_SMALL_FACE_LONGEST_PX = 2048
_DOUBT = 0.06  # the network gives a true background far less
_EYE_PX = 72  # the eye spacing at which the outline is found, and the least that the matte aims for


@dataclass(frozen=True, eq=False)
class Separation:
    """One person and everyone who touches them, apart from the background. Images are the whole frame, scaled down.

    rgb: (h, w, 3) uint8. matte: (h, w) float32, the people's share of each pixel.
    others: (h, w) float32, 1 on and around those of them who have another of the faces. calm: as in `Wisps`.
    doubted: boolean, at any size; what the network half takes for a person, such as headphones.
    eye_px: the person's eye spacing at that size.
    """

    rgb: Array
    matte: Array
    others: Array
    calm: Array
    doubted: Array
    eye_px: float
    accessories: Accessories


def separate(photo: Photo, faces: tuple[Face, ...], index: int) -> Separation:
    """Separate the person with `faces[index]`, which must have landmarks and be upright."""
    landmarks_px = faces[index].landmarks_px
    assert landmarks_px is not None
    eye_share = mesh.eye_spacing_px(landmarks_px) / max(photo.width, photo.height)
    wanted_px = np.clip(_EYE_PX / eye_share, _LONGEST_PX, _SMALL_FACE_LONGEST_PX)
    rgb = display(photo, handy_size_px(max(photo.width, photo.height), wanted_px, 1.15))
    height, width = rgb.shape[:2]
    eye_px = eye_share * max(width, height)

    def outlines(shape: tuple[int, ...]) -> list[Array]:
        return [(_outline(face) + 0.5) * (shape[1] / photo.width, shape[0] / photo.height) - 0.5 for face in faces]

    shrink = min(1, _EYE_PX / eye_px)
    small = resize(rgb, max(1, round(width * shrink)), max(1, round(height * shrink)))
    guessed = [n for n, face in enumerate(faces) if face.landmarks_px is None]
    found, accessories = both(
        lambda: _people(small, outlines(small.shape), guessed, index, eye_px * shrink),
        lambda: find_accessories(photo, landmarks_px),
    )
    belief, own, rivals, doubted = found
    others = rescale(distance_to(rivals) < distance_to(own), width, height)
    solid = polygon_mask(rgb.shape, outlines(rgb.shape)[index], 0.9)
    for part_px in (*accessories.in_front_px, *(bone for hand_px in accessories.hands_px for bone in hand_px[BONES])):
        solid |= polygon_mask(rgb.shape, (part_px + 0.5) * width / photo.width - 0.5, 0.94)
    people = (resize(belief * dilate(own | rivals, 2), width, height) > 0.5) | solid

    box = bounds(people, (STRAND_REACH + 0.1) * eye_px).slices
    wisps = find_wisps(rgb[box], people[box], solid[box], eye_px)
    matte, calm = np.zeros((2, height, width), np.float32)
    matte[box], calm[box] = soften(rgb[box], people[box], solid[box], wisps, eye_px), wisps.calm
    return Separation(rgb, matte, others, calm, doubted, eye_px, accessories)


def _outline(face: Face) -> Array:
    """(N, 2) points around a face."""
    if face.landmarks_px is not None:
        return np.asarray(face.landmarks_px[:, :2])
    x, y, width, height = face.box
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    return np.stack([x + width * (0.5 + 0.35 * np.cos(turn)), y + height * (0.5 + 0.45 * np.sin(turn))], 1)


def _people(
    rgb: Array, outlines: list[Array], guessed: list[int], index: int, eye_px: float
) -> tuple[Array, Array, Array, Array]:
    """The belief that each pixel is somebody; masks of the chosen person, of those who touch them, and of doubt."""
    height, width = rgb.shape[:2]
    face = Box.around(outlines[index], 0, width, height)
    probability, modnet_share = opinion(rgb, face), np.zeros(1, np.float32)
    if modnet_file.is_ready():
        probability, modnet_share = with_modnet(rgb, face, probability)
    faces = np.any([polygon_mask(rgb.shape, outline, 0.85) for outline in outlines], 0)
    belief = np.zeros_like(probability)
    box = bounds((probability > 0.2) | faces, eye_px).slices
    belief[box] = snap(rgb[box], probability[box], faces[box], eye_px)
    belief += modnet_share * (probability - belief)  # its edge is already the picture's
    everybody = (belief > 0.5) | faces
    own = own_part(rgb, everybody, outlines, index, guessed)
    return belief, own, touching(everybody, own) & ~own, (probability > _DOUBT) & ~dilate(everybody, 0.05 * eye_px)
