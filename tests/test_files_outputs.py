"""Outputs never land on an input or on each other, and are never left half written."""

from pathlib import Path

import pytest

from super_selfie import SelfieError
from super_server.files_outputs import plan, write_files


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


def test_a_failed_write_leaves_everything_as_it_was(photo):
    Path("old.png").write_bytes(b"old")
    with pytest.raises(SelfieError, match=r"mask\.png cannot be written"):
        write_files({Path("old.png"): b"new", photo / "mask.png": b"mask"})
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"a.jpg": b"photo", "old.png": b"old"}


def test_writing_makes_folders_and_takes_the_longest_name():
    path = Path("new", "x" * 251 + ".png")
    write_files({path: b"new"})
    assert list(Path("new").iterdir()) == [path] and path.read_bytes() == b"new"
