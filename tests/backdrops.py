"""Puts the person of an analysed photo before another background."""

import numpy as np


def alpha_of(portrait):
    return portrait.scene.cutout((0,), (portrait.photo.width, portrait.photo.height)).alpha


def on_backdrop(portrait, backdrop):
    share = alpha_of(portrait)[..., None] / 255
    return np.rint(share * portrait.photo.pixels + (1 - share) * backdrop).astype(np.uint8)
