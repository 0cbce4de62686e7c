"""The layers of one edit, wherever the user has put them."""

from gi.repository import Gimp

from super_link.records import Box

from . import buffers, tags
from .errors import FilterError
from .stack import all_layers

ROLES = ("result", "mask", "warp", "fill")

Family = dict[str, Gimp.Layer]


def family_of(layer: Gimp.Layer) -> Family:
    """By role. Of duplicates, the one nearest to `layer` in the stack."""
    edit, stack = tags.read_tag(layer).edit, all_layers(layer.get_image())
    start = stack.index(layer)
    found: Family = {}
    for _, other in sorted(enumerate(stack), key=lambda entry: abs(entry[0] - start)):
        if (tag := tags.tag_if_any(other)) and tag.edit == edit:
            found.setdefault(tag.role, other)
    return found


def whole_family(layer: Gimp.Layer) -> tuple[Family, Box]:
    """A family with all of ROLES, and where the parts belong in the result and the mask."""
    tag, family = tags.read_tag(layer), family_of(layer)
    if not tag.box:
        raise FilterError("That edit changed nothing, so there is nothing to re-blend.")
    if missing := [role for role in ROLES if role not in family]:
        raise FilterError(
            f"The {' and the '.join(missing)} layer of this edit {'were' if missing[1:] else 'was'} deleted or merged; "
            "undo that, or run the filter again."
        )
    return family, _locate(tag.size, tag.box, *(family[role] for role in ROLES))


def _locate(
    made_size: tuple[int, int], made_box: Box, result: Gimp.Layer, mask: Gimp.Layer, warp: Gimp.Layer, fill: Gimp.Layer
) -> Box:
    """Where the parts belong in the result and the mask."""
    width, height = size = buffers.bounds(mask)[2:]
    (_, mask_x, mask_y), (_, warp_x, warp_y) = mask.get_offsets(), warp.get_offsets()
    # A crop, scale, turn or flip of the whole image takes the parts along.
    box = (warp_x - mask_x, warp_y - mask_y, warp.get_width(), warp.get_height())
    x, y, box_width, box_height = made_box
    mirrored = box[0] in (x, width - x - box_width) and box[1] in (y, height - y - box_height)
    if (size, box[2:]) == (made_size, made_box[2:]) and not mirrored:
        box = made_box  # layers were only moved
    inside = min(box[:2]) >= 0 and box[0] + box[2] <= width and box[1] + box[3] <= height
    if not inside or buffers.bounds(result)[2:] != size or buffers.bounds(fill)[2:] != box[2:]:
        raise FilterError(
            "The result, its mask and its parts no longer line up, because one was resized without the others; "
            "undo that, or run the filter again."
        )
    return box
