"""Blend a result again from its painted mask. Reads only the layers in the image, so it works in a reopened XCF."""

from collections.abc import Iterator
from contextlib import contextmanager

from gi.repository import Gegl, Gimp

from super_link import Pixels, Session
from super_link.connection import Progress
from super_link.records import Box

from . import buffers, touch_up
from .buffers import Format
from .errors import FilterError
from .family import whole_family
from .source import read_as_seen
from .stack import all_layers, one_undo_step


def reblend(layer: Gimp.Layer, session: Session, progress: Progress) -> Gimp.Layer:
    """Replace the pixels of the result that `layer` belongs to, end any live touch-up, and return that result."""
    (family, box), image = whole_family(layer), layer.get_image()
    result, mask = family["result"], family["mask"]
    if result.get_lock_content():
        raise FilterError(f"The pixels of “{result.get_name()}” are locked; unlock them in the Layers dialog.")
    native = Format.native(result)
    warp, fill = (read_as_seen(family[role], (0, 0, *box[2:]), native.for_server) for role in ("warp", "fill"))
    painted = touch_up.painted(family, box)
    blended = session.blend(warp, fill, painted or read_as_seen(mask, box, native.for_mask), progress)
    with one_undo_step(image), _nothing_selected(image):
        touch_up.end(family)
        if painted:
            if mask.get_filters():
                mask.merge_filters()  # the painted mask began with them applied
            _replace(mask, box, native.for_mask, painted)
        _replace(result, box, native.for_server, blended)
    if painted:
        image.set_selected_layers([result])
    return result


@contextmanager
def _nothing_selected(image: Gimp.Image) -> Iterator[None]:
    """A selection left over from painting the mask would cut a merge short."""
    if Gimp.Selection.is_empty(image):
        yield
        return
    selected, saved = image.get_selected_layers(), Gimp.Selection.save(image)
    Gimp.Selection.none(image)
    try:
        yield
    finally:
        image.select_item(Gimp.ChannelOps.REPLACE, saved)
        image.remove_channel(saved)
        image.set_selected_layers([layer for layer in selected if layer in all_layers(image)])


def _replace(layer: Gimp.Layer, box: Box, form: Format, pixels: Pixels) -> None:
    """Write through the shadow buffer, the only way that can be undone."""
    if box != buffers.bounds(layer):
        whole, shadow = Gegl.Rectangle.new(*buffers.bounds(layer)), layer.get_shadow_buffer()
        layer.get_buffer().copy(whole, Gegl.AbyssPolicy.NONE, shadow, whole)
        shadow.flush()
    buffers.write_bytes(layer.get_shadow_buffer, box, form, pixels.data)
    layer.merge_shadow(True)
    layer.update(*box)
    layer.free_shadow()
