"""The procedures in real GIMP 3, called as a script calls them, against the real server."""

import json
import shutil
import sys
import zlib
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.TiffImagePlugin import IFDRational

import super_selfie
from gimp_driver import CONSOLE, REBLEND, ROTATE, TOUCH_UP, UNDISTORT, running_gimp
from super_link import Session, Subject, launcher
from super_selfie import Box, Edit, Parts, Photo, Rendering
from super_selfie.engines.eg3d import status
from super_server import doctor, plugin
from super_server.arrays import to_array, to_pixels
from super_server.files import read_photo
from super_server.remote import to_picture

STORED = Path(__file__).parent / "data/stored_format_1.xcf"
YAW = 12.0


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def gimp(tmp_path_factory, models):
    # A profile that GIMP has never seen, on a path with a space and letters beyond ASCII.
    profile = tmp_path_factory.mktemp("gimp") / "Zoë 测试"
    offline = {"HF_HUB_OFFLINE": "1", "SSL_CERT_FILE": ""}  # GIMP's root lacks the host's certificates
    with running_gimp(profile, SUPER_SELFIE_MODELS=str(models), **offline) as driver:
        yield driver


@pytest.fixture(scope="module")
def portrait(portrait_pixels):
    return np.ascontiguousarray(portrait_pixels[:480, 60:461])  # an odd width shows up a wrong row length


@pytest.fixture(scope="module")
def by_library(gimp):
    """What an edit should give. GIMP's own server is asked, because its system's maths library rounds differently."""
    gimp.refusal(ROTATE, gimp.photo(np.zeros((8, 8, 3), np.uint8)))  # has the plug-in start it
    with closing(Session(gimp.profile / "super-selfie")) as session:

        def render(photo, edit, **options):
            result = session.render(Subject(to_picture(photo, "Photo"), **options), asdict(edit))
            change, picture = result.change, photo.pixels.copy()
            box, mask = Box(*change.box), np.full(picture.shape[:2], 255, np.uint8)
            picture[box.slices], mask[box.slices] = to_array(change.picture), to_array(change.mask)[..., 0]
            return Rendering(picture, mask, Parts(box, to_array(change.warp), to_array(change.fill)), result.focal_mm)

        yield render


@pytest.fixture(scope="module")
def turned(by_library, portrait):
    return by_library(Photo(portrait), Edit(yaw_deg=YAW))


@pytest.fixture
def edited(gimp, portrait):
    return gimp.edited(gimp.run(ROTATE, gimp.photo(portrait), yaw=YAW).get_image())


def assert_checksums_hold(gimp, image):
    layers = gimp.edited(image)
    assert [gimp.tag(layer)["checksum"] for layer in layers] == [zlib.crc32(gimp.read(layer)) for layer in layers]


def test_rotate_adds_the_librarys_picture_a_hidden_mask_and_hidden_parts(gimp, portrait, turned):
    source = gimp.photo(portrait)
    returned = gimp.run(ROTATE, source, yaw=YAW)
    image = source.get_image()
    result, mask, warp, fill = gimp.edited(image)
    group = warp.get_parent()

    assert gimp.layers(image) == [mask, result, group, warp, fill, source]
    assert [layer.get_visible() for layer in image.get_layers()] == [False, True, False, True]
    assert image.get_selected_layers() == [returned] == [result]
    assert np.array_equal(gimp.read(source), portrait)
    assert np.array_equal(gimp.read(result), turned.picture) and not np.array_equal(turned.picture, portrait)
    assert np.array_equal(gimp.read(mask), np.dstack([turned.mask] * 3))
    assert np.array_equal(gimp.read(warp), turned.parts.warp) and np.array_equal(gimp.read(fill), turned.parts.fill)
    assert warp.get_offsets()[1:] == list(turned.parts.box[:2])
    tag = gimp.tag(mask)
    assert tag.pop("edit") and tag.pop("checksum") == zlib.crc32(gimp.read(mask))
    recipe = tag.pop("recipe")
    assert (recipe["faces"], recipe["values"]["yaw"], recipe["source"]["tattoo"]) == ([1], YAW, source.get_tattoo())
    assert tag == {"version": 1, "role": "mask", "size": [401, 480], "box": list(turned.parts.box), "focal_mm": None}


