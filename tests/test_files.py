"""Files as people save them: each is read like the clean photo, and written back without loss or stale tags."""

import io
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import exiv2
import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps
from PIL.TiffImagePlugin import IFDRational

from super_selfie import Photo, SelfieError
from super_selfie.core.photo import display
from super_server.files import PhotoFile, encode, losses, read_photo
from super_server.files.outputs import plan

Tag, IFD = ExifTags.Base, ExifTags.IFD
EVERY_FORMAT = ["jpg", "png", "tif", "webp", "heic", "avif"]
P3 = pyvips.Image.profile_load("p3")
pillow_heif.register_heif_opener()


@pytest.fixture
def picture(portrait_pixels):
    return Image.fromarray(portrait_pixels[100:340:2, 160:320:2])  # 80 x 120


def exif_of(orientation=1, make="Acme", **photo_tags):
    exif = Image.Exif()
    exif.update({Tag.Make: make, Tag.Copyright: "CC0", Tag.Orientation: orientation})
    exif.get_ifd(IFD.Exif).update({Tag[name]: value for name, value in photo_tags.items()})
    return exif.tobytes()


def saved(picture, path, **options):
    picture.save(path, **options)
    return path


def copied(source, path, focal_mm=None):
    file = read_photo(source)
    path.write_bytes(encode(file.photo.pixels, path, file, focal_mm))
    return path


def error_of(pixels, expected):
    return np.abs(pixels.astype(float) - np.asarray(expected)).mean()


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_read_upright_and_written_upright(picture, tmp_path, extension, orientation):
    path = saved(picture, tmp_path / f"in.{extension}", exif=exif_of(orientation), lossless=True)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(path.read_bytes()))))
    assert expected.shape[:2] == ((80, 120) if orientation > 4 else (120, 80))
    assert np.array_equal(read_photo(path).photo.pixels, expected)
    with Image.open(copied(path, tmp_path / "out.png")) as result:
        assert result.getexif()[Tag.Orientation] == 1
        assert np.array_equal(result, expected)


@pytest.mark.parametrize("extension", ["heic", "avif"])
def test_a_turned_heif_is_turned_once(picture, tmp_path, extension):
    path = saved(picture, tmp_path / f"in.{extension}", exif=exif_of(6), quality=90)
    for file in (path, copied(path, tmp_path / f"out.{extension}"), copied(path, tmp_path / "out.jpg")):
        assert error_of(read_photo(file).photo.pixels, np.rot90(picture, -1)) < 5


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("extension", "dtype"),
    [("png", "uint8"), ("png", "uint16"), ("tif", "uint8"), ("tif", "uint16"), ("tif", "float32")],
)
def test_lossless_formats_keep_every_bit(tmp_path, extension, dtype, channels):
    noise = np.random.default_rng(0).random((31, 17, channels)).squeeze()
    pixels = (noise * (1.5 if dtype == "float32" else np.iinfo(dtype).max)).astype(dtype)
    path = tmp_path / f"out.{extension}"
    path.write_bytes(encode(pixels, path, focal_mm=50))
    photo = read_photo(path).photo
    assert photo.pixels.dtype == dtype and np.array_equal(photo.pixels, pixels)
    assert photo.focal_mm == 50 and not losses(PhotoFile(photo), path)


def test_webp_keeps_the_colour_under_clear_pixels(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (31, 17, 4), np.uint8)
    pixels[:9, :, 3] = 0
    assert np.array_equal(Image.open(io.BytesIO(encode(pixels, Path("a.webp"), focal_mm=50))), pixels)


def test_sixteen_bits_from_other_programs(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (31, 17, 3), np.uint16)
    cv2.imwrite(str(tmp_path / "a.png"), pixels[..., ::-1])
    tifffile.imwrite(tmp_path / "a.tif", pixels.transpose(2, 0, 1), photometric="rgb", byteorder=">")
    for name in ("a.png", "a.tif"):
        assert np.array_equal(read_photo(tmp_path / name).photo.pixels, pixels)
    assert np.array_equal(tifffile.imread(copied(tmp_path / "a.png", tmp_path / "b.tif", 50)), pixels)


