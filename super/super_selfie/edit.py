"""What the user asks for. Standard library only, so that option parsing stays instant."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

from .errors import SelfieError

DISTANCE_RANGE_CM = (15.0, 1000.0)
FROM_RANGE_CM = (6.0, 1000.0)
FOCAL_RANGE_MM = (8.0, 1200.0)
PORTRAIT_DISTANCE_CM = 150.0
MAX_YAW_DEG = 35.0
MAX_YAW_WITH_REFERENCES_DEG = 45.0
MAX_PITCH_DEG = 25.0
MAX_ROLL_DEG = 45.0


def check_range(name: str, value: float | None, low: float, high: float, unit: str) -> None:
    """Refuse all but a number in its range; NaN is in none. None passes."""
    if value is not None:
        _check_number(name, value)
        if not low <= value <= high:
            raise SelfieError(f"The {name} must be between {low:g} and {high:g} {unit}, not {float(value):g}.")


def _check_number(name: str, value: object) -> None:
    if not isinstance(value, Real):
        raise SelfieError(f"The {name} must be a number, not {value!r}.")


@dataclass(frozen=True)
class Edit:
    """A new camera distance and a new head pose. None leaves that part as it is.

    Positive yaw turns the face to image right, pitch up, roll clockwise. The angles are a change or, with
    `absolute`, the pose to reach. With `only_farther`, a camera already beyond `distance_cm` stays where it is.
    `strength`, from 0 to 1, is the share of the change in 1 / distance that is made.
    `gaze`: the eyes keep looking where they looked, or follow the head. None keeps, unless `with_body`.
    """

    distance_cm: float | None = None
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    absolute: bool = False
    with_body: bool = False
    only_farther: bool = False
    strength: float = 1.0
    gaze: Literal["keep", "follow"] | None = None

    def __post_init__(self) -> None:
        check_range("distance", self.distance_cm, *DISTANCE_RANGE_CM, "cm")
        check_range("yaw", self.yaw_deg, -MAX_YAW_WITH_REFERENCES_DEG, MAX_YAW_WITH_REFERENCES_DEG, "degrees")
        check_range("pitch", self.pitch_deg, -MAX_PITCH_DEG, MAX_PITCH_DEG, "degrees")
        check_range("roll", self.roll_deg, -MAX_ROLL_DEG, MAX_ROLL_DEG, "degrees")
        _check_number("strength", self.strength)
        check_range("strength", 100 * self.strength, 0, 100, "percent")
        if self.gaze not in (None, "keep", "follow"):
            raise SelfieError(f"The gaze must be keep or follow, not {self.gaze!r}.")

    def new_distance_cm(self, from_cm: float) -> float:
        """Where the camera ends up, if the photo was taken from `from_cm`."""
        if self.distance_cm is None or not self.strength or (self.only_farther and from_cm >= self.distance_cm):
            return from_cm
        return 1 / ((1 - self.strength) / from_cm + self.strength / self.distance_cm)

    @classmethod
    def undistort(cls, distance_cm: float | None = None, strength: float = 1.0) -> Edit:
        """Move to `distance_cm`; without one, back away to a portrait distance and never come closer."""
        if distance_cm is None:
            return cls(PORTRAIT_DISTANCE_CM, only_farther=True, strength=strength)
        return cls(distance_cm, strength=strength)
