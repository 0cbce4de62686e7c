"""Times the eg3d engine's inversion at full size, without and with the loss networks.

    python -m benchmarks.eg3d_speed --steps 10     # a few steps, extrapolated to 200
    python -m benchmarks.eg3d_speed --steps 200    # all of them

The weights are random, in the published generator's shapes; no part of the work is skipped for its values.
"""

import argparse
import sys
import time

import numpy as np

from super_selfie.engines.eg3d import configure_torch, status
from super_selfie.geometry.camera import Camera, Pose, turn

configure_torch()  # before PyTorch starts

# ruff: noqa: E402
import torch

from super_selfie.engines.eg3d.framing import CM_PER_UNIT, Crop, CropCamera
from super_selfie.engines.eg3d.inversion import Loss, PhotoLoss, optimise
from super_selfie.engines.eg3d.networks.generator import IMAGE_PX, Generator
from super_selfie.engines.eg3d.networks.volume import Sampling

FULL_STEPS = 200
REFERENCE_S = 40 * 60


def random_weights(latent: int = 512, widest: int = 512) -> dict[str, torch.Tensor]:
    """A generator as training would start it. The defaults are the published sizes."""
    random = torch.Generator().manual_seed(0)
    taps = torch.tensor([1.0, 3, 3, 1]) / 8
    weights = {"backbone.mapping.w_avg": torch.zeros(latent)}

    def add(name: str, *shape: int, spread: float = 1.0, bias: float = 0.0) -> None:
        weights[f"{name}.weight"] = torch.randn(shape, generator=random) * spread
        weights[f"{name}.bias"] = torch.full(shape[:1], bias)

    def add_block(name: str, side: int, inputs: int | None, outputs: int, colours: int) -> None:
        if inputs is None:
            weights[f"{name}.const"] = torch.randn(outputs, side, side, generator=random)
        for layer, channels in (("conv0", inputs), ("conv1", outputs)):
            if channels:
                add(f"{name}.{layer}", outputs, channels, 3, 3)
                add(f"{name}.{layer}.affine", channels, latent, bias=1.0)
                weights[f"{name}.{layer}.noise_const"] = torch.randn(side, side, generator=random)
                weights[f"{name}.{layer}.noise_strength"] = torch.tensor(0.1)
                weights[f"{name}.{layer}.resample_filter"] = torch.outer(taps, taps)
        add(f"{name}.torgb", colours, outputs, 1, 1)
        add(f"{name}.torgb.affine", outputs, latent, bias=1.0)
        weights[f"{name}.resample_filter"] = torch.outer(taps, taps)

    inputs = None
    for side in (4, 8, 16, 32, 64, 128, 256):
        outputs = min(widest, widest * 64 // side)
        add_block(f"backbone.synthesis.b{side}", side, inputs, outputs, 96)
        inputs = outputs
    add_block("superresolution.block0", 256, 32, widest // 2, 3)
    add_block("superresolution.block1", 512, widest // 2, widest // 4, 3)
    add("backbone.mapping.embed", latent, 25)
    add("backbone.mapping.fc0", latent, 2 * latent, spread=100)
    add("backbone.mapping.fc1", latent, latent, spread=100)
    add("decoder.net.0", 64, 32)
    add("decoder.net.2", 33, 64)
    return weights


def time_inversion(generator: Generator, loss: Loss, steps: int) -> tuple[float, float]:
    """Wall and CPU seconds for 200 steps. Those that are not run count as the mean of the last ones that were."""
    camera, pose = Camera.of_lens(26, 3000, 4000), Pose(turn(10, 5, 0), np.array([0.0, -3.0, 35.0]))
    marks = []

    def mark(share: float, stage: str = "") -> None:
        marks.append(np.array([time.perf_counter(), time.process_time()]))
        print(f"{share:4.0%}", end="\r", file=sys.stderr, flush=True)

    mark(0)
    optimise(
        generator,
        generator.mean_latent,
        CropCamera.of(camera, pose),
        Crop.of_head(camera, pose, CM_PER_UNIT),
        loss,
        distance_known=False,
        steps=steps,
        progress=mark,
        sampling=Sampling(),
    )
    mark(1)
    # The first latent step and the first camera step load the kernels and claim the memory.
    per_step = (marks[-1] - marks[3]) / (steps - 2)
    wall_s, cpu_s = marks[-1] - marks[0] + per_step * (FULL_STEPS - steps)
    return wall_s, cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=10, choices=range(4, FULL_STEPS + 1, 2), metavar="4,6..200")
    steps = parser.parse_args().steps

    generator = Generator(random_weights(), status.device())
    target = torch.rand(1, 3, IMAGE_PX, IMAGE_PX, device=generator.device) * 2 - 1
    landmarks = np.random.default_rng(0).uniform(0.2, 0.8, (478, 2))
    losses: dict[str, Loss] = {
        "without the loss networks": lambda image: (image - target).square().mean(),
        "with LPIPS and the face mesh": PhotoLoss(target, torch.ones_like(target[0, 0], dtype=torch.bool), landmarks),
    }
    how = "measured" if steps == FULL_STEPS else f"extrapolated from {steps}"
    print(f"{FULL_STEPS} steps ({how}) on {status.device_name()}, {torch.get_num_threads()} threads")
    for name, loss in losses.items():
        wall_s, cpu_s = time_inversion(generator, loss, steps)
        print(f"{name:30}{wall_s:7.1f} s ({cpu_s:.0f} CPU s), {REFERENCE_S / wall_s:.1f} x faster than 40 minutes")


if __name__ == "__main__":
    main()
