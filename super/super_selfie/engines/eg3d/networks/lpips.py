"""LPIPS (Zhang et al. 2018), version 0.1 on VGG-16."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from ....core.photo import Array
from ....errors import SelfieError
from ..cpu_kernels.winograd import convolve
from ..status import vgg_weights

_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # VGG's layer numbers between poolings


def to_image(pixels: Array, device: str | torch.device) -> Tensor:
    """(height, width, 3) uint8 to the networks' (1, 3, height, width) in -1 to 1."""
    return torch.tensor(pixels.transpose(2, 0, 1).copy(), device=device)[None] / 127.5 - 1


class Lpips:
    def __init__(self, device: str = "cpu") -> None:
        self._device = device
        path = vgg_weights()
        try:
            with safe_open(path, "pt") as vgg:
                self._stages = [
                    [[vgg.get_tensor(f"features.{n}.{part}").to(device) for part in ("weight", "bias")] for n in stage]
                    for stage in _STAGES
                ]
        except SafetensorError as error:
            raise SelfieError(f"{path.resolve()} is damaged; delete it and it will be downloaded again.") from error
        linear = load_file(Path(__file__).with_name("lpips_vgg.safetensors"))
        self._channel_weights = [linear[f"lin{n}.model.1.weight"].flatten().to(device) for n in range(len(_STAGES))]
        self._mean, self._spread = torch.tensor([[-0.030, -0.088, -0.188], [0.458, 0.448, 0.450]], device=device)

    def features(self, image: Tensor) -> list[Tensor]:
        """Each stage's activations for a (1, 3, height, width) image in -1 to 1, of unit length at every pixel."""
        x = (image - self._mean[:, None, None]) / self._spread[:, None, None]
        found: list[Tensor] = []
        for stage in self._stages:
            if found:
                x = functional.max_pool2d(x, 2)
            for kernel, bias in stage:
                x = convolve(x, kernel, bias).relu_()
            found.append(x * (x.square().sum(1, keepdim=True) + 1e-12).rsqrt())
        return found

    def distance(self, first: list[Tensor], second: list[Tensor]) -> Tensor:
        stages = zip(first, second, self._channel_weights, strict=True)
        return torch.stack([(a - b).square().mean((0, 2, 3)) @ weight for a, b, weight in stages]).sum()

    def between(self, first: Array, second: Array) -> float:
        """The distance between two (height, width, 3) uint8 RGB pictures."""
        return float(self.distance(*(self.features(to_image(pixels, self._device)) for pixels in (first, second))))
