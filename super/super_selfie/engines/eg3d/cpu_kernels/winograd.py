"""Large 3 x 3 convolutions on a CPU, where they are most of an inversion's work.

PyTorch ships NNPACK, whose Winograd convolution is about three times as fast as the usual one, but picks it only
for large batches and differentiates it the slow way. The weights here are frozen, so a gradient is just one more
convolution.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_MIN_SIDE_PX = 64  # below this, transforming the kernel costs about what it saves


def pays(image: Tensor) -> bool:
    return image.is_cpu and min(image.shape[2:]) >= _MIN_SIDE_PX and torch._nnpack_available()


def forward(image: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch._nnpack_spatial_convolution(image, kernel, bias, [1, 1])


def backward(gradient: Tensor, kernel: Tensor) -> Tensor:
    return forward(gradient, kernel.transpose(0, 1).flip(2, 3))


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        ctx.kernel = kernel
        return forward(image, kernel, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return backward(gradient, ctx.kernel), None, None


def convolve(image: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """`conv2d` with a frozen 3 x 3 kernel and a padding of 1, on any device."""
    if pays(image):
        return _Convolution.apply(image, kernel, bias)  # type: ignore[no-any-return]
    return functional.conv2d(image, kernel, bias, padding=1)
