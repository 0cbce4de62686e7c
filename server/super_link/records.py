"""What a client sends and gets back. Boxes are (x, y, width, height) in pixels of the photo."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from .messages import Pixels

Box = tuple[int, int, int, int]

Edit = Mapping[str, float | bool | str | None]
"""The arguments of the library's `Edit`, by name."""


@dataclass(frozen=True, eq=False)
class Picture:
    """A photo, with the fields of the library's `Photo`. `name` stands for it in notes."""

    pixels: Pixels
    name: str = ""
    focal_mm: float | None = None
    linear: bool = False
    recorded_size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Subject:
    """All that an analysis depends on, as the library's `analyse` takes it."""

    photo: Picture
    references: tuple[Picture, ...] = ()
    face: int | frozenset[int] | Literal["all"] | Box | None = None
    from_cm: float | None = None
    engine: str = "head"
    steps: int = 200
    keep_still: Pixels | None = None


@dataclass(frozen=True)
class Face:
    """The library's `FaceInfo`."""

    box: Box
    yaw_deg: float | None
    pitch_deg: float | None
    roll_deg: float | None
    distance_cm: float | None
    distance_from: str | None
    refusal: str | None


@dataclass(frozen=True)
class Analysis:
    """chosen: the numbers, from 1, of the faces that edits change. engine: its name and device, in words."""

    id: str
    faces: tuple[Face, ...]
    chosen: tuple[int, ...]
    engine: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Preview:
    """A small picture in the photo's pixel format, and its 8-bit mask."""

    picture: Pixels
    mask: Pixels
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Change:
    """The part of the photo that an edit changed. All four blocks have the size of `box`."""

    box: Box
    picture: Pixels
    mask: Pixels
    warp: Pixels
    fill: Pixels


@dataclass(frozen=True)
class Result:
    """change: None when the photo stays as it is. focal_mm: of the new view, when the camera moved."""

    change: Change | None
    focal_mm: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Patch:
    """A piece of one block of a Change: of its "picture", "mask", "warp" or "fill"."""

    block: str
    box: Box
    pixels: Pixels


@dataclass(frozen=True)
class Patched:
    """A Result whose change is still arriving. box: None when the photo stays as it is.

    patches: the picture's, then the others. Where none covers it, the mask is white and the warp is the picture.
    checksums: the CRC-32 of the whole edited picture, the warp and the fill, by block.
    """

    box: Box | None
    patches: Iterator[Patch]
    checksums: Mapping[str, int]
    focal_mm: float | None
    notes: tuple[str, ...]
