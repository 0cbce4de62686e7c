"""Make an edit's layers from the server's patches. Each pixel sent to GIMP, or read back, costs time."""

from gi.repository import Gimp

from super_link import Patched
from super_link.records import Box

from . import buffers
from .buffers import Format
from .family import Family
from .source import Source

ROLE_OF_BLOCK = {"picture": "result", "mask": "mask", "warp": "warp", "fill": "fill"}


def make_layers(source: Source, result: Patched) -> tuple[Family, dict[str, int]]:
    """Layers that are in no image yet, and their checksums, by role. The warp has yet to be cropped to the box."""
    form, box = source.format, result.box
    family = {"result": _new_layer(source, source.box, form.alpha), "mask": _new_layer(source, source.box, False)}
    family["mask"].fill(Gimp.FillType.WHITE)
    _write_unchanged(family["result"], source, box)
    if box:
        family["fill"] = _new_layer(source, box, form.alpha)
        for patch in result.patches:
            role, (x, y, width, height) = ROLE_OF_BLOCK[patch.block], patch.box
            if role != "result" and "warp" not in family:
                family["warp"] = family["result"].copy()  # shares its tiles with the picture, until one is written
            at = (x - box[0], y - box[1], width, height) if role == "fill" else patch.box
            sent = form.for_mask if role == "mask" else form.for_server
            buffers.write_bytes(family[role].get_buffer, at, sent, patch.pixels.data)

    as_sent = Format.native(family["result"]).name == form.for_server.name
    checksums = {ROLE_OF_BLOCK[block]: crc for block, crc in result.checksums.items() if as_sent}
    for role in family.keys() - checksums.keys():
        checksums[role] = buffers.checksum(family[role], box if role == "warp" else None)
    return family, checksums


def _new_layer(source: Source, box: Box, alpha: bool) -> Gimp.Layer:
    kind = getattr(Gimp.ImageType, ("GRAY" if source.layer.is_gray() else "RGB") + "A" * alpha + "_IMAGE")
    layer = Gimp.Layer.new(source.layer.get_image(), None, box[2], box[3], kind, 100.0, Gimp.LayerMode.NORMAL)
    layer.set_offsets(source.offsets[0] + box[0], source.offsets[1] + box[1])
    return layer


def _write_unchanged(picture: Gimp.Layer, source: Source, changed: Box | None) -> None:
    """The source's pixels, less any rows that the change replaces whole."""
    _, _, width, height = source.box
    top, bottom = (changed[1], changed[1] + changed[3]) if changed and changed[2] == width else (0, 0)
    original, row_bytes = memoryview(source.original), len(source.original) // height
    for start, stop in ((0, top), (bottom, height)):
        rows = original[start * row_bytes : stop * row_bytes]
        buffers.write_bytes(picture.get_buffer, (0, start, width, stop - start), source.format, rows)
