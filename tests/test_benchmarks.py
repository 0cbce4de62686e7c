"""The benchmarks measure what they say. Nothing here depends on how long anything takes."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import speed, speed_doors
from benchmarks.pairs import Scores, read_pairs, table
from benchmarks.pairs_fidelity import face_widths, invented_share, person
from benchmarks.pairs_geometry import Shot, crop, in_crop, landmark_warp, moved_landmarks, similarity, warped
from benchmarks.pairs_metrics import psnr_db, ssim
from super_selfie import Edit, Photo, SelfieError
from super_selfie.core.operators import pixel_grid
from super_selfie.detection.faces import find_faces

NOSE = 1


@pytest.fixture(scope="module")
def shot(portrait_pixels):
    return Shot.of(Photo(portrait_pixels))


def test_a_list_is_read_as_a_spreadsheet_saves_it(tmp_path):
    text = "Photo;Truth;to;yaw;with_body\r\nZoë 1.jpg;b.jpg;200;;\r\n;;;;\r\n\r\nc.jpg;d.jpg;;-15;1\r\n"
    (tmp_path / "list.csv").write_bytes(text.encode("utf-8-sig"))
    first, second = read_pairs(tmp_path / "list.csv")
    assert (first.photo, first.edit) == (tmp_path / "Zoë 1.jpg", Edit(200))
    assert (second.truth, second.edit) == (tmp_path / "d.jpg", Edit(yaw_deg=-15, with_body=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "header"),
        ("photo,truth,too\na,b,200", "may have only"),
        ("photo,truth,to\na,b,far", "line 2"),
        ("photo,truth,to\na,b,200\na,b", "line 3: it needs a distance"),
        ("photo,truth,to\na,b,200,5", "more cells"),
    ],
)
def test_a_bad_list_is_explained(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(SelfieError, match=cause):
        read_pairs(tmp_path / "list.csv")


def test_metrics_count_only_the_marked_pixels():
    truth = np.random.default_rng(0).integers(20, 200, (64, 64, 3), np.uint8)
    where = np.zeros((64, 64), bool)
    where[:, :24] = True
    picture = truth.copy()
    picture[:, 32:] = 0
    assert ssim(picture, truth, where) == pytest.approx(1) and ssim(picture, truth, ~where) < 0.3
    assert psnr_db(picture + 10, truth, where) == pytest.approx(28.13, abs=0.01)  # 20 log10(255 / 10)


def test_framing_does_not_count(shot):
    reframed = Shot.of(Photo(cv2.warpAffine(shot.rgb, cv2.getRotationMatrix2D((-80, 0), -7, 1.6), (1100, 1100))))
    first, second = (crop(each.rgb, each.landmarks_px, in_crop(shot.landmarks_px)) for each in (shot, reframed))
    assert psnr_db(first, second, np.ones((512, 512), bool)) > 27


def test_the_baseline_moves_the_face_the_right_way(shot):
    start_px = shot.landmarks_px[:, :2]
    assert np.allclose(moved_landmarks(shot.landmarks_px, 30, Edit(30)), start_px)
    far_px = moved_landmarks(shot.landmarks_px, 25, Edit(200))
    assert np.ptp(far_px[:, 0]) > 1.1 * np.ptp(start_px[:, 0])
    target_px = moved_landmarks(shot.landmarks_px, 60, Edit(yaw_deg=12, pitch_deg=8))
    assert np.array_equal(np.sign(target_px[NOSE] - start_px[NOSE]), [1, -1])

    def error_px(points_px):
        return np.linalg.norm(np.c_[points_px[:, :2], np.ones(478)] @ similarity(points_px, target_px).T - target_px)

    assert error_px(landmark_warp(shot, target_px).landmarks_px) < 0.5 * error_px(start_px)


def test_a_smooth_warp_invents_nothing(shot):
    grid_px = pixel_grid(*shot.rgb.shape[1::-1]).astype(np.float32)
    assert invented_share(shot, Shot.of(Photo(warped(shot.rgb, grid_px + 8 * np.sin(grid_px[..., ::-1] / 70))))) < 0.005


@pytest.mark.parametrize(
    "spoil",
    [lambda rgb: cv2.add(rgb, (0, 0, 50, 0)), lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 1.5)],
    ids=["painted", "smeared"],
)
def test_a_spoilt_patch_is_invented_only_on_the_person(shot, spoil):
    def share(patch):
        rgb = shot.rgb.copy()
        rgb[patch] = spoil(rgb)[patch]
        return invented_share(shot, replace(shot, rgb=rgb))

    assert share(np.s_[200:300, 210:310]) == pytest.approx(100**2 / person(shot).sum(), rel=0.3)
    assert share(np.s_[:100, :100]) == 0


def test_widths_are_in_spans_of_the_eyes(shot):
    widths = face_widths(shot.landmarks_px)
    assert 0.3 < widths[0] < 0.6 and 1.3 < widths.max() < 1.8
    assert face_widths(shot.landmarks_px[:, [1, 0, 2]] * (3, -3, 0) + 50) == pytest.approx(widths)


def test_the_table_gives_the_invented_share_and_the_widths_removed(shot):
    near, far = face_widths(shot.landmarks_px), face_widths(moved_landmarks(shot.landmarks_px, 25, Edit(200)))
    widths = np.array([near, (near + far) / 2, far, 2 * near - far])
    # Each truth is off by a change of expression, which cancels over the pairs.
    scores = [Scores(np.ones((4, 4)), np.arange(4) * (n == 0) / 10, widths, far + 0.1 * (-1) ** n) for n in range(10)]
    header, _, *rows = (line.strip("| ").split(" | ")[5:] for line in table("Undistort", scores).splitlines())
    assert header == ["invented: mean, worst", "widths"]
    assert rows == [
        ["0.0 %, 0.0 %", "0 %"],
        ["1.0 %, 10.0 %", "50 %"],
        ["2.0 %, 20.0 %", "100 %"],
        ["3.0 %, 30.0 %", "-100 %"],
    ]
    assert "widths" not in table("Rotate", scores) + table("Undistort", scores[:9])


@pytest.mark.parametrize("share", speed.FACE_SHARE.values())
def test_the_speed_photo_has_the_stated_size_and_face(portrait_pixels, share):
    frame = speed.scene(Photo(portrait_pixels), 3, share)
    (face,) = find_faces(Photo(frame))
    assert frame.shape == (2000, 1500, 3) and face.box.height == pytest.approx(2000 * share, rel=0.1)


def test_the_speed_benchmark_reports_every_step(monkeypatch):
    # These only steady the times. Each door's own process still warms up.
    monkeypatch.setattr(speed, "unit_s", cache(speed.unit_s))
    monkeypatch.setattr(speed.super_selfie, "warm_up", lambda: None)
    monkeypatch.setattr(speed_doors, "BATCH", 2)
    words = "--door library --door server --door cli --megapixels 0.3 --face filling --repeat 1"
    result = CliRunner().invoke(speed.main, words.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    doors = [line.split(" | ")[1] for line in result.stdout.splitlines() if line.endswith(" ms |")]
    assert doors == ["library"] * 6 + ["server"] * 4 + ["cli"] * 2
