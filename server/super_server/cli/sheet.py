"""The contact sheet of a run: each photo before and after, cut to the heads that changed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pyvips
from PIL import Image, ImageDraw, ImageFont

from super_selfie.core.photo import Array, Box, resize

from ..files import PhotoFile, encode
from ..files.decoding import field_of
from ..files.metadata import Metadata

TILE_PX, WIDEST_PX = 400, 8000  # tiles shrink so that a sheet of any batch can still be opened
GAP_PX, CAPTION_PX, FONT_PX = 12, 40, 14
HEAD_MARGIN = 0.7  # round the faces, as a share of the largest one's size
PAPER, INK = (48, 48, 48), (235, 235, 235)


class Sheet:
    """Holds only thumbnails, in the order in which they are added."""

    def __init__(self, count: int) -> None:
        self._columns = math.ceil(math.sqrt(count / 2))
        self._tile_px = min(TILE_PX, WIDEST_PX // (2 * self._columns))
        self._cells: list[Image.Image] = []
        self._font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), FONT_PX)

    def pair(self, file: PhotoFile, after: Array, faces: Sequence[Box]) -> list[Image.Image]:
        """Thumbnails of the photo and of its result. Safe on any thread."""
        photo = file.photo
        box = Box(0, 0, photo.width, photo.height)
        if faces:
            corners = np.array([corner for x, y, w, h in faces for corner in ((x, y), (x + w, y + h))])
            box = Box.around(corners, round(HEAD_MARGIN * max(max(face[2:]) for face in faces)), *box[2:])
        scale = self._tile_px / max(box[2:])
        size = max(1, round(box.width * scale)), max(1, round(box.height * scale))
        return [_in_srgb(resize(pixels[box.slices], *size), file) for pixels in (photo.pixels, after)]

    def add(self, caption: str, pair: Sequence[Image.Image] = ()) -> None:
        side = self._tile_px
        cell = Image.new("RGB", (2 * side + 2, side + CAPTION_PX), PAPER)
        for left, picture in zip((0, side + 2), pair, strict=False):
            cell.paste(picture, (left or side - picture.width, side - picture.height))
        ImageDraw.Draw(cell).text((side, side + 4), caption, INK, self._font, anchor="ma", align="center")
        self._cells.append(cell)

    def encoded(self, path: Path) -> bytes:
        across, down = (length + GAP_PX for length in self._cells[0].size)
        rows = math.ceil(len(self._cells) / self._columns)
        page = Image.new("RGB", (self._columns * across + GAP_PX, rows * down + GAP_PX), PAPER)
        for index, cell in enumerate(self._cells):
            row, column = divmod(index, self._columns)
            page.paste(cell, (GAP_PX + column * across, GAP_PX + row * down))
        return encode(np.array(page), path, role="sheet")


def _in_srgb(pixels: Array, file: PhotoFile) -> Image.Image:
    """By way of a JPEG, whose encoder already deals with depth, alpha and HDR."""
    jpeg = encode(pixels, Path("thumbnail.jpg"), replace(file, metadata=Metadata()))
    image = pyvips.Image.jpegload_buffer(jpeg)
    if field_of(image, "icc-profile-data"):
        image = image.icc_transform("srgb", embedded=True)
    return Image.fromarray(image.numpy())
