"""TriPlaneNet's latent encoder (Bhattarai et al. 2024): a pSp network on an IR-SE-50 trunk. It takes no camera."""

from collections.abc import Iterator
from itertools import count, takewhile

import torch
from torch import Tensor
from torch.nn import functional

from .checkpoints import Weights, under
from .stylegan import Dense

INPUT_PX = 256
_UNITS = 24
_STAGE_STARTS = (0, 3, 7, 21)
# From coarse to fine: the trunk unit that a level adds, the layer that widens it, and the latent rows that read it.
_PYRAMID = ((23, None, range(3)), (20, "latlayer1", range(3, 7)), (6, "latlayer2", range(7, 14)))


def encode(weights: Weights, image: Tensor) -> Tensor:
    """(1, 3, 256, 256) in -1 to 1 to the (14, 512) step from the mean latent."""
    units = list(trunk(weights, image))
    x, rows = units[-1], []
    for unit, lateral, numbers in _PYRAMID:
        if lateral:
            side = functional.conv2d(units[unit], weights[f"{lateral}.weight"], weights[f"{lateral}.bias"])
            x = side + functional.interpolate(x, side.shape[2:], mode="bilinear", align_corners=True)
        rows += [_head(under(weights, f"styles.{number}"), x) for number in numbers]
    return torch.stack(rows)


def trunk(weights: Weights, image: Tensor) -> Iterator[Tensor]:
    """The output of each unit in turn."""
    x = functional.conv2d(image, weights["input_layer.0.weight"], padding=1)
    x = functional.prelu(_normalise(under(weights, "input_layer.1"), x), weights["input_layer.2.weight"])
    for number in range(_UNITS):
        x = _unit(under(weights, f"body.{number}"), x, 2 if number in _STAGE_STARTS else 1)
        yield x


def _normalise(weights: Weights, x: Tensor) -> Tensor:
    return functional.batch_norm(x, weights["running_mean"], weights["running_var"], weights["weight"], weights["bias"])


def _unit(weights: Weights, x: Tensor, stride: int) -> Tensor:
    shortcut = x[:, :, ::stride, ::stride]
    if "shortcut_layer.0.weight" in weights:
        shortcut = functional.conv2d(shortcut, weights["shortcut_layer.0.weight"])
        shortcut = _normalise(under(weights, "shortcut_layer.1"), shortcut)
    layers = under(weights, "res_layer")
    x = functional.conv2d(_normalise(under(layers, "0"), x), layers["1.weight"], padding=1)
    x = functional.conv2d(functional.prelu(x, layers["2.weight"]), layers["3.weight"], stride=stride, padding=1)
    x = _normalise(under(layers, "4"), x)
    squeezed = functional.conv2d(x.mean((2, 3), keepdim=True), layers["5.fc1.weight"]).relu()
    return shortcut + x * functional.conv2d(squeezed, layers["5.fc2.weight"]).sigmoid()


def _head(weights: Weights, x: Tensor) -> Tensor:
    for layer in takewhile(bool, (under(weights, f"convs.{number}") for number in count(0, 2))):
        x = functional.leaky_relu(functional.conv2d(x, layer["weight"], layer["bias"], stride=2, padding=1), 0.01)
    return Dense(under(weights, "linear"))(x.flatten())
