"""Volume rendering of EG3D's planes.

World frame: y up, the face looks along +z, +x is image right from the front; the planes span -0.5 to 0.5.
A label is EG3D's camera: a row-major 4 x 4 camera-to-world matrix, then 3 x 3 intrinsics in units of the image's side.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..cpu_kernels.decoder_cpu import FusedDecoder, WeightedSum
from .checkpoints import Weights, under
from .stylegan import Dense


@dataclass(frozen=True)
class Sampling:
    """How finely to render: rays along each side, and samples along each ray."""

    side: int = 128
    coarse: int = 48
    fine: int = 48


@dataclass(frozen=True, eq=False)
class Rays:
    """origin: (3,). directions: (side * side, 3), unit. Samples run from `start` (a scalar) for `length`."""

    origin: Tensor
    directions: Tensor
    start: Tensor
    length: Tensor

    @classmethod
    def of_label(cls, label: Tensor, side: int, start: Tensor, end: Tensor) -> Rays:
        to_world = label[:12].view(3, 4)
        focal_x, skew, centre_x, _, focal_y, centre_y = label[16:22]
        centres = (torch.arange(side, device=label.device) + 0.5) / side
        v, u = torch.meshgrid(centres, centres, indexing="ij")
        y = (v - centre_y) / focal_y
        x = (u - centre_x - skew * y) / focal_x
        directions = torch.stack([x, y, torch.ones_like(x)], -1).view(-1, 3) @ to_world[:, :3].T
        return cls(to_world[:, 3], functional.normalize(directions), start, end - start)

    def distances(self, shares: Tensor) -> Tensor:
        return self.start + self.length * shares

    def points(self, shares: Tensor) -> Tensor:
        return torch.addcmul(self.origin, self.directions[:, None], self.distances(shares)[..., None])


@dataclass(frozen=True, eq=False)
class RawView:
    """What the rays saw.

    features: (1, 32, side, side); the first three are RGB in -1 to 1.
    distance (along the ray, not z) and opacity: (side, side).
    shares: (side * side, samples); where each ray was sampled, as shares of its length.
    """

    features: Tensor
    distance: Tensor
    opacity: Tensor
    shares: Tensor


def fold(planes: Tensor) -> Tensor:
    """The backbone's (1, 96, side, side) as (2, side, side, 32), whose sum at (x, y) and (x, z) is the three's mean.

    EG3D reads its third plane at (z, x), not (y, z), so that plane can be transposed and added to the second.
    """
    xy, xz, zx = planes.reshape(3, -1, *planes.shape[2:]).permute(0, 2, 3, 1)
    return torch.stack([xy, xz + zx.transpose(0, 1)]).contiguous() / 3


class Decoder:
    """Folded planes and (..., 3) points to raw density (...) and features (..., 32) in 0 to 1."""

    def __init__(self, weights: Weights) -> None:
        self._first, self._second = Dense(under(weights, "net.0")), Dense(under(weights, "net.2"))

    def __call__(self, planes: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        sigma, colour = (self._fused if planes.is_cpu else self.plain)(planes, points.reshape(-1, 3))
        return sigma.view(points.shape[:-1]), colour.view(*points.shape[:-1], -1)

    def plain(self, planes: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        grid = 2 * torch.stack([points[:, :2], points[:, ::2]])[:, None]
        features = functional.grid_sample(planes.permute(0, 3, 1, 2), grid, align_corners=False).sum((0, 2)).T
        output = self._second(functional.softplus(self._first(features)))
        return output[:, 0], output[:, 1:].sigmoid()

    def _fused(self, planes: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        layers = (self._first.weight, self._first.bias, self._second.weight.roll(-1, 0), self._second.bias.roll(-1))
        return FusedDecoder.apply(planes, points, *layers)  # type: ignore[no-any-return]


def render(decoder: Decoder, planes: Tensor, rays: Rays, sampling: Sampling) -> RawView:
    """Sample each ray evenly, then again where the first samples met something, and composite both sets."""
    even = (torch.arange(sampling.coarse, device=planes.device) + 0.5) / (sampling.coarse - 1)
    coarse = even.expand(len(rays.directions), -1)
    coarse_sigma, coarse_colour = decoder(planes, rays.points(coarse))
    with torch.no_grad():
        fine = _importance(even, _interval_weights(coarse_sigma, rays.distances(coarse)), sampling.fine)
    fine_sigma, fine_colour = decoder(planes, rays.points(fine))

    shares, order = torch.cat([coarse, fine], 1).sort(stable=True)
    distances = rays.distances(shares)
    weights = _interval_weights(torch.cat([coarse_sigma, fine_sigma], 1).gather(1, order), distances)
    # Each sample takes half of the intervals beside it. Unsorting the weights is far cheaper than sorting features.
    weights = _midpoints(functional.pad(weights, (1, 1)))
    on_coarse, on_fine = torch.zeros_like(weights).scatter(1, order, weights).tensor_split([sampling.coarse], 1)
    colour = _weighted_sum(on_coarse, coarse_colour) + _weighted_sum(on_fine, fine_colour)

    opacity = weights.sum(1)
    features = 2 * (1.002 * colour - 0.001 * opacity[:, None]) - 1
    distance = torch.where(opacity > 0, (weights * distances).sum(1) / opacity.clamp(min=1e-30), distances[:, -1])
    size = (sampling.side, sampling.side)
    return RawView(features.T.reshape(1, -1, *size), distance.view(size), opacity.view(size), shares)


def _weighted_sum(weights: Tensor, values: Tensor) -> Tensor:
    if values.is_cpu:
        return WeightedSum.apply(weights, values)  # type: ignore[no-any-return]
    return (weights[..., None] * values).sum(1)


def _midpoints(values: Tensor) -> Tensor:
    return (values[..., :-1] + values[..., 1:]) / 2


def _interval_weights(sigma: Tensor, distances: Tensor) -> Tensor:
    """The share of each ray's light that comes from between each two samples."""
    thickness = functional.softplus(_midpoints(sigma) - 1) * distances.diff()
    before = functional.pad(thickness[:, :-1].cumsum(1), (1, 0))
    return (1 - torch.exp(-thickness)) * torch.exp(-before)


def _importance(even: Tensor, weights: Tensor, count: int) -> Tensor:
    """`count` positions on each ray, at even quantiles of its smoothed weights."""
    density = _midpoints(torch.maximum(weights[:, :-1], weights[:, 1:])) + 0.01 + 1e-5
    cumulative = functional.pad((density / density.sum(1, keepdim=True)).cumsum(1), (1, 0))
    quantiles = ((torch.arange(count, device=even.device) + 0.5) / count).repeat(len(weights), 1)
    above = torch.searchsorted(cumulative, quantiles, right=True).clamp(1, density.shape[1])
    low, high = cumulative.gather(1, above - 1), cumulative.gather(1, above)
    # The bins' edges are the even samples' midpoints.
    return even[0] + (above - 0.5 + (quantiles - low) / (high - low)) * (even[1] - even[0])