@pytest.mark.parametrize(
    ("name", "arguments", "edit"),
    [
        (UNDISTORT, {}, Edit(150)),
        (UNDISTORT, {"distance": 25.0}, Edit(25)),
        (ROTATE, {"yaw": 15.0, "gaze": "follow"}, Edit(yaw_deg=15, gaze="follow")),
        (ROTATE, {"undistort": True, "strength": 50.0}, Edit(150, strength=0.5)),
        (ROTATE, {"pitch": 5.0, "roll": -8.0, "absolute": True}, Edit(None, 0, 5, -8, absolute=True)),
        (ROTATE, {"yaw": -9.0, "with-body": True, "undistort": True, "distance": 90.0}, Edit(90, -9, with_body=True)),
    ],
)
def test_arguments_mean_what_they_mean_to_the_library(gimp, by_library, portrait, name, arguments, edit):
    result = gimp.run(name, gimp.photo(portrait), **{"from-distance": 35.0, **arguments})
    expected = by_library(Photo(portrait), edit, from_cm=35)
    assert np.array_equal(gimp.read(result), expected.picture)
    assert gimp.tag(result)["focal_mm"] == expected.focal_mm


@pytest.mark.parametrize(("name", "arguments"), [(ROTATE, {}), (UNDISTORT, {"from-distance": 300.0})])
def test_the_defaults_leave_a_distant_portrait_exactly_as_it_is(gimp, portrait, name, arguments):
    result = gimp.run(name, gimp.photo(portrait), **arguments)
    assert np.array_equal(gimp.read(result), portrait)
    assert gimp.read(gimp.edited(result.get_image()).mask).min() == 255
    assert "changed nothing" in gimp.refusal(REBLEND, result)


def test_the_lens_in_exif_sets_the_distance(gimp, by_library, portrait, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0xA405: 24, 0xA002: 401, 0xA003: 480})  # 35 mm focal length, width, height
    Image.fromarray(portrait).save(tmp_path / "wide.jpg", exif=exif, quality=95)
    source = gimp.open(tmp_path / "wide.jpg").get_layers()[0]
    photo = Photo(gimp.read(source).copy(), focal_mm=24, recorded_size=(401, 480))

    result = gimp.run(UNDISTORT, source, distance=120.0)
    expected = by_library(photo, Edit(120))
    assert np.array_equal(gimp.read(result), expected.picture)
    assert not np.array_equal(expected.picture, by_library(Photo(photo.pixels), Edit(120)).picture)
    # The image's Exif does not describe the result, which must not be corrected a second time.
    again = by_library(Photo(expected.picture, focal_mm=expected.focal_mm), Edit(200))
    assert np.array_equal(gimp.read(gimp.run(UNDISTORT, result, distance=200.0)), again.picture)


@pytest.mark.parametrize(
    ("tags", "focal_mm"),
    [
        ({0x920A: IFDRational(5), 0xA20E: IFDRational(800), 0xA210: 3}, 27.67),
        ({0xA405: 24, 0xA404: IFDRational(3, 2)}, 36),
    ],
    ids=["real focal length and sensor", "digital zoom"],
)
def test_gimp_reads_the_same_lens_as_the_command_line(gimp, by_library, portrait, tmp_path, tags, focal_mm):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({**tags, 0xA002: 401, 0xA003: 480})
    Image.fromarray(portrait).save(tmp_path / "a.jpg", exif=exif, quality=95)
    photo, source = read_photo(tmp_path / "a.jpg").photo, gimp.open(tmp_path / "a.jpg").get_layers()[0]
    assert photo.focal_mm == pytest.approx(focal_mm, abs=0.01)
    expected = by_library(replace(photo, pixels=gimp.read(source).copy()), Edit(120))
    assert np.array_equal(gimp.read(gimp.run(UNDISTORT, source, distance=120.0)), expected.picture)


