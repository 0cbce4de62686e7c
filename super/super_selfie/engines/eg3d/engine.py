"""The engine's side of the contract: `invert` a photo once, and hand on the head's depth and its picture.

PyTorch is imported only once it is known to be there.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...core.photo import Array, Photo
from ...errors import SelfieError
from ...geometry.camera import Camera, Pose
from ...progress import Progress
from ...reconstruction.fit import fit_heads
from ...reconstruction.observation import Observation
from ...reconstruction.view import View
from ..base import Head
from . import status
from .fill import GeneratedFill, generated_depth_cm

if TYPE_CHECKING:
    from .head import GeneratedHead


def refine(observation: Observation, fitted: View, steps: int, progress: Progress) -> Head:
    scene, known = observation.scene, observation.lens.source != "estimate"
    landmarks_px = scene.faces[observation.index].landmarks_px
    assert landmarks_px is not None
    head = invert(
        scene.photo, landmarks_px, fitted.camera, fitted.pose, distance_known=known, steps=steps, progress=progress
    )
    fit = fit_heads([replace(observation.shot, distance_cm=head.pose.distance_cm)])[0]
    view = observation.lift(fit, generated_depth_cm(head, fitted.crop, fit.pose))
    return Head(view, GeneratedFill.of(head, view), f"eg3d on {head.device}")


def invert(
    photo: Photo,
    landmarks_px: Array,
    camera: Camera,
    pose: Pose,
    *,
    distance_known: bool,
    steps: int,
    progress: Progress,
) -> GeneratedHead:
    """Fit the generator to an upright face, from MediaPipe's (478, 3) landmarks and a first camera and pose."""
    if problem := status.missing():
        raise SelfieError(problem)
    progress(0.0, "Loading the eg3d engine")
    from .head import GeneratedHead

    return GeneratedHead.of_photo(photo, landmarks_px, camera, pose, distance_known, steps, progress)
