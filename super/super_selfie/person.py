"""Everything known about one person in one photo."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .camera import Camera, Pose
from .grain import Donors
from .layers import Mesh
from .motion import Motion
from .photo import Array, Photo
from .sheet import Sheet
from .vision.matte import Separation


@dataclass(frozen=True, eq=False)
class HeadView:
    """An engine's head after an edit, as a mesh in the photo's pixels.

    source_px: (N, 2) where each vertex was. colours: (N, C) float32 work pixels. donors: grain for each vertex.
    """

    mesh: Mesh
    source_px: Array
    colours: Array
    donors: Donors


class Head(Protocol):
    """What an engine supplies."""

    def view(self, motion: Motion, quick: bool) -> HeadView: ...


@dataclass(frozen=True, eq=False)
class Witness:
    """Another view of the person, placed in the main photo's camera frame.

    trust: (rows, columns), 0 where it must not be used. gain: (rows, columns, C), its exposure and colour match.
    """

    photo: Photo
    separation: Separation
    sheet: Sheet
    trust: Array
    gain: Array


@dataclass(frozen=True, eq=False)
class Person:
    camera: Camera
    pose: Pose
    separation: Separation
    sheet: Sheet
    head: Head
    witnesses: tuple[Witness, ...] = ()
    has_references: bool = False

    @property
    def px_per_cm(self) -> float:
        return float(self.camera.focal_px / np.linalg.norm(self.pose.eyes_cm))
