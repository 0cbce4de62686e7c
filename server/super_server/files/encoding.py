"""Pixels to the bytes of a file, with what its photo's file held besides."""

import io
from bisect import bisect_left
from pathlib import Path
from typing import Any

import exiv2
import numpy as np
import pyvips

from super_selfie.core.photo import Array, Photo, to_srgb, white
from super_selfie.errors import SelfieError

from . import png
from .colour import BT709, BT2020, SRGB, UNSPECIFIED, Colour, colour_channels, is_grey, tone_mapped
from .decoding import PhotoFile, field_of, to_vips
from .metadata import Metadata, made_true, with_metadata, with_resolution
from .outputs import format_of
from .stamp import Role, stamped

# Low efforts: on photos, higher ones take several times as long for a few per cent of the size.
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"Q": 95},
    "png": {"compression": 2, "filter": pyvips.ForeignPngFilter.UP},
    "tiff": {"compression": "deflate", "level": 2},
    "webp": {"lossless": True, "exact": True, "effort": 0, "Q": 0},
    "avif": {"compression": "av1", "effort": 1, "Q": 85},
}
LOSSY_OPTIONS: dict[str, dict[str, Any]] = {"webp": {"effort": 3}, "avif": SAVE_OPTIONS["avif"]}
SIZE_ALLOWANCE = 1.1  # for encoding a second time, and in a hurry
SAMPLE_TILE_PX, SAMPLE_TILES_A_SIDE = 64, 8
MAX_SIDE_PX = {"webp": 16_383, "avif": 16_384}
HEVC_MAX_SIDE_PX, HEIC_TILE_PX = 8192, 1024
HDR_FORMATS = ("heic", "png")  # libvips cannot tag an AVIF as HDR
SAMPLE_BYTES = {"tiff": 4, "png": 2, "heic": 2, "avif": 2}


