"""Pixels into and out of GEGL buffers, in the image's own colour space and precision."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gi.repository import Babl, Gegl, Gimp

from super_link import Pixels
from super_link.messages import SAMPLE_BYTES
from super_link.records import Box

DISPLAY = "R'G'B'A u8"  # sRGB
STRIP_BYTES = 1 << 23  # GEGL's binding counts bytes in 32 bits, and is fastest on pieces that fit its cache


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


def read_bytes(buffer: Gegl.Buffer, box: Box, form: Format) -> bytes:
    return b"".join(buffer.get(strip, 1.0, form.name, Gegl.AbyssPolicy.NONE) for strip, _ in _strips(box, form))


def read_pixels(buffer: Gegl.Buffer, box: Box, form: Format) -> Pixels:
    return Pixels(box[2], box[3], form.channels, form.sample, read_bytes(buffer, box, form))


def checksum(layer: Gimp.Layer) -> int:
    """CRC-32 of its own samples."""
    buffer, crc = layer.get_buffer(), 0
    for strip, _ in _strips(bounds(layer), Format.native(layer)):
        crc = zlib.crc32(buffer.get(strip, 1.0, None, Gegl.AbyssPolicy.NONE), crc)
    return crc


def sample_checksum(pixels: Pixels) -> int:
    """Quick, and enough to tell one photo from another."""
    return zlib.crc32(bytes(pixels.data[::997]))


def write_bytes(buffer: Gegl.Buffer, box: Box, form: Format, data: bytes | memoryview) -> None:
    for strip, part in _strips(box, form):
        buffer.set(strip, form.name, bytes(data[part]))
    buffer.flush()


def to_buffer(pixels: Pixels, form: Format) -> Gegl.Buffer:
    buffer = Gegl.Buffer.new(form.name, 0, 0, pixels.width, pixels.height)
    write_bytes(buffer, (0, 0, pixels.width, pixels.height), form, pixels.data)
    return buffer


def read_scaled(buffer: Gegl.Buffer, width: int, height: int, format_name: str, part: Box | None = None) -> bytes:
    """The whole buffer at another size, or a part of that."""
    extent = buffer.get_extent()
    scale = max(width / extent.width, height / extent.height)
    rectangle = Gegl.Rectangle.new(*part or (0, 0, width, height))
    return bytes(buffer.get(rectangle, scale, format_name, Gegl.AbyssPolicy.CLAMP))


def _strips(box: Box, form: Format) -> Iterator[tuple[Gegl.Rectangle, slice]]:
    """Bands of rows, and where each lies in the box's bytes."""
    x, y, width, height = box
    row_bytes = width * Babl.format_get_bytes_per_pixel(form.babl)
    rows = max(1, STRIP_BYTES // row_bytes // Gimp.tile_height()) * Gimp.tile_height()
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        yield Gegl.Rectangle.new(x, y + top, width, bottom - top), slice(top * row_bytes, bottom * row_bytes)
