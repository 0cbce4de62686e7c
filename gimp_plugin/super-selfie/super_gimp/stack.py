"""Walk an image's layers, and change them in one step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gi.repository import Gimp


def all_layers(image: Gimp.Image) -> list[Gimp.Layer]:
    """Groups and their layers too, in the order of the Layers dialog."""
    return list(_walk(image.get_layers()))


def all_drawables(image: Gimp.Image) -> list[Gimp.Drawable]:
    return [*image.get_channels(), *all_layers(image)]


def insert_above(layer: Gimp.Layer, below: Gimp.Layer) -> None:
    image = below.get_image()
    image.insert_layer(layer, below.get_parent(), image.get_item_position(below))


def _walk(layers: Sequence[Gimp.Layer]) -> Iterator[Gimp.Layer]:
    for layer in layers:
        yield layer
        if layer.is_group():
            yield from _walk(layer.get_children())


@contextmanager
def one_undo_step(image: Gimp.Image) -> Iterator[None]:
    # The status bar's Cancel kills the plug-in outright, so it has to go before the image is touched.
    Gimp.progress_end()
    image.undo_group_start()
    try:
        yield
    finally:
        image.undo_group_end()
        Gimp.displays_flush()
