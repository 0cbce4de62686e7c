"""What `undistort` and `rotate` were asked to do, checked before anything slow is loaded."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from super_selfie.edit import FOCAL_RANGE_MM, FROM_RANGE_CM, MAX_YAW_DEG, Edit, check_range
from super_selfie.errors import SelfieError

from ..files.inputs import photos_in
from ..files.outputs import Task, plan


@dataclass(frozen=True)
class Lens:
    """What the user knows of the camera: its distance or its focal length, or neither."""

    from_cm: float | None
    focal_mm: float | None

    def __post_init__(self) -> None:
        if self.from_cm is not None and self.focal_mm is not None:
            raise SelfieError("Give either --from or --focal: each follows from the other.")
        check_range("distance for --from", self.from_cm, *FROM_RANGE_CM, "cm")
        check_range("focal length", self.focal_mm, *FOCAL_RANGE_MM, "mm")


@dataclass(frozen=True)
class Request:
    edit: Edit
    lens: Lens
    photos: tuple[Path, ...]
    out: str
    mask: str | None
    sheet: Path | None
    overwrite: bool
    keep_still: Path | None
    face: frozenset[int] | Literal["all"] | None
    references: tuple[Path, ...]
    engine: Literal["head", "eg3d"]
    steps: int

    def __post_init__(self) -> None:
        if not self.references:
            check_range("yaw without a --reference", self.edit.yaw_deg, -MAX_YAW_DEG, MAX_YAW_DEG, "degrees")

    @cached_property
    def _found(self) -> tuple[Path, ...]:
        return tuple(path for typed in self.photos for path in photos_in(typed))

    @property
    def is_batch(self) -> bool:
        """Several photos, or a folder or pattern that may hold any number."""
        return self._found != self.photos[:1]

    def tasks(self) -> list[Task]:
        others = (*self.references, *([self.keep_still] if self.keep_still else []))
        return plan(self._found, self.out, self.mask, others, self.overwrite, self.sheet, self.is_batch)
