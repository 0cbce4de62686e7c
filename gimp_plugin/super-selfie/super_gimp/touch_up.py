"""Live touch-up: copies of the warp and the fill over the result, which GIMP mixes by a layer mask as it is painted."""

from dataclasses import replace

from gi.repository import Gimp

from super_link import Pixels
from super_link.records import Box

from . import buffers, tags
from .buffers import Format
from .errors import FilterError
from .family import Family, whole_family
from .source import read_as_seen
from .stack import insert_above, one_undo_step

LIVE_WARP, LIVE_FILL = "live-warp", "live-fill"


def begin(layer: Gimp.Layer) -> Gimp.Layer:
    """Returns the layer whose mask is to be painted, and selects that mask."""
    (family, box), image = whole_family(layer), layer.get_image()
    if image.get_floating_sel():
        raise FilterError("A selection is floating; anchor it, then run the filter again.")
    with one_undo_step(image):
        live = family.get(LIVE_WARP) or _add_layers(family, box)
        image.set_selected_layers([live])
        if live.get_mask():
            live.set_edit_mask(True)
    return live


def painted(family: Family, box: Box) -> Pixels | None:
    """The mask within the box, if a touch-up is under way."""
    if not (live := family.get(LIVE_WARP)):
        return None
    if not live.get_mask() or buffers.bounds(live)[2:] != box[2:]:
        raise FilterError(f"“{live.get_name()}” was resized or has lost its mask; undo that, or delete the layer.")
    return read_as_seen(live.get_mask(), buffers.bounds(live), _mask_format(live))


def end(family: Family) -> None:
    """Call within an undo step."""
    for role in (LIVE_WARP, LIVE_FILL):
        if role in family:
            family[role].get_image().remove_layer(family[role])
            family["mask"].set_lock_content(False)


def _add_layers(family: Family, box: Box) -> Gimp.Layer:
    result, mask = family["result"], family["mask"]
    form, (_, x, y) = Format.native(result), result.get_offsets()
    levels = read_as_seen(mask, box, form.for_mask)
    end(family)  # a fill whose warp was deleted
    below = result
    for role, part, label in ((LIVE_FILL, "fill", "Touch-up fill"), (LIVE_WARP, "warp", "Touch-up")):
        live = family[part].copy()
        live.set_name(f"{label}: {result.get_name()}")
        replace(tags.read_tag(live), role=role).attach(live)
        insert_above(live, below)
        live.set_offsets(x + box[0], y + box[1])
        live.set_visible(True)
        below = live
    # The server mixes the stored samples; GIMP would mix linear light.
    live.set_composite_space(Gimp.LayerColorSpace.RGB_NON_LINEAR if form.curve else Gimp.LayerColorSpace.RGB_LINEAR)
    live.add_mask(live.create_mask(Gimp.AddMaskType.WHITE))
    buffers.write_bytes(live.get_mask().get_buffer, buffers.bounds(live), _mask_format(live), levels.data)
    live.get_mask().update(*buffers.bounds(live))
    mask.set_visible(False)
    mask.set_lock_content(True)  # one mask at a time: re-blending writes the painted one into this
    return live


def _mask_format(live: Gimp.Layer) -> Format:
    """A layer mask is linear: 128 mixes evenly."""
    return Format(True, False, "", "u8", live.get_mask().get_format())
