"""Walk an image's layers, and change them in one step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gi.repository import Gimp


def all_layers(image: Gimp.Image) -> list[Gimp.Layer]:
    """Groups and their layers too, in the order of the Layers dialog."""
    return list(_walk(image.get_layers()))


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
