"""Between the library's cameras and EG3D's: the aligned crop, and where the head sits in the generator's world."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from ...core.photo import Array, Box, Photo, display, resize
from ...geometry.camera import Camera, Pose
from .networks.generator import IMAGE_PX
from .networks.volume import Rays

# Eyes, nose tip and mouth corners, from image left: as MediaPipe's points to average, in the template that aligned
# the training photos (Deep3DFaceRecon's, in decimetres), and where that puts them in the generator's world.
_FIVE_LANDMARKS = ((33, 133), (263, 362), (1, 1), (61, 61), (291, 291))
_FIVE_TEMPLATE = np.array(
    [
        [-0.3115, 0.2904, 0.1338],
        [0.3098, 0.2897, 0.1318],
        [0.0033, -0.0462, 0.5524],
        [-0.2522, -0.3813, 0.2241],
        [0.2485, -0.3813, 0.2224],
    ]
)
_FIVE_WORLD = np.array(
    [[-0.079, 0.080, 0.186], [0.079, 0.080, 0.186], [0, -0.006, 0.293], [-0.064, -0.092, 0.209], [0.064, -0.092, 0.209]]
)
_CROP_SIDE_DM = 700 / 300
_EYES_WORLD = _FIVE_WORLD[:2].mean(0)
_HEAD_TO_WORLD = np.diag([1.0, -1.0, -1.0])
_TRAINING_FOCAL = 4.2647

CM_PER_UNIT = 6.3 / 0.158  # from the spacing of the eyes


@dataclass(frozen=True)
class Crop:
    """An upright square in a picture, from its top-left pixel (x, y). It may reach past the picture's edge."""

    x: float
    y: float
    side_px: float

    @classmethod
    def of_landmarks(cls, landmarks_px: Array) -> Crop:
        return cls._aligned(landmarks_px[_FIVE_LANDMARKS, :2].mean(1))

    @classmethod
    def of_head(cls, camera: Camera, pose: Pose, cm_per_unit: float) -> Crop:
        """The crop that the generator's head would get in this view."""
        return cls._aligned(camera.project(pose.to_camera((_FIVE_WORLD - _EYES_WORLD) @ _HEAD_TO_WORLD * cm_per_unit)))

    @classmethod
    def _aligned(cls, five_px: Array) -> Crop:
        affine = np.linalg.lstsq(np.column_stack([_FIVE_TEMPLATE, np.ones(5)]), five_px, rcond=None)[0]
        side_px = float(np.linalg.norm(affine[:3], axis=0).mean()) * _CROP_SIDE_DM
        x, y = affine[3] + 0.5 - side_px / 2
        return cls(float(x), float(y), side_px)

    def camera(self, whole: Camera, side: int = IMAGE_PX) -> Camera:
        return whole.window(self.x, self.y, side / self.side_px, side, side)

    def shares(self, points_px: Array) -> Array:
        """(N, 2) pixels in units of the crop's side, from its corner."""
        return np.asarray((points_px + 0.5 - (self.x, self.y)) / self.side_px)

    def cut(self, photo: Photo) -> tuple[Array, Array]:
        """The crop as (512, 512, 3) uint8, black outside the photo, and the (512, 512) mask of what is inside."""
        corner = np.array([self.x, self.y])
        box = Box.around(np.array([corner, corner + self.side_px]), 2, photo.width, photo.height)
        scale = IMAGE_PX / self.side_px
        pixels = display(photo, round(max(box.width, box.height) * scale), box)
        area = np.array([box.x - self.x, box.y - self.y, box.width, box.height]) * scale
        picture, inside = _place(pixels, area, IMAGE_PX, IMAGE_PX, cv2.INTER_LANCZOS4)
        return picture * inside[..., None], inside

    def paste(self, pixels: Array, camera: Camera, interpolation: int) -> tuple[Array, Array]:
        """A picture of the crop, put in its place in the camera's frame with its edge continued, and that place."""
        if self.side_px < len(pixels):
            pixels = resize(pixels, *[max(1, round(self.side_px))] * 2)
        area = np.array([self.x, self.y, self.side_px, self.side_px])
        return _place(pixels, area, camera.width, camera.height, interpolation)


