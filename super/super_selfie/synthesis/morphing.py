"""Brings the outlines of several views together, so that blending them shows one edge and not two faint ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.operators import blur, gradient, sample, signed_distance_px, smoothstep
from ..core.photo import Array, Box
from ..geometry.raster import rasterise
from .layers import Layer, OtherLayer, OwnLayer

PX_PER_CM = 5.0
BAND_CM = 3.0  # within an outline, that moves with it
MOST_CM = 4.0


def morph_outlines(own: OwnLayer, others: Sequence[OtherLayer], px_per_cm: float) -> tuple[OwnLayer, list[OtherLayer]]:
    """Each outline moves to the mean of them all, under the weights that blend the views."""
    if not others:
        return own, []
    used_px = np.vstack([one.target_px[one.seen[:, 0]] for one in others])
    corner_px, scale = used_px.min(0) - BAND_CM * px_per_cm, PX_PER_CM / px_per_cm
    box = Box(0, 0, *np.ceil(np.ptp(used_px, 0) * scale + 2 * BAND_CM * PX_PER_CM).astype(int).tolist())

    def draw(layer: Layer, *attributes: Array) -> list[Array]:
        """The distance from the layer's outline, then the attributes."""
        drawn = rasterise((layer.target_px - corner_px) * scale, layer.order_cm, layer.triangles, box, cull=False)
        alpha, *rest = np.moveaxis(
            drawn.interpolate(np.column_stack([sample(layer.alpha, layer.source_px), *attributes])), 2, 0
        )
        return [blur(signed_distance_px(alpha > 127), 1.0), *rest]

    (own_px,) = draw(own)
    theirs_px, weights, expressions = np.array([draw(one, one.weight, one.expression) for one in others]).swapaxes(0, 1)
    says = blur(weights.transpose(1, 2, 0), 0.6 * PX_PER_CM).transpose(2, 0, 1)  # or the mean would step where they do
    weight = says.max(0)
    says *= np.array([one.priority for one in others], np.float32)[:, None, None]
    mean_px = own_px + weight * ((says * theirs_px).sum(0) / (says.sum(0) + 1e-30) - own_px)

    def moved_px(layer: Layer, distance_px: Array, share: Array | float) -> Array:
        gap_px = (distance_px - mean_px).clip(-MOST_CM * PX_PER_CM, MOST_CM * PX_PER_CM) * share
        shift_px = gradient(distance_px) * (gap_px * smoothstep(distance_px, -BAND_CM * PX_PER_CM, 0.0))[..., None]
        return np.asarray(layer.target_px + sample(blur(shift_px, 1.5), (layer.target_px - corner_px) * scale) / scale)

    morphed = [
        replace(one, target_px=moved_px(one, one_px, 1.0)) for one, one_px in zip(others, theirs_px, strict=True)
    ]
    free = smoothstep(
        signed_distance_px(expressions.max(0) > 0.5) / PX_PER_CM, 0.5, 2.5
    )  # the photo's features stay put
    return replace(own, target_px=moved_px(own, own_px, free)), morphed
