"""Exif, XMP and IPTC: what they say about the lens, and carrying them over so that they stay true."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import exiv2

from super_link.lens import RecordedLens, read_lens

FOCAL_35MM = "Exif.Photo.FocalLengthIn35mmFilm"
FOCAL = "Exif.Photo.FocalLength"
SIZE = ("Exif.Photo.PixelXDimension", "Exif.Photo.PixelYDimension")
OLD_VIEW = (
    *(FOCAL, "Exif.Photo.DigitalZoomRatio", "Exif.Photo.FocalPlaneXResolution", "Exif.Photo.FocalPlaneYResolution"),
    *("Exif.Photo.SubjectDistance", "Exif.Photo.SubjectDistanceRange"),
)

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
    """The tags worth keeping, as (key, exiv2 value), and what they say about the lens."""

    exif: dict[str, Any] = field(default_factory=dict)
    xmp: dict[str, Any] = field(default_factory=dict)
    iptc: list[tuple[str, Any]] = field(default_factory=list)
    lens: RecordedLens = field(default_factory=RecordedLens)


@contextmanager
def _opened(encoded: bytes) -> Iterator[Any]:
    with _exiv2_lock:
        image = exiv2.ImageFactory.open(encoded)
        image.readMetadata()
        yield image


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
        texts = {tag.key(): tag.toString() for tag in image.xmpData() if tag.key().startswith("Xmp.exif.")}
        texts |= {key: value.toString() for key, value in exif.items()}
        return Metadata(exif, xmp, iptc, read_lens(texts, shape[1], shape[0]))
    return Metadata()


def _true_exif(metadata: Metadata, size: tuple[int, int], focal_mm: float | None) -> dict[str, Any]:
    exif = dict(metadata.exif)
    # While the old focal length stands, so must the old size: it is the only sign of a crop.
    recorded_size = metadata.lens.size
    if focal_mm is not None:
        real_mm, old_mm = exif[FOCAL].toFloat(0) if FOCAL in exif and exif[FOCAL].count() else 0, metadata.lens.focal_mm
        for key in OLD_VIEW:
            exif.pop(key, None)
        if real_mm > 0 and old_mm:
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