def in_precision(pixels, dtype, linear):
    """The portrait with detail finer than 8 bits hold, and in floating point a corner brighter than white."""
    level = pixels / 255
    if linear:
        level = np.where(level < 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    level = level * 0.99 + np.linspace(0, 0.003, pixels.shape[1])[:, None]
    if np.dtype(dtype).kind != "f":
        return np.rint(level * np.iinfo(dtype).max).astype(dtype)
    level[:8, :8] = 2.5
    return level.astype(dtype)


def with_alpha(pixels):
    """The person, cut out roughly."""
    alpha = cv2.ellipse(np.zeros(pixels.shape[:2], np.uint8), (205, 260), (150, 250), 0, 0, 360, 1, -1)
    return np.dstack([pixels, alpha * np.array(1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max)]).astype(
        pixels.dtype
    )


@pytest.mark.parametrize(
    ("precision", "dtype", "channels"),
    [
        ("U8_NON_LINEAR", np.uint8, 4),
        ("U8_NON_LINEAR", np.uint8, 1),
        ("U8_LINEAR", np.uint8, 3),
        ("U16_NON_LINEAR", np.uint16, 3),
        ("U16_PERCEPTUAL", np.uint16, 2),
        ("U16_LINEAR", np.uint16, 4),
        ("FLOAT_LINEAR", np.float32, 3),
        ("FLOAT_NON_LINEAR", np.float32, 4),
    ],
)
def test_each_kind_of_layer_is_edited_and_reblended_in_its_own_samples(
    gimp, by_library, portrait, precision, dtype, channels
):
    linear = precision.split("_", 1)[1] == "LINEAR"
    pixels = in_precision(portrait if channels > 2 else portrait[..., 1:2], dtype, linear)
    pixels = with_alpha(pixels) if channels in (2, 4) else pixels
    expected = by_library(Photo(pixels, linear=linear), Edit(yaw_deg=YAW)).picture

    result = gimp.run(ROTATE, gimp.photo(pixels, precision), yaw=YAW)
    assert np.array_equal(gimp.read(result), expected) and not np.array_equal(expected, pixels)
    assert_checksums_hold(gimp, result.get_image())
    if channels in (2, 4):
        assert not np.array_equal(expected[..., -1], pixels[..., -1]), "alpha moves with the colour"
    gimp.write(result, pixels)
    assert np.array_equal(gimp.read(gimp.run(REBLEND, result)), expected)


@pytest.mark.parametrize(
    ("precision", "dtype"), [("HALF_LINEAR", np.float16), ("U32_LINEAR", np.uint32), ("DOUBLE_LINEAR", np.float64)]
)
def test_other_precisions_are_edited_as_floats_and_stay_exact_outside_the_edit(gimp, portrait_pixels, precision, dtype):
    pixels = in_precision(np.pad(portrait_pixels, ((0, 0), (300, 0), (0, 0)), "edge"), dtype, linear=True)
    result = gimp.run(ROTATE, gimp.photo(pixels, precision), yaw=YAW)
    left, picture = gimp.tag(result)["box"][0], gimp.read(result)
    assert picture.dtype == dtype and left > 0
    assert np.array_equal(picture[:, :left], pixels[:, :left])
    assert (picture[:, left:] != pixels[:, left:]).mean() > 0.05
    assert_checksums_hold(gimp, result.get_image())


def test_a_wide_gamut_profile_is_not_converted(gimp, portrait, turned):
    image = gimp.image(401, 480)
    assert image.set_color_profile(gimp.Gimp.ColorProfile.new_rgb_adobe())
    result = gimp.run(ROTATE, gimp.layer(image, portrait), yaw=YAW)
    assert np.array_equal(gimp.read(result), turned.picture)
    assert np.array_equal(gimp.read(gimp.run(REBLEND, result)), turned.picture)


@pytest.mark.parametrize(("canvas_px", "offsets"), [(1024, [-40, 100]), (200, [-100, -120])])
def test_the_result_lines_up_with_a_layer_of_any_size_and_place(gimp, portrait, turned, canvas_px, offsets):
    image = gimp.image(canvas_px, canvas_px)
    group = gimp.Gimp.GroupLayer.new(image, "Album")
    image.insert_layer(group, None, 0)
    source = gimp.layer(image, portrait, group)
    source.set_offsets(*offsets)
    gimp.run(ROTATE, source, yaw=YAW)
    result, mask, *_ = gimp.edited(image)

    assert result.get_offsets()[1:] == mask.get_offsets()[1:] == offsets
    assert result.get_parent() == mask.get_parent() == group
    assert np.array_equal(gimp.read(result), turned.picture)
    gimp.write(result, portrait)
    assert np.array_equal(gimp.read(gimp.run(REBLEND, mask)), turned.picture)


def test_a_change_that_lies_across_tiles_arrives_whole_even_in_a_locked_group(gimp, by_library, portrait):
    pixels = np.pad(portrait, ((333, 0), (411, 390), (0, 0)), "edge")
    expected = by_library(Photo(pixels), Edit(yaw_deg=YAW))
    x, y, width, _ = expected.parts.box
    assert x % 128 and y % 128 and x + width < pixels.shape[1]
    image = gimp.image(900, 900)
    image.insert_layer(album := gimp.Gimp.GroupLayer.new(image, "Album"), None, 0)
    source = gimp.layer(image, pixels, album)
    source.set_offsets(-7, 20)
    album.set_lock_content(True)  # its layers can be neither cropped nor moved
    album.set_lock_position(True)
    result, mask, warp, fill = gimp.edited(gimp.run(ROTATE, source, yaw=YAW).get_image())
    assert np.array_equal(gimp.read(result), expected.picture)
    assert np.array_equal(gimp.read(mask)[..., 0], expected.mask)
    assert np.array_equal(gimp.read(warp), expected.parts.warp) and np.array_equal(gimp.read(fill), expected.parts.fill)
    assert warp.get_offsets()[1:] == fill.get_offsets()[1:] == [x - 7, y + 20]
    assert_checksums_hold(gimp, image)


def add_invert_filter(gimp, layer):
    layer.append_filter(gimp.Gimp.DrawableFilter.new(layer, "gegl:invert-gamma", "Invert"))


@pytest.mark.parametrize("filtered", [False, True])
def test_a_group_is_edited_as_it_looks(gimp, by_library, portrait, filtered):
    image = gimp.image(401, 480)
    group = gimp.Gimp.GroupLayer.new(image, "Halves")
    image.insert_layer(group, None, 0)
    stored = 255 - portrait if filtered else portrait
    gimp.layer(image, stored[:200], group)
    gimp.layer(image, stored[200:], group).set_offsets(0, 200)
    if filtered:
        add_invert_filter(gimp, group)
    result = gimp.run(ROTATE, group, yaw=YAW)

    opaque = np.dstack([portrait, np.full(portrait.shape[:2], 255, np.uint8)])
    assert np.array_equal(gimp.read(result), by_library(Photo(opaque), Edit(yaw_deg=YAW)).picture)
    assert result.get_parent() is None and len(group.get_children()) == 2


def test_non_destructive_filters_are_seen_and_stay_editable(gimp, portrait, turned):
    source = gimp.photo(255 - portrait)
    add_invert_filter(gimp, source)
    images = len(gimp.Gimp.get_images())
    result = gimp.run(ROTATE, source, yaw=YAW)
    assert np.array_equal(gimp.read(result)[..., :3], turned.picture)
    assert len(source.get_filters()) == 1 and np.array_equal(gimp.read(source), 255 - portrait)
    assert len(gimp.Gimp.get_images()) == images


def test_an_active_layer_mask_stands_for_its_layer_and_moves_with_the_head(gimp, by_library, portrait):
    source, cut_out = gimp.photo(portrait), with_alpha(portrait)
    source.add_mask(source.create_mask(gimp.Gimp.AddMaskType.WHITE))
    gimp.write(source.get_mask(), cut_out[..., 3:])
    result = gimp.run(ROTATE, source.get_mask(), yaw=YAW)
    assert np.array_equal(gimp.read(result), by_library(Photo(cut_out), Edit(yaw_deg=YAW)).picture)
    assert np.array_equal(gimp.read(source.get_mask()), cut_out[..., 3:])


@pytest.fixture(scope="module")
def pair(portrait):
    """A large face on the left and, from x = 520, a small one."""
    small = cv2.resize(portrait, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    return np.hstack([np.pad(portrait, ((0, 0), (0, 119), (0, 0))), np.pad(small, ((120, 0), (0, 0), (0, 0)))])


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"faces": "2,1"}, [True, True]),
        ({"faces": "2"}, [False, True]),
        ({}, [True, False]),
        ({"face": 2}, [False, True]),
        ("select", [False, True]),
        ({"all-faces": True}, [True, True]),
    ],
)
def test_only_the_chosen_faces_change(gimp, pair, choice, expected):
    source = gimp.photo(pair)
    source.set_offsets(-30, 0)
    if choice == "select":
        source.get_image().select_rectangle(gimp.Gimp.ChannelOps.REPLACE, 540, 170, 200, 240)
    result = gimp.run(UNDISTORT, source, **{"from-distance": 40.0}, **({} if choice == "select" else choice))
    changed = gimp.read(result) != pair
    assert [changed[:, :401].any(), changed[:, 520:].any()] == expected


