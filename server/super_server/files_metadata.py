"""Exif, XMP and IPTC: what they say about the lens, and carrying them over so that they stay true."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from math import hypot
from typing import Any

import exiv2

from super_selfie.edit import FOCAL_RANGE_MM

FOCAL_35MM = "Exif.Photo.FocalLengthIn35mmFilm"
FOCAL = "Exif.Photo.FocalLength"
SIZE = ("Exif.Photo.PixelXDimension", "Exif.Photo.PixelYDimension")
SENSOR_DENSITY = ("Exif.Photo.FocalPlaneXResolution", "Exif.Photo.FocalPlaneYResolution")
SENSOR_UNIT_MM = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}

# The rest of Exif.Image describes the layout of the old file; other groups hold thumbnails of the old picture.
_IMAGE_TAGS = (
    *("Artist", "Copyright", "DateTime", "DocumentName", "HostComputer", "ImageDescription", "Make", "Model"),
    *("Rating", "ResolutionUnit", "Software", "XP", "XResolution", "YResolution"),
)
KEPT_EXIF = ("Exif.Photo.", "Exif.GPSInfo.", "Exif.Iop.", *(f"Exif.Image.{tag}" for tag in _IMAGE_TAGS))
# Maker notes hide previews, face positions and a second focal length.
STALE_EXIF = ("Exif.Photo.MakerNote", "Exif.Photo.SubjectArea", "Exif.Photo.SubjectLocation")
# Captions, keywords, ratings and rights. Other XMP repeats Exif, or points into depth maps and gain maps.
KEPT_XMP = ("Xmp.dc.", "Xmp.iptc.", "Xmp.lr.", "Xmp.xmp.Label", "Xmp.xmp.Rating", "Xmp.xmpRights.")
KEPT_IPTC = ("Iptc.Application2.", "Iptc.Envelope.CharacterSet")

exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
_exiv2_lock = threading.Lock()  # its XMP parser is not thread-safe


@dataclass(frozen=True)
class Metadata:
    """The tags worth keeping, as (key, exiv2 value), and the camera's picture size, turned upright."""

    exif: dict[str, Any] = field(default_factory=dict)
    xmp: dict[str, Any] = field(default_factory=dict)
    iptc: list[tuple[str, Any]] = field(default_factory=list)
    recorded_size: tuple[int, int] | None = None


@contextmanager
def _opened(encoded: bytes) -> Iterator[Any]:
    with _exiv2_lock:
        image = exiv2.ImageFactory.open(encoded)
        image.readMetadata()
        yield image


def _number(exif: dict[str, Any], key: str) -> float | None:
    """A tag's value; cameras write 0 or 0/0 for "unknown"."""
    value = exif[key].toFloat(0) if key in exif and exif[key].count() else 0
    return float(value) if value > 0 else None


def read_metadata(encoded: bytes, shape: tuple[int, ...]) -> Metadata:
    """The tags of a file whose upright pixels have this shape. Damaged tags count as none."""
    with suppress(exiv2.Exiv2Error), _opened(encoded) as image:
        exif = {
            tag.key(): tag.getValue()
            for tag in image.exifData()
            if tag.key().startswith(KEPT_EXIF) and tag.key() not in STALE_EXIF
        }
        xmp = {tag.key(): tag.getValue() for tag in image.xmpData() if tag.key().startswith(KEPT_XMP)}
        iptc = [(tag.key(), tag.getValue()) for tag in image.iptcData() if tag.key().startswith(KEPT_IPTC)]
        return Metadata(exif, xmp, iptc, _upright_size(exif, shape))
    return Metadata()


def _upright_size(exif: dict[str, Any], shape: tuple[int, ...]) -> tuple[int, int] | None:
    # Programs that turn the pixels often leave these tags, so the orientation tag cannot tell which way they lie.
    short, long = sorted(int(_number(exif, key) or 0) for key in SIZE)
    if not short:
        return None
    return (short, long) if shape[0] > shape[1] else (long, short)


def equivalent_focal_mm(metadata: Metadata) -> float | None:
    """The 35 mm equivalent: as recorded, else from the real focal length and the sensor's size."""
    exif = metadata.exif
    if recorded_mm := _number(exif, FOCAL_35MM):
        return recorded_mm
    real_mm, density = _number(exif, FOCAL), _number(exif, SENSOR_DENSITY[0])
    unit_mm = SENSOR_UNIT_MM.get(int(_number(exif, "Exif.Photo.FocalPlaneResolutionUnit") or 2))
    if not (real_mm and density and unit_mm and metadata.recorded_size):
        return None
    from super_selfie.camera import FULL_FRAME_DIAGONAL_MM  # loads SciPy, which decoding should not wait for

    focal_mm = real_mm * FULL_FRAME_DIAGONAL_MM / (hypot(*metadata.recorded_size) / density * unit_mm)
    return focal_mm if FOCAL_RANGE_MM[0] <= focal_mm <= FOCAL_RANGE_MM[1] else None


def _true_exif(metadata: Metadata, size: tuple[int, int], focal_mm: float | None) -> dict[str, Any]:
    exif = dict(metadata.exif)
    # While the old focal length stands, so must the old size: it is the only sign of a crop.
    recorded_size = metadata.recorded_size
    if focal_mm is not None:
        real_mm, old_mm = _number(exif, FOCAL), equivalent_focal_mm(metadata)
        for key in (FOCAL, *SENSOR_DENSITY, "Exif.Photo.SubjectDistance", "Exif.Photo.SubjectDistanceRange"):
            exif.pop(key, None)
        if real_mm and old_mm:
            exif[FOCAL] = exiv2.URationalValue((round(real_mm * focal_mm / old_mm * 100), 100))
        exif[FOCAL_35MM] = exiv2.UShortValue(round(focal_mm))
        recorded_size = size
    if recorded_size:
        exif.update({key: exiv2.ULongValue(side) for key, side in zip(SIZE, recorded_size, strict=True)})
    if exif:
        exif["Exif.Image.Orientation"] = exiv2.UShortValue(1)
    return exif


def with_resolution(metadata: Metadata, px_per_mm: tuple[float, float]) -> Metadata:
    """The tags plus a print resolution, unless they have one."""
    tags = {"Exif.Image.ResolutionUnit": exiv2.UShortValue(2)}
    for axis, density in zip("XY", px_per_mm, strict=True):
        tags[f"Exif.Image.{axis}Resolution"] = exiv2.URationalValue((round(density * 25.4), 1))
    return replace(metadata, exif=tags | metadata.exif)


def with_metadata(encoded: bytes, metadata: Metadata, size: tuple[int, int], focal_mm: float | None) -> bytes:
    """A JPEG, PNG, TIFF or WebP file plus the tags, for an upright picture and, if given, a new focal length."""
    exif = _true_exif(metadata, size, focal_mm)
    if not (exif or metadata.xmp or metadata.iptc):
        return encoded
    with _opened(encoded) as image:
        for key, value in exif.items():
            image.exifData()[key] = value
        for key, value in metadata.xmp.items():
            image.xmpData().add(exiv2.XmpKey(key), value)
        for key, value in metadata.iptc:
            image.iptcData().add(exiv2.IptcKey(key), value)
        image.writeMetadata()
        return bytes(image.data())
