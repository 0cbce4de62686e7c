"""Where the people are: MediaPipe's opinion, pulled onto the picture's own edges, or MODNet's."""

import cv2
import numpy as np
from scipy.special import expit

from ..core.masks import distance_to, touching
from ..core.operators import signed_distance_px
from ..core.photo import Array, Box, resize
from ..detection.networks import SEGMENTER
from . import evidence, modnet

# Each look: face heights to either side, above and below the face's middle; mirrored; brightened; its weight.
_LOOKS = (
    (1.15, 1.3, 1.0, False, True, 1.5),
    (1.5, 1.5, 1.6, True, False, 1.2),
    (2.6, 1.7, 3.2, True, True, 0.8),
    (4.0, 3.0, 10.0, False, False, 0.6),
)
_MODNET_LOOK = (2.2, 1.8, 2.6)
_LIFT = np.rint(255 * np.linspace(0, 1, 256) ** 0.65).astype(np.uint8)
# Brightness and two doubled colour differences: light and shade vary within one surface more than hue does.
_VIVID = np.array([(0.3, 0.55, 0.15, 0), (1.3, -1.1, -0.2, 118), (-0.45, -0.85, 1.3, 133)])


def lifted(rgb: Array) -> Array:
    """The picture with its shadows opened, where dark hair differs from a dark wall by only a few levels."""
    return cv2.LUT(rgb, _LIFT)


def opinion(rgb: Array, face: Box) -> Array:
    """(h, w) float32: the probability that each pixel is a person, most reliable around this face.

    The network sees 256 pixels and errs differently on every crop, so several are averaged. They are stretched, not
    padded: it was trained so, and takes padding for clothes.
    """
    height, width = rgb.shape[:2]
    side = SEGMENTER.side_px
    total, weights = np.zeros((2, height, width), np.float32)
    for across, up, down, mirrored, brightened, weight in _LOOKS:
        box = _around(face, across, up, down, width, height)
        crop = resize(rgb[box.slices], side, side)[:, :: -1 if mirrored else 1]
        person = SEGMENTER(lifted(crop) if brightened else crop)[0].reshape(side, side)[:, :: -1 if mirrored else 1]
        fade = weight * np.outer(_fade(box.y, box.height, height), _fade(box.x, box.width, width))
        total[box.slices] += fade * cv2.resize(person, box[2:])
        weights[box.slices] += fade
    return np.asarray(total / np.maximum(weights, 1e-6))


def with_modnet(rgb: Array, face: Box, probability: Array) -> tuple[Array, Array]:
    """The probability with MODNet's matte in its place around this face, and the (h, w) share that is MODNet's."""
    height, width = rgb.shape[:2]
    box = _around(face, *_MODNET_LOOK, width, height)
    matte, share = np.zeros((2, height, width), np.float32)
    matte[box.slices] = modnet.matte(rgb[box.slices])
    # It was made for portraits, and can overlook someone in a crowd or in the dark.
    if matte[_around(face, 0.25, 0.25, 0.25, width, height).slices].mean() > 0.9:
        share[box.slices] = np.outer(_fade(box.y, box.height, height), _fade(box.x, box.width, width))
    return probability + share * (matte - probability), share


def _around(face: Box, across: float, up: float, down: float, width: int, height: int) -> Box:
    centre, size = np.array([face.x + face.width / 2, face.y + face.height / 2]), max(face.width, face.height)
    return Box.around(centre + size * np.array([(-across, -up), (across, down)]), 0, width, height)


def _fade(start: int, length: int, limit: int) -> Array:
    """A crop's weight along one axis: it fades towards an end that is not the frame's."""
    along = (np.arange(length, dtype=np.float32) + 0.5) / length
    return np.asarray(np.minimum(1, 8 * np.minimum(along + (start == 0), 1 - along + (start + length == limit))))


def snap(rgb: Array, probability: Array, faces: Array, eye_px: float) -> Array:
    """(h, w) float32, above 0.5 on people, with that outline on the true edge. `faces` masks what is surely them."""
    colours = cv2.transform(lifted(rgb), _VIVID)
    smoother = cv2.ximgproc.createFastGlobalSmootherFilter(colours, (0.35 * eye_px) ** 2, 5.0)
    clipped = probability.clip(0.02, 0.98)
    prior = cv2.log(clipped / (1 - clipped))
    prior -= 3 * (distance_to(probability > 0.5) / eye_px).clip(0, 2 / 3)
    belief = probability
    for margin in (0.12, 0.06):
        depth = -signed_distance_px((belief > 0.5) | faces) / eye_px
        kinds = np.full(depth.shape, evidence.ASKED, np.uint8)
        kinds[(depth < -1.3 * margin) & (probability < 0.2) & (belief < 0.2)] = evidence.BACKGROUND
        kinds[((depth > margin) & (probability > 0.85) & (belief > 0.85)) | faces] = evidence.PERSON
        asked = kinds == evidence.ASKED
        seen = evidence.weigh(colours, kinds, 0.55 * eye_px, mixes=False)
        # A colour that neither side has says nothing.
        odds = np.log((seen.person + 1e-8) / (seen.background + 1e-8)).clip(-5, 5)
        votes = (kinds == evidence.PERSON).astype(np.float32)
        odds += prior[asked]
        votes[asked] = expit(odds)
        # Neighbours of a like colour outvote a doubtful pixel, but not a clear one such as a thin ear's.
        votes[asked] = expit(0.5 * odds + 8 * (smoother.filter(votes)[asked] - 0.5))
        belief = votes
    belief = cv2.GaussianBlur(belief, (0, 0), 1.0)
    # Colour alone makes no hole: a white badge or a shiny forehead is not a glimpse of a white wall.
    belief[(belief < 0.9) & ~touching(belief < 0.9, probability < 0.4)] = 1
    return belief
