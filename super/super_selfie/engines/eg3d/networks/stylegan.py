"""StyleGAN2's layers with frozen weights, one image at a time. Images are (1, channels, side, side)."""

from functools import cached_property
from math import inf, sqrt

import torch
from torch import Tensor
from torch.nn import functional

from ..cpu_kernels import winograd
from ..cpu_kernels.stylegan_cpu import SLOPE, FusedLayer
from .checkpoints import Weights, under

GAIN = sqrt(2)


class Dense:
    """A linear layer whose stored weights are scaled at run time."""

    def __init__(self, weights: Weights, multiplier: float = 1.0) -> None:
        self.weight = weights["weight"] * (multiplier / sqrt(weights["weight"].shape[1]))
        self.bias = weights["bias"] * multiplier

    def __call__(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)


def _blur(weights: Weights, channels: int) -> Tensor:
    """The depthwise kernel that smooths a doubled image."""
    return (4 * weights["resample_filter"]).repeat(channels, 1, 1, 1)


class StyledConvolution:
    """Modulate, convolve (and double the size), demodulate, add noise and bias, activate, clamp."""

    def __init__(self, weights: Weights, *, doubles: bool, noisy: bool, limit: float) -> None:
        self._affine = Dense(under(weights, "affine"))
        self._kernel = weights["weight"]
        self._energy = self._kernel.square().sum((2, 3))
        self._blur = _blur(weights, len(self._kernel))
        self._bias = weights["bias"] * GAIN
        self._noise = weights["noise_const"] * (weights["noise_strength"] * GAIN * noisy)
        self._doubles, self._limit = doubles, limit

    def __call__(self, x: Tensor, w: Tensor) -> Tensor:
        styles = self._affine(w)
        gains = GAIN * (self._energy @ styles.square() + 1e-8).rsqrt()
        if winograd.pays(x):
            return FusedLayer.apply(x, styles, gains, self._phases, self._bias, self._noise, self._limit)  # type: ignore[no-any-return]
        return self.plain(x, styles, gains)

    def plain(self, x: Tensor, styles: Tensor, gains: Tensor) -> Tensor:
        x = x * styles[:, None, None]
        if self._doubles:
            x = functional.conv_transpose2d(x, self._kernel.transpose(0, 1), stride=2)
            x = functional.conv2d(x, self._blur, padding=1, groups=len(gains))
        else:
            x = functional.conv2d(x, self._kernel, padding=1)
        x = torch.addcmul(self._bias[:, None, None], x, gains[:, None, None]) + self._noise
        return functional.leaky_relu(x, SLOPE).clamp(-self._limit, self._limit)

    @cached_property
    def _phases(self) -> Tensor:
        """Doubling and blurring are one 6 x 6 kernel, of which each output pixel meets every other row and column."""
        if not self._doubles:
            return self._kernel[None, None]
        blurred = functional.conv2d(self._kernel.transpose(0, 1), self._blur, padding=3, groups=len(self._kernel))
        return blurred.reshape(*blurred.shape[:2], 3, 2, 3, 2).permute(3, 5, 1, 0, 2, 4).flip(4, 5).contiguous()


class Block:
    """One size of the network. It carries features, and adds its share to the running image."""

    def __init__(self, weights: Weights, *, noisy: bool = True, limit: float = inf) -> None:
        self._layers = [
            StyledConvolution(under(weights, name), doubles=name == "conv0", noisy=noisy, limit=limit)
            for name in (("conv1",) if "const" in weights else ("conv0", "conv1"))
        ]
        mix = weights["torgb.weight"].flatten(1)
        self._mix, self._bias = mix / sqrt(mix.shape[1]), weights["torgb.bias"][:, None]
        self._affine = Dense(under(weights, "torgb.affine"))
        self._blur, self._limit = _blur(weights, len(mix)), limit

    def __call__(self, x: Tensor, image: Tensor | None, ws: Tensor) -> tuple[Tensor, Tensor]:
        """ws: one row for each convolution and a last one for the image."""
        for layer, w in zip(self._layers, ws[:-1], strict=True):
            x = layer(x, w)
        share = torch.addmm(self._bias, self._mix * self._affine(ws[-1]), x.flatten(2).squeeze(0))
        share = share.clamp(-self._limit, self._limit).view(1, -1, *x.shape[2:])
        if image is None:
            return x, share
        return x, share + functional.conv_transpose2d(image, self._blur, stride=2, padding=1, groups=len(self._blur))
