"""The parasite on each layer that the filters add. XCF files keep it: see docs/stored-format.md before any change."""

import json
from dataclasses import asdict, dataclass

from gi.repository import Gimp

from super_link.records import Box

from .errors import FilterError
from .recipe import Recipe

NAME = "super-selfie"
VERSION = 1


@dataclass(frozen=True)
class Tag:
    """role: result, mask, warp or fill, or that of a touch-up's copy. edit: shared by the layers of one run.

    size: of the result and the mask when they were made. box: where the warp and the fill lay in them; None when
    nothing changed. focal_mm: the 35 mm equivalent of the result's view, if the camera moved.
    recipe, and checksum of the layer's samples when it was made: None in the layers of release 0.1.0.
    """

    role: str
    edit: str
    size: tuple[int, int]
    box: Box | None
    focal_mm: float | None
    recipe: Recipe | None
    checksum: int | None

    def attach(self, layer: Gimp.Layer) -> None:
        data = json.dumps({"version": VERSION, **asdict(self)}).encode("ascii")  # the binding takes signed bytes
        layer.attach_parasite(Gimp.Parasite.new(NAME, Gimp.PARASITE_PERSISTENT, data))


def is_tagged(layer: Gimp.Layer) -> bool:
    return layer.get_parasite(NAME) is not None


def read_tag(layer: Gimp.Layer) -> Tag:
    if not is_tagged(layer):
        raise FilterError(
            f"“{layer.get_name()}” was not made by Undistort Selfie or Rotate Head; select their result or its mask."
        )
    try:
        saved = json.loads(bytes(layer.get_parasite(NAME).get_data()))
        if saved["version"] > VERSION:
            raise FilterError(f"“{layer.get_name()}” was made by a newer SUPER Selfie; upgrade to re-blend it.")
        width, height = map(int, saved["size"])
        x, y, box_width, box_height = map(int, saved["box"] or (0, 0, 0, 0))
        box = (x, y, box_width, box_height) if saved["box"] else None
        focal_mm = saved["focal_mm"] and float(saved["focal_mm"])
        recipe = Recipe.parse(saved["recipe"]) if saved.get("recipe") else None
        return Tag(
            str(saved["role"]), str(saved["edit"]), (width, height), box, focal_mm, recipe, saved.get("checksum")
        )
    except (ValueError, TypeError, KeyError) as error:
        raise FilterError(f"The record on “{layer.get_name()}” is damaged; run the filter again.") from error


def tag_if_any(layer: Gimp.Layer) -> Tag | None:
    try:
        return read_tag(layer)
    except FilterError:
        return None


def focal_mm_of(layer: Gimp.Layer) -> float | None:
    tag = tag_if_any(layer)
    return tag.focal_mm if tag else None