def _place(pixels: Array, area: Array, width: int, height: int, interpolation: int) -> tuple[Array, Array]:
    """Stretch pixels over the area (x, y, width, height) of a new picture; also the mask of that area."""
    scale = area[2:] / pixels.shape[1::-1]
    matrix = np.column_stack([np.diag(scale), area[:2] + (scale - 1) / 2])
    picture = cv2.warpAffine(pixels, matrix, (width, height), flags=interpolation, borderMode=cv2.BORDER_REPLICATE)
    columns, rows = (
        abs(np.arange(n) + 0.5 - area[k] - area[k + 2] / 2) < area[k + 2] / 2 for k, n in enumerate((width, height))
    )
    return picture, rows[:, None] & columns


@dataclass(frozen=True, eq=False)
class CropCamera:
    """A camera and a head in front of it, as float64 tensors on the CPU, so that they can carry gradients.

    rotation and eyes_cm are a `Pose`. focal_px stands in for the camera's. cm_per_unit is the size of the head.
    """

    camera: Camera
    focal_px: Tensor
    rotation: Tensor
    eyes_cm: Tensor
    cm_per_unit: Tensor

    @classmethod
    def of(cls, camera: Camera, pose: Pose, cm_per_unit: float = CM_PER_UNIT) -> CropCamera:
        parts = (camera.focal_px, pose.rotation, pose.eyes_cm, cm_per_unit)
        return cls(camera, *(torch.tensor(np.array(part, np.float64)) for part in parts))

    def settled(self) -> tuple[Camera, Pose, float]:
        pose = Pose(self.rotation.detach().numpy(), self.eyes_cm.detach().numpy())
        return replace(self.camera, focal_px=self.focal_px.item()), pose, self.cm_per_unit.item()

    def moved(self, turn_rad: Tensor, shift_cm: Tensor, log_depth: Tensor, log_size: Tensor) -> CropCamera:
        """Turn the head about its eyes, slide it across the picture, move the camera along its axis, resize the head.

        The focal length follows the depth of the eyes, so that depth changes the perspective and nothing else: the
        eyes keep their place and spacing, and the head its angles to the line of sight.
        """
        eyes_cm = torch.cat([self.eyes_cm[:2] + shift_cm, (self.eyes_cm[2] * log_depth.exp())[None]])
        rotation = _aim(eyes_cm) @ torch.matrix_exp(_crossing(turn_rad)) @ _aim(self.eyes_cm).T @ self.rotation
        return CropCamera(
            self.camera, self.focal_px * log_depth.exp(), rotation, eyes_cm, self.cm_per_unit * log_size.exp()
        )

    def rays(self, crop: Crop, side: int, device: str) -> Rays:
        to_world = torch.from_numpy(_HEAD_TO_WORLD) @ self.rotation.T
        position = torch.from_numpy(_EYES_WORLD) - to_world @ self.eyes_cm / self.cm_per_unit
        focal = self.focal_px / crop.side_px
        centre_x, centre_y = crop.shares(np.array(self.camera.centre_px))
        label = torch.cat(
            [
                torch.column_stack([to_world, position]).flatten(),
                focal.new_tensor([0, 0, 0, 1, 0, 0, centre_x, 0, 0, centre_y, 0, 0, 1])
                + focal * focal.new_tensor([0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0]),
            ]
        )
        # Training's 2.25 to 3.3 from a camera at 2.7, moved with the camera; a wide view's outer rays go further.
        reach = position.norm()
        widening = ((1 + 0.25 / focal**2) / (1 + 0.25 / _TRAINING_FOCAL**2)).sqrt()
        start, end = (reach - 0.45).clamp(min=0.02), (reach + 0.6) * widening
        label, start, end = (part.float().to(device) for part in (label, start, end))
        return Rays.of_label(label, side, start, end)


def _crossing(vector: Tensor) -> Tensor:
    """The matrix that takes the cross product with a vector."""
    return torch.linalg.cross(torch.eye(3, dtype=vector.dtype), vector[None])  # type: ignore[no-any-return]


def _aim(target_cm: Tensor) -> Tensor:
    """`camera.aim` with a gradient, also on the axis."""
    x, y, z = target_cm / target_cm.norm()
    crossing = _crossing(torch.stack([-y, x, 0 * z]))
    return torch.eye(3, dtype=z.dtype).add(crossing + crossing @ crossing / (1 + z))
