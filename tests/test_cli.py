"""The command line as a user meets it, with the real library behind it."""

import json
import os
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import CancelledError
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image

import super_selfie
from super_server import plugin
from super_server.cli import commands
from super_server.files import read_photo

COMMAND = Path(sys.executable).with_name("super-selfie")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, portrait_pixels):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUPER_SELFIE_DEBUG", "1")
    Image.fromarray(portrait_pixels).save("me.png")


def call(*words, status=0):
    result = CliRunner().invoke(commands, words, catch_exceptions=False)
    assert result.exit_code == status and "Traceback" not in result.output, result.output
    return result


def faces(*words):
    return json.loads(call("inspect", "--json", *words).stdout)["faces"]


def pixels(name):
    return read_photo(Path(name)).photo.pixels


def files():
    return {path.as_posix() for path in Path().rglob("*") if path.is_file()}


def with_exif(picture, name, orientation=1, focal_mm=50):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = focal_mm
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base.ExifImageWidth: 512, ExifTags.Base.ExifImageHeight: 600})
    picture.save(name, exif=exif.tobytes())


def test_the_installed_command_edits_a_photo_and_prints_only_its_report(portrait_pixels):
    words = [COMMAND, "undistort", "me.png", "-o", "out.png", "--from", "30", "--mask", "mask.png"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Face 1 of 1: taken from 30 cm (as given), now seen from 150 cm." in done.stdout
    assert pixels("out.png").shape == portrait_pixels.shape and (pixels("out.png") != portrait_pixels).mean() > 0.05
    mask = pixels("mask.png")
    assert (mask.shape, mask.dtype) == (portrait_pixels.shape[:2], np.uint8) and 0.5 < (mask == 255).mean() < 1


def test_the_installed_command_fails_in_one_sentence_whatever_the_name_and_terminal():
    words = [COMMAND, "rotate", "Zoë 测试\n\x1b[2J.jpg", "-o", "out.png"]
    done = subprocess.run(words, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 and b"\x1b" not in done.stderr
    assert b"No such file" in done.stderr


@pytest.mark.parametrize("redirection", ["2>&1 | true", ">&- 2>&-"])
@pytest.mark.skipif(os.name == "nt", reason="needs bash")
def test_photos_are_edited_when_nobody_reads_the_report(redirection):
    script = f'"$0" rotate me.png me.png me.png -o out --yaw 5 {redirection}'
    subprocess.run(
        ["bash", "-o", "pipefail", "-c", script, COMMAND], env=os.environ | {"PYTHONUNBUFFERED": "1"}, check=True
    )
    assert files() == {"me.png", "out/me.png", "out/me-2.png", "out/me-3.png"}


def test_inspect_reads_a_results_new_distance_and_undistorting_again_changes_nothing():
    with_exif(Image.open("me.png"), "selfie.jpg")
    (before,) = faces("selfie.jpg")
    assert list(before) == ["box", "yaw", "pitch", "roll", "distance_cm", "distance_from"]
    assert before["distance_from"] == "exif" and 50 < before["distance_cm"] < 110
    assert "(from Exif)" in call("undistort", "selfie.jpg", "-o", "far.jpg", "--to", "200").stdout
    assert faces("far.jpg")[0]["distance_cm"] == pytest.approx(200, rel=0.1)
    report = call("undistort", "far.jpg", "-o", "again.png").stdout
    assert np.array_equal(pixels("again.png"), pixels("far.jpg"))
    assert "now seen" not in report and len(report.splitlines()) > 2  # the note on why


def test_inspect_follows_the_lens_options():
    wide, long = (faces("me.png", "--focal", focal)[0] for focal in ("24", "96"))
    assert wide["distance_from"] == "focal" and 3 < long["distance_cm"] / wide["distance_cm"] < 4.4
    assert "taken from 44 cm (as given)" in call("inspect", "me.png", "--from", "44").stdout


@pytest.mark.parametrize("name", ["out.png", "out.tif", "out.webp"])
def test_a_null_edit_gives_the_decoded_input_bit_for_bit(name):
    Image.open("me.png").save("me.jpg")
    call("rotate", "me.jpg", "-o", name, "--yaw", "0", "--from", "40", "--to", "40")
    assert np.array_equal(Image.open(name), Image.open("me.jpg"))


def test_the_angles_reach_the_library():
    call("rotate", "me.png", "-o", "out.png", "--yaw", "15", "--pitch", "-8", "--roll", "10")
    (before,), (after,) = faces("me.png"), faces("out.png")
    for angle, change in {"yaw": 15, "pitch": -8, "roll": 10}.items():
        assert after[angle] - before[angle] == pytest.approx(change, rel=0.45), angle
    call("rotate", "out.png", "-o", "level.png", "--absolute", "--roll", "-10", "--with-body")
    assert faces("level.png")[0]["roll"] == pytest.approx(-10, abs=3)


def test_any_file_gives_the_same_edit_as_the_clean_photo(portrait_pixels):
    picture = Image.open("me.png")
    with_exif(picture.transpose(Image.Transpose.ROTATE_90), "sideways.png", orientation=6)
    with_exif(picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT), "mirrored.TIF", orientation=2)
    picture.convert("RGBA").save("alpha.png")
    picture.convert("L").save("grey.png")
    picture.convert("L").convert("RGB").save("grey as rgb.png")
    picture.save("wrong.png", "WEBP", lossless=True)
    cv2.imwrite("deep.tif", portrait_pixels[..., ::-1].astype(np.uint16) * 257)
    call("rotate", *files(), "-o", "out", "--yaw", "12", "--from", "40")

    clean = pixels("out/me.png")
    change = np.abs(clean.astype(float) - portrait_pixels).mean()
    for name in ("sideways.png", "mirrored.TIF", "wrong.png"):
        assert np.array_equal(pixels(f"out/{name}"), clean), name
    assert pixels("out/deep.tif").dtype == np.uint16 and pixels("out/alpha.png").shape[2] == 4
    assert np.abs(pixels("out/deep.tif") / 257 - clean).mean() < change / 7
    assert np.abs(pixels("out/alpha.png")[..., :3] - clean.astype(float)).mean() < change / 7
    assert np.abs(pixels("out/grey.png") - pixels("out/grey as rgb.png")[..., 0].astype(float)).mean() < change / 7


def test_bad_files_do_not_stop_a_batch():
    Image.new("RGB", (300, 300), "teal").save("wall.jpg")
    Path("cut.png").write_bytes(Path("me.png").read_bytes()[:9000])
    Path("other").mkdir()
    Image.open("me.png").save("other/me.png")
    inputs = files()
    photos = ["cut.png", "me.png", "wall.jpg", "gone.jpg", "other/me.png"]
    result = call("rotate", *photos, "-o", "out", "--mask", "out", "--yaw", "5", status=1)
    names = {"me.png", "me-mask.png", "me-2.png", "me-2-mask.png", "wall.jpg", "wall-mask.png"}
    assert files() - inputs == {f"out/{name}" for name in names}
    cut, gone = result.stderr.splitlines()
    assert "cut.png" in cut and "cut short" in cut and "gone.jpg" in gone
    assert "5 photos: 2 edited, 1 unchanged, 2 failed." in result.stdout
    assert faces("wall.jpg") == []
    assert "No face" in call("rotate", "wall.jpg", "-o", "alone.jpg", status=1).stderr


def test_the_next_photo_is_analysed_during_a_render_and_an_interrupt_ends_both(monkeypatch):
    first, second_began, second_cancelled = [super_selfie.analyse], threading.Event(), threading.Event()

    def analyse(photo, progress, **options):
        if first:
            return first.pop()(photo, **options)
        second_began.set()
        try:
            for _ in range(3000):
                progress(0.5, "Busy")
                time.sleep(0.01)
        except CancelledError:
            second_cancelled.set()
            raise

    def render(*_, **__):
        assert second_began.wait(30)
        raise KeyboardInterrupt

    monkeypatch.setattr("super_selfie.analyse", analyse)
    monkeypatch.setattr("super_selfie.render", render)
    assert "Aborted" in call("rotate", "me.png", "me.png", "-o", "out", "--yaw", "5", status=1).stderr
    assert second_cancelled.wait(30) and files() == {"me.png"}


@pytest.mark.parametrize(("face", "status"), [("1", 0), ("3", 1)], ids=["edited", "failed"])
def test_a_batch_lets_go_of_the_photos_behind_it(monkeypatch, face, status):
    read, held = [], []

    def watched(path):
        held.append(sum(photo() is not None for photo in read))
        file = read_photo(path)
        read.append(weakref.ref(file.photo.pixels))
        return file

    monkeypatch.setattr("super_server.cli.stages.read_photo", watched)
    call("rotate", *["me.png"] * 6, "-o", "out", "--yaw", "5", "--face", face, status=status)
    assert len(held) == 6 and max(held) <= 3


@pytest.fixture
def trip(portrait_pixels):
    """A folder with a near face, two far ones, no face, and what is not a photo."""
    Path("trip [1]/edits").mkdir(parents=True)
    with_exif(Image.open("me.png"), "trip [1]/near.JPG", focal_mm=24)
    with_exif(Image.fromarray(np.hstack([portrait_pixels] * 2)).resize((512, 300)), "trip [1]/far.jpg", focal_mm=200)
    Image.new("RGB", (300, 300), "teal").save("trip [1]/wall.jpg")
    for name in ("notes.txt", "._near.JPG", "edits/old.jpg"):
        Path("trip [1]", name).write_text("not a photo")
    return Path("trip [1]")


def test_a_folder_comes_out_whole_with_one_summary_and_can_be_run_again(trip):
    report = call("undistort", str(trip), "-o", "out", "--face", "all").stdout
    same = {path.name: path.read_bytes() == (trip / path.name).read_bytes() for path in Path("out").iterdir()}
    assert same == {"far.jpg": True, "near.JPG": False, "wall.jpg": True}
    photos, summary = report.split("3 photos: 1 edited, 2 unchanged.\n")
    assert photos.count("(copied)") == photos.count("far enough") == 2 and "left as it is" not in photos
    far, wall = summary.splitlines()
    assert far.startswith("  far.jpg: A face that is far enough") and wall.startswith("  wall.jpg: No face")

    call("undistort", str(trip), "-o", "out", "--from", "40")
    assert Path("out/far.jpg").read_bytes() != (trip / "far.jpg").read_bytes()
    Image.new("RGB", (300, 300), "navy").save("out/wall.jpg")  # no longer a mere copy
    assert "--overwrite" in call("undistort", str(trip), "-o", "out", status=1).stderr
    assert "never overwritten" in call("undistort", str(trip), "-o", str(trip), "--overwrite", status=1).stderr


def test_wildcards_are_expanded_but_brackets_are_part_of_a_name(trip):
    Path("m[e].png").write_bytes((trip / "wall.jpg").read_bytes())
    assert "No face" in call("rotate", "m[e].png", "-o", "a.png", status=1).stderr
    before = files()
    assert "1 photo: 1 unchanged." in call("rotate", "trip*/w*", "-o", "out").stdout
    assert files() - before == {"out/wall.jpg"}
    assert "need a folder" in call("rotate", "trip*/w*", "-o", "a.png", status=1).stderr
    assert "was found in *.heic" in call("rotate", "*.heic", "-o", "out", status=1).stderr


def test_the_sheet_shows_each_photo_before_and_after(trip, portrait_pixels):
    cv2.imwrite(str(trip / "x deep grey.png"), portrait_pixels[..., 1].astype(np.uint16) * 257)
    (trip / "z cut.jpg").write_bytes(b"\xff\xd8")
    words = "undistort", str(trip), "-o", "out", "--sheet"
    call(*words, "sheet.png", status=1)
    sheet = pixels("sheet.png").astype(int)
    tops_and_lefts = [(12 + 452 * (index // 2), 12 + 814 * (index % 2)) for index in range(5)]
    far, near, wall, grey, cut = (sheet[top : top + 400, left : left + 802] for top, left in tops_and_lefts)
    assert np.abs(wall - (0, 128, 128)).mean() < 3 and cut.std() == 0 and 60 < grey.mean() < 160
    for cell, differs in ((far, False), (near, True)):
        width = (cell[-1, :400] != 48).any(1)[::-1].nonzero()[0].max() + 1
        assert (np.abs(cell[:, 400 - width : 400] - cell[:, 402 : 402 + width]).mean() > 1) == differs

    call("rotate", "me.png", "-o", "a.png", "--sheet", "sheet.png")
    assert pixels("sheet.png").shape == (464, 826, 3)
    assert "for the sheet" in call(*words, "me.png", status=1).stderr
    assert "never overwritten" in call(*words, str(trip / "wall.jpg"), "--overwrite", status=1).stderr
    assert "another output" in call(*words, "out/wall.jpg", status=1).stderr


def test_no_photo_is_replaced_unasked_and_a_command_can_be_run_again(monkeypatch):
    Path("B").mkdir()
    Image.new("RGB", (30, 30), "teal").save("B/me.png")
    original = Path("B/me.png").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr("super_server.cli.batch.run", lambda *_: pytest.fail("the work began"))
        assert "--overwrite" in call("undistort", "me.png", "-o", "B", status=1).stderr
        assert "for the mask" in call("undistort", "--mask", "B/me.png", "me.png", "-o", "out/", status=1).stderr
    assert files() == {"me.png", "B/me.png"} and Path("B/me.png").read_bytes() == original
    call("rotate", "me.png", "-o", "B", "--mask", "B", "--yaw", "5", "--overwrite")
    call("rotate", "me.png", "-o", "B", "--mask", "B")
    assert np.array_equal(pixels("B/me.png"), pixels("me.png"))
    assert "never overwritten" in call("rotate", "me.png", "-o", "me.png", "--overwrite", status=1).stderr


def test_face_picks_one_person_or_all(portrait_pixels):
    smaller = cv2.copyMakeBorder(cv2.resize(portrait_pixels, (410, 480)), 120, 0, 300, 0, cv2.BORDER_CONSTANT)
    two = np.hstack([portrait_pixels, smaller])
    Image.fromarray(two).save("two.png")
    for face, expected in {"2": [False, True], "all": [True, True], "2,1": [True, True]}.items():
        report = call("undistort", "two.png", "-o", "out.png", "--face", face, "--focal", "20").stdout
        changed = (pixels("out.png") != two).any(axis=(0, 2))
        assert [changed[:512].any(), changed[812:].any()] == expected
        assert ["Face 1 of 2" in report, "Face 2 of 2" in report] == expected
    assert "two.png" in call("undistort", "two.png", "-o", "no.png", "--face", "3", status=1).stderr


def test_an_absolute_pose_out_of_reach_is_approached_with_a_note():
    call("rotate", "me.png", "-o", "tilted.png", "--roll", "-25")
    report = call("rotate", "tilted.png", "-o", "out.png", "--absolute", "--roll", "45").stdout
    assert len(report.splitlines()) == 3 and faces("out.png")[0]["roll"] > faces("tilted.png")[0]["roll"] + 30


def test_the_gaze_is_kept_unless_the_body_turns_too():
    def turned(*options):
        call("rotate", "me.png", "-o", "out.png", "--yaw", "15", *options)
        return pixels("out.png")

    kept = turned("--gaze", "keep")
    assert np.array_equal(turned(), kept) and not np.array_equal(turned("--gaze", "follow"), kept)
    assert np.array_equal(turned("--with-body"), turned("--with-body", "--gaze", "follow"))


def test_what_a_mask_marks_stays_still_however_the_mask_was_saved(portrait_pixels):
    def moved(*options):
        call("rotate", "me.png", "-o", "out.png", "--yaw", "15", *options)
        return np.abs(pixels("out.png").astype(int) - portrait_pixels)

    still = np.zeros(portrait_pixels.shape[:2], np.uint8)
    still[:110] = 255  # the top of the cap
    Image.fromarray(still).save("grey.png")
    Image.fromarray(np.dstack([np.full_like(portrait_pixels, 255), still])).save("clear.png")
    with_exif(Image.fromarray(np.rot90(still)).convert("1"), "sideways.png", orientation=6)
    cv2.imwrite("deep.png", still.astype(np.uint16) * 257)
    held = moved("--keep-still", "grey.png")
    assert held[:90].mean() < moved()[:90].mean() / 4 and held[200:].mean() > 1
    for name in ("clear.png", "sideways.png", "deep.png"):
        assert np.array_equal(moved("--keep-still", name), held), name
    Image.fromarray(still[1:]).save("short.png")
    assert "512 x 600" in call("rotate", "me.png", "-o", "a.png", "--keep-still", "short.png", status=1).stderr
    assert "never overw" in call("rotate", "me.png", "-o", "grey.png", "--keep-still", "grey.png", status=1).stderr


def test_a_reference_without_a_face_is_named_and_left_out():
    Image.new("RGB", (300, 300), "teal").save("wall.jpg")
    assert "wall.jpg" in call("rotate", "me.png", "-o", "out.png", "--yaw", "9", "--reference", "wall.jpg").stdout


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--yaw nan", 1, "not nan"),
        ("--yaw 40", 1, "--reference"),
        ("--pitch -26", 1, "pitch must be between -25 and 25"),
        ("--roll inf", 1, "roll must be"),
        ("--to 5", 1, "between 15 and 1000"),
        ("--from nan", 1, "--from"),
        ("--focal 0", 1, "focal length"),
        ("--from 30 --focal 26", 1, "either"),
        ("--reference gone.jpg", 1, "gone.jpg"),
        ("--mask me.png", 1, "never overwritten"),
        ("--engine eg3d", 1, "eg3d engine needs"),
        ("--face 0", 2, "from 1"),
        ("--face 1,", 2, "as in 1,3"),
        ("--face 1,2", 1, "no face 2"),
        ("--gaze left", 2, "keep"),
        ("--keep-still gone.png", 1, "gone.png"),
        ("--steps -1", 2, "--steps"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(monkeypatch, options, status, cause):
    monkeypatch.setenv("SUPER_SELFIE_MODELS", "empty")
    assert cause in call("rotate", "me.png", "-o", "out.png", *options.split(), status=status).stderr
    assert files() == {"me.png"}


def test_a_fault_of_ours_is_one_sentence_and_the_batch_goes_on(monkeypatch):
    monkeypatch.delenv("SUPER_SELFIE_DEBUG")
    monkeypatch.setattr("super_selfie.analyse", lambda *_, **__: 1 / 0)
    assert call("undistort", "me.png", "me.png", "-o", "out", status=1).stderr.count("ZeroDivisionError") == 2


def test_install_plugin_doctor_and_removal(monkeypatch, tmp_path):
    monkeypatch.setenv("GIMP3_DIRECTORY", str(tmp_path / "Zoë's profile"))
    entry = tmp_path / "Zoë's profile" / "plug-ins" / "super-selfie" / "super-selfie.py"
    assert str(entry.parent) in call("install-plugin").stdout and os.access(entry, os.X_OK)
    assert str(entry.parent) in call("install-plugin", "--remove").stdout and not entry.parent.exists()
    assert "install-plugin" in call("doctor", status=1).stdout


@pytest.mark.parametrize("words", ["rotate me.png -o out.png --yaw 9", "doctor"])
def test_a_command_that_has_to_compile_says_so_before_the_wait(monkeypatch, tmp_path, words):
    monkeypatch.setenv("GIMP3_DIRECTORY", str(tmp_path))
    plugin.install()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    with subprocess.Popen([COMMAND, *words.split()], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        said = process.stderr.readline()
        process.kill()
    plugin.uninstall()  # stops the doctor's server
    assert said.startswith(b"Compiling") and "out.png" not in files()


def test_install_plugin_names_a_library_that_cannot_load(monkeypatch, tmp_path):
    monkeypatch.setenv("GIMP3_DIRECTORY", str(tmp_path))
    monkeypatch.setattr("super_selfie.warm_up", lambda: __import__("libGL"))
    assert "libGL" in call("install-plugin", status=1).stderr and (tmp_path / "plug-ins/super-selfie").is_dir()


def test_models_names_the_folder_and_the_terms(monkeypatch, tmp_path):
    monkeypatch.setenv("SUPER_SELFIE_MODELS", str(tmp_path))
    report = call("models").stdout
    assert str(tmp_path) in report and "non-commercial" in report


def test_strength_is_a_share_of_the_change_in_nearness(portrait_pixels):
    assert (
        "now seen from 50 cm" in call("undistort", "me.png", "-o", "a.png", "--from", "30", "--strength", "50").stdout
    )
    call("undistort", "me.png", "-o", "b.png", "--from", "30", "--to", "50")
    assert abs(pixels("a.png").astype(int) - pixels("b.png")).max() <= 1
    assert "far enough" not in call("undistort", "me.png", "-o", "c.png", "--from", "30", "--strength", "0").stdout
    assert np.array_equal(pixels("c.png"), portrait_pixels)
    assert "0 and 100 percent, not 101" in call("undistort", "me.png", "-o", "d.png", "--strength=101", status=1).stderr
