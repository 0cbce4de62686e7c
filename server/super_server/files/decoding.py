"""A picture file to upright pixels, and what else of it goes into an edited copy."""

import os
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyvips

from super_selfie.core.photo import Array, Photo, check_size, white
from super_selfie.errors import SelfieError

from .colour import Colour, adobe_rgb, colour_channels, is_grey, of_cicp, of_png, of_profile
from .metadata import Metadata, holds_raw_data, read_metadata

LOADERS = ("jpeg", "uhdr", "png", "tiff", "webp", "heif")  # libvips would also take a text file for a matrix
RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef", ".mos", ".mrw"),
    *(".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
)
RAW = "This is a camera's raw file; develop it first, in darktable for instance, and export a TIFF or JPEG."
# Apple's, Adobe's and Google's, and ISO's in JPEG and in HEIF.
GAIN_MAP_NAMES = (b"aux:hdrgainmap", b"ns.adobe.com/hdr-gain-map", b"urn:iso:std:iso:ts:21496", b"\0\0tmap")
JPEG_END = b"\xff\xd9"
UPRIGHT: dict[int, Callable[[Array], Array]] = {
    2: lambda pixels: cv2.flip(pixels, 1),
    3: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_180),
    4: lambda pixels: cv2.flip(pixels, 0),
    5: cv2.transpose,
    6: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE),
    7: lambda pixels: cv2.flip(cv2.transpose(pixels), -1),
    8: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE),
}

pyvips.cache_set_max(0)  # the cache would hold on to pixels and open files


@dataclass(frozen=True)
class Lossy:
    """How tightly a lossy WebP or AVIF was packed."""

    kind: str
    bytes_per_px: float


@dataclass(frozen=True, eq=False)
class PhotoFile:
    photo: Photo
    colour: Colour = field(default_factory=Colour)
    metadata: Metadata = field(default_factory=Metadata)
    px_per_mm: tuple[float, float] = (72 / 25.4, 72 / 25.4)
    lossy: Lossy | None = None
    has_gain_map: bool = False


def read_photo(path: Path) -> PhotoFile:
    """Decode a file by its content, whatever its name. Its size is checked before any pixel is read."""
    try:
        image, loader = _open(path)
        check_size(image.width, image.height)
        encoded = path.read_bytes()
    except OSError as error:
        raise SelfieError(f"The file cannot be read ({error.strerror}); check its name and permissions.") from error
    if loader == "tiff" and holds_raw_data(encoded):
        raise SelfieError(RAW)
    try:
        pixels, colour = _decode(image, loader, encoded)
    except (pyvips.Error, EOFError, RuntimeError, SyntaxError, ValueError) as error:
        raise SelfieError("The file is cut short or damaged; copy or export it again.") from error
    metadata = read_metadata(encoded, pixels.shape, (field_of(image, "xmp-data") or b"") if loader == "heif" else None)
    if colour == Colour() and not is_grey(pixels) and metadata.text_of("Exif.Iop.InteroperabilityIndex") == "R03":
        colour = adobe_rgb()  # cameras say so in Exif alone
    photo = Photo(pixels, metadata.lens.focal_mm, _is_linear(pixels, colour), metadata.lens.size)
    has_gain_map = loader in ("jpeg", "uhdr", "heif") and any(name in encoded for name in GAIN_MAP_NAMES)
    lossy = _lossy(image, loader, encoded)
    return PhotoFile(photo, colour, metadata, (image.xres, image.yres), lossy, has_gain_map and not colour.is_hdr)


def read_mask(path: Path) -> Array:
    """(height, width) uint8, upright: the grey of any picture, and black where it is transparent."""
    photo = read_photo(path).photo
    samples = np.atleast_3d(photo.pixels)
    level = colour_channels(samples).mean(2, dtype=np.float32) / white(samples.dtype)
    if photo.has_alpha:
        level *= samples[..., -1] / np.float32(white(samples.dtype))
    return np.asarray(np.rint(255 * np.nan_to_num(level).clip(0, 1)), np.uint8)


