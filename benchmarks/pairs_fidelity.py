"""Two figures that need no alignment with the truth: how much of a result is invented, and its face's widths."""

import cv2
import numpy as np

from super_selfie import Photo
from super_selfie.core.masks import rescale
from super_selfie.core.operators import blur, dilate, pixel_grid, sample
from super_selfie.core.photo import Array, display
from super_selfie.detection import anatomy
from super_selfie.detection.landmarks import MIRROR, OVAL
from super_selfie.matting.outline import opinion

from .pairs_geometry import Shot, spline_sources, warped

# One end of each width: the nose's wing, then the outline at the forehead, temple, cheekbone, ear lobe, jaw and chin.
_WIDTH_ENDS = [anatomy.NOSE[1], *OVAL[[5, 7, 8, 10, 12, 14]]]

_JUDGED_PX = 1000  # the lengths below are at this size
_EDGE_PX = 4  # the outline mixes with a background that may rightly be new
_FLOW_PATCH_PX = 16  # a finer flow would bend round a flaw and hide it
_COLOUR_BLUR_PX, _OTHER_COLOUR_LAB = 3, 5
_GRAIN_PX, _TEXTURE_BLUR_PX, _LEAST_TEXTURE_KEPT = 1.5, 6, 0.6
_FLAT_LEVELS = 0.15  # so that a flat area has no texture to lose


def person(shot: Shot) -> Array:
    """(h, w) bool. The segmenter's own mask: the matte goes by colour, so it might leave out what is invented."""
    return opinion(shot.rgb, shot.face.box) > 0.5


def invented_share(photo: Shot, result: Shot) -> float:
    """The share of the result's person that has another colour, or less texture, than a smooth warp of the photo."""
    before, after = (display(Photo(shot.rgb), _JUDGED_PX) for shot in (photo, result))
    height, width = after.shape[:2]
    start_px, end_px = ((shot.landmarks_px[:, :2] + 0.5) * width / shot.rgb.shape[1] - 0.5 for shot in (photo, result))
    source_px = _refined(spline_sources(start_px, end_px, width, height), before, after)

    recoloured = np.linalg.norm(_colour(after) - _colour(warped(before, source_px)), axis=2) > _OTHER_COLOUR_LAB
    # Measured before the warp, whose resampling would smooth the photo too.
    smeared = _texture(after) < _LEAST_TEXTURE_KEPT * sample(_texture(before), source_px)
    inside = dilate(rescale(person(result), width, height) > 0.5, -_EDGE_PX)
    return float(np.mean(recoloured | smeared, where=inside))


def _refined(source_px: Array, before: Array, after: Array) -> Array:
    """The (h, w, 2) sources, corrected by optical flow: landmarks say nothing of the hair and the body."""
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    matcher.setPatchSize(_FLOW_PATCH_PX)
    matcher.setVariationalRefinementIterations(10)
    grid_px = pixel_grid(after.shape[1], after.shape[0]).astype(np.float32)
    for _ in range(2):
        flow_px = matcher.calc(_grey(after), warped(_grey(before), source_px), None)  # type: ignore[call-overload]
        source_px = sample(source_px, grid_px + flow_px)
    return source_px


def _grey(rgb: Array) -> Array:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _colour(rgb: Array) -> Array:
    return blur(cv2.cvtColor(rgb / np.float32(255), cv2.COLOR_RGB2Lab), _COLOUR_BLUR_PX)


def _texture(rgb: Array) -> Array:
    """The strength of the fine detail round each pixel, in grey levels."""
    grey = _grey(rgb)
    return blur(abs(grey - blur(grey, _GRAIN_PX)), _TEXTURE_BLUR_PX) + _FLAT_LEVELS


def face_widths(landmarks_px: Array) -> Array:
    """(7,): the nose's width and six of the face's, over the span of the eyes' outer corners."""
    ends = [anatomy.OUTER_CORNERS[0], *_WIDTH_ENDS]
    eyes_px, *widths_px = np.linalg.norm(landmarks_px[ends, :2] - landmarks_px[MIRROR[ends], :2], axis=1)
    return np.asarray(np.array(widths_px) / eyes_px)


def widths_removed(photos: Array, results: Array, truths: Array) -> float:
    """The share of the photos' error that the results remove, from (pair, width) arrays. NaN if there is none.

    The signed errors are averaged first: pose and expression differ within a pair, and cancel only over many.
    """
    before, after = (float(np.linalg.norm((widths - truths).mean(0))) for widths in (photos, results))
    return 1 - after / before if before else np.nan
