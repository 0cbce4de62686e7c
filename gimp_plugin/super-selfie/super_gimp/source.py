"""Read a layer as the user sees it, with what the camera recorded about it. Nothing here changes the image."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gi.repository import Gimp, Gio

from super_link import Picture, Pixels
from super_link.lens import read_lens
from super_link.records import Box

from . import buffers, tags
from .buffers import Format
from .errors import FilterError
from .limits import MAX_PIXELS, MAX_SIDE_PX
from .stack import all_layers


@dataclass(frozen=True)
class Source:
    """The layer that a filter runs on, as it was when the filter started.

    original: its pixels in `format`; `picture` has them in `format.for_server`.
    offsets: of those pixels on the canvas. selection: its bounds in them, if it picks out a part.
    """

    layer: Gimp.Layer
    format: Format
    original: bytes
    picture: Picture
    offsets: tuple[int, int]
    selection: Box | None

    @property
    def box(self) -> Box:
        return 0, 0, self.picture.pixels.width, self.picture.pixels.height


def layer_of(drawable: Gimp.Drawable) -> Gimp.Layer:
    """A layer mask stands for its layer."""
    layer = Gimp.Layer.from_mask(drawable) if drawable.is_layer_mask() else drawable
    if not layer.is_layer():
        raise FilterError(f"“{layer.get_name()}” is a channel; select a layer instead.")
    if layer.is_floating_sel():
        raise FilterError("The selection is floating; anchor it or make it a new layer first.")
    if layer.is_indexed():
        raise FilterError("The image is indexed; convert it with Image > Mode > RGB first.")
    return layer


def read_source(layer: Gimp.Layer) -> Source:
    with as_seen(layer) as seen:
        form, box = Format.native(seen), buffers.bounds(seen)
        overlaps, *selection = seen.mask_intersect()
        if not overlaps:
            raise FilterError(f"The selection misses “{layer.get_name()}”; select a face on it, or nothing.")
        original = buffers.read_bytes(seen, box, form)
        sent = form.for_server
        data = original if sent.sample == form.sample else buffers.read_bytes(seen, box, sent)
        picture = _picture(layer, Pixels(box[2], box[3], sent.channels, sent.sample, data), sent)
        part = None if tuple(selection) == box else tuple(selection)
        return Source(layer, form, original, picture, tuple(seen.get_offsets()[1:]), part)


def read_reference(drawable: Gimp.Drawable, source: Source) -> Picture:
    """Another photo of the person, converted to the source's colour space and precision."""
    layer = layer_of(drawable)
    with as_seen(layer) as seen:
        form = replace(source.format.for_server, alpha=seen.has_alpha())
        return _picture(layer, buffers.read_pixels(seen, buffers.bounds(seen), form), form)


def read_reference_file(path: Path, source: Source) -> Picture:
    """Loaded by GIMP, into an image that is never shown."""
    plug_in = Gimp.get_plug_in()
    plug_in.set_pdb_error_handler(Gimp.PDBErrorHandler.PLUGIN)  # or GIMP would say it too, in a window of its own
    image = Gimp.file_load(Gimp.RunMode.NONINTERACTIVE, Gio.File.new_for_path(str(path)))
    plug_in.set_pdb_error_handler(Gimp.PDBErrorHandler.INTERNAL)
    if not image:
        raise FilterError(f"GIMP cannot open the reference “{path.name}”; leave it out, or export it as a JPEG.")
    try:
        image.undo_disable()
        image.policy_rotate(False)
        if image.get_base_type() == Gimp.ImageBaseType.INDEXED:
            image.convert_rgb()
        layers = image.get_layers()
        layer = image.merge_visible_layers(Gimp.MergeType.CLIP_TO_IMAGE) if layers[1:] else layers[0]
        return replace(read_reference(layer, source), name=path.name)
    finally:
        image.delete()


def read_still(drawable: Gimp.Drawable, source: Source) -> Pixels:
    """The grey of a channel or layer where it lies over the source; black where it is transparent or absent."""
    (_, x, y), (_, _, width, height) = drawable.get_offsets(), source.box
    box = (source.offsets[0] - x, source.offsets[1] - y, width, height)
    form = replace(Format.native(drawable), grey=True, alpha=False, sample="u8")
    if not drawable.is_layer():
        return read_as_seen(drawable, box, form)
    both = read_as_seen(drawable, box, replace(form.for_mask, alpha=True)).data
    return Pixels(width, height, 1, "u8", _darkened(bytes(both[::2]), bytes(both[1::2])))


def _darkened(grey: bytes, alpha: bytes) -> bytes:
    """Black where less than half opaque. Python's integers do in one step what a loop would do in seconds."""
    opaque = alpha.translate(bytes(128) + b"\xff" * 128)
    return (int.from_bytes(grey, "big") & int.from_bytes(opaque, "big")).to_bytes(len(grey), "big")


def read_as_seen(drawable: Gimp.Drawable, box: Box, form: Format) -> Pixels:
    """With a layer's filters: a blur of a mask is non-destructive by default, and may enlarge it."""
    if not drawable.is_layer():
        return buffers.read_pixels(drawable, box, form)
    with as_seen(drawable) as seen:
        (_, x, y), (_, seen_x, seen_y) = drawable.get_offsets(), seen.get_offsets()
        return buffers.read_pixels(seen, (box[0] + x - seen_x, box[1] + y - seen_y, *box[2:]), form)


@contextmanager
def as_seen(layer: Gimp.Layer) -> Iterator[Gimp.Layer]:
    """The layer with its filters and its mask applied, which its buffer lacks."""
    width, height = layer.get_width(), layer.get_height()
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise FilterError(
            f"“{layer.get_name()}” is {width} x {height} pixels; scale it down to at most "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE_PX} pixels a side."
        )
    masked = layer.get_mask() and layer.get_apply_mask()
    if not (masked or layer.get_filters()):
        yield layer
        return
    scratch = layer.get_image().duplicate()
    try:
        scratch.undo_disable()
        twin = all_layers(scratch)[all_layers(layer.get_image()).index(layer)]
        scratch.reorder_item(twin, None, 0)  # out of any locked or hidden group
        twin.set_lock_content(False)
        twin.set_lock_position(False)
        if twin.get_mask() and not masked:
            twin.remove_mask(Gimp.MaskApplyMode.DISCARD)
        if twin.is_group():
            twin.set_visible(True)
            twin = twin.merge()
        twin.merge_filters()
        if twin.get_mask():
            twin.remove_mask(Gimp.MaskApplyMode.APPLY)
        yield twin
    finally:
        scratch.delete()


def _picture(layer: Gimp.Layer, pixels: Pixels, form: Format) -> Picture:
    plain = Picture(pixels, layer.get_name(), linear=not form.curve)
    if focal_mm := tags.focal_mm_of(layer):  # an undistorted layer no longer has the camera's view
        return replace(plain, focal_mm=focal_mm)
    # GIMP's tag getters need a typelib that some builds lack.
    metadata = layer.get_image().get_metadata()
    found = re.findall(r'<tag name="([\w.]+)">([^<]*)<', metadata.serialize() if metadata else "")
    lens = read_lens(dict(found), pixels.width, pixels.height)
    return replace(plain, focal_mm=lens.focal_mm, recorded_size=lens.size)
