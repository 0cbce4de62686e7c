"""Exif, XMP, IPTC and PNG text: carrying over all but what describes the old pixels, so that it stays true."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import exiv2

from super_link.lens import RecordedLens, number, read_lens

from . import png

FOCAL_35MM = "Exif.Photo.FocalLengthIn35mmFilm"
FOCAL = "Exif.Photo.FocalLength"
SIZE = ("PixelXDimension", "PixelYDimension")
# Untrue once the camera has moved, in Exif and in XMP's copy of it.
OLD_VIEW = re.compile(
    r"(Exif\.Photo|Xmp\.(exif|aux))\.(FocalLength|FocalPlane|DigitalZoom|SubjectDistance|ApproximateFocusDistance)"
)
RAW_PHOTOMETRICS = ("32803", "34892")  # colour filter array, and linear raw

# The rest of Exif.Image describes the layout of the old file; other groups hold thumbnails of the old picture.
_IMAGE_TAGS = (
    *("Artist", "CameraSerialNumber", "Copyright", "DateTime", "DocumentName", "HostComputer", "ImageDescription"),
    *("ImageHistory", "ImageID", "ImageNumber", "Make", "Model", "PageName", "ProcessingSoftware", "Rating"),
    *("ResolutionUnit", "SecurityClassification", "Software", "TimeZoneOffset", "XP", "XResolution", "YResolution"),
)
KEPT_EXIF = ("Exif.Photo.", "Exif.GPSInfo.", "Exif.Iop.", *(f"Exif.Image.{tag}" for tag in _IMAGE_TAGS))
# Maker notes hide previews, face positions and a second focal length.
STALE_EXIF = ("Exif.Photo.MakerNote", "Exif.Photo.SubjectArea", "Exif.Photo.SubjectLocation")
_STALE_XMP = (
    # The old file's layout and identity.
    r"tiff\.(?!Artist|Copyright|DateTime|ImageDescription|Make|Model|Software)",
    r"exif\.(Pixel.Dimension|Subject(Area|Location)|MakerNote|NativeDigest|Compo|Compressed)",
    r"dc\.format|xmp\.Thumbnails|xmpNote\.|xmpMM\.(?!DocumentID|OriginalDocumentID|PreservedFileName)",
    r"photoshop\.(ColorMode|ICCProfile|DocumentAncestors|History|LegacyIPTCDigest|EmbeddedXMPDigest)|dcterms\.provenance",
    # Settings that a raw developer would apply once more.
    r"(crs|crss|crd|darktable)\.",
    # Depth maps, gain maps, mattes, motion clips and face measurements.
    r"(G?Camera|G?Container|GAudio|GDepth|GFocus|GImage|Device|MiCamera|hdrgm|HDRGainMap|HDRToneMap|SpatialMedia)\.",
    r"(apdi|depthData|depthBlurEffect|portrait\w+|semanticSegmentationMatte)\.|.*/apple-fi:",
)
STALE_XMP = re.compile(rf"Xmp\.({'|'.join(_STALE_XMP)})")
EMBEDDED_PICTURE = ("/9j/", "iVBORw0KGgo")  # how JPEG and PNG begin in Base64
# Where people stand is given before the orientation is applied. Their names stay.
REGION_PLACE = re.compile(r".*/(mwg-rs:(Area|AppliedToDimensions|Rotation)|MPReg:Rectangle|Iptc4xmpExt:RegionBoundary)")
KEPT_IPTC = ("Iptc.Application2.", "Iptc.Envelope.CharacterSet")
STALE_IPTC = ("Iptc.Application2.Preview", "Iptc.Application2.RasterizedCaption")
STALE_TEXT = ("Raw profile type", "XML:com.adobe.xmp", "exif:", "icc:", "tiff:", "xmp:", "Thumb::", "Signature")

# Where PNG text and IPTC go in a format that has no place for them.
XMP_OF_TEXT = {
    **{"Title": "dc.title", "Author": "dc.creator", "Description": "dc.description", "Copyright": "dc.rights"},
    **{"Comment": "exif.UserComment", "Disclaimer": "xmpRights.UsageTerms", "Creation Time": "xmp.CreateDate"},
    **{"Software": "xmp.CreatorTool", "Source": "dc.source"},
}
XMP_OF_IPTC = {
    **{"ObjectName": "dc.title", "Byline": "dc.creator", "Caption": "dc.description", "Copyright": "dc.rights"},
    **{"Keywords": "dc.subject", "SubLocation": "iptc.Location", "CountryCode": "iptc.CountryCode"},
    **{"ProvinceState": "photoshop.State", "CountryName": "photoshop.Country", "Writer": "photoshop.CaptionWriter"},
    **{"BylineTitle": "photoshop.AuthorsPosition", "SpecialInstructions": "photoshop.Instructions"},
    **{name: f"photoshop.{name}" for name in ("City", "Credit", "DateCreated", "Headline", "Source")},
}

exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
_exiv2_lock = threading.Lock()  # its XMP parser is not thread-safe


@dataclass(frozen=True)
class Metadata:
    """The tags worth keeping, as (key, exiv2 value), and what they say about the lens.

    texts: PNG's, by keyword; JPEG's comment is under "Comment".
    """

    exif: dict[str, Any] = field(default_factory=dict)
    xmp: dict[str, Any] = field(default_factory=dict)
    iptc: list[tuple[str, Any]] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    lens: RecordedLens = field(default_factory=RecordedLens)

    def text_of(self, exif_key: str) -> str:
        return str(self.exif[exif_key].toString()) if exif_key in self.exif else ""


@contextmanager
def _opened(encoded: bytes) -> Iterator[Any]:
    with _exiv2_lock:
        image = exiv2.ImageFactory.open(encoded)
        image.readMetadata()
        yield image


def holds_raw_data(encoded: bytes) -> bool:
    """Whether a TIFF is a camera's raw file, whose first page is only a preview."""
    with suppress(exiv2.Exiv2Error), _opened(encoded) as image:
        kinds = (tag.toString() for tag in image.exifData() if tag.tagName() == "PhotometricInterpretation")
        return image.mimeType() == "image/x-canon-cr2" or any(kind in RAW_PHOTOMETRICS for kind in kinds)
    return False


