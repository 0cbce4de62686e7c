"""Split one mask of everybody between the faces."""

from collections.abc import Container

import cv2
import numpy as np
from scipy.special import expit

from ..core.masks import distance_to, polygon_mask, touching
from ..core.photo import Array
from . import evidence

_SURE = 1.2  # in face heights


def own_part(rgb: Array, everybody: Array, outlines: list[Array], index: int, guessed: Container[int] = ()) -> Array:
    """The part of a boolean mask that belongs to one face. `outlines` are the faces' (N, 2) polygons.

    Pixels that only one person's head or trunk can explain are theirs. The rest go by colour, by nearness and
    by which of the two reaches them without crossing an edge. Outlines that are only `guessed` give way to this face's.
    """
    faces = [polygon_mask(everybody.shape, outline, 0.92) for outline in outlines]
    whole = polygon_mask(everybody.shape, outlines[index])
    faces = [face & ~whole if n in guessed else face for n, face in enumerate(faces)]
    region = touching(everybody, faces[index])
    rivals = [n for n, face in enumerate(faces) if n != index and (face & region).any()]
    if not rivals:
        return region
    own_face, rival_faces = faces[index], np.any([faces[n] for n in rivals], 0)
    # Positive where the chosen person is the likelier owner by place alone.
    nearer: Array = np.min([_remoteness(region.shape, outlines[n]) for n in rivals], 0) - _remoteness(
        region.shape, outlines[index]
    )
    spines = [_spine(region.shape, outline) & region for outline in outlines]
    own_seeds = (own_face | (spines[index] & (nearer > 0)) | (region & (nearer > _SURE))) & ~rival_faces
    rival_seeds = (
        rival_faces | (np.any([spines[n] for n in rivals], 0) & (nearer < 0)) | (region & (nearer < -_SURE))
    ) & ~own_face

    size_px = np.ptp(outlines[index][:, 1])
    kinds = np.select(
        [own_seeds, rival_seeds, region], [evidence.PERSON, evidence.BACKGROUND, evidence.ASKED], evidence.IGNORED
    )
    asked = kinds == evidence.ASKED
    seen = evidence.weigh(rgb, kinds.astype(np.uint8), 0.9 * size_px, mixes=False)
    # Hair and hats keep close to their face, while a shoulder may lie under a neighbour's.
    chin_px = min(outlines[n][:, 1].max() for n in (index, *rivals))
    steepness = np.where(np.arange(len(region)) < chin_px, 7, 2)[:, None]
    votes = own_seeds.astype(np.float32)
    votes[asked] = expit(
        0.7 * np.log((seen.person + 1e-7) / (seen.background + 1e-7)).clip(-4, 4) + (steepness * nearer)[asked]
    )
    guide = cv2.medianBlur(rgb, 3) * region[..., None]
    smoother = cv2.ximgproc.createFastGlobalSmootherFilter(guide, size_px**2, 5.0)
    mine = (smoother.filter((votes - 0.5) * region * np.where(asked, 1, 3).astype(np.float32)) > 0) & ~rival_faces
    mine = cv2.medianBlur(mine.view(np.uint8), 7).view(bool) | (own_face & ~rival_faces)
    # Scraps that are cut off from their owner go to the other side.
    mine = touching(region & mine, own_face)
    return np.asarray(region & ~touching(region & ~mine, rival_faces & ~own_face))


def _spine(shape: tuple[int, ...], outline: Array, length: float = 1.15) -> Array:
    """A strip through a face, from the crown to `length` face heights below its middle."""
    middle, size_px = outline.mean(0), np.ptp(outline[:, 1])
    return polygon_mask(
        shape, middle + size_px * np.array([(-0.15, -0.85), (0.15, -0.85), (0.15, length), (-0.15, length)])
    )


def _remoteness(shape: tuple[int, ...], outline: Array) -> Array:
    """Each pixel's distance, in face heights, from a face and the trunk below it."""
    body = polygon_mask(shape, outline) | _spine(shape, outline, 8)
    return np.asarray(np.minimum(distance_to(body), 1e4) / np.ptp(outline[:, 1]))
