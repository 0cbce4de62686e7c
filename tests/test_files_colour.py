"""However a file names its colour space, each output looks the same to a program that manages colour."""

import io
import struct
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import pyvips
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from super_selfie import SelfieError
from super_selfie.core.photo import to_linear, to_srgb
from super_server.files import encode, losses, read_photo

EVERY_FORMAT = ["jpg", "png", "tif", "webp", "heic", "avif"]
COLOURS = np.array([[200, 100, 60], [70, 160, 90], [90, 90, 190], [60, 60, 60]], np.uint8)
PATCHES = COLOURS[None].repeat(32, 0).repeat(32, 1)
P3 = pyvips.Image.profile_load("p3")
P3_CHRM = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])  # BT.2087
pillow_heif.register_heif_opener()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def png(pixels=PATCHES, icc_profile=None, **chunks):
    info = PngImagePlugin.PngInfo()
    for name, data in chunks.items():
        info.add(name.encode(), data)
    Image.fromarray(pixels).save("in.png", pnginfo=info, icc_profile=icc_profile)
    return "in.png"


def heic(primaries, transfer, pixels=PATCHES):
    tags = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 6}
    mode = "RGB;16" if pixels.dtype == np.uint16 else "RGB"
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), "in.heic", quality=95, full_range_flag=1, **tags)
    return "in.heic"


def avif(primaries, transfer):
    Image.fromarray(PATCHES).save("in.avif", quality=95)
    data = Path("in.avif").read_bytes()
    at = data.index(b"colrnclx") + 8
    Path("in.avif").write_bytes(data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :])
    return "in.avif"


def camera_jpeg():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}})
    Image.fromarray(PATCHES).save("in.jpg", exif=exif.tobytes(), quality=98)
    return "in.jpg"


def copied(source, extension):
    file, path = read_photo(Path(source)), Path(f"out.{extension}")
    path.write_bytes(encode(file.photo.pixels, path, file))
    return path, " ".join(losses(file, path))


def in_srgb(picture, icc):
    if icc:
        picture = ImageCms.profileToProfile(picture, io.BytesIO(icc), ImageCms.createProfile("sRGB"), outputMode="RGB")
    return np.asarray(picture.convert("RGB"), float)[16, 16::32]


def seen(path):
    """Each patch in sRGB, by Little CMS and the file's own tags."""
    with Image.open(path) as picture:
        nclx = picture.info.get("nclx_profile", {})
        is_p3 = (nclx.get("color_primaries"), nclx.get("transfer_characteristics")) == (12, 13)
        return in_srgb(picture, picture.info.get("icc_profile") or (P3 if is_p3 else None))


AS_P3 = in_srgb(Image.fromarray(PATCHES), P3)
ADOBE_TO_SRGB = np.array([[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]])
SOURCES = {
    "HEIC nclx": (lambda: heic(12, 13), AS_P3),
    "AVIF nclx": (lambda: avif(12, 13), AS_P3),
    "cICP": (lambda: png(cICP=bytes([12, 13, 0, 1]), gAMA=struct.pack(">I", 100_000)), AS_P3),
    "cICP, narrow": (lambda: png(np.rint(16 + PATCHES / 255 * 219).astype(np.uint8), cICP=b"\x0c\x0d\0\0"), AS_P3),
    "cHRM": (lambda: png(cHRM=P3_CHRM), AS_P3),
    "gAMA": (lambda: png(gAMA=struct.pack(">I", 100_000)), 255 * to_srgb(COLOURS / 255)),
    "gAMA, grey": (
        lambda: png(PATCHES[..., 0], gAMA=struct.pack(">I", 55_556)),
        255 * to_srgb((COLOURS[:, :1] / 255) ** 1.8),
    ),
    "iCCP over gAMA": (lambda: png(icc_profile=P3, gAMA=struct.pack(">I", 100_000)), AS_P3),
    "sRGB over gAMA": (lambda: png(sRGB=b"\0", gAMA=struct.pack(">I", 100_000)), COLOURS),
    "damaged": (lambda: png(gAMA=bytes(4), cHRM=b"\1" * 32), COLOURS),
    "Exif": (camera_jpeg, 255 * to_srgb(((COLOURS / 255) ** 2.2 @ ADOBE_TO_SRGB.T).clip(0, 1))),
}


@pytest.mark.parametrize("extension", EVERY_FORMAT)
@pytest.mark.parametrize("source", SOURCES)
def test_the_colour_space_reaches_every_format(source, extension):
    make, expected = SOURCES[source]
    path, said = copied(make(), extension)
    # Light is compared, because a channel near black magnifies the smallest error.
    assert np.abs(to_linear(seen(path) / 255) - to_linear(expected / 255)).max() < 0.02 and not said


def test_a_linear_png_is_edited_as_linear_light():
    assert read_photo(Path(png(gAMA=struct.pack(">I", 100_000)))).photo.linear


def test_a_colour_space_that_we_cannot_carry_is_refused():
    with pytest.raises(SelfieError, match="rare colour space"):
        read_photo(Path(png(cICP=bytes([1, 9, 0, 1]))))


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    scene = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000)[..., None] ** (-0.2 / 1.2)
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(abs(12 * scene - 0.28466892)) + 0.55991073)


@pytest.mark.parametrize("extension", EVERY_FORMAT)
@pytest.mark.parametrize(("transfer", "signal_of"), [(16, pq), (18, hlg)], ids=["PQ", "HLG"])
def test_hdr_is_kept_or_tone_mapped_with_a_sentence(transfer, signal_of, extension):
    skin = np.array([180, 130, 105])
    nits = np.array([203 * BT709_TO_BT2020 @ to_linear(skin / 255), [203] * 3, [500] * 3, [1000] * 3])
    pixels = np.rint(65535 * signal_of(nits).clip(0, 1)).astype(np.uint16)[None].repeat(32, 0).repeat(32, 1)
    path, said = copied(heic(9, transfer, pixels), extension)
    result = read_photo(path)
    if extension in ("heic", "png"):
        tag = b"nclx\0\x09\0%c" if extension == "heic" else b"cICP\x09%c"
        assert tag % transfer in path.read_bytes() and not said and result.colour.is_hdr
        assert np.abs(result.photo.pixels[16, 16::32] - pixels[16, 16::32].astype(float)).max() < 400
    else:
        levels = result.photo.pixels[16, 16::32] / (257 if result.photo.pixels.dtype == np.uint16 else 1)
        assert "tone-mapped" in said and not result.colour.icc and not result.colour.is_hdr
        assert np.abs(levels[0] - skin).max() < 4 and 215 < levels[1, 0] < levels[2, 0] < levels[3, 0] < 255


def test_a_profile_that_says_hdr_counts_as_hdr():
    entry = P3.index(b"cprt")
    at = int.from_bytes(P3[entry + 4 : entry + 8], "big")
    profile = bytearray(P3)
    profile[entry : entry + 4], profile[at : at + 12] = b"cicp", b"cicp\0\0\0\0\x0c\x10\0\1"
    assert "tone-mapped" in copied(png(icc_profile=bytes(profile)), "jpg")[1]


def test_a_gain_map_is_not_dropped_in_silence():
    xmp = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"/></rdf:RDF></x:xmpmeta>"""
    Image.fromarray(PATCHES).save("in.jpg", xmp=xmp)
    path, said = copied("in.jpg", "jpg")
    assert "gain map" in said and not copied(path, "png")[1]