@pytest.mark.parametrize("kind", ["channel", "layer"])
def test_a_channel_or_a_layer_marks_what_stays_still(gimp, by_library, portrait, turned, kind):
    source = gimp.layer(image := gimp.image(500, 500), portrait)
    source.set_offsets(30, 10)
    still = np.zeros(portrait.shape[:2], np.uint8)
    still[300:, :150] = 255
    if kind == "channel":
        marked = gimp.channel(image, np.pad(still, ((10, 10), (30, 69))))
    else:  # white all over, but partly transparent, and smaller than the photo
        marked = gimp.layer(image, np.dstack([np.full((280, 200, 3), 255, np.uint8), still[200:, :200]]))
        marked.set_offsets(30, 210)
        marked.set_visible(False)
    result = gimp.read(gimp.run(ROTATE, source, yaw=YAW, **{"keep-still": str(marked.get_id())}))
    assert np.array_equal(result, by_library(Photo(portrait), Edit(yaw_deg=YAW), keep_still=to_pixels(still)).picture)
    assert not np.array_equal(result, turned.picture)


def test_scripts_that_pass_arguments_by_position_keep_their_places(gimp):
    common = ["distance", "from-distance", "face", "references", "engine", "steps"]
    turn = ["yaw", "pitch", "roll", "absolute", "with-body", "undistort"]
    for name, released in ((UNDISTORT, [*common, "all-faces"]), (ROTATE, [*turn, *common])):
        names = [argument.name for argument in gimp.Gimp.get_pdb().lookup_procedure(name).get_arguments()]
        assert names[3 : 3 + len(released)] == released


