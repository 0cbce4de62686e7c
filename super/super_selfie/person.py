"""Everything known about one person in one photo."""

from dataclasses import dataclass
from typing import Protocol

from .camera import Camera, Pose
from .grain import Donors
from .layers import Mesh
from .motion import Motion
from .photo import Array
from .scene import Scene
from .sheet import Sheet
from .study import Study


@dataclass(frozen=True, eq=False)
class HeadView:
    """An engine's head after an edit, as a mesh in the photo's pixels.

    source_px: (N, 2) where each vertex was. colours: (N, C) float32 work pixels. donors: grain for each vertex.
    outlining: (T,) as in `Painted`.
    """

    mesh: Mesh
    source_px: Array
    colours: Array
    donors: Donors
    outlining: Array


class Head(Protocol):
    """What an engine supplies."""

    def view(self, motion: Motion, quick: bool) -> HeadView: ...


@dataclass(frozen=True, eq=False)
class Likeness:
    """Face `index` of a scene, lifted to 3D. `camera` is the photo's; `pixels` are float32 work pixels of the study."""

    scene: Scene
    index: int
    study: Study
    pixels: Array
    camera: Camera
    pose: Pose
    sheet: Sheet

    @property
    def px_per_cm(self) -> float:
        return self.camera.focal_px / self.pose.distance_cm


@dataclass(frozen=True, eq=False)
class Witness:
    """Another view of the person: a reference photo, or the other side of their own face.

    On its own sheet: points_cm in the main photo's camera frame, trust from 0 to 1, and (rows, columns, C) gain that
    matches its light. On the main sheet: better, 1 where this view shows more. seen_from: unit vector, head frame.
    """

    likeness: Likeness
    points_cm: Array
    trust: Array
    gain: Array
    better: Array
    seen_from: Array


@dataclass(frozen=True, eq=False)
class Person:
    likeness: Likeness
    head: Head
    witnesses: tuple[Witness, ...]
    max_yaw_deg: float
