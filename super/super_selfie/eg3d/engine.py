"""What the rest of the library calls: `invert` a photo once, then `view` its head from any camera.

PyTorch is imported only once it is known to be there.
"""

from typing import TYPE_CHECKING

from ..camera import Camera, Pose
from ..errors import SelfieError
from ..photo import Array, Photo
from ..progress import Progress
from . import status

if TYPE_CHECKING:
    from .head import GeneratedHead


def invert(
    photo: Photo,
    landmarks_px: Array,
    camera: Camera,
    pose: Pose,
    *,
    distance_known: bool,
    steps: int,
    progress: Progress,
) -> "GeneratedHead":
    """Fit the generator to an upright face, from MediaPipe's (478, 3) landmarks and a first camera and pose."""
    if problem := status.missing():
        raise SelfieError(problem)
    progress(0.0, "Loading the eg3d engine")
    from .head import GeneratedHead

    return GeneratedHead.of_photo(photo, landmarks_px, camera, pose, distance_known, steps, progress)