def test_references_come_from_files(gimp, portrait, tmp_path):
    Image.fromarray(mirrored := np.ascontiguousarray(portrait[:, ::-1])).save(tmp_path / "Zoë.png")
    (tmp_path / "bad.jpg").write_text("no picture")
    source, reference, images = gimp.photo(portrait), gimp.photo(mirrored), len(gimp.Gimp.get_images())
    assert "“bad.jpg”" in gimp.refusal(ROTATE, source, **{"reference-files": str(tmp_path / "bad.jpg")})
    result = gimp.run(ROTATE, source, yaw=40.0, **{"reference-files": str(tmp_path / "Zoë.png")})
    expected = gimp.run(ROTATE, source, yaw=40.0, references=str(reference.get_id()))
    assert np.array_equal(gimp.read(result), gimp.read(expected)) and len(gimp.Gimp.get_images()) == images


def test_references_come_from_other_images_in_any_precision(gimp, by_library, portrait):
    mirrored = np.ascontiguousarray(portrait[:, ::-1])
    reference = gimp.photo(mirrored.astype(np.uint16) * 257, "U16_NON_LINEAR")
    source = gimp.photo(portrait)
    assert "35" in gimp.refusal(ROTATE, source, yaw=40.0)
    assert "“selfie.jpg” is not the ID" in gimp.refusal(ROTATE, source, references="selfie.jpg")
    result = gimp.run(ROTATE, source, yaw=40.0, references=str(reference.get_id()))
    expected = by_library(Photo(portrait), Edit(yaw_deg=40), references=(to_picture(Photo(mirrored), "Photo"),))
    assert np.array_equal(gimp.read(result), expected.picture)


def test_the_eg3d_engine_says_what_it_lacks_then_runs_and_reblends(gimp, portrait, models, shared):
    pytest.importorskip("torch")
    status.vgg_weights()  # into the cache, which GIMP's root shares
    source = gimp.photo(portrait)
    assert "checkpoint" in gimp.refusal(ROTATE, source, yaw=YAW, engine="eg3d")
    shutil.copy(shared / "eg3d/tiny_eg3d.pkl", models)
    result = gimp.run(ROTATE, source, yaw=YAW, engine="eg3d", steps=2)
    picture = gimp.read(result)
    assert not np.array_equal(picture, portrait)
    assert not np.array_equal(picture, gimp.read(gimp.run(ROTATE, source, yaw=YAW)))
    assert np.array_equal(gimp.read(gimp.run(REBLEND, result)), picture)


