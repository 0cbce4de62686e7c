"""Blend a result again from its painted mask. Reads only the layers in the image, so it works in a reopened XCF."""

from gi.repository import Gegl, Gimp

from super_link import Pixels, Session
from super_link.connection import Progress
from super_link.records import Box

from . import buffers, tags
from .buffers import Format
from .errors import FilterError
from .source import as_seen
from .stack import all_layers, one_undo_step


def reblend(layer: Gimp.Layer, session: Session, progress: Progress) -> Gimp.Layer:
    """Replace the pixels of the result that `layer` belongs to, and return that result."""
    tag = tags.read_tag(layer)
    if not tag.box:
        raise FilterError("That edit changed nothing, so there is nothing to re-blend.")
    result, mask, warp, fill = _family(layer, tag.edit)
    if result.get_lock_content():
        raise FilterError(f"The pixels of “{result.get_name()}” are locked; unlock them in the Layers dialog.")
    box = _locate(tag.size, tag.box, result, mask, warp, fill)
    native = Format.native(result)
    warped, filled = (_read(part, buffers.bounds(part), native.for_server) for part in (warp, fill))
    blended = session.blend(warped, filled, _read(mask, box, native.for_mask), progress)
    _replace(result, box, native.for_server, blended)
    return result


def _read(layer: Gimp.Layer, box: Box, form: Format) -> Pixels:
    """With the layer's filters: a blur of the mask is non-destructive by default, and may enlarge it."""
    with as_seen(layer) as seen:
        (_, x, y), (_, seen_x, seen_y) = layer.get_offsets(), seen.get_offsets()
        return buffers.read_pixels(seen.get_buffer(), (box[0] + x - seen_x, box[1] + y - seen_y, *box[2:]), form)


def _family(layer: Gimp.Layer, edit: str) -> list[Gimp.Layer]:
    """The result, mask, warp and fill of one edit. Of duplicates, the one nearest to `layer` in the stack."""
    stack = all_layers(layer.get_image())
    start = stack.index(layer)
    found: dict[str, Gimp.Layer] = {}
    for _, other in sorted(enumerate(stack), key=lambda entry: abs(entry[0] - start)):
        if (tag := tags.tag_if_any(other)) and tag.edit == edit:
            found.setdefault(tag.role, other)
    roles = ("result", "mask", "warp", "fill")
    if missing := [role for role in roles if role not in found]:
        raise FilterError(
            f"The {' and the '.join(missing)} layer of this edit {'were' if missing[1:] else 'was'} deleted or merged; "
            "undo that, or run the filter again."
        )
    return [found[role] for role in roles]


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


def _replace(layer: Gimp.Layer, box: Box, form: Format, pixels: Pixels) -> None:
    """Write through the shadow buffer, the only way that can be undone."""
    image, whole = layer.get_image(), Gegl.Rectangle.new(*buffers.bounds(layer))
    shadow = layer.get_shadow_buffer()
    layer.get_buffer().copy(whole, Gegl.AbyssPolicy.NONE, shadow, whole)
    buffers.write_bytes(shadow, box, form, pixels.data)
    with one_undo_step(image):
        # A selection left over from painting the mask would cut the merge short.
        selected = image.get_selected_layers()
        saved = None if Gimp.Selection.is_empty(image) else Gimp.Selection.save(image)
        if saved:
            Gimp.Selection.none(image)
        layer.merge_shadow(True)
        layer.update(*box)
        if saved:
            image.select_item(Gimp.ChannelOps.REPLACE, saved)
            image.remove_channel(saved)
            image.set_selected_layers(selected)
    layer.free_shadow()
