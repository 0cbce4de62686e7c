"""A photo's head inside the generator: made once, then drawn from any camera."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.photo import Array, Photo
from ...geometry.camera import Camera, Pose
from ...progress import Progress
from . import memory, status
from .framing import Crop, CropCamera
from .inversion import Inverted, PhotoLoss, optimise, require_finite
from .networks import checkpoints, encoder
from .networks.generator import Generator
from .networks.lpips import to_image
from .networks.volume import Sampling

# Behind the eyes, along the line of sight. A head's outline lies before the first; the generator's backdrop beyond
# the second.
_HEAD_ENDS_CM, _BACKDROP_BEGINS_CM = 13.0, 16.0
_ONE_VIEW_AT_A_TIME = Lock()  # each uses every core, and about a gigabyte


@dataclass(frozen=True, eq=False)
class HeadView:
    """The head in a camera's whole frame, as float32.

    colour: (height, width, 3) sRGB in 0 to 1. depth_cm: (height, width), the camera's z, finite everywhere.
    alpha: (height, width); 0 outside the generated crop and on the generator's own backdrop.
    """

    colour: Array
    depth_cm: Array
    alpha: Array


class GeneratedHead:
    """`camera` and `pose` are the photo's, refined. `device` is a name for users."""

    def __init__(self, generator: Generator, inverted: Inverted, sampling: Sampling) -> None:
        self._generator, self._inverted, self._sampling = generator, inverted, sampling
        self.camera, self.pose, self._cm_per_unit = inverted.shot.settled()
        self.device = status.device_name()

    @classmethod
    def of_photo(
        cls,
        photo: Photo,
        landmarks_px: Array,
        camera: Camera,
        pose: Pose,
        distance_known: bool,
        steps: int,
        progress: Progress,
    ) -> GeneratedHead:
        with memory.enough():
            paths = status.checkpoints()
            generator = _load_generator(paths[0], paths[0].stat().st_mtime_ns)
            crop, sampling = Crop.of_landmarks(landmarks_px), Sampling()
            pixels, inside = crop.cut(photo)
            target = to_image(pixels, generator.device)
            loss = PhotoLoss(target, torch.tensor(inside, device=generator.device), crop.shares(landmarks_px[:, :2]))
            inverted = optimise(
                generator,
                _first_latent(generator, paths, target),
                CropCamera.of(camera, pose),
                crop,
                loss,
                distance_known=distance_known,
                steps=steps,
                progress=progress,
                sampling=sampling,
            )
        return cls(generator, inverted, sampling)

    def view(self, camera: Camera, pose: Pose, *, quick: bool) -> HeadView:
        """Draw the head. With `quick`, a CPU leaves out super-resolution; depth and alpha are the same."""
        generator, side = self._generator, self._sampling.side
        crop = Crop.of_head(camera, pose, self._cm_per_unit)
        with _ONE_VIEW_AT_A_TIME, memory.enough():
            rays = CropCamera.of(camera, pose, self._cm_per_unit).rays(crop, side, generator.device)
            raw = generator.render(self._inverted.planes, rays, self._sampling)
            raw_will_do = quick and generator.device == "cpu"
            image = raw.features[:, :3] if raw_will_do else generator.enlarge(raw.features, self._inverted.ws)
            require_finite(image, raw.distance)
            rgb, distance, opacity = (part.cpu().numpy() for part in (image[0], raw.distance, raw.opacity))

        sight = crop.camera(camera, side).lift(np.indices((side, side)).T, 1.0)
        depth_cm = distance * self._cm_per_unit / np.linalg.norm(sight, axis=2)
        # How far along the line of sight each ray goes for every centimetre of z.
        advance = sight @ (pose.eyes_cm / pose.distance_cm)
        behind_cm = depth_cm * advance - pose.distance_cm
        alpha = opacity * np.interp(behind_cm, (_HEAD_ENDS_CM, _BACKDROP_BEGINS_CM), (1, 0))
        depth_cm = np.minimum(depth_cm, (pose.distance_cm + _BACKDROP_BEGINS_CM) / advance)

        colour, _ = crop.paste(np.ascontiguousarray((rgb.transpose(1, 2, 0) + 1) / 2), camera, cv2.INTER_CUBIC)
        shape, inside = crop.paste(np.dstack([depth_cm, alpha]).astype(np.float32), camera, cv2.INTER_LINEAR)
        return HeadView(colour.clip(0, 1), shape[..., 0].copy(), shape[..., 1].clip(0, 1) * inside)


@lru_cache(maxsize=1)
def _load_generator(path: Path, modified_ns: int) -> Generator:
    """The time is only part of the key, so that a running server sees a file that was replaced."""
    with checkpoints.reading(path):
        return Generator(checkpoints.read_generator(path), status.device())


def _first_latent(generator: Generator, paths: list[Path], target: Tensor) -> Tensor:
    mean = generator.mean_latent
    if paths[0].name != status.ENCODER:
        return mean
    if paths[-1].name == status.ENCODER_MEAN:
        with checkpoints.reading(paths[-1]):
            mean = checkpoints.read_archive(paths[-1])["latent_avg"].to(mean).squeeze().expand_as(mean)
    with checkpoints.reading(paths[0]):
        stored = checkpoints.under(checkpoints.read_archive(paths[0])["state_dict"], "psp_encoder")
        weights = {name: tensor.to(mean) for name, tensor in stored.items()}
        return mean + encoder.encode(weights, functional.adaptive_avg_pool2d(target, encoder.INPUT_PX))
