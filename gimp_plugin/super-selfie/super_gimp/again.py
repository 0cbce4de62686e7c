"""Opening a filter on an earlier result: what it starts from, and which layers the new result replaces."""

from dataclasses import dataclass, replace

from gi.repository import Gimp

from . import buffers, tags
from .family import ROLES, Family, family_of
from .recipe import Link, Recipe
from .source import Source, read_source
from .stack import all_layers


@dataclass(frozen=True)
class Start:
    """recipe and earlier: of the edit that is reopened, if one is. notice: what the dialog says of it."""

    source: Source
    recipe: Recipe | None = None
    earlier: Family | None = None
    notice: str = ""


def start_from(layer: Gimp.Layer) -> Start:
    if not (tag := tags.tag_if_any(layer)):
        return Start(read_source(layer))
    family = family_of(layer)
    if not (recipe := tag.recipe):
        return on_top_of(layer, "This result is from a release that did not record its settings")
    if not (source := _source_of(recipe.source, layer.get_image(), family)):
        return on_top_of(layer, f"The source of this result, “{recipe.source.name}”, is gone")
    selection = recipe.face_box if not recipe.faces and source.box[2:] == tag.size else None
    notice = "Editing this result again, from its source."
    if not is_replaceable(family):
        notice = "This result was painted on, changed or locked, so it stays; a new layer is made from its source."
    return Start(replace(source, selection=selection), recipe, family, notice)


def on_top_of(layer: Gimp.Layer, reason: str = "") -> Start:
    """A second edit, of the result's own pixels and of the same face."""
    source, tag = read_source(family_of(layer).get("result", layer)), tags.read_tag(layer)
    if tag.recipe and not source.selection and source.box[2:] == tag.size:
        source = replace(source, selection=tag.recipe.face_box if len(tag.recipe.faces) < 2 else None)
    return Start(source, notice=f"{reason}, so a second edit goes on top, as a new layer." if reason else "")


def is_replaceable(family: Family) -> bool:
    """Whether its layers are all as they were made, so that none of the user's work goes with them."""
    return (
        family.keys() <= set(ROLES)
        and not any(layer.get_mask() or layer.get_filters() or layer.get_lock_content() for layer in family.values())
        and all(buffers.checksum(layer) == tags.read_tag(layer).checksum for layer in family.values())
    )


def _source_of(link: Link, image: Gimp.Image, family: Family) -> Source | None:
    """It may have been renamed, or retouched. A result without its mask may have been copied from another image."""
    layer = next((layer for layer in all_layers(image) if layer.get_tattoo() == link.tattoo), None)
    if not layer:
        return None
    source = read_source(layer)
    same_pixels = buffers.sample_checksum(source.picture.pixels) == link.checksum
    return source if same_pixels or (layer.get_name() == link.name and "mask" in family) else None
