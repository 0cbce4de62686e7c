"""The EG3D generator (Chan et al. 2022) for 512 px faces. A latent `ws` is (14, width)."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from ..cpu_kernels.stylegan_cpu import SLOPE
from . import volume
from .checkpoints import Weights, under
from .stylegan import GAIN, Block, Dense
from .volume import Decoder, RawView, Rays, Sampling

LATENT_ROWS = 14
IMAGE_PX = 512
_RAW_PX = 128
_BACKBONE_SIDES = (4, 8, 16, 32, 64, 128, 256)


class Generator:
    def __init__(self, weights: Weights, device: str = "cpu") -> None:
        weights = {name: tensor.to(device, torch.float32, copy=True) for name, tensor in weights.items()}
        mapping = under(weights, "backbone.mapping")
        self.device = device
        self.mean_latent = mapping["w_avg"].expand(LATENT_ROWS, -1)
        self.decoder = Decoder(under(weights, "decoder"))
        self._embed = Dense(under(mapping, "embed"))
        self._mapping = [Dense(under(mapping, name), 0.01) for name in ("fc0", "fc1")]
        self._constant = weights["backbone.synthesis.b4.const"][None]
        self._backbone = [Block(under(weights, f"backbone.synthesis.b{side}")) for side in _BACKBONE_SIDES]
        self._enlargers = [Block(under(weights, f"superresolution.block{n}"), noisy=False, limit=256) for n in (0, 1)]

    def latent(self, z: Tensor, label: Tensor) -> Tensor:
        """The latent of a random face, from normal noise and the camera that it is posed for."""
        x = torch.cat([part * (part.square().mean() + 1e-8).rsqrt() for part in (z, self._embed(label))])
        for layer in self._mapping:
            x = GAIN * functional.leaky_relu(layer(x), SLOPE)
        return x.expand(LATENT_ROWS, -1)

    def backbone(self, ws: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Each block's features and running image. The last image is the three planes."""
        x, image = self._constant, None
        for n, block in enumerate(self._backbone):
            x, image = block(x, image, ws[max(0, 2 * n - 1) : 2 * n + 2])
            yield x, image

    def planes(self, ws: Tensor) -> Tensor:
        *_, (_, image) = self.backbone(ws)
        return volume.fold(image)

    def render(self, planes: Tensor, rays: Rays, sampling: Sampling) -> RawView:
        return volume.render(self.decoder, planes, rays, sampling)

    def enlarge(self, features: Tensor, ws: Tensor, raw: Tensor | None = None) -> Tensor:
        """Super-resolution: rendered features, on top of their own RGB or of `raw`, to (1, 3, 512, 512) in -1 to 1."""
        if features.shape[-1] != _RAW_PX:
            features = functional.interpolate(features, _RAW_PX, mode="bilinear", antialias=True)
        x, image = features, features[:, :3] if raw is None else raw
        for block in self._enlargers:
            x, image = block(x, image, ws[-1].expand(3, -1))
        return image