def read_metadata(encoded: bytes, shape: tuple[int, ...], xmp_packet: bytes | None = None) -> Metadata:
    """The tags of a file whose upright pixels have this shape. Damaged tags count as none.

    `xmp_packet` replaces the file's: of the several in a HEIC, Exiv2 may take that of a depth map.
    """
    texts = {key: text for key, text in png.read_texts(encoded).items() if not key.startswith(STALE_TEXT)}
    with suppress(exiv2.Exiv2Error), _opened(encoded) as image:
        if xmp_packet is not None:
            with suppress(exiv2.Exiv2Error):
                image.setXmpPacket(xmp_packet.rstrip(b"\0").decode(errors="replace"))
        tags = [*image.xmpData(), *image.exifData()]
        words = {tag.key(): tag.toString() for tag in tags if tag.groupName() in ("Image", "Photo", "exif", "tiff")}
        turned = (number(words, "Exif.Image.Orientation") or number(words, "Xmp.tiff.Orientation") or 1) > 1
        exif = _kept(image.exifData(), KEPT_EXIF, STALE_EXIF)
        xmp = {tag.key(): tag.getValue() for tag in image.xmpData() if not _is_stale(tag, turned)}
        if image.mimeType() == "image/jpeg" and image.comment():
            texts["Comment"] = _unicode(image.comment())
        iptc = _kept(image.iptcData(), KEPT_IPTC, STALE_IPTC)
        return Metadata(dict(exif), xmp, iptc, texts, read_lens(words, shape[1], shape[0]))
    return Metadata(texts=texts)


def _kept(tags: Any, kept: tuple[str, ...], stale: tuple[str, ...]) -> list[tuple[str, Any]]:
    return [(key, tag.getValue()) for tag in tags if (key := tag.key()).startswith(kept) and not key.startswith(stale)]