def test_a_large_tiff_in_one_strip(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (3200, 3000, 3), np.uint16)  # past libvips's 50 MB
    options = {"compression": "zlib", "compressionargs": {"level": 0}, "rowsperstrip": len(pixels)}
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", **options)
    assert np.array_equal(read_photo(tmp_path / "a.tif").photo.pixels, pixels)


@pytest.mark.parametrize("extension", EVERY_FORMAT)
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_any_pixels_look_the_same_in_any_format(picture, tmp_path, extension, mode, dtype):
    level = np.atleast_3d(picture.convert(mode)) / 255
    linear = np.where(level < 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    pixels = (linear if dtype == "float32" else np.rint(level * np.iinfo(dtype).max)).astype(dtype)
    path = tmp_path / f"out.{extension}"
    path.write_bytes(encode(pixels, path))
    shown = display(read_photo(path).photo, 120)
    assert error_of(shown, picture.convert(mode).convert("RGB")) < 4


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_jpeg_lays_transparency_over_white_and_says_so(dtype, channels):
    pixels, path = np.zeros((16, 16, channels), dtype), Path("a.jpg")
    assert np.asarray(Image.open(io.BytesIO(encode(pixels, path)))).min() >= 254
    said = " ".join(losses(PhotoFile(Photo(pixels)), path))
    assert "transparency" in said and ("fewer bits" in said) == (dtype == "uint16")


def test_palette_cmyk_progressive_and_mpo_become_rgb(picture, tmp_path):
    palette = picture.quantize()
    assert np.array_equal(read_photo(saved(palette, tmp_path / "p.png")).photo.pixels, palette.convert("RGB"))
    cmyk = pyvips.Image.new_from_array(np.asarray(picture), interpretation="srgb").icc_transform("cmyk")
    cmyk.write_to_file(tmp_path / "c.jpg", Q=98)
    cmyk.write_to_file(tmp_path / "c.tif")
    saved(picture.convert("CMYK"), tmp_path / "no profile.jpg", quality=98)
    saved(picture, tmp_path / "progressive.jpg", progressive=True, quality=98)
    saved(picture, tmp_path / "m.jpg", format="MPO", save_all=True, append_images=[picture.rotate(90)], quality=98)
    for name in ("c.jpg", "c.tif", "no profile.jpg", "progressive.jpg", "m.jpg"):
        file = read_photo(tmp_path / name)
        assert error_of(file.photo.pixels, picture) < (12 if name.startswith("c") else 4), name
        assert file.colour.icc is None


ODD_NAMES = ["UPPER.JPG", "no extension", "Zoë 测试 [Q=1] 100%.png", "a.png[shrink=2]", "-dash.tif", "http:a.webp"]


@pytest.mark.parametrize("name", [*ODD_NAMES, *([os.fsdecode(b"\xe7.jpg")] if sys.platform == "linux" else [])])
def test_content_decides_whatever_the_name(picture, tmp_path, name):
    path = saved(picture, tmp_path / name, format="PNG", exif=exif_of(FocalLengthIn35mmFilm=26))
    photo = read_photo(path).photo
    assert np.array_equal(photo.pixels, picture) and photo.focal_mm == 26


@pytest.mark.parametrize("source", EVERY_FORMAT)
@pytest.mark.parametrize("target", EVERY_FORMAT)
def test_profile_and_exif_survive_with_a_true_focal_length(picture, tmp_path, source, target):
    exif = exif_of(FocalLengthIn35mmFilm=25, FocalLength=4.0, SubjectDistance=0.3, ISOSpeedRatings=400)
    path = saved(picture, tmp_path / f"in.{source}", exif=exif, icc_profile=P3)
    assert read_photo(path).photo.focal_mm == 25
    with Image.open(copied(path, tmp_path / f"out.{target}", focal_mm=125.2)) as result:
        tags = result.getexif().get_ifd(IFD.Exif)
        assert result.info["icc_profile"] == P3
        assert (result.getexif()[Tag.Make], tags[Tag.ISOSpeedRatings]) == ("Acme", 400)
        assert (tags[Tag.FocalLengthIn35mmFilm], float(tags[Tag.FocalLength])) == (125, 20.03)
        assert (tags[Tag.ExifImageWidth], tags[Tag.ExifImageHeight]) == (80, 120)
        assert Tag.SubjectDistance not in tags


@pytest.mark.parametrize("target", EVERY_FORMAT)
def test_captions_stay_and_thumbnails_go(picture, tmp_path, target):
    path = saved(picture, tmp_path / "in.jpg", exif=exif_of())
    thumbnail = saved(picture.resize((16, 24)), tmp_path / "thumbnail.jpg").read_bytes()
    image = exiv2.ImageFactory.open(str(path))
    image.readMetadata()
    exiv2.ExifThumb(image.exifData()).setJpegThumbnail(thumbnail)
    image.xmpData()["Xmp.dc.title"] = "Zoë <3"
    image.xmpData()["Xmp.tiff.Orientation"] = "6"
    image.iptcData()["Iptc.Application2.Keywords"] = "navy"
    image.writeMetadata()
    assert thumbnail in path.read_bytes()

    result = exiv2.ImageFactory.open(str(copied(path, tmp_path / f"out.{target}")))
    result.readMetadata()
    assert not [tag.key() for tag in result.exifData() if "Thumbnail" in tag.key()]
    xmp = {tag.key(): tag.toString(0) for tag in result.xmpData()}
    assert xmp["Xmp.dc.title"] == "Zoë <3" and "Xmp.tiff.Orientation" not in xmp
    if target in ("jpg", "png", "tif"):
        assert result.iptcData()["Iptc.Application2.Keywords"].toString() == "navy"


@pytest.mark.parametrize("extension", ["jpg", "png", "tif"])
def test_the_print_size_stays(picture, tmp_path, extension):
    path = saved(picture, tmp_path / f"in.{extension}", dpi=(300, 300))
    with Image.open(copied(path, tmp_path / f"out.{extension}")) as result:
        assert result.info["dpi"] == pytest.approx((300, 300), abs=0.1)


def test_a_float_tiff_keeps_its_profile_and_values(tmp_path):
    pixels = np.random.default_rng(0).normal(0.5, 1, (31, 17, 3)).astype(np.float32)
    tifffile.imwrite(tmp_path / "in.tif", pixels, photometric="rgb", iccprofile=P3)
    file = read_photo(copied(tmp_path / "in.tif", tmp_path / "out.tif", 50))
    assert file.colour.icc == P3 and np.array_equal(file.photo.pixels, pixels)


@pytest.mark.parametrize("extension", EVERY_FORMAT)
def test_a_crop_stays_noticeable_while_the_camera_stays(picture, tmp_path, extension):
    exif = exif_of(FocalLengthIn35mmFilm=26, ExifImageWidth=4000, ExifImageHeight=3000)
    path = saved(picture, tmp_path / "in.jpg", exif=exif)
    for file in (path, copied(path, tmp_path / f"out.{extension}")):
        photo = read_photo(file).photo
        assert (photo.focal_mm, photo.recorded_size) == (26, (3000, 4000))


APS_C = {"FocalLength": 24.0, "ExifImageWidth": 6000, "ExifImageHeight": 4000}  # a 24 x 16 mm sensor


@pytest.mark.parametrize(
    ("tags", "focal_mm"),
    [
        ({**APS_C, "FocalPlaneXResolution": 6350.0}, 36),
        ({**APS_C, "FocalPlaneXResolution": 2500.0, "FocalPlaneResolutionUnit": 3, "FocalLengthIn35mmFilm": 0}, 36),
        ({**APS_C, "FocalPlaneXResolution": 72.0}, None),
        ({**APS_C, "FocalPlaneXResolution": IFDRational(0, 0)}, None),
        (APS_C, None),
        ({"FocalLengthIn35mmFilm": 24, "DigitalZoomRatio": 2.0}, 48),
        ({"FocalLengthIn35mmFilm": 48, "DigitalZoomRatio": 2.0}, 48),
        ({"FocalLengthIn35mmFilm": 13, "DigitalZoomRatio": 0.6}, 13),
        ({"FocalLengthIn35mmFilm": 24, "DigitalZoomRatio": IFDRational(0, 0)}, 24),
    ],
)
def test_the_equivalent_focal_length_follows_the_sensor_size_and_the_zoom(picture, tmp_path, tags, focal_mm):
    photo = read_photo(saved(picture, tmp_path / "in.jpg", exif=exif_of(**tags))).photo
    assert photo.focal_mm == pytest.approx(focal_mm)


def test_digital_zoom_is_counted_once(picture, tmp_path):
    exif, apple = (exif_of(make=make, FocalLengthIn35mmFilm=24, DigitalZoomRatio=1.8) for make in ("Acme", "Apple"))
    assert read_photo(saved(picture, tmp_path / "a.jpg", exif=apple)).photo.focal_mm == 24
    assert (
        read_photo(copied(saved(picture, tmp_path / "b.jpg", exif=exif), tmp_path / "c.jpg", 30)).photo.focal_mm == 30
    )


@pytest.mark.parametrize("extension", ["jpg", "png", "webp"])
def test_damaged_exif_and_profile_do_not_stop_a_good_picture(picture, tmp_path, extension):
    path = saved(picture, tmp_path / f"in.{extension}", exif=b"Exif\0\0II*\0" + b"\xff" * 40, icc_profile=P3[:200])
    assert read_photo(path).photo.focal_mm is None
    for target in EVERY_FORMAT:
        assert error_of(read_photo(copied(path, tmp_path / f"out.{target}")).photo.pixels, picture) < 8


def test_the_profile_says_whether_values_are_linear(picture, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    curve = srgb.index(b"para")
    linear = srgb[: curve + 8] + struct.pack(">HHI", 0, 0, 65536) + srgb[curve + 16 :]  # a gamma of 1
    assert not read_photo(saved(picture, tmp_path / "a.png", icc_profile=srgb)).photo.linear
    assert read_photo(saved(picture, tmp_path / "b.png", icc_profile=linear)).photo.linear


@pytest.mark.parametrize("extension", EVERY_FORMAT)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.95])
def test_a_truncated_file_is_refused(picture, tmp_path, extension, share):
    whole = saved(picture, tmp_path / f"in.{extension}").read_bytes()
    (tmp_path / "cut").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(SelfieError, match="cut short"):
        read_photo(tmp_path / "cut")


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_else(picture, tmp_path, progressive):
    path = saved(picture, tmp_path / "in.jpg", progressive=progressive, exif=exif_of(6, FocalLengthIn35mmFilm=26))
    whole, pixels = path.read_bytes(), read_photo(path).photo.pixels
    for cut in (1, 2):
        path.write_bytes(whole[:-cut])
        assert np.array_equal(read_photo(path).photo.pixels, pixels) and read_photo(path).photo.focal_mm == 26
    path.write_bytes(whole[:-12])
    with pytest.raises(SelfieError, match="cut short"):
        read_photo(path)