def _open(path: Path) -> tuple[Any, str]:
    """A libvips image of which only the header has been read, and which of LOADERS read it."""
    if path.is_dir():
        raise SelfieError("This is a folder; name the photos in it.")
    if not path.stat().st_size:
        raise SelfieError("The file is empty; copy or export it again.")
    path.open("rb").close()  # for the system's own reason when it cannot be read
    source = pyvips.Source.new_from_file(os.fsencode(path))
    found = pyvips.vips_lib.vips_foreign_find_load_source(source.pointer)
    loader = next((name for name in LOADERS if found and name in pyvips.ffi.string(found).decode().lower()), None)
    if loader in (None, "tiff") and path.suffix.lower() in RAW_SUFFIXES:
        raise SelfieError(RAW)
    if not loader:
        raise SelfieError("The file is not a JPEG, PNG, TIFF, WebP, HEIC or AVIF picture; export it as one of those.")
    # Else a large TIFF in one strip is refused, and so is a HEIC of many tiles.
    options = "unlimited" if loader in ("tiff", "heif") else ""
    try:
        return pyvips.Image.new_from_source(source, options, access="sequential", fail_on="error"), loader
    except pyvips.Error as error:
        raise SelfieError("The file is cut short, damaged or of a rare kind; copy or export it again.") from error


def field_of(image: Any, name: str) -> Any:
    return image.get(name) if image.get_typeof(name) else None


def _decode(image: Any, loader: str, encoded: bytes) -> tuple[Array, Colour]:
    if loader == "heif":
        return _decode_heif(image, encoded)
    try:
        pixels, icc = _upright_pixels(image)
    except pyvips.Error:
        if loader not in ("jpeg", "uhdr"):
            raise
        # If more than the end marker is missing, libjpeg warns that the marker comes too early.
        mended = pyvips.Image.jpegload_buffer(encoded + JPEG_END, access="sequential", fail_on="warning")
        pixels, icc = _upright_pixels(mended)
    return of_png(encoded, pixels, icc) if loader == "png" else (pixels, of_profile(icc))


def _upright_pixels(image: Any) -> tuple[Array, bytes | None]:
    icc, orientation = field_of(image, "icc-profile-data"), field_of(image, "orientation")
    if image.interpretation == "cmyk" and not icc:
        # Plain inks, as Pillow and OpenCV read them; libvips would assume a printing press.
        paper = 255 if image.format == "uchar" else 65535
        image = ((paper - image[:3]) * (paper - image[3]) / paper).rint().cast(image.format)
    elif image.interpretation in ("cmyk", "labs"):
        image, icc = image.colourspace("srgb" if image.format == "uchar" else "rgb16"), None
    pixels = image.numpy()
    return (UPRIGHT[orientation](pixels) if orientation in UPRIGHT else pixels), icc


def _decode_heif(image: Any, encoded: bytes) -> tuple[Array, Colour]:
    """The libvips wheels lack HEIC's codec and do not report nclx; pillow-heif's lack AVIF's codec."""
    import pillow_heif

    heif = pillow_heif.open_heif(encoded, convert_hdr_to_8bit=False)  # libheif turns it upright
    pixels = np.array(heif) if field_of(image, "heif-compression") == "hevc" else _upright_pixels(image)[0]
    icc, nclx = heif.info.get("icc_profile"), heif.info.get("nclx_profile")
    if icc or not nclx:
        return pixels, of_profile(icc or None)
    return pixels, of_cicp(nclx["color_primaries"], nclx["transfer_characteristics"], grey=is_grey(pixels))


def _lossy(image: Any, loader: str, encoded: bytes) -> Lossy | None:
    area_px = image.width * image.height
    if field_of(image, "heif-compression") == "av1":
        tags = sum(len(field_of(image, name) or b"") for name in ("exif-data", "xmp-data", "icc-profile-data"))
        return Lossy("avif", (len(encoded) - tags) / area_px)
    at = 12
    while loader == "webp" and at + 8 <= len(encoded):
        name, size = struct.unpack_from("<4sI", encoded, at)
        if name == b"VP8 ":
            return Lossy("webp", size / area_px)
        at += 8 + size + size % 2
    return None


def _is_linear(pixels: Array, colour: Colour) -> bool:
    """Whether the profile shows half of white as light grey. Without one, only floats are linear light."""
    if colour.is_hdr or not colour.icc:
        return pixels.dtype.kind == "f" and not colour.is_hdr
    probe = to_vips(np.full((1, 1, 1 if is_grey(pixels) else 3), 128, np.uint8), colour.icc)
    return bool(probe.icc_transform("srgb", embedded=True).avg() > 170)


def to_vips(pixels: Array, icc: bytes | None) -> Any:
    spaces = {"uint8": ("srgb", "b-w"), "uint16": ("rgb16", "grey16"), "float32": ("scrgb", "b-w")}
    height, width, bands = np.atleast_3d(pixels).shape
    band_format = pyvips.vimage.TYPESTR_TO_FORMAT[pixels.dtype.str]
    image = pyvips.Image.new_from_memory(np.ascontiguousarray(pixels).data, width, height, bands, band_format)
    image = image.copy(interpretation=spaces[pixels.dtype.name][bands <= 2])
    if icc:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", icc)
    return image
