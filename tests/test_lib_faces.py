"""Finding faces: small, huge, turned, several, or none."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

from super_selfie.core.photo import Box, Photo
from super_selfie.detection import networks
from super_selfie.detection.crops import ScaledCopy, Square
from super_selfie.detection.faces import find_faces, landmarks
from super_selfie.detection.landmarks import MIRROR, eye_spacing_px


@pytest.fixture(scope="module")
def face(portrait_pixels):
    (only,) = find_faces(Photo(portrait_pixels))
    return only


def miss(found, expected_xy):
    """The landmarks' mean error, in eye spacings."""
    return np.linalg.norm(found.landmarks_px[:, :2] - expected_xy, axis=1).mean() / eye_spacing_px(found.landmarks_px)


def paste(frame, pixels, scale, x, y):
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    frame[y : y + len(small), x : x + small.shape[1]] = small


def read(path):
    return Photo(cv2.imread(str(path))[..., ::-1].copy())


def test_a_crop_and_the_photo_agree_on_where_a_pixel_is():
    rgb = np.zeros((40, 60, 3), np.uint8)
    rgb[10, 45] = 255
    square = Square(centre=42 + 11j, side=9j)  # its top edge runs down the photo, so its left edge runs left
    assert np.argwhere(ScaledCopy(rgb, Box(0, 0, 60, 40)).crop(square, 9)[..., 0]).tolist() == [[1, 3]]
    assert square.to_photo(np.array(3 + 1j), 9) == 45 + 10j


def test_the_pupils_are_on_the_eyes(face):
    assert face.refusal is None
    assert face.landmarks_px[[468, 473], :2] == pytest.approx(np.array([(224, 193), (303, 188)]), abs=6)
    assert face.landmarks_px[1, 2] < face.landmarks_px[468, 2] < face.landmarks_px[234, 2]  # nose, eye, ear


def test_a_mirror_image_gives_mirrored_landmarks(portrait_pixels, face):
    (mirrored,) = find_faces(Photo(portrait_pixels[:, ::-1]))
    assert miss(mirrored, face.landmarks_px[MIRROR, :2] * (-1, 1) + (511, 0)) < 0.005


def test_landmarks_of_a_bare_picture(portrait_pixels, face):
    assert miss(face, landmarks(portrait_pixels)[:, :2]) < 0.01
    assert landmarks(np.zeros((64, 64, 3), np.uint8)) is None


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gives_the_same_face_turned(portrait_pixels, face, turns):
    (found,) = find_faces(Photo(np.rot90(portrait_pixels, turns)))
    expected, size = face.landmarks_px[:, :2], (512, 600)
    for _ in range(turns):
        expected, size = np.c_[expected[:, 1], size[0] - 1 - expected[:, 0]], size[::-1]
    assert found.quarter_turns == 4 - turns
    assert miss(found, expected) < 0.01


def test_a_tilted_head_counts_as_upright(portrait_pixels):
    tilted = cv2.warpAffine(portrait_pixels, cv2.getRotationMatrix2D((256, 250), 48, 1), (512, 600))
    assert [(found.quarter_turns, found.refusal) for found in find_faces(Photo(tilted))] == [(0, None)]


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_small_face_in_a_large_frame(portrait_pixels, face, scale):
    frame = cv2.resize(data.coffee(), (4000, 3000))
    paste(frame, portrait_pixels, scale, 2900, 400)
    (found,) = find_faces(Photo(frame))
    assert miss(found, (face.landmarks_px[:, :2] + 0.5) * scale - 0.5 + (2900, 400)) < 0.02


def test_a_selection_finds_a_face_too_small_to_notice(portrait_pixels):
    frame = np.full((3000, 4000, 3), 90, np.uint8)
    paste(frame, portrait_pixels, 4.5, 0, 0)
    paste(frame, portrait_pixels, 0.3, 3500, 2000)
    assert len(find_faces(Photo(frame))) == 1
    large, small = find_faces(Photo(frame), within=Box(3500, 2000, 160, 160))
    assert large.box.x < 1000
    assert 3500 < small.box.x < 3600
    assert small.refusal is None


@pytest.mark.parametrize("crop", [Box(175, 140, 180, 175), Box(190, 0, 322, 600)], ids=["filling", "cut"])
def test_a_face_cut_by_the_frame(portrait_pixels, face, crop):
    (found,) = find_faces(Photo(portrait_pixels[crop.slices]))
    assert found.refusal is None
    assert miss(found, face.landmarks_px[:, :2] - crop[:2]) < 0.05


