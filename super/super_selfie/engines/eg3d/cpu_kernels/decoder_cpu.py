"""The tri-plane decoder on a CPU, a few points at a time, so that its 1.5 million points a view stay in the cache.

It computes what `Decoder.plain` does, and is tested against it. planes: (2, side, side, channels), read at
(column, row) = (x, y) and (x, z).
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....core.photo import Array
from .threads import kernel, share_out

f32 = np.float32
_BLOCK = 96  # points; also small enough that BLAS starts no threads of its own
_CHANNELS = 32


class FusedDecoder(torch.autograd.Function):
    """(N, 3) points to (N,) sigma and (N, 32) sigmoids. The last row of `second` makes sigma."""

    @staticmethod
    def forward(
        ctx: Any, planes: Tensor, points: Tensor, first: Tensor, first_bias: Tensor, second: Tensor, second_bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        count = len(points)
        sigma, colour, slopes = (points.new_empty(count, *shape) for shape in ((), (_CHANNELS,), (len(first),)))
        layers = (first.T, first_bias, second[:-1].T, second[-1], second_bias)
        share_out(_decode, count, planes, points, *layers, sigma, colour, slopes)
        ctx.save_for_backward(planes, points, first, second, colour, slopes)
        return sigma, colour

    @staticmethod
    def backward(ctx: Any, to_sigma: Tensor, to_colour: Tensor) -> tuple[Tensor | None, ...]:
        planes, points, first, second, colour, slopes = ctx.saved_tensors
        to_features = torch.empty_like(colour)
        arguments = (to_sigma, to_colour, colour, slopes, first, second[:-1], second[-1], to_features)
        share_out(_decode_backward, len(points), *arguments)
        to_planes = to_points = None
        if ctx.needs_input_grad[0]:
            to_planes = torch.zeros_like(planes)
            share_out(_scatter, len(planes), points, to_features, to_planes)
        if ctx.needs_input_grad[1]:
            to_points = torch.zeros_like(points)
            share_out(_slide, len(points), planes, points, to_features, to_points)
        return to_planes, to_points, None, None, None, None


class WeightedSum(torch.autograd.Function):
    """(rays, samples) weights of (rays, samples, channels) values. A CPU's `bmm` is slow at such thin products."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, values: Tensor) -> Tensor:
        ctx.save_for_backward(weights, values)
        total = torch.zeros_like(values[:, 0])
        share_out(_weigh, len(weights), weights, values, total)
        return total

    @staticmethod
    def backward(ctx: Any, to_total: Tensor) -> tuple[Tensor, Tensor]:
        weights, values = ctx.saved_tensors
        to_weights, to_values = weights.new_empty(weights.shape), values.new_empty(values.shape)
        share_out(_weigh_backward, len(weights), weights, values, to_total, to_weights, to_values)
        return to_weights, to_values


@kernel
def _decay(x: Any) -> Any:
    """exp(-|x|) to 3 parts in a million, in a form that vectorises: a series for its 32nd root."""
    a = (f32(20) if abs(x) > 20 else abs(x)) * f32(-1 / 32)
    e = f32(1) + a * (f32(1) + a * (f32(1 / 2) + a * (f32(1 / 6) + a * (f32(1 / 24) + a * f32(1 / 120)))))
    return e**32


@kernel
def _sigmoid(x: Any, decay: Any) -> Any:
    return (f32(1) if x > 0 else decay) / (f32(1) + decay)


@kernel
def _softplus(x: Any, decay: Any) -> Any:
    z = decay / (f32(2) + decay)
    q = z * z
    log1p = z * (f32(2) + q * (f32(2 / 3) + q * (f32(2 / 5) + q * (f32(2 / 7) + q * (f32(2 / 9) + q * f32(2 / 11))))))
    return (x if x > 0 else f32(0)) + log1p


@kernel
def _cell(coordinate: Any, side: int) -> tuple[int, int, Any, Any, Any, Any]:
    """The two texels beside a coordinate, their shares, and 1 for each that exists."""
    at = (coordinate + f32(0.5)) * f32(side) - f32(0.5)
    if not -1 < at < side:
        return 0, 0, f32(0), f32(0), f32(0), f32(0)
    low = int(at + f32(1)) - 1
    has_low, has_high, share = f32(0 <= low < side), f32(low + 1 < side), at - f32(low)
    return (
        min(max(low, 0), side - 1),
        min(low + 1, side - 1),
        (f32(1) - share) * has_low,
        share * has_high,
        has_low,
        has_high,
    )


@kernel
def _gather(planes: Array, points: Array, features: Array) -> None:
    side = planes.shape[1]
    for n in range(len(points)):
        left, right, a, b, _, _ = _cell(points[n, 0], side)
        top, bottom, c, d, _, _ = _cell(points[n, 1], side)
        back, front, e, f, _, _ = _cell(points[n, 2], side)
        for k in range(features.shape[1]):
            features[n, k] = (
                c * (a * planes[0, top, left, k] + b * planes[0, top, right, k])
                + d * (a * planes[0, bottom, left, k] + b * planes[0, bottom, right, k])
                + e * (a * planes[1, back, left, k] + b * planes[1, back, right, k])
                + f * (a * planes[1, front, left, k] + b * planes[1, front, right, k])
            )