def encode(
    pixels: Array, path: Path, like: PhotoFile | None = None, focal_mm: float | None = None, role: Role = "result"
) -> bytes:
    """The file that `path`'s extension asks for, with the colour space and tags of `like` and a new focal length."""
    like, kind = like or PhotoFile(Photo(pixels)), format_of(path)
    size, colour = (pixels.shape[1], pixels.shape[0]), like.colour
    if max(size) > MAX_SIDE_PX.get(kind, max(size)):
        raise SelfieError(f"{kind.upper()} holds at most {MAX_SIDE_PX[kind]} pixels a side; save as PNG or TIFF.")
    if pixels.dtype.kind == "f" and (kind != "tiff" or colour.is_hdr):
        pixels = _float_to_16_bit(pixels, linear_to_srgb=not colour.icc)
    if colour.cicp and colour.is_hdr and kind not in HDR_FORMATS:
        pixels, colour = tone_mapped(pixels, colour.cicp), Colour()
    try:
        metadata = made_true(like.metadata, size, focal_mm)
        if kind == "heic":
            return stamped(_encode_heic(pixels, colour, metadata), kind, role)
        image = to_vips(pixels, colour.icc).copy(xres=like.px_per_mm[0], yres=like.px_per_mm[1])
        if kind in LOSSY_OPTIONS and colour.icc and is_grey(pixels):  # they store RGB, which a grey profile cannot tag
            image = image.icc_transform("srgb", embedded=True, depth=8 * pixels.itemsize)
        options = SAVE_OPTIONS[kind]
        if like.lossy and like.lossy.kind == kind:
            options = LOSSY_OPTIONS[kind] | {"Q": _quality_for(image, kind, like.lossy.bytes_per_px)}
        if kind == "avif":
            return stamped(_save(_with_blocks(image, metadata), kind, options), kind, role)
        # libvips leaves out JPEG's own header for the resolution.
        metadata = with_resolution(metadata, like.px_per_mm) if kind == "jpeg" else metadata
        encoded = with_metadata(_save(image, kind, options), metadata, kind)
        if kind == "png":
            encoded = png.with_chunks(encoded, metadata.texts, colour.cicp)
        return stamped(encoded, kind, role)
    except (pyvips.Error, exiv2.Exiv2Error, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise SelfieError(f"The result cannot be saved as {kind.upper()} ({reason}); try PNG.") from error


def _float_to_16_bit(pixels: Array, *, linear_to_srgb: bool) -> Array:
    level = np.atleast_3d(np.nan_to_num(pixels).clip(0, 1))
    if linear_to_srgb:
        colour_channels(level)[...] = to_srgb(colour_channels(level))
    return np.asarray(np.rint(level * white(np.dtype(np.uint16))), np.uint16)


def _save(image: Any, kind: str, options: dict[str, Any]) -> bytes:
    deep, keep = image.format == "ushort", pyvips.ForeignKeep.ICC
    if kind == "avif":
        keep |= pyvips.ForeignKeep.XMP | (pyvips.ForeignKeep.EXIF if field_of(image, "exif-data") else 0)
        return bytes(image.heifsave_buffer(keep=keep, bitdepth=10 if deep else 8, **options))
    paper = {"uchar": 255, "ushort": 65535}.get(image.format, 1)
    return bytes(getattr(image, f"{kind}save_buffer")(keep=keep, background=paper, **options))


def _quality_for(image: Any, kind: str, bytes_per_px: float) -> int:
    """The lowest that gives the photo's own size, tried on tiles from all over it. The files do not record theirs."""
    if kind == "webp" and image.hasalpha():  # stored apart, and without loss
        image = image[:-1]
    if min(image.width, image.height) > SAMPLE_TILE_PX * SAMPLE_TILES_A_SIDE:
        middles = (np.arange(SAMPLE_TILES_A_SIDE) + 0.5) / SAMPLE_TILES_A_SIDE
        lefts, tops = (side * middles // SAMPLE_TILE_PX * SAMPLE_TILE_PX for side in (image.width, image.height))
        lefts, tops = lefts.clip(0, image.width - SAMPLE_TILE_PX), tops.clip(0, image.height - SAMPLE_TILE_PX)
        tiles = [image.crop(int(x), int(y), SAMPLE_TILE_PX, SAMPLE_TILE_PX) for y in tops for x in lefts]
        image = pyvips.Image.arrayjoin(tiles, across=SAMPLE_TILES_A_SIDE)
    sample = image.copy_memory().copy()
    sample.remove("icc-profile-data")
    wanted = SIZE_ALLOWANCE * bytes_per_px * sample.width * sample.height
    return bisect_left(range(100), wanted, 10, key=lambda q: len(_save(sample, kind, LOSSY_OPTIONS[kind] | {"Q": q})))


def _blocks(metadata: Metadata) -> dict[str, bytes]:
    """Exif and XMP under libvips's names. Exiv2 cannot write HEIC or AVIF, so they travel through a one-pixel JPEG."""
    blank = pyvips.Image.black(1, 1).jpegsave_buffer(keep=pyvips.ForeignKeep.NONE)
    carrier = pyvips.Image.new_from_buffer(with_metadata(blank, metadata, "heic"), "")
    return {name: field_of(carrier, name) for name in carrier.get_fields() if name.startswith(("exif-", "xmp-"))}


def _with_blocks(image: Any, metadata: Metadata) -> Any:
    image = image.copy()
    # libvips drops each Exif tag that has no field of its own.
    for name, value in _blocks(metadata).items():
        image.set_type(pyvips.GValue.blob_type if name.endswith("-data") else pyvips.GValue.refstr_type, name, value)
    return image


def _encode_heic(pixels: Array, colour: Colour, metadata: Metadata) -> bytes:
    import pillow_heif

    height, width, channels = np.atleast_3d(pixels).shape
    primaries, transfer = colour.cicp or ((UNSPECIFIED, UNSPECIFIED) if colour.icc else (BT709, SRGB))
    blocks, encoded = _blocks(metadata), io.BytesIO()
    pillow_heif.encode(
        ("L", "LA", "RGB", "RGBA")[channels - 1] + (";16" if pixels.dtype == np.uint16 else ""),
        (width, height),
        pixels.tobytes(),
        encoded,
        quality=75,
        enc_params={"preset": "ultrafast"},
        tile_size=HEIC_TILE_PX if max(width, height) > HEVC_MAX_SIDE_PX else 0,
        icc_profile=None if colour.cicp else colour.icc,
        color_primaries=primaries,
        transfer_characteristics=transfer,
        matrix_coefficients=BT2020 if primaries == BT2020 else 6,  # BT.601's, as in JPEG
        full_range_flag=1,
        exif=blocks.get("exif-data"),
        xmp=blocks.get("xmp-data"),
    )
    return encoded.getvalue()


def losses(file: PhotoFile, path: Path) -> list[str]:
    """Sentences on what of this photo an output of that name will not hold."""
    kind = format_of(path)
    found = []
    if file.photo.has_alpha and kind == "jpeg":
        found.append("JPEG has no transparency, so the picture was laid over white; PNG keeps it.")
    if file.colour.is_hdr and kind not in HDR_FORMATS:
        found.append("The photo is HDR, and was tone-mapped to sRGB; HEIC and PNG keep HDR.")
    elif file.photo.pixels.itemsize > SAMPLE_BYTES.get(kind, 1):
        found.append(f"{kind.upper()} has fewer bits than this photo; TIFF keeps them all.")
    if file.has_gain_map:
        found.append("The HDR gain map fits only the old picture, so the result is the photo's standard-range version.")
    return found
