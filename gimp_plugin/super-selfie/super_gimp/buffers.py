"""Pixels into and out of GEGL buffers, in the image's own colour space and precision."""

import io
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

from gi.repository import Babl, Gegl, Gimp

from super_link import Pixels
from super_link.messages import SAMPLE_BYTES
from super_link.records import Box

DISPLAY = "R'G'B'A u8"  # sRGB


@dataclass(frozen=True)
class Format:
    """A babl format. curve: "" for linear light, "'" for the profile's curve, "~" for sRGB's."""

    grey: bool
    alpha: bool
    curve: str
    sample: str
    space: Babl.Object

    @classmethod
    def native(cls, layer: Gimp.Layer) -> "Format":
        model, sample = Babl.format_get_encoding(layer.get_format()).split()
        curve = model[1:2] if model[1:2] in ("'", "~") else ""
        return cls(layer.is_gray(), layer.has_alpha(), curve, sample, layer.get_format())

    @property
    def for_server(self) -> "Format":
        """The server takes half, double and 32-bit integer samples as floats."""
        return self if self.sample in SAMPLE_BYTES else replace(self, sample="float")

    @property
    def for_mask(self) -> "Format":
        """Display grey, so that mid-grey paint mixes evenly; but a linear 8-bit layer cannot hold all its levels."""
        return Format(True, False, self.curve if self.sample == "u8" else "'", "u8", self.space)

    @property
    def channels(self) -> int:
        return (1 if self.grey else 3) + self.alpha

    @property
    def babl(self) -> Babl.Object:
        model = "".join(channel + self.curve for channel in ("Y" if self.grey else "RGB")) + "A" * self.alpha
        return Babl.format_with_space(f"{model} {self.sample}", self.space)

    @property
    def name(self) -> str:
        """With the colour space in it: a bare name would convert to sRGB."""
        return str(Babl.get_name(self.babl))


def bounds(layer: Gimp.Layer) -> Box:
    """All of a layer, in its own pixels."""
    return 0, 0, layer.get_width(), layer.get_height()


def read_bytes(drawable: Gimp.Drawable, box: Box, form: Format) -> bytes:
    whole = io.BytesIO()  # grows in place, where joining the strips would hold them twice
    whole.writelines(_read_strips(drawable, box, form.name))
    return whole.getvalue()


def read_pixels(drawable: Gimp.Drawable, box: Box, form: Format) -> Pixels:
    return Pixels(box[2], box[3], form.channels, form.sample, read_bytes(drawable, box, form))


def checksum(layer: Gimp.Layer, box: Box | None = None) -> int:
    """CRC-32 of its own samples."""
    return reduce(lambda crc, strip: zlib.crc32(strip, crc), _read_strips(layer, box or bounds(layer), None), 0)


def sample_checksum(pixels: Pixels) -> int:
    """Quick, and enough to tell one photo from another."""
    return zlib.crc32(bytes(pixels.data[::997]))


def write_bytes(get_buffer: Callable[[], Gegl.Buffer], box: Box, form: Format, data: bytes | memoryview) -> None:
    name, row_bytes = form.name, box[2] * Babl.format_get_bytes_per_pixel(form.babl)
    for strip in _strips(box):
        buffer, start = get_buffer(), (strip.y - box[1]) * row_bytes
        buffer.set(strip, name, bytes(data[start : start + strip.height * row_bytes]))
        buffer.flush()


def to_buffer(pixels: Pixels, form: Format) -> Gegl.Buffer:
    buffer = Gegl.Buffer.new(form.name, 0, 0, pixels.width, pixels.height)
    write_bytes(lambda: buffer, (0, 0, pixels.width, pixels.height), form, pixels.data)
    return buffer


def read_scaled(buffer: Gegl.Buffer, width: int, height: int, format_name: str, part: Box | None = None) -> bytes:
    """The whole buffer at another size, or a part of that."""
    extent = buffer.get_extent()
    scale = max(width / extent.width, height / extent.height)
    rectangle = Gegl.Rectangle.new(*part or (0, 0, width, height))
    return bytes(buffer.get(rectangle, scale, format_name, Gegl.AbyssPolicy.CLAMP))


def _read_strips(drawable: Gimp.Drawable, box: Box, format_name: str | None) -> Iterator[bytes]:
    return (drawable.get_buffer().get(strip, 1.0, format_name, Gegl.AbyssPolicy.NONE) for strip in _strips(box))


def _strips(box: Box) -> Iterator[Gegl.Rectangle]:
    """The box, cut between rows of tiles.

    A drawable's buffer keeps a copy of each tile that passes through it. With a new buffer for each strip, one strip's
    memory serves the next; fresh memory costs more than the copying does.
    """
    x, y, width, height = box
    tile_px = Gimp.tile_height()
    for top, bottom in pairwise(sorted({y, *range(y + -y % tile_px, y + height, tile_px), y + height})):
        yield Gegl.Rectangle.new(x, top, width, bottom - top)
