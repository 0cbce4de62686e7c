"""Add a result to the image: the picture, its mask, and the two parts that the mask chooses between."""

import uuid

from gi.repository import Gimp

from super_link import Patched
from super_link.records import Box

from . import tags
from .again import is_replaceable
from .errors import FilterError
from .family import Family
from .patching import make_layers
from .recipe import Recipe, layer_name
from .source import Source
from .stack import all_layers, one_undo_step

MASK_OPACITY = 45.0


def add_result(source: Source, result: Patched, recipe: Recipe, earlier: Family | None) -> Gimp.Layer:
    """Returns the picture's layer, which takes the place of an `earlier` edit or, if that has to stay, goes above it.

    All pixels are in place before the first layer joins the image.
    """
    if not source.layer.is_valid() or source.layer.is_indexed():
        raise FilterError("The layer was removed or made indexed while the filter ran; run the filter again.")
    image, name, edit = source.layer.get_image(), layer_name(recipe), uuid.uuid4().hex
    family, checksums = make_layers(source, result)
    focal_mm = result.focal_mm or tags.focal_mm_of(source.layer)
    for role, layer in family.items():
        layer.set_name(name if role == "result" else f"{role.title()}: {name}")
        tags.Tag(role, edit, source.box[2:], result.box, focal_mm, recipe, checksums[role]).attach(layer)

    picture, mask, present = family["result"], family["mask"], all_layers(image)
    old = {role: layer for role, layer in (earlier or {}).items() if layer in present}
    model = old.get("result", source.layer)
    picture.set_opacity(model.get_opacity())
    if model.get_mode() != Gimp.LayerMode.PASS_THROUGH:
        picture.set_mode(model.get_mode())
    mask.set_visible(False)
    # Once shown, it is a veil: black and white differ as much over dark hair as over a bright wall.
    mask.set_opacity(MASK_OPACITY)
    mask.set_composite_space(Gimp.LayerColorSpace.RGB_NON_LINEAR)

    if image.get_floating_sel():
        raise FilterError("A selection is floating; anchor it, then run the filter again.")
    replaced = is_replaceable(old)  # asked again, because the image can be painted while the dialog is open
    siblings = [layer for layer in old.values() if layer.get_parent() == model.get_parent()]
    with one_undo_step(image):
        _insert(family, min([model, *siblings], key=present.index), f"Parts: {name}", old if replaced else {})
        if result.box and result.box != source.box:
            _crop(family["warp"], result.box)
        image.set_selected_layers([picture])
    return picture


def _insert(family: Family, below: Gimp.Layer, parts_name: str, replaced: Family) -> None:
    """From the top: mask, picture, the hidden group of parts."""
    image, parent = below.get_image(), below.get_parent()
    over = (parent.get_children() if parent else image.get_layers())[: image.get_item_position(below)]
    _remove(replaced, parent)  # first, or GIMP would number the new layers' names
    position = len(set(over) & set(all_layers(image)))
    if "warp" in family:
        group = Gimp.GroupLayer.new(image, parts_name)
        group.set_visible(False)
        image.insert_layer(group, parent, position)
        for index, role in enumerate(("warp", "fill")):
            image.insert_layer(family[role], group, index)
    image.insert_layer(family["mask"], parent, position)
    image.insert_layer(family["result"], parent, position + 1)
    if "warp" in family:
        group.set_expanded(False)


def _crop(layer: Gimp.Layer, box: Box) -> None:
    """GIMP crops only a layer that is in an image, and in no locked group."""
    image, group, (x, y, width, height) = layer.get_image(), layer.get_parent(), box
    position = image.get_item_position(layer)
    image.reorder_item(layer, None, 0)
    layer.resize(width, height, -x, -y)
    image.reorder_item(layer, group, position)


def _remove(family: Family, kept_group: "Gimp.GroupLayer | None") -> None:
    """With the group of parts, once that is empty."""
    for layer in family.values():
        image, group = layer.get_image(), layer.get_parent()
        image.remove_layer(layer)
        if group and group != kept_group and not group.get_children():
            image.remove_layer(group)
