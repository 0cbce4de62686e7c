"""Finds a beard that hangs below the jaw: it belongs to the head, not to the neck that it covers."""

import cv2
import numpy as np

from ..core.operators import blur, dilate, sample
from ..core.photo import Array, Box
from ..detection import anatomy
from .working_crop import PX_PER_CM, WorkingCrop

LONGEST_CM = 9.0


def beard(crop: WorkingCrop, head: Array) -> Array:
    """(h, w) True on the beard outside the boolean mask of the fitted head."""
    chin_px = crop.landmarks_px[anatomy.CHIN_PAD]
    chin = cv2.fillPoly(np.zeros(head.shape, np.uint8), [np.rint(chin_px).astype(np.int32)], (1,)) > 0
    level, rough = np.log(crop.lab[..., 0] + 12), crop.roughness
    cheeks_px = crop.landmarks_px[anatomy.BARE_SKIN]
    # A fair beard has the tint of skin, but is rougher and somewhat darker.
    hair = (crop.skin < 0.5) | ((rough > 0.04) & (blur(level, 1.0) < np.median(sample(level, cheeks_px)) - 0.3))
    hairy = chin & hair
    found = np.zeros_like(head)
    if hairy.sum() < max(0.3 * chin.sum(), 20):
        return found
    down = crop.landmarks_px[anatomy.CHIN] - crop.landmarks_px[anatomy.NASION]
    down *= LONGEST_CM * PX_PER_CM / np.linalg.norm(down)
    jaw_px = crop.landmarks_px[anatomy.JAW]
    middle_px = crop.landmarks_px[200]
    reach_px = np.vstack([middle_px + 1.25 * (jaw_px - middle_px), chin_px + down])
    zone = cv2.fillConvexPoly(np.zeros(head.shape, np.uint8), cv2.convexHull(reach_px.astype(np.int32)), (1,)) > 0
    at = Box.around(reach_px, 2 * PX_PER_CM, *crop.frame[2:]).slices

    # Brightness, redness and roughness tell hair from skin and from most cloth.
    features = np.dstack(
        [45 * blur(level, 1.0), 128 + 3 * blur(crop.lab[..., 1] + crop.lab[..., 2], 1.0), 60 * np.log1p(40 * rough)]
    )
    labels = np.full(head.shape, cv2.GC_BGD, np.uint8)
    labels[zone & (crop.matte > 0.5) & (hair | ~head) & ((crop.skin < 0.5) | (rough > 0.025))] = cv2.GC_PR_BGD
    labels[(labels == cv2.GC_PR_BGD) & dilate(chin, 1.5 * PX_PER_CM) & hair] = cv2.GC_PR_FGD
    labels[hairy] = cv2.GC_FGD
    labels = labels[at].copy()
    cv2.setRNGSeed(0)
    picture = features[at].clip(0, 255).astype(np.uint8)
    cv2.grabCut(picture, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    found[at] = labels & 1
    whole = blur(found | head, 0.7 * PX_PER_CM) > 0.42
    whole |= dilate(whole & ~dilate(head, 0.5 * PX_PER_CM), 0.4 * PX_PER_CM)  # its thin ends
    pieces: Array = cv2.connectedComponents(whole.astype(np.uint8))[1]
    found = (pieces == np.bincount(pieces[chin]).argmax()) & whole & zone & ~head
    # The chin's shadow is dark too, but it is smooth, and not black.
    core = dilate(found, -0.4 * PX_PER_CM)
    black = np.median(sample(level, cheeks_px)) - 1.4
    plainest = cv2.erode(np.where(crop.matte > 0.9, rough, np.float32(0.2)), np.ones((9, 9), np.uint8))
    return np.asarray(found & (core.any() and (np.median(plainest[core]) > 0.025 or np.median(level[core]) < black)))