def test_a_heic_of_as_many_tiles_as_a_200_megapixel_photo(portrait_pixels, tmp_path):
    picture = Image.fromarray(portrait_pixels).resize((24 * 64, 32 * 64))
    path = saved(picture, tmp_path / "in.heic", tile_size=64, enc_params={"preset": "ultrafast"}, quality=80)
    assert error_of(read_photo(path).photo.pixels, picture) < 4


def test_a_picture_too_long_for_one_hevc_frame_is_written_in_tiles(picture, tmp_path):
    pixels, path = np.asarray(picture.resize((17_001, 65))), tmp_path / "out.heic"
    path.write_bytes(encode(pixels, path))
    assert error_of(read_photo(path).photo.pixels, pixels) < 4


@pytest.mark.parametrize("name", ["a.DNG", "renamed.tif"])
def test_a_raw_file_is_refused_instead_of_giving_its_thumbnail(picture, tmp_path, name):
    with tifffile.TiffWriter(tmp_path / name) as dng:
        dng.write(np.asarray(picture), subfiletype=1, subifds=1, extratags=[(50706, "B", 4, (1, 4, 0, 0))])
        dng.write(np.zeros((600, 400), np.uint16), photometric="cfa")
    with pytest.raises(SelfieError, match="raw file"):
        read_photo(tmp_path / name)


