"""Picture files to upright pixels, and pixels back to the bytes of a file."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import exiv2
import numpy as np
import pyvips

from super_selfie.errors import SelfieError
from super_selfie.photo import Array, Photo, check_size, to_srgb, white

from .files_metadata import Metadata, read_metadata, with_metadata, with_resolution
from .files_outputs import format_of
from .files_stamp import Role, stamped

LOADERS = ("jpeg", "uhdr", "png", "tiff", "webp", "heif")  # libvips would also take a text file for a matrix
UPRIGHT: dict[int, Callable[[Array], Array]] = {
    2: lambda pixels: cv2.flip(pixels, 1),
    3: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_180),
    4: lambda pixels: cv2.flip(pixels, 0),
    5: cv2.transpose,
    6: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE),
    7: lambda pixels: cv2.flip(cv2.transpose(pixels), -1),
    8: lambda pixels: cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE),
}
# Low efforts: on photos, higher ones take several times as long for a few per cent of the size.
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"Q": 95},
    "png": {"compression": 2, "filter": pyvips.ForeignPngFilter.UP},
    "tiff": {"compression": "deflate", "level": 2},
    "webp": {"lossless": True, "exact": True, "effort": 0, "Q": 0},
}
WEBP_MAX_SIDE_PX = 16_383

pyvips.cache_set_max(0)  # the cache would hold on to pixels and open files


@dataclass(frozen=True, eq=False)
class PhotoFile:
    """A decoded photo, and what else of its file goes into an edited copy. `nclx` is HEIC's own colour tag."""

    photo: Photo
    icc: bytes | None = None
    nclx: dict[str, Any] | None = None
    metadata: Metadata = field(default_factory=Metadata)
    px_per_mm: tuple[float, float] = (72 / 25.4, 72 / 25.4)


def read_photo(path: Path) -> PhotoFile:
    """Decode a file by its content, whatever its name. Its size is checked before any pixel is read."""
    try:
        image = _open(path)
        check_size(image.width, image.height)
        encoded = path.read_bytes()
    except OSError as error:
        raise SelfieError(f"The file cannot be read ({error.strerror}); check its name and permissions.") from error
    try:
        # The libvips wheels leave out HEVC, the codec of HEIC.
        pixels, icc, nclx = _decode_heic(encoded) if _field(image, "heif-compression") == "hevc" else _decode(image)
    except (pyvips.Error, EOFError, RuntimeError, SyntaxError, ValueError) as error:
        raise SelfieError("The file is cut short or damaged; copy or export it again.") from error
    metadata = read_metadata(encoded, pixels.shape)
    photo = Photo(pixels, metadata.lens.focal_mm, _is_linear(pixels, icc), metadata.lens.size)
    return PhotoFile(photo, icc, nclx, metadata, (image.xres, image.yres))


def _open(path: Path) -> Any:
    """A libvips image of which only the header has been read."""
    if path.is_dir():
        raise SelfieError("This is a folder; name the photos in it.")
    if not path.stat().st_size:
        raise SelfieError("The file is empty; copy or export it again.")
    path.open("rb").close()  # for the system's own reason when it cannot be read
    source = pyvips.Source.new_from_file(os.fsencode(path))
    found = pyvips.vips_lib.vips_foreign_find_load_source(source.pointer)
    loader = pyvips.ffi.string(found).decode().lower() if found else ""
    if not any(name in loader for name in LOADERS):
        raise SelfieError("The file is not a JPEG, PNG, TIFF, WebP or HEIC picture; export it as one of those.")
    options = "unlimited" if "tiff" in loader else ""  # else a large TIFF in one strip is refused
    try:
        return pyvips.Image.new_from_source(source, options, access="sequential", fail_on="error")
    except pyvips.Error as error:
        raise SelfieError("The file is cut short, damaged or of a rare kind; copy or export it again.") from error


def _field(image: Any, name: str) -> Any:
    return image.get(name) if image.get_typeof(name) else None


def _decode(image: Any) -> tuple[Array, bytes | None, None]:
    icc, orientation = _field(image, "icc-profile-data"), _field(image, "orientation")
    if image.interpretation == "cmyk" and not icc:
        # Plain inks, as Pillow and OpenCV read them; libvips would assume a printing press.
        paper = 255 if image.format == "uchar" else 65535
        image = ((paper - image[:3]) * (paper - image[3]) / paper).rint().cast(image.format)
    elif image.interpretation in ("cmyk", "labs"):
        image, icc = image.colourspace("srgb" if image.format == "uchar" else "rgb16"), None
    pixels = image.numpy()
    return (UPRIGHT[orientation](pixels) if orientation in UPRIGHT else pixels), icc, None


def _decode_heic(encoded: bytes) -> tuple[Array, bytes | None, dict[str, Any] | None]:
    import pillow_heif

    heif = pillow_heif.open_heif(encoded, convert_hdr_to_8bit=False)  # libheif turns it upright
    return np.array(heif), heif.info.get("icc_profile"), heif.info.get("nclx_profile")