def _is_stale(tag: Any, turned: bool) -> bool:
    key = tag.key()
    return bool(
        STALE_XMP.match(key) or (turned and REGION_PLACE.match(key)) or tag.toString().startswith(EMBEDDED_PICTURE)
    )


def _unicode(text: str) -> str:
    """Exiv2 hands over bytes that are not UTF-8 as surrogates; older programs wrote Latin-1."""
    data = text.rstrip("\0").encode(errors="surrogateescape")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def made_true(metadata: Metadata, size: tuple[int, int], focal_mm: float | None) -> Metadata:
    """The tags for an upright picture of this size and, if given, a new focal length."""
    exif, xmp = dict(metadata.exif), dict(metadata.xmp)
    # While the old focal length stands, so must the old size: it is the only sign of a crop.
    recorded_size = metadata.lens.size
    if focal_mm is not None:
        exif, xmp = ({key: value for key, value in tags.items() if not OLD_VIEW.match(key)} for tags in (exif, xmp))
        real_mm, old_mm = number({FOCAL: metadata.text_of(FOCAL)}, FOCAL), metadata.lens.focal_mm
        if real_mm and old_mm:
            exif[FOCAL] = exiv2.URationalValue((round(real_mm * focal_mm / old_mm * 100), 100))
        exif[FOCAL_35MM] = exiv2.UShortValue(round(focal_mm))
        recorded_size = size
    for name, side in zip(SIZE, recorded_size or (), strict=False):
        exif[f"Exif.Photo.{name}"] = exiv2.ULongValue(side)
        if recorded_size != size:  # GIMP and libvips rewrite the Exif size
            xmp[f"Xmp.exif.{name}"] = exiv2.XmpTextValue(str(side))
    if exif:
        exif["Exif.Image.Orientation"] = exiv2.UShortValue(1)
    return replace(metadata, exif=exif, xmp=xmp)


def with_resolution(metadata: Metadata, px_per_mm: tuple[float, float]) -> Metadata:
    """The tags plus a print resolution, unless they have one."""
    tags = {"Exif.Image.ResolutionUnit": exiv2.UShortValue(2)}
    for axis, density in zip("XY", px_per_mm, strict=True):
        tags[f"Exif.Image.{axis}Resolution"] = exiv2.URationalValue((round(density * 25.4), 1))
    return replace(metadata, exif=tags | metadata.exif)


def with_metadata(encoded: bytes, metadata: Metadata, kind: str) -> bytes:
    """A JPEG, PNG, TIFF or WebP file plus the Exif, XMP and IPTC, as a file of this kind can hold them."""
    moved = _moved_to_xmp(metadata, kind)
    if not (metadata.exif or metadata.xmp or metadata.iptc or moved):
        return encoded
    with _opened(encoded) as image:
        for key, value in metadata.exif.items():
            image.exifData()[key] = value
        for key, value in metadata.xmp.items():
            image.xmpData().add(exiv2.XmpKey(key), value)
        for key, texts in moved.items():
            for text in texts:
                image.xmpData()[key] = text  # a list takes each
        for key, value in metadata.iptc:
            image.iptcData().add(exiv2.IptcKey(key), value)
        if kind == "jpeg" and "Comment" in metadata.texts:
            image.setComment(metadata.texts["Comment"])
        image.writeMetadata()
        return bytes(image.data())


def _moved_to_xmp(metadata: Metadata, kind: str) -> Mapping[str, list[str]]:
    """The values, by XMP key, that would otherwise be lost."""
    found = [] if kind == "png" else [(XMP_OF_TEXT.get(keyword), text) for keyword, text in metadata.texts.items()]
    if kind not in ("jpeg", "png", "tiff"):
        found += [(XMP_OF_IPTC.get(key.rpartition(".")[2]), _unicode(each.toString())) for key, each in metadata.iptc]
    moved: dict[str, list[str]] = {}
    for name, text in found:
        if name and f"Xmp.{name}" not in metadata.xmp:
            moved.setdefault(f"Xmp.{name}", []).append(text)
    return moved
