"""Outputs never land on a photo or on each other, and are never left half written."""

import os
import stat
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from super_selfie import SelfieError
from super_server.files import encode, read_photo
from super_server.files.outputs import FORMATS, plan, write_outputs

PIXELS = np.random.default_rng(0).integers(0, 256, (31, 17, 3), np.uint8)
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and permissions")
pillow_heif.register_heif_opener()


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.jpg").write_bytes(b"photo")
    return Path("a.jpg")


def results(photos, out, mask=None):
    return [task.result.as_posix() for task in plan([Path(photo) for photo in photos], out, mask)]


def test_one_photo_goes_to_a_file_or_into_a_folder():
    Path("there").mkdir()
    assert results(["a.jpg"], "b.PNG") == ["b.PNG"]
    assert results(["a.jpg"], "there") == ["there/a.jpg"]
    assert results(["a.jpg"], "new/") == ["new/a.jpg"]


def test_photos_of_one_name_get_outputs_of_their_own():
    photos = ["a.jpg", "x/A.JPG", "y/a-2.jpg", "a.heic", "a.mpo", "a", "é.jpg", "e\u0301.jpg"]
    names = ["a.jpg", "A-2.JPG", "a-2-2.jpg", "a.heic", "a.png", "a-2.png", "é.jpg", "e\u0301-2.jpg"]
    assert results(photos, "out") == [f"out/{name}" for name in names]


def test_masks_do_not_land_on_results():
    tasks = plan([Path("b.png"), Path("b-mask.png")], "out", "out")
    assert len({path for task in tasks for path in (task.result, task.mask)}) == 4
    with pytest.raises(SelfieError, match="another name"):
        results(["a.jpg"], "b.png", "./x/../B.png")


@posix
@pytest.mark.parametrize("out", ["a.jpg", "./a.jpg", ".", "soft.jpg", "hard.jpg", "linked", "new/../a.jpg"])
def test_an_input_is_never_an_output_under_any_name(photo, out):
    Path("soft.jpg").symlink_to(photo)
    Path("hard.jpg").hardlink_to(photo)
    Path("linked").symlink_to(".")
    with pytest.raises(SelfieError, match="never overwritten"):
        plan([photo], out, None)


def test_nor_is_it_a_mask_and_nor_is_a_reference(photo):
    with pytest.raises(SelfieError, match="never overwritten"):
        plan([photo], "b.png", "a.jpg")
    with pytest.raises(SelfieError, match="never overwritten"):
        plan([Path("b.jpg")], "a.jpg", None, [photo])


def test_unusable_outputs_are_explained():
    with pytest.raises(SelfieError, match=r"must end in \.jpg"):
        results(["a.jpg"], "b.gif")
    with pytest.raises(SelfieError, match="need a folder"):
        results(["a.jpg", "b.jpg"], "c.jpg")


def write(out, mask=None, pixels=PIXELS, **options):
    (task,) = plan([Path("a.jpg")], out, mask, **options)
    write_outputs(task, {role: encode(pixels, path, role=role) for role, path in task.outputs.items()})
    return task.result


@pytest.mark.parametrize("extension", {kind: extension for extension, kind in FORMATS.items()}.values())
def test_an_earlier_result_is_replaced_until_somebody_changes_it(extension):
    path = write(f"b{extension}", pixels=PIXELS[:9])
    write(str(path))
    with Image.open(path) as result:
        assert np.shape(result) == read_photo(path).photo.pixels.shape == PIXELS.shape
    with Image.open(path) as result:
        result.verify()
    whole = path.read_bytes()
    for at in (20, len(whole) // 2):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(SelfieError, match="not an unchanged result"):
            write(str(path))


@pytest.mark.parametrize("out", ["B", "B/a.jpg", "new/../B/a.jpg"])
def test_another_photo_is_replaced_only_when_asked(out):
    Path("B").mkdir()
    Path("B/a.jpg").write_bytes(b"another photo")
    with pytest.raises(SelfieError, match=r"a\.jpg exists.*--overwrite"):
        results(["a.jpg"], out)
    write(out, overwrite=True)
    assert read_photo(Path("B/a.jpg")).photo.pixels.shape == PIXELS.shape


def test_a_mask_replaces_only_a_mask():
    write("b.png", "m.png")
    write("b.png", "m.png")
    with pytest.raises(SelfieError, match="not an unchanged mask"):
        write("c.png", "b.png")


def test_an_empty_file_is_replaced_and_a_read_only_result_is_not():
    Path("b.png").touch()
    write("b.png").chmod(0o444)
    with pytest.raises(SelfieError, match="read-only"):
        write("b.png")


def test_a_photo_saved_there_during_the_edit_is_kept():
    (task,) = plan([Path("a.jpg")], "b.jpg", None)
    task.result.write_bytes(b"another photo")
    with pytest.raises(SelfieError, match="--overwrite"):
        write_outputs(task, {"result": encode(PIXELS, task.result)})
    assert task.result.read_bytes() == b"another photo"


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode_of(name):
    return stat.S_IMODE(Path(name).stat().st_mode)


@posix
@pytest.mark.parametrize(("mode", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644), (0o777, 0o644)])
def test_outputs_are_no_more_readable_than_the_photo(photo, usual_umask, mode, expected):
    photo.chmod(mode)
    write("b.jpg", "m.png")
    assert mode_of("b.jpg") == mode_of("m.png") == expected


@posix
def test_nor_than_a_reference_or_the_result_that_they_replace(photo, usual_umask):
    photo.chmod(0o644)
    Path("private.jpg").touch(0o600)
    assert mode_of(write("b.jpg", references=[Path("private.jpg")])) == 0o600
    assert mode_of(write("b.jpg")) == 0o600


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a file to any group")
def test_what_one_group_may_read_is_not_shown_to_another(photo, usual_umask):
    photo.chmod(0o640)
    os.chown(photo, -1, 4321)
    assert mode_of(write("b.jpg")) == 0o600


def test_a_failed_write_leaves_everything_as_it_was():
    Path("old.png").write_bytes(b"old")
    with pytest.raises(SelfieError, match=r"mask\.png cannot be written"):
        write("old.png", "a.jpg/mask.png", overwrite=True)
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"a.jpg": b"photo", "old.png": b"old"}


@posix
def test_writing_makes_folders_and_takes_the_longest_name():
    path = write(f"new/{'x' * 251}.png")
    assert list(Path("new").iterdir()) == [path] and np.array_equal(read_photo(path).photo.pixels, PIXELS)