def test_other_raw_files_are_known_by_their_extension(picture, tmp_path):
    (tmp_path / "a.raf").write_bytes(b"FUJIFILMCCD-RAW ")
    with pytest.raises(SelfieError, match="raw file"):
        read_photo(tmp_path / "a.raf")
    assert read_photo(saved(picture, tmp_path / "b.dng", format="JPEG")).photo.width == picture.width


@pytest.mark.parametrize("extension", ["webp", "avif"])
@pytest.mark.parametrize(("quality", "size"), [(40, (512, 600)), (85, (512, 600)), (70, (1100, 1300))])
def test_a_lossy_file_comes_back_at_about_its_size(portrait_pixels, tmp_path, extension, quality, size):
    path = saved(Image.fromarray(portrait_pixels).resize(size), tmp_path / f"in.{extension}", quality=quality)
    (task,) = plan([path], f"{tmp_path}/out/", None)
    file = read_photo(path)
    edited = np.roll(file.photo.pixels, 3, (0, 1))
    result = encode(edited, task.result, file)
    with Image.open(io.BytesIO(result)) as picture:
        assert picture.format == extension.upper() and error_of(edited, picture) < 4
    assert 0.8 < len(result) / path.stat().st_size < 1.5


def test_a_lossless_webp_stays_lossless(picture, tmp_path):
    path = copied(saved(picture, tmp_path / "in.webp", lossless=True), tmp_path / "out.webp")
    assert np.array_equal(read_photo(path).photo.pixels, picture)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"hello", "not a JPEG"), (b"2 2\n1 2\n3 4\n", "not a JPEG"), (b"<svg></svg>", "not a JPEG")],
)
def test_what_is_not_a_photo_is_named(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(SelfieError, match=cause):
        read_photo(tmp_path / "a.jpg")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(SelfieError, match=r"cannot be read.*check its name"):
        read_photo(tmp_path / "a.jpg")
    with pytest.raises(SelfieError, match="folder"):
        read_photo(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize("size", [(30_000, 30_000), (40_000, 10)])
def test_a_picture_past_the_limit_is_refused_before_it_takes_memory(picture, tmp_path, size):
    png = bytearray(saved(picture, tmp_path / "in.png").read_bytes())
    png[16:24] = struct.pack(">II", *size)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "in.png").write_bytes(png)
    script = """if True:
        import pathlib, sys
        from super_selfie import SelfieError
        from super_server.files import read_photo
        try:
            read_photo(pathlib.Path(sys.argv[1]))
        except SelfieError as error:
            print(error, pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    """
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path / "in.png"], text=True)
    assert f"{size[0]} x {size[1]} pixels" in said and int(said.split()[-1]) < 300_000


def test_files_from_real_programs(shared, tmp_path):
    folder = shared / "data" / "formats"
    for path in folder.iterdir():
        before, after = read_photo(path), read_photo(copied(path, tmp_path / "out.png"))
        assert np.array_equal(before.photo.pixels, after.photo.pixels) and before.colour == after.colour, path.name
    assert read_photo(folder / "tbgn2c16.png").photo.pixels.dtype == np.uint16
    upright = read_photo(folder / "Portrait_0.jpg").photo.pixels
    for number in (3, 6, 7):
        assert error_of(read_photo(folder / f"Portrait_{number}.jpg").photo.pixels, upright) < 5


def test_an_iphone_heic(shared):
    file = read_photo(shared / "data" / "selfies" / "heic_face_data.heic")
    assert file.photo.pixels.shape == (3088, 2316, 3) and file.colour.icc
    assert (file.photo.focal_mm, file.photo.recorded_size) == (30, (2316, 3088))