def test_what_cannot_be_edited_gets_a_sentence_and_no_layer(gimp, portrait):
    assert "No face" in gimp.refusal(UNDISTORT, gimp.photo(np.full((90, 120, 3), 128, np.uint8)))
    assert "No face" in gimp.refusal(UNDISTORT, gimp.photo(np.zeros((1, 1, 3), np.uint8)))
    assert "scale it down" in gimp.refusal(UNDISTORT, gimp.photo(np.zeros((1, 32_001, 3), np.uint8)))
    source = gimp.photo(portrait)
    image = source.get_image()
    assert "face 3" in gimp.refusal(ROTATE, source, face=3)
    assert "“1+2” are neither" in gimp.refusal(ROTATE, source, faces="1+2")
    assert "“Hand” is not the ID" in gimp.refusal(ROTATE, source, **{"keep-still": "Hand"})
    assert "between 6" in gimp.refusal(UNDISTORT, source, **{"from-distance": 5.0})
    assert "was not made by" in gimp.refusal(REBLEND, source)
    assert "one layer" in gimp.refusal(ROTATE, source, drawables=[source, gimp.layer(image, portrait)])
    assert "channel" in gimp.refusal(ROTATE, gimp.Gimp.Selection.save(image))
    source.set_offsets(300, 0)
    image.select_rectangle(gimp.Gimp.ChannelOps.REPLACE, 0, 0, 50, 50)
    assert "selection misses" in gimp.refusal(ROTATE, source)
    image.convert_indexed(gimp.Gimp.ConvertDitherType.NONE, gimp.Gimp.ConvertPaletteType.GENERATE, 16, False, False, "")
    assert "indexed" in gimp.refusal(ROTATE, source)
    assert gimp.Gimp.get_pdb().lookup_procedure(ROTATE).get_image_types() == "RGB*, GRAY*"


def paint(gimp, mask):
    """White on the left, black on the right, and a soft band between; returns what was painted."""
    levels = np.clip(np.arange(mask.get_width()) * -8 + 1700, 0, 255).astype(np.uint8)
    painted = np.tile(levels, (mask.get_height(), 1))
    gimp.write(mask, np.dstack([painted] * 3))
    return painted


def test_a_painted_mask_reblends_in_place_after_saving_and_reopening(gimp, edited, turned, tmp_path):
    gimp.save(edited.result.get_image(), tmp_path / "selfie.xcf")
    launcher.stop(gimp.profile / "super-selfie")  # nothing that it remembers may be needed
    image = gimp.open(tmp_path / "selfie.xcf")
    result, mask, *_ = gimp.edited(image)
    image.remove_layer(image.get_layers()[-1])  # nor the source
    assert np.array_equal(gimp.read(gimp.run(REBLEND, result)), turned.picture)

    painted, parts, layers = paint(gimp, mask), turned.parts, gimp.layers(image)
    image.set_selected_layers([mask])
    image.select_rectangle(gimp.Gimp.ChannelOps.REPLACE, 5, 6, 20, 30)
    assert gimp.run(REBLEND, mask) == result

    expected = turned.picture.copy()
    expected[parts.box.slices] = super_selfie.blend(parts.warp, parts.fill, painted[parts.box.slices])
    assert np.array_equal(gimp.read(result), expected) and not np.array_equal(expected, turned.picture)
    assert gimp.layers(image) == layers and image.get_selected_layers() == [mask] and not image.get_channels()
    assert gimp.Gimp.Selection.bounds(image)[1:] == [True, 5, 6, 25, 36]


def canvas(gimp, image):
    return gimp.read(image.duplicate().flatten()).astype(float)


def test_the_shown_mask_stands_out_on_dark_and_on_light(gimp, edited, turned):
    edited.mask.set_visible(True)
    looks = []
    for level in (0, 255):
        gimp.write(edited.mask, np.full_like(turned.picture, level))
        looks.append(canvas(gimp, edited.mask.get_image()))
    assert (looks[1] - looks[0]).min() > 100 and looks[1].std() > turned.picture.std() / 2


