"""Finds the latent and the camera under which the generator draws the photo (section 3.1 of the paper)."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import torch
from torch import Tensor
from torch.nn import functional

from ...core.photo import Array
from ...edit import FROM_RANGE_CM
from ...errors import SelfieError
from ...progress import Progress
from . import memory, status
from .framing import CM_PER_UNIT, Crop, CropCamera
from .networks.facemesh import FaceMesh, region
from .networks.generator import Generator
from .networks.lpips import Lpips
from .networks.volume import Sampling

LEARNING_RATE = 0.001
LPIPS_PX = 256

# Adam moves every unknown by about the learning rate a step, so these set how far 100 camera steps can reach:
# 17 degrees, 4 cm across, a factor of 2.7 in distance and 10 % in size.
_TURN_RAD, _SHIFT_CM, _LOG_DEPTH, _LOG_SIZE = 3.0, CM_PER_UNIT, 10.0, 1.0
_HALF_TRAINING_DISTANCE_CM = 46.0

Loss = Callable[[Tensor], Tensor]


class PhotoLoss:
    """LPIPS plus the landmarks' summed squared distance, equally weighted, from a generated image to the target.

    target: (1, 3, 512, 512) in -1 to 1. inside: (512, 512), true where it shows the photo.
    landmarks: (N, 2) in units of its side.
    """

    def __init__(self, target: Tensor, inside: Tensor, landmarks: Array, lpips_px: int = LPIPS_PX) -> None:
        device = target.device.type
        self._lpips, self._mesh, self._pooling = Lpips(device), FaceMesh(device), target.shape[-1] // lpips_px
        self._target, self._inside = target, inside
        self._region = target.new_tensor(region(landmarks))
        self._features, self._points = self._measure(target)

    def _measure(self, image: Tensor) -> tuple[list[Tensor], Tensor]:
        return self._lpips.features(functional.avg_pool2d(image, self._pooling)), self._mesh(image, self._region)

    def __call__(self, image: Tensor) -> Tensor:
        features, points = self._measure(torch.where(self._inside, image, self._target))
        return self._lpips.distance(features, self._features) + (points - self._points).square().sum()


@dataclass(frozen=True, eq=False)
class Inverted:
    ws: Tensor
    planes: Tensor
    shot: CropCamera


def starting_distance_cm(estimate_cm: float) -> float:
    """Where to start when the distance is not known.

    The paper halves its pose network's distance, which is always about the training camera's, to start among
    selfies. Ours is a real estimate, so halving stops at the paper's start, and a nearer estimate stands.
    """
    return max(estimate_cm / 2, min(estimate_cm, _HALF_TRAINING_DISTANCE_CM))


def require_finite(*tensors: Tensor) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise SelfieError(
            "The eg3d engine computed values that are not numbers; "
            "download its checkpoint again, or use the head engine."
        )


@memory.recycled()
def optimise(
    generator: Generator,
    ws: Tensor,
    fitted: CropCamera,
    crop: Crop,
    loss: Loss,
    *,
    distance_known: bool,
    steps: int,
    progress: Progress,
    sampling: Sampling,
) -> Inverted:
    """Take a step on the latent and one on the camera in turn, `steps` in all. A known distance is held."""
    ws = ws.clone().requires_grad_()
    change = torch.zeros(7, dtype=torch.float64, requires_grad=True)
    distance_cm = fitted.eyes_cm.norm().item()
    start, nearest, farthest = (
        0.0 if distance_known else log(limit_cm / distance_cm)
        for limit_cm in (starting_distance_cm(distance_cm), *FROM_RANGE_CM)
    )

    def shot(by: Tensor) -> CropCamera:
        log_depth = (start + by[5] * _LOG_DEPTH).clamp(nearest, farthest)
        return fitted.moved(by[:3] * _TURN_RAD, by[3:5] * _SHIFT_CM, log_depth, by[6] * _LOG_SIZE)

    def step(optimiser: torch.optim.Optimizer, latent: Tensor, planes: Tensor, by: Tensor) -> None:
        raw = generator.render(planes, shot(by).rays(crop, sampling.side, generator.device), sampling)
        value = loss(generator.enlarge(raw.features, latent))
        torch.autograd.backward(value)
        optimiser.step()
        optimiser.zero_grad()
        require_finite(value, ws, change)

    on_latent, on_camera = (torch.optim.Adam([unknown], LEARNING_RATE) for unknown in (ws, change))
    # The backbone runs once per latent: its planes serve the camera step, and their graph the next latent step.
    planes = generator.planes(ws)
    for number in range(steps):
        progress(number / steps, f"Fitting EG3D to the photo on {status.device_name()}")
        if number % 2 == 0:
            step(on_latent, ws, planes, change.detach())
            planes = generator.planes(ws)
        else:
            step(on_camera, ws.detach(), planes.detach(), change)
    require_finite(planes)
    return Inverted(ws.detach(), planes.detach(), shot(change.detach()))
