"""What the library hands back."""

from dataclasses import dataclass
from typing import Literal

from .photo import Array, Box

DistanceSource = Literal["given", "focal", "exif", "estimate"]


@dataclass(frozen=True)
class FaceInfo:
    """One face. For one that cannot be edited, `refusal` says why and what could not be measured is None."""

    box: Box
    yaw_deg: float | None
    pitch_deg: float | None
    roll_deg: float | None
    distance_cm: float | None
    distance_from: DistanceSource | None
    refusal: str | None = None


@dataclass(frozen=True, eq=False)
class Parts:
    """The two pictures that the mask chooses between, cut to `box`, in the photo's pixel format.

    `blend(warp, fill, mask[box.slices])` is the picture inside the box; outside it, the picture is the photo.
    """

    box: Box
    warp: Array
    fill: Array


@dataclass(frozen=True, eq=False)
class Rendering:
    """An edited picture.

    picture: the whole frame, with the photo's type and channels.
    mask: (height, width) uint8; 255 where the pixel comes from the photo, 0 where it was filled.
    parts: only when asked for, and None when nothing changed.
    focal_mm: the 35 mm equivalent of the new view; None when the camera did not move.
    notes: sentences for the user, such as why the photo was left as it is.
    """

    picture: Array
    mask: Array
    parts: Parts | None = None
    focal_mm: float | None = None
    notes: tuple[str, ...] = ()