@pytest.mark.parametrize("stored", [False, True], ids=["new", "stored format 1"])
def test_live_touch_up_mixes_the_parts_by_a_layer_mask_until_it_is_reblended(gimp, edited, stored, tmp_path):
    image = gimp.open(STORED) if stored else edited.result.get_image()
    result, mask, warp, fill = gimp.edited(image)
    x, y, width, height = gimp.tag(result)["box"]
    box, count, levels = np.s_[y : y + height, x : x + width], len(gimp.layers(image)), gimp.read(mask)
    live = gimp.run(TOUCH_UP, mask)
    assert gimp.run(TOUCH_UP, result) == live and image.get_selected_drawables() == [live.get_mask()]
    assert np.array_equal(gimp.read(live.get_mask()), levels[box][..., :1]) and mask.get_lock_content()

    painted = np.tile(np.linspace(-200, 500, width).clip(0, 255).astype(np.uint8), (height, 1))[..., None]
    gimp.write(live.get_mask(), painted)
    warped, filled = gimp.read(warp), gimp.read(fill)
    assert np.abs(canvas(gimp, image)[box] - (filled + painted / 255 * (warped - filled.astype(float)))).max() <= 1

    gimp.save(image, tmp_path / "half done.xcf")
    image = gimp.open(tmp_path / "half done.xcf")
    image.select_rectangle(gimp.Gimp.ChannelOps.REPLACE, 5, 6, 20, 30)
    result, mask, *_ = gimp.edited(image)
    assert gimp.run(REBLEND, image.get_selected_drawables()[0]) == result
    assert np.array_equal(gimp.read(result)[box], super_selfie.blend(warped, filled, painted[..., 0]))
    assert np.array_equal(gimp.read(mask)[box][..., :1], painted) and not mask.get_lock_content()
    assert len(gimp.layers(image)) == count and image.get_selected_layers() == [result]


def test_a_non_destructive_filter_on_the_mask_counts(gimp, edited, turned):
    gimp.write(edited.mask, np.full_like(turned.picture, 255))
    add_invert_filter(gimp, edited.mask)
    assert np.array_equal(gimp.read(gimp.run(REBLEND, edited.mask))[turned.parts.box.slices], turned.parts.fill)


def test_a_file_saved_in_stored_format_1_still_reblends(gimp):
    """The file stands for those that users have saved. Never make it anew."""
    result, mask, warp, fill = gimp.edited(gimp.open(STORED))
    saved = gimp.read(result)
    x, y, width, height = gimp.tag(result)["box"]
    box = np.s_[y : y + height, x : x + width]
    wiped = saved.copy()
    wiped[box] = 0
    gimp.write(result, wiped)
    assert np.abs(gimp.read(gimp.run(REBLEND, mask)).astype(int) - saved).max() <= 1
    for level, part in ((255, warp), (0, fill)):
        gimp.write(mask, np.full_like(saved, level))
        assert np.array_equal(gimp.read(gimp.run(REBLEND, mask))[box], gimp.read(part))


@pytest.mark.parametrize(
    "change",
    [
        lambda gimp, layers: layers.result.set_offsets(35, -20),
        lambda gimp, layers: [layer.set_offsets(-15, 4) for layer in (layers.result, layers.mask)],
        lambda gimp, layers: layers.result.get_image().flip(gimp.Gimp.OrientationType.VERTICAL),
        lambda gimp, layers: layers.result.get_image().rotate(gimp.Gimp.RotationType.DEGREES90),
        lambda gimp, layers: layers.result.get_image().crop(250, 300, 70, 40),
        lambda gimp, layers: layers.result.get_image().scale(300, 359),
        lambda gimp, layers: layers.result.get_image().convert_precision(gimp.Gimp.Precision.FLOAT_LINEAR),
        lambda gimp, layers: layers.result.get_image().convert_grayscale(),
        lambda gimp, layers: layers.result.add_alpha(),
    ],
    ids=["move", "move with mask", "flip", "turn", "crop", "scale", "precision", "grey", "alpha"],
)
def test_reblending_follows_what_happens_to_the_image(gimp, portrait, change):
    padded = np.pad(portrait, ((70, 0), (130, 0), (0, 0)), "edge")  # so that the parts are off centre
    layers = gimp.edited(gimp.run(ROTATE, gimp.photo(padded), yaw=YAW).get_image())
    change(gimp, layers)
    before = gimp.read(layers.result)
    difference = np.abs(gimp.read(gimp.run(REBLEND, layers.mask)).astype(float) - before)
    one_pixel_out = np.abs(np.diff(before.astype(float), axis=1))
    assert difference.mean() < one_pixel_out.mean() / 2


