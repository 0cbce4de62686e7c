"""Add a result to the image: the picture, its mask, and the two parts that the mask chooses between."""

import uuid

from gi.repository import Gimp

from super_link import Result
from super_link.records import Box

from . import buffers, tags
from .errors import FilterError
from .source import Source
from .stack import one_undo_step

MASK_OPACITY = 70.0


def add_result(source: Source, result: Result, label: str) -> Gimp.Layer:
    """Returns the picture's layer. All pixels are in place before the first layer joins the image."""
    if not source.layer.is_valid() or source.layer.is_indexed():
        raise FilterError("The layer was removed or made indexed while the filter ran; run the filter again.")
    image, change, form = source.layer.get_image(), result.change, source.format
    name, edit = f"{label} {source.layer.get_name()}", uuid.uuid4().hex
    focal_mm = result.focal_mm or tags.focal_mm_of(source.layer)

    def new_layer(role: str, layer_name: str, box: Box, alpha: bool) -> Gimp.Layer:
        kind = getattr(Gimp.ImageType, ("GRAY" if source.layer.is_gray() else "RGB") + "A" * alpha + "_IMAGE")
        layer = Gimp.Layer.new(image, layer_name, box[2], box[3], kind, 100.0, Gimp.LayerMode.NORMAL)
        layer.set_offsets(source.offsets[0] + box[0], source.offsets[1] + box[1])
        tags.Tag(role, edit, source.box[2:], change.box if change else None, focal_mm).attach(layer)
        return layer

    picture = new_layer("result", name, source.box, form.alpha)
    picture.set_opacity(source.layer.get_opacity())
    if source.layer.get_mode() != Gimp.LayerMode.PASS_THROUGH:
        picture.set_mode(source.layer.get_mode())
    _write_unchanged(picture, source, change.box if change else None)

    mask = new_layer("mask", f"Mask: {name}", source.box, alpha=False)
    mask.fill(Gimp.FillType.WHITE)
    mask.set_visible(False)
    # Once shown, it only shades the filled pixels, so the face stays in sight while the user paints.
    mask.set_mode(Gimp.LayerMode.MULTIPLY)
    mask.set_opacity(MASK_OPACITY)

    parts = []
    if change:
        buffers.write_bytes(picture.get_buffer(), change.box, form.for_server, change.picture.data)
        buffers.write_bytes(mask.get_buffer(), change.box, form.for_mask, change.mask.data)
        for role, pixels in (("warp", change.warp), ("fill", change.fill)):
            part = new_layer(role, f"{role.title()}: {name}", change.box, form.alpha)
            buffers.write_bytes(part.get_buffer(), buffers.bounds(part), form.for_server, pixels.data)
            parts.append(part)
    _insert(source.layer, picture, mask, parts, f"Parts: {name}")
    return picture


def _write_unchanged(picture: Gimp.Layer, source: Source, changed: Box | None) -> None:
    """The source's pixels, less any rows that the change replaces whole."""
    _, _, width, height = source.box
    top, bottom = (changed[1], changed[1] + changed[3]) if changed and changed[2] == width else (0, 0)
    original, row_bytes = memoryview(source.original), len(source.original) // height
    for start, stop in ((0, top), (bottom, height)):
        rows = original[start * row_bytes : stop * row_bytes]
        buffers.write_bytes(picture.get_buffer(), (0, start, width, stop - start), source.format, rows)


def _insert(source: Gimp.Layer, picture: Gimp.Layer, mask: Gimp.Layer, parts: list[Gimp.Layer], name: str) -> None:
    """From the top: mask, picture, the hidden group of parts, source."""
    image, parent = source.get_image(), source.get_parent()
    if image.get_floating_sel():
        raise FilterError("A selection is floating; anchor it, then run the filter again.")
    position = image.get_item_position(source)
    with one_undo_step(image):
        if parts:
            group = Gimp.GroupLayer.new(image, name)
            group.set_visible(False)
            image.insert_layer(group, parent, position)
            for index, part in enumerate(parts):
                image.insert_layer(part, group, index)
        image.insert_layer(mask, parent, position)
        image.insert_layer(picture, parent, position + 1)
        if parts:
            group.set_expanded(False)
