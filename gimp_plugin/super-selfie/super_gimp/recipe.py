"""How an edit was made, as its layers record it for opening it again. See docs/stored-format.md before any change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gi.repository import Gimp

from super_link import Pixels
from super_link.records import Box, Edit

from . import limits
from .buffers import sample_checksum

ANGLES = ("yaw", "pitch", "roll")
TURN = {"yaw": 0.0, "pitch": 0.0, "roll": 0.0, "absolute": False, "with-body": False, "gaze": "auto"}
STORED = (*TURN, "undistort", "strength", "distance", "from-distance", "engine", "steps", "reference-files")

Values = Mapping[str, Any]
"""The arguments in STORED, by name. Those of TURN are absent from an edit that only Undistort Selfie has made."""


@dataclass(frozen=True)
class Link:
    """A layer or channel. Its tattoo survives an XCF file, but most photos' first layers share tattoo and name.

    checksum: of a sample of the pixels that were read from it.
    """

    tattoo: int
    name: str
    checksum: int

    @classmethod
    def to(cls, drawable: Gimp.Drawable, pixels: Pixels) -> "Link":
        return cls(drawable.get_tattoo(), drawable.get_name(), sample_checksum(pixels))


@dataclass(frozen=True)
class Recipe:
    """faces: their numbers, or none if a selection chose. face_box: that selection, else the first face's box."""

    values: Values
    faces: tuple[int, ...]
    face_box: Box
    source: Link
    references: tuple[Link, ...]
    keep_still: Link | None

    @classmethod
    def parse(cls, saved: Mapping[str, Any]) -> "Recipe":
        def link(each: Mapping[str, Any]) -> Link:
            return Link(int(each["tattoo"]), str(each["name"]), int(each["checksum"]))

        x, y, width, height = map(int, saved["face_box"])
        return cls(
            {name: saved["values"][name] for name in STORED if name in saved["values"]},
            tuple(map(int, saved["faces"])),
            (x, y, width, height),
            link(saved["source"]),
            tuple(map(link, saved["references"])),
            link(saved["keep_still"]) if saved["keep_still"] else None,
        )


def edit_of(values: Values) -> Edit:
    edit: dict[str, float | bool | str | None] = {}
    if values["undistort"]:
        only_farther = values["distance"] == limits.PORTRAIT_DISTANCE_CM
        edit.update(distance_cm=values["distance"], only_farther=only_farther, strength=values["strength"] / 100)
    if "yaw" in values:
        edit.update({f"{name}_deg": values[name] for name in ANGLES})
        gaze = None if values["gaze"] == "auto" else values["gaze"]
        edit.update(absolute=values["absolute"], with_body=values["with-body"], gaze=gaze)
    return edit


def describe_turn(values: Values) -> str:
    """Empty if there is none."""
    words = {"yaw": ("left", "right"), "pitch": ("down", "up"), "roll": ("tilt left", "tilt right")}
    angles = ", ".join(
        f"{words[name][values[name] > 0]} {round(abs(values[name]), 1):g}°" for name in ANGLES if values.get(name)
    )
    return f"facing {angles or 'the camera'}" if values.get("absolute") else angles


def layer_name(recipe: Recipe) -> str:
    """The settings come first, because the Layers dialog cuts a long name short."""
    values = recipe.values
    facts = [describe_turn(values), "with body" if values.get("with-body") else ""]
    if values["undistort"]:
        shot_from = f"{values['from-distance']:.0f} " if values["from-distance"] else ""
        facts.append(f"{values['strength']:.0f} %, {shot_from}to {values['distance']:.0f} cm")
    if recipe.faces not in ((), (1,)):
        facts.append(f"face {'+'.join(map(str, recipe.faces))}")
    verb = "Rotated" if "yaw" in values else "Undistorted"
    return f"{verb} ({', '.join(filter(None, facts)) or '0°'}) {recipe.source.name}"