def _is_linear(pixels: Array, icc: bytes | None) -> bool:
    """Whether the profile shows half of white as light grey. Without one, only floats are linear light."""
    if not icc:
        return pixels.dtype.kind == "f"
    probe = _to_vips(np.full((1, 1, 3 if np.atleast_3d(pixels).shape[2] > 2 else 1), 128, np.uint8), icc)
    return bool(probe.icc_transform("srgb", embedded=True).avg() > 170)


def _to_vips(pixels: Array, icc: bytes | None) -> Any:
    spaces = {"uint8": ("srgb", "b-w"), "uint16": ("rgb16", "grey16"), "float32": ("scrgb", "b-w")}
    height, width, bands = np.atleast_3d(pixels).shape
    band_format = pyvips.vimage.TYPESTR_TO_FORMAT[pixels.dtype.str]
    image = pyvips.Image.new_from_memory(np.ascontiguousarray(pixels).data, width, height, bands, band_format)
    image = image.copy(interpretation=spaces[pixels.dtype.name][bands <= 2])
    if icc:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", icc)
    return image


def encode(
    pixels: Array, path: Path, like: PhotoFile | None = None, focal_mm: float | None = None, role: Role = "result"
) -> bytes:
    """The file that `path`'s extension asks for, with the profile and tags of `like` and a new focal length."""
    like, kind = like or PhotoFile(Photo(pixels)), format_of(path)
    size = pixels.shape[1], pixels.shape[0]
    if kind == "webp" and max(size) > WEBP_MAX_SIDE_PX:
        raise SelfieError(f"WebP holds at most {WEBP_MAX_SIDE_PX} pixels a side; save as PNG or TIFF.")
    if pixels.dtype.kind == "f" and kind != "tiff":
        pixels = _float_to_16_bit(pixels, linear_to_srgb=not like.icc)
    try:
        if kind == "heic":
            return stamped(_encode_heic(pixels, like, focal_mm), kind, role)
        # libvips leaves out JPEG's own header for the resolution.
        metadata = with_resolution(like.metadata, like.px_per_mm) if kind == "jpeg" else like.metadata
        return stamped(with_metadata(_save(pixels, kind, like), metadata, size, focal_mm), kind, role)
    except (pyvips.Error, exiv2.Exiv2Error, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise SelfieError(f"The result cannot be saved as {kind.upper()} ({reason}); try PNG.") from error


def _float_to_16_bit(pixels: Array, *, linear_to_srgb: bool) -> Array:
    level = np.atleast_3d(np.nan_to_num(pixels).clip(0, 1))
    if linear_to_srgb:
        colour = level[..., : 3 if level.shape[2] > 2 else 1]
        colour[...] = to_srgb(colour)
    return np.asarray(np.rint(level * white(np.dtype(np.uint16))), np.uint16)


def _save(pixels: Array, kind: str, like: PhotoFile) -> bytes:
    image = _to_vips(pixels, like.icc).copy(xres=like.px_per_mm[0], yres=like.px_per_mm[1])
    save = getattr(image, f"{kind}save_buffer")
    return bytes(save(keep=pyvips.ForeignKeep.ICC, background=white(pixels.dtype), **SAVE_OPTIONS[kind]))


def _encode_heic(pixels: Array, like: PhotoFile, focal_mm: float | None) -> bytes:
    import pillow_heif

    height, width, channels = np.atleast_3d(pixels).shape
    # Exiv2 cannot write HEIC, so the tags travel through a one-pixel JPEG.
    blank = pyvips.Image.black(1, 1).jpegsave_buffer(keep=pyvips.ForeignKeep.NONE)
    carrier = pyvips.Image.new_from_buffer(with_metadata(blank, like.metadata, (width, height), focal_mm), "")
    mode = ("L", "LA", "RGB", "RGBA")[channels - 1] + (";16" if pixels.dtype == np.uint16 else "")
    encoded = io.BytesIO()
    pillow_heif.encode(
        mode,
        (width, height),
        pixels.tobytes(),
        encoded,
        quality=75,
        enc_params={"preset": "ultrafast"},
        icc_profile=like.icc,
        nclx_profile=like.nclx,
        exif=_field(carrier, "exif-data"),
        xmp=_field(carrier, "xmp-data"),
    )
    return encoded.getvalue()


def losses(photo: Photo, path: Path) -> list[str]:
    """Sentences on what the format of `path` cannot hold of this photo."""
    kind = format_of(path)
    found = []
    if photo.has_alpha and kind == "jpeg":
        found.append("JPEG has no transparency, so the picture was laid over white; PNG keeps it.")
    if photo.pixels.itemsize > {"tiff": 4, "png": 2, "heic": 2}.get(kind, 1):
        found.append(f"{kind.upper()} has fewer bits than this photo; TIFF keeps them all.")
    return found
