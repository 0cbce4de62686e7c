"""What people wrote about a photo reaches every format; what describes its old pixels reaches none."""

import io
from pathlib import Path

import exiv2
import pillow_heif
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from super_server.files import encode, read_photo

EVERY_FORMAT = ["jpg", "png", "tif", "webp", "heic", "avif"]
PICTURE = Image.new("RGB", (64, 48), "teal")
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
  xmlns:cc="http://creativecommons.org/ns#" xmlns:plus="http://ns.useplus.org/ldf/xmp/1.0/"
  xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" xmlns:own="http://example.org/own/"
  xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
  xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#" xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/"
  xmlns:GCamera="http://ns.google.com/photos/1.0/camera/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
  photoshop:Credit="US Navy" photoshop:Headline="A &lt;portrait&gt;" photoshop:City="Zürich"
  photoshop:DateCreated="1984-01-20" xmp:CreateDate="1984-01-20T10:00:00" exif:GPSLatitude="38,53.0N"
  cc:license="http://creativecommons.org/publicdomain/mark/1.0/" own:Shelf="B4"
  own:Preview="/9j/4AAQ" crs:Exposure2012="+1.00" GCamera:MotionPhoto="1" tiff:ImageWidth="4000"
  exif:FocalLengthIn35mmFilm="26">
  <plus:Licensor><rdf:Seq><rdf:li plus:LicensorName="Archive"/></rdf:Seq></plus:Licensor>
  <Iptc4xmpExt:PersonInImage><rdf:Bag><rdf:li>Grace Hopper</rdf:li></rdf:Bag></Iptc4xmpExt:PersonInImage>
  <mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:RegionList><rdf:Bag><rdf:li rdf:parseType="Resource">
    <mwg-rs:Name>G. Hopper</mwg-rs:Name><mwg-rs:Area stArea:x="0.25"/>
  </rdf:li></rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()
STALE = {"own.Preview", "crs.Exposure2012", "GCamera.MotionPhoto", "tiff.ImageWidth", "exif.FocalLengthIn35mmFilm"}
REGION = "mwg-rs.Regions/mwg-rs:RegionList[1]/mwg-rs:"
pillow_heif.register_heif_opener()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copied(source, extension, focal_mm=None):
    file = read_photo(Path(source))
    return encode(file.photo.pixels, Path(f"out.{extension}"), file, focal_mm)


def xmp_of(encoded):
    image = exiv2.ImageFactory.open(encoded)
    image.readMetadata()
    return {tag.key()[4:]: tag.toString().removeprefix('lang="x-default" ') for tag in image.xmpData()}


@pytest.mark.parametrize("extension", EVERY_FORMAT)
@pytest.mark.parametrize("source", ["in.jpg", "in.heic"])
def test_all_xmp_stays_but_what_describes_the_old_pixels(source, extension):
    PICTURE.save(source, xmp=XMP)
    before = xmp_of(Path(source).read_bytes())
    assert before.keys() > STALE and before["photoshop.City"] == "Zürich"
    assert xmp_of(copied(source, extension, 100)) == {key: text for key, text in before.items() if key not in STALE}


def test_when_the_pixels_are_turned_people_keep_their_names_but_not_their_places():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    PICTURE.save("in.jpg", xmp=XMP, exif=exif)
    kept = xmp_of(copied("in.jpg", "jpg"))
    assert kept[f"{REGION}Name"] == "G. Hopper" and not any("Area" in key for key in kept)


@pytest.mark.parametrize("extension", EVERY_FORMAT)
def test_png_text_stays_as_text_or_as_xmp(extension):
    texts = {"Copyright": "© Zoë", "Title": "测试", "Description": "long " * 50, "Shelf": "B4"}
    info = PngImagePlugin.PngInfo()
    for keyword, text in {**texts, "exif:Orientation": "6"}.items():
        info.add_text(keyword, text, zip=keyword in ("Title", "Description"))
    info.add(b"zTXt", b"Damaged\0\0nonsense")
    PICTURE.save("in.png", pnginfo=info, exif=b"Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\1\0\0\0\0\0\0\0")
    result = copied("in.png", extension, 100)
    if extension == "png":
        assert {key: text for key, text in Image.open(io.BytesIO(result)).text.items() if "Raw" not in key} == texts
    else:
        assert xmp_of(result) == {"dc.rights": "© Zoë", "dc.title": "测试", "dc.description": texts["Description"]}


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_jpeg_comment_stays(encoding):
    PICTURE.save("in.jpg", comment="© Zoë".encode(encoding))
    assert Image.open(io.BytesIO(copied("in.jpg", "jpg"))).info["comment"].rstrip(b"\0").decode() == "© Zoë"
    assert Image.open(io.BytesIO(copied("in.jpg", "png"))).text["Comment"] == "© Zoë"


@pytest.mark.parametrize("extension", ["webp", "heic", "avif"])
def test_iptc_becomes_xmp_where_it_has_no_place(extension):
    PICTURE.save("in.jpg")
    image = exiv2.ImageFactory.open("in.jpg")
    image.readMetadata()
    for name, text in [("Keywords", "navy"), ("Keywords", "cobol"), ("Credit", "US Navy"), ("Copyright", "none")]:
        image.iptcData().add(exiv2.IptcKey(f"Iptc.Application2.{name}"), exiv2.StringValue(text))
    image.xmpData()["Xmp.dc.rights"] = "Public domain"
    image.writeMetadata()
    expected = {"dc.subject": "navy, cobol", "photoshop.Credit": "US Navy", "dc.rights": "Public domain"}
    assert xmp_of(copied("in.jpg", extension)) == expected


def test_an_iphone_portrait_keeps_the_photos_xmp_and_not_its_depth_maps(shared):
    kept = xmp_of(copied(shared / "data/selfies/heic_face_data.heic", "jpg"))
    assert "xmp.CreateDate" in kept and not any("depth" in key or "apple-fi" in key for key in kept)