def test_of_two_edits_and_of_duplicates_the_selected_one_is_reblended(gimp, edited, turned):
    image = edited.result.get_image()
    other = gimp.run(ROTATE, image.get_layers()[-1], yaw=-YAW)
    twin = edited.result.copy()
    image.insert_layer(twin, None, len(image.get_layers()))
    other_pixels = gimp.read(other)
    paint(gimp, edited.mask)
    assert gimp.run(REBLEND, twin) == twin
    assert np.array_equal(gimp.read(edited.result), turned.picture) and np.array_equal(gimp.read(other), other_pixels)
    assert gimp.run(REBLEND, edited.mask) == edited.result
    assert np.array_equal(gimp.read(edited.result), gimp.read(twin))


@pytest.mark.parametrize("role", ["result", "mask", "warp", "fill"])
def test_reblending_names_a_deleted_part(gimp, edited, role):
    edited.result.get_image().remove_layer(getattr(edited, role))
    assert f"The {role} layer" in gimp.refusal(REBLEND, edited.mask if role == "result" else edited.result)


def test_reblending_refuses_what_it_would_get_wrong(gimp, edited):
    def with_tag(text):
        edited.result.attach_parasite(gimp.Gimp.Parasite.new("super-selfie", 1, text.encode()))
        return edited.result

    edited.result.set_lock_content(True)
    assert "locked" in gimp.refusal(REBLEND, edited.mask)
    edited.result.set_lock_content(False)
    edited.result.scale(200, 240, False)
    assert "no longer line up" in gimp.refusal(REBLEND, edited.mask)
    assert "newer" in gimp.refusal(REBLEND, with_tag(json.dumps({**gimp.tag(edited.result), "version": 2})))
    assert "damaged" in gimp.refusal(REBLEND, with_tag('{"version": 1, "role": "res'))


def test_the_dialog_is_told_what_opening_a_result_again_will_do(gimp, edited, portrait):
    def notice(layer):
        return again.start_from(layer).notice

    folder = str(gimp.profile / "plug-ins/super-selfie")
    gimp.inside.builtins.eval(f"__import__('sys').path.append({folder!r})")
    again = gimp.inside.builtins.eval("__import__('importlib').import_module('super_gimp.again')")
    image, levels = edited.result.get_image(), gimp.read(edited.mask)
    source = image.get_layers()[-1]
    assert notice(source) == "" and "again" in notice(edited.result) and "again" in notice(edited.mask)
    gimp.write(source, portrait // 2)
    assert "again" in notice(edited.result), "a retouched source is still the source"
    gimp.write(edited.mask, 255 - levels)
    assert "painted on" in notice(edited.result)
    gimp.write(edited.mask, levels)
    live = gimp.run(TOUCH_UP, edited.result)
    edited.mask.set_lock_content(False)
    assert "painted on" in notice(live)

    other = gimp.photo(portrait[::-1])
    assert (other.get_tattoo(), other.get_name()) == (source.get_tattoo(), source.get_name())
    other.get_image().insert_layer(
        pasted := gimp.Gimp.Layer.new_from_drawable(edited.result, other.get_image()), None, 0
    )
    image.remove_layer(source)
    assert "“Photo”, is gone" in notice(pasted) and "“Photo”, is gone" in notice(edited.result)
    assert "did not record" in notice(gimp.edited(gimp.open(STORED)).result)


def test_doctor_sees_that_gimp_loaded_the_plug_in(gimp, monkeypatch):
    monkeypatch.setenv("GIMP3_DIRECTORY", str(gimp.profile))
    assert "GIMP has loaded the plug-in" in next(doctor.examine()).text


def test_the_plug_in_loads_when_another_python_is_first_on_the_path(gimp, tmp_path, monkeypatch):
    monkeypatch.setenv("GIMP3_DIRECTORY", str(tmp_path))
    plugin.install()
    path = f"{Path(sys.executable).parent}:/usr/bin"
    gimp.inside.subprocess.call(["env", f"GIMP3_DIRECTORY={tmp_path}", f"PATH={path}", *CONSOLE, "--quit"])
    assert all(name.encode() in (tmp_path / "pluginrc").read_bytes() for name in (UNDISTORT, ROTATE, REBLEND))


def test_a_missing_launch_file_is_a_sentence_not_a_traceback(gimp, portrait):
    folder = gimp.profile / "super-selfie"
    launcher.stop(folder)
    (folder / launcher.LAUNCH_FILE).unlink()
    try:
        assert "super-selfie install-plugin" in gimp.refusal(UNDISTORT, gimp.photo(portrait))
    finally:
        launcher.Launch.of_this_python().write(folder)