def test_faces_come_largest_first_whichever_way_up(portrait_pixels):
    frame = np.full((700, 1500, 3), 128, np.uint8)
    paste(frame, portrait_pixels[::-1, ::-1], 0.7, 0, 0)
    paste(frame, portrait_pixels, 1, 400, 50)
    paste(frame, data.astronaut(), 1, 950, 100)
    assert [(found.box.x // 500, found.quarter_turns) for found in find_faces(Photo(frame))] == [(1, 0), (0, 2), (2, 0)]


@pytest.mark.parametrize(("name", "bulge", "error"), [("hopper", 3, 0.15), ("astronaut", 1.5, 0.13)])
def test_a_face_from_very_near_is_read_and_not_taken_for_a_profile(portrait_pixels, name, bulge, error):
    pixels = portrait_pixels if name == "hopper" else data.astronaut()
    truth = find_faces(Photo(pixels))[0].landmarks_px
    # As through an ultra-wide lens: the nose swells, and the sides of the head fall away.
    offsets = (np.dstack(np.mgrid[:800, :600][::-1]) - (300, 400)) / 260
    offsets *= (1 + bulge * (offsets**2 * (1, 0.25)).sum(2, keepdims=True)) * (1.3, 0.8)
    sources = (truth[195, :2] + offsets * eye_spacing_px(truth)).astype(np.float32)
    (found,) = find_faces(Photo(cv2.remap(pixels, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)))
    assert found.refusal is None
    back = cv2.remap(sources, found.landmarks_px[None, :, :2].astype(np.float32), None, cv2.INTER_LINEAR)[0]
    assert np.linalg.norm(back - truth[:, :2], axis=1).mean() < error * eye_spacing_px(truth)


def test_a_tiny_face_is_listed_and_refused(portrait_pixels):
    (found,) = find_faces(Photo(cv2.resize(portrait_pixels, None, fx=0.17, fy=0.17, interpolation=cv2.INTER_AREA)))
    assert "too small" in found.refusal


@pytest.mark.parametrize("name", ["chelsea", "coffee", "coins", "rocket"])
def test_things_are_not_faces(name):
    assert find_faces(Photo(getattr(data, name)())) == ()


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000, 4)])
def test_a_sliver_has_no_face(shape):
    assert find_faces(Photo(np.zeros(shape, np.uint16))) == ()


def test_threads_get_their_own_answers(portrait_pixels):
    photos = [Photo(portrait_pixels[:, left:]) for left in range(0, 80, 20)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(find_faces, photos))
    for photo, (found,) in zip(photos, together, strict=True):
        assert np.array_equal(found.landmarks_px, find_faces(photo)[0].landmarks_px)


@pytest.mark.parametrize("name", ["DETECTOR", "MESH", "SEGMENTER", "PALMS", "HAND"])
def test_a_converted_network_computes_what_mediapipe_does(portrait_pixels, name):
    """The file holds about 500 values of each output, from MediaPipe 0.10.21's own runtime on the same crop."""
    network = getattr(networks, name)
    side = network.side_px
    outputs = network(portrait_pixels[::2, ::2][:side, 128 - side // 2 : 128 + side // 2])
    found = np.concatenate([output[:: len(output) // 500 | 1] for output in outputs])
    with np.load(Path(__file__).with_name("data") / "mediapipe_outputs.npz") as expected:
        assert found == pytest.approx(expected[name], abs=5e-3)


def test_the_networks_load_silently_and_without_matplotlib():
    script = """
import sys, numpy
from super_selfie.detection.networks import DETECTOR, MESH, SEGMENTER
for network in DETECTOR, MESH, SEGMENTER:
    network(numpy.zeros((network.side_px, network.side_px, 3), "uint8"))
print("matplotlib" in sys.modules, file=sys.stderr)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.strip() == "False"


def test_a_profile_is_listed_and_refused(shared):
    (found,) = find_faces(read(next(shared.glob("data/portraits/toa-*"))))
    assert found.landmarks_px is None
    assert "profile" in found.refusal


def test_every_selfie_and_three_quarter_view_has_one_upright_face(shared):
    paths = [*shared.glob("data/selfies/*.jpg"), *shared.glob("data/london/*_0[24].jpg")]
    assert len(paths) == 32
    for path in paths:
        assert [(found.quarter_turns, found.refusal) for found in find_faces(read(path))] == [(0, None)], path.name
