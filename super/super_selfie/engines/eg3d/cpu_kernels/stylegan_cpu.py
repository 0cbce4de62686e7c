"""A large StyleGAN2 layer on a CPU: one Winograd convolution and one pass over its output, each way.

It computes what `StyledConvolution.plain` does, and is tested against it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....core.photo import Array
from . import winograd
from .threads import kernel, share_out

SLOPE = 0.2


class FusedLayer(torch.autograd.Function):
    """phases: (step, step, outputs, inputs, 3, 3); kernel [a, b] makes the pixels [a::step, b::step]."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, styles: Tensor, gains: Tensor, phases: Tensor, bias: Tensor, noise: Tensor, limit: float
    ) -> Tensor:
        # The styles' gradient is found by dividing by them.
        styles = torch.where(styles.abs() < 1e-12, 1e-12, styles)
        ctx.kernel, ctx.limit = (phases * styles[:, None, None]).flatten(0, 2), limit
        ctx.shape = (*phases.shape[:3], *x.shape[2:])
        raw = winograd.forward(x, ctx.kernel).view(ctx.shape)
        y = x.new_empty(1, len(gains), *(len(phases) * side for side in x.shape[2:]))
        share_out(_activate, len(gains), raw, gains, bias, noise, np.float32(limit), y[0])
        ctx.save_for_backward(x, styles, gains, bias, noise, y)
        return y

    @staticmethod
    def backward(ctx: Any, to_y: Tensor) -> tuple[Tensor | None, ...]:
        x, styles, gains, bias, noise, y = ctx.saved_tensors
        to_raw, to_gains = x.new_empty(ctx.shape), torch.empty_like(gains)
        arguments = (to_y[0], y[0], gains, bias, noise, np.float32(ctx.limit), to_raw, to_gains)
        share_out(_activate_backward, len(gains), *arguments)
        to_x = winograd.backward(to_raw.flatten(0, 2)[None], ctx.kernel)
        to_styles = None
        if ctx.needs_input_grad[1]:
            to_styles = (x.reshape(len(styles), 1, -1) @ to_x.view(len(styles), 1, -1).mT).flatten() / styles
        return to_x, to_styles, to_gains, None, None, None, None


@kernel
def _activate(
    first: int, stop: int, raw: Array, gains: Array, bias: Array, noise: Array, limit: float, y: Array
) -> None:
    step, width = len(raw), raw.shape[4]
    for channel in range(first, stop):
        gain, offset = gains[channel], bias[channel]
        for row in range(y.shape[1]):
            line, grain = y[channel, row], noise[row]
            even, odd = raw[row % step, 0, channel, row // step], raw[row % step, step - 1, channel, row // step]
            if step == 1:
                for n in range(width):
                    line[n] = even[n]
            else:
                for n in range(width):
                    line[2 * n], line[2 * n + 1] = even[n], odd[n]
            for n in range(len(line)):
                value = line[n] * gain + offset + grain[n]
                value = value if value > 0 else value * np.float32(SLOPE)
                line[n] = limit if value > limit else -limit if value < -limit else value


@kernel
def _activate_backward(
    first: int,
    stop: int,
    to_y: Array,
    y: Array,
    gains: Array,
    bias: Array,
    noise: Array,
    limit: float,
    to_raw: Array,
    to_gains: Array,
) -> None:
    step, width = len(to_raw), to_raw.shape[4]
    line = np.empty(y.shape[2], np.float32)
    for channel in range(first, stop):
        gain, offset, total = gains[channel], bias[channel], 0.0
        for row in range(y.shape[1]):
            values, incoming, grain = y[channel, row], to_y[channel, row], noise[row]
            part = np.float32(0)
            for n in range(len(line)):
                to_value = np.float32(0) if abs(values[n]) >= limit else incoming[n]
                to_sum = to_value if values[n] > 0 else to_value * np.float32(SLOPE)
                # The activation is a line through zero on each side, so its output stands in for its input.
                part += to_value * values[n] - to_sum * (offset + grain[n])
                line[n] = to_sum * gain
            total += float(part)
            even, odd = to_raw[row % step, 0, channel, row // step], to_raw[row % step, step - 1, channel, row // step]
            if step == 1:
                for n in range(width):
                    even[n] = line[n]
            else:
                for n in range(width):
                    even[n], odd[n] = line[2 * n], line[2 * n + 1]
        to_gains[channel] = total / gain
