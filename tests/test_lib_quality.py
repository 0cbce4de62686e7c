"""The gate that a worse picture fails. Each floor is a little under what its case measures; raise them with a gain."""

import importlib.util
import json

import cv2
import numpy as np
import pytest

from baked_head import photograph
from benchmarks.pairs_fidelity import invented_share, person
from benchmarks.pairs_geometry import Shot
from super_selfie import Edit, analyse, render
from super_selfie.core.photo import Photo, display
from super_selfie.detection.anatomy import CHIN, NASION, NOSE_TIP
from super_server.files import read_photo

# The share of the error in shape that is removed, and the gain in dB.
FLOORS = {
    "lee_22cm": (0.30, 0.9),
    "lee_30cm": (0.36, 1.7),
    "lee_40cm": (0.46, 3.1),
    "lee_61cm": (0.40, 2.1),
    "lee_0_yaw5_pitch0": (0.73, 5.3),
    "lee_0_yaw-15_pitch0": (0.60, 4.8),
    "lee_0_yaw0_pitch10": (0.65, 6.2),
    "lee_0_yaw25_pitch0": (0.53, 3.4),
    "lee_20_yaw-20_pitch0": (0.70, 2.9),
    "james_22cm": (0.29, 1.0),
    "james_30cm": (0.35, 1.6),
    "james_40cm": (0.50, 2.5),
    "james_61cm": (0.33, 2.5),
    "james_0_yaw5_pitch0": (0.65, 4.7),
    "james_0_yaw-15_pitch0": (0.61, 3.9),
    "james_0_yaw0_pitch10": (0.65, 4.3),
    "james_0_yaw25_pitch0": (0.47, 2.7),
    "james_20_yaw-20_pitch0": (0.57, 2.9),
}


def _script(shared, name):
    spec = importlib.util.spec_from_file_location(name, shared / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("name", FLOORS)
def test_a_scanned_head_comes_close_to_the_truth(shared, name):
    (case,) = (one for one in json.loads((shared / "cases/cases.json").read_text()) if one["name"] == name)
    edit = Edit(200) if case["job"] == "undistort" else Edit(None, *case["turn"], with_body=True)
    picture = render(analyse(read_photo(shared / f"cases/{name}.jpg").photo), edit).picture
    scores = _script(shared, "score").score(shared / "cases", case, np.ascontiguousarray(picture[..., ::-1]))
    least_removed, least_gain_db = FLOORS[name]
    assert 1 - scores["shape"] / scores["untouched"] > least_removed
    assert scores["gain"] > least_gain_db
    assert 0.85 < scores["detail"] < 1.15


@pytest.mark.parametrize(
    "name", ["15cm.jpg", "30cm.jpg", "45cm.jpg", "heic_face_data.heic", "lisa1.jpg", "lisa3.jpg", "lisa4.jpg"]
)
def test_an_undistorted_selfie_is_its_own_pixels_at_its_own_size(shared, name):
    photo = read_photo(shared / f"data/selfies/{name}").photo
    result = Photo(render(analyse(photo), Edit.undistort()).picture)
    shots = [Shot.of(Photo(display(one, 1000))) for one in (photo, result)]
    assert invented_share(*shots) < 0.01
    old, new = (person(shot)[: int(shot.landmarks_px[CHIN, 1])].sum() for shot in shots)
    assert 0.95 < new / old < 1.12
    old, new = (np.linalg.norm(shot.landmarks_px[NOSE_TIP, :2] - shot.landmarks_px[NASION, :2]) for shot in shots)
    assert new < 0.98 * old


def _shape_error_px(picture, truth, head):
    """The mean flow to the truth on the head, after the best shift, turn and scale."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (truth, picture))
    moves, places = flow.calc(*greys, None)[head] @ (1, 1j), np.argwhere(head) @ (1j, 1)
    basis = np.c_[places, np.ones(len(places))]
    return abs(moves - basis @ np.linalg.lstsq(basis, moves, rcond=None)[0]).mean()


@pytest.mark.parametrize(
    ("from_cm", "edit", "truth", "least_removed"),
    [
        (24, Edit(200, gaze="follow"), (200, 0), 0.23),
        (40, Edit(200, gaze="follow"), (200, 0), 0.23),
        (60, Edit(yaw_deg=15, with_body=True), (60, 15), 0.62),
        (60, Edit(yaw_deg=-8, with_body=True), (60, -8), 0.65),
    ],
)
def test_the_baked_head_comes_close_to_the_truth(from_cm, edit, truth, least_removed):
    photo, (wanted, head) = photograph(from_cm)[0], photograph(*truth)
    picture = render(analyse(photo, from_cm=from_cm), edit).picture
    before, after = (_shape_error_px(one, wanted.pixels, head) for one in (photo.pixels, picture))
    assert 1 - after / before > least_removed


@pytest.mark.parametrize("edit", [Edit(200), Edit(yaw_deg=15)])
def test_grain_survives_everywhere(portrait_pixels, edit):
    """On skin, hair and cloth, and in the background that is dragged or filled."""
    smooth = cv2.GaussianBlur(cv2.resize(portrait_pixels, (1536, 1800), interpolation=cv2.INTER_CUBIC), (0, 0), 3)
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 14, smooth.shape[:2]), (0, 0), 0.9)
    pixels = np.rint(0.8 * smooth + 25 + noise[..., None]).clip(0, 255).astype(np.uint8)
    picture = render(analyse(Photo(pixels), from_cm=30), edit).picture
    levels = (one[..., 1].astype(np.float32) for one in (pixels, picture))
    before, after = (cv2.blur(abs(one - cv2.GaussianBlur(one, (0, 0), 1.5)), (41, 41)) for one in levels)
    kept = (after / np.median(before))[(picture != pixels).any(2)]
    assert np.median(kept) > 0.9
    assert np.percentile(kept, 1) > 0.55