@kernel
def _decode(
    first: int,
    stop: int,
    planes: Array,
    points: Array,
    to_hidden: Array,
    hidden_bias: Array,
    to_colour: Array,
    to_sigma: Array,
    bias: Array,
    sigma: Array,
    colour: Array,
    slopes: Array,
) -> None:
    hidden_biases = hidden_bias.repeat(_BLOCK).reshape(-1, _BLOCK).T.copy().ravel()
    colour_biases = bias[:-1].repeat(_BLOCK).reshape(-1, _BLOCK).T.copy().ravel()
    for start in range(first, stop, _BLOCK):
        end = min(start + _BLOCK, stop)
        features = np.empty((end - start, _CHANNELS), np.float32)
        _gather(planes, points[start:end], features)
        hidden = features @ to_hidden
        values, slope = hidden.ravel(), slopes[start:end].ravel()
        for n in range(len(values)):
            x = values[n] + hidden_biases[n]
            decay = _decay(x)
            values[n], slope[n] = _softplus(x, decay), _sigmoid(x, decay)
        sigma[start:end] = hidden @ to_sigma + bias[-1]
        values, out = (hidden @ to_colour).ravel(), colour[start:end].ravel()
        for n in range(len(values)):
            x = values[n] + colour_biases[n]
            out[n] = _sigmoid(x, _decay(x))


@kernel
def _decode_backward(
    first: int,
    stop: int,
    to_sigma: Array,
    to_colour: Array,
    colour: Array,
    slopes: Array,
    hidden_weights: Array,
    colour_weights: Array,
    sigma_weights: Array,
    to_features: Array,
) -> None:
    for start in range(first, stop, _BLOCK):
        end = min(start + _BLOCK, stop)
        incoming, level = to_colour[start:end].ravel(), colour[start:end].ravel()
        to_hidden = (incoming * level * (f32(1) - level)).reshape(-1, _CHANNELS) @ colour_weights
        for n in range(end - start):
            line, slope, share = to_hidden[n], slopes[start + n], to_sigma[start + n]
            for k in range(len(line)):
                line[k] = (line[k] + share * sigma_weights[k]) * slope[k]
        np.dot(to_hidden, hidden_weights, to_features[start:end])


@kernel
def _add(target: Array, share: Any, values: Array) -> None:
    for k in range(len(target)):
        target[k] += share * values[k]


@kernel
def _scatter(first: int, stop: int, points: Array, to_features: Array, to_planes: Array) -> None:
    side = to_planes.shape[1]
    for plane in range(first, stop):
        for n in range(len(points)):
            left, right, a, b, _, _ = _cell(points[n, 0], side)
            top, bottom, c, d, _, _ = _cell(points[n, 1 + plane], side)
            _add(to_planes[plane, top, left], a * c, to_features[n])
            _add(to_planes[plane, top, right], b * c, to_features[n])
            _add(to_planes[plane, bottom, left], a * d, to_features[n])
            _add(to_planes[plane, bottom, right], b * d, to_features[n])


@kernel
def _slide(first: int, stop: int, planes: Array, points: Array, to_features: Array, to_points: Array) -> None:
    side = planes.shape[1]
    for n in range(first, stop):
        left, right, a, b, has_left, has_right = _cell(points[n, 0], side)
        for plane in range(2):
            top, bottom, c, d, has_top, has_bottom = _cell(points[n, 1 + plane], side)
            p = q = r = s = f32(0)
            for k in range(to_features.shape[1]):
                p += planes[plane, top, left, k] * to_features[n, k]
                q += planes[plane, top, right, k] * to_features[n, k]
                r += planes[plane, bottom, left, k] * to_features[n, k]
                s += planes[plane, bottom, right, k] * to_features[n, k]
            to_points[n, 0] += side * (has_right * (c * q + d * s) - has_left * (c * p + d * r))
            to_points[n, 1 + plane] = side * (has_bottom * (a * r + b * s) - has_top * (a * p + b * q))


@kernel
def _weigh(first: int, stop: int, weights: Array, values: Array, total: Array) -> None:
    for ray in range(first, stop):
        for n in range(weights.shape[1]):
            _add(total[ray], weights[ray, n], values[ray, n])


@kernel
def _weigh_backward(
    first: int, stop: int, weights: Array, values: Array, to_total: Array, to_weights: Array, to_values: Array
) -> None:
    for ray in range(first, stop):
        for n in range(weights.shape[1]):
            weight, product = weights[ray, n], f32(0)
            for k in range(values.shape[2]):
                product += values[ray, n, k] * to_total[ray, k]
                to_values[ray, n, k] = weight * to_total[ray, k]
            to_weights[ray, n] = product
