"""The matte and the background plate, on pictures composed here so that the truth is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data

from super_selfie.core.operators import signed_distance_px
from super_selfie.core.photo import Photo, resize
from super_selfie.detection.faces import find_faces
from super_selfie.detection.landmarks import eye_spacing_px
from super_selfie.inpainting.plate import paint_plate, plan_plate
from super_selfie.matting.cutout import Foreground, cut_out
from super_selfie.matting.opacity import soften
from super_selfie.matting.separation import separate
from super_selfie.matting.wisps import find_wisps

WIDTH, HEIGHT = 1100, 900
YS, XS = np.mgrid[:HEIGHT, :WIDTH]
BACKDROPS = {
    "white": np.full((HEIGHT, WIDTH, 3), 255, np.uint8),
    "gradient": np.dstack([60 + XS / 8, 80 + YS / 8, 220 - (XS + YS) / 16]).round().astype(np.uint8),
    "grid": np.where(((XS % 47 < 3) | (YS % 47 < 3))[..., None], 40, np.full(3, 235)).astype(np.uint8),
    "gravel": np.dstack([np.tile(data.gravel(), (2, 3))[:HEIGHT, :WIDTH]] * 3),
}


def take_apart(pixels, index=0):
    photo = Photo(pixels)
    faces = find_faces(photo)
    people = Foreground.of([separate(photo, faces, index)])
    return people, cut_out(people, np.atleast_3d(pixels)), faces[index]


def lay_over(backdrop, sitter, x, eye_px):
    """The backdrop with the sitter's eyes at (x, 400), and the sitter's true alpha."""
    _, cutout, face = sitter
    scale = eye_px / eye_spacing_px(face.landmarks_px)
    move = np.c_[np.eye(2) * scale, (x, 400) - scale * face.landmarks_px[168, :2]]
    colour, alpha = (
        cv2.warpAffine(layer, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
        for layer in (cutout.foreground, np.pad(cutout.alpha[1:, 1:-1], ((1, 0), (1, 1))))
    )
    # A clean edge: the sitter's own fuzz would be part of the truth, and no backdrop would be pure.
    alpha = cv2.GaussianBlur((cv2.medianBlur(alpha, 15) > 240).astype(np.float32), (0, 0), 1.2)[..., None]
    return np.rint(alpha * colour + (1 - alpha) * backdrop).astype(np.uint8), alpha[..., 0]


def recomposed(cutout):
    alpha = cutout.alpha[..., None] / 255
    return alpha * cutout.foreground + (1 - alpha) * cutout.plate


def grain(pixels, where):
    level = pixels[..., 1].astype(np.float32)
    return np.abs(level - cv2.GaussianBlur(level, (0, 0), 1.5))[where].mean()


@pytest.fixture(scope="module")
def sitter(portrait_pixels):
    return take_apart(portrait_pixels)


@pytest.fixture(scope="module")
def scenes(sitter):
    """For each backdrop: the picture, its true alpha, its people and its cutout. Eyes are 110 px apart."""
    pictures = {name: lay_over(backdrop, sitter, 550, 110) for name, backdrop in BACKDROPS.items()}
    return {name: (pixels, alpha, *take_apart(pixels)[:2]) for name, (pixels, alpha) in pictures.items()}


def near_head(alpha, deepest):
    """What a turn of the head may uncover: up to that many eye spacings inside its outline."""
    depth = -signed_distance_px(alpha > 0.5) / 110
    return (depth > 0) & (depth < deepest) & (YS > 300) & (YS < 600)


def test_the_matte_holds_the_hat_and_not_the_flag(sitter):
    alpha = sitter[1].alpha
    assert alpha[[50, 110, 250, 500], [260, 180, 260, 260]].tolist() == [255] * 4
    assert alpha[[60, 250, 200], [60, 80, 450]].tolist() == [0] * 3


@pytest.mark.parametrize("name", BACKDROPS)
def test_the_layers_give_back_the_picture_and_keep_to_the_person(scenes, name):
    pixels, alpha, _, cutout = scenes[name]
    outside = signed_distance_px(alpha > 0.5)
    head = (YS > 300) & (YS < 600)
    assert np.abs(cutout.alpha / 255 - alpha)[head & (abs(outside) < 10)].mean() < 0.06
    assert (cutout.alpha[head & (outside < -15)] == 255).all()
    assert not cutout.hole[signed_distance_px(cutout.alpha > 0) > 0.15 * 110].any()
    assert np.array_equal(cutout.plate[cutout.hole == 0], pixels[cutout.hole == 0])
    assert np.array_equal(cutout.foreground[cutout.alpha == 255], pixels[cutout.alpha == 255])
    assert np.abs(recomposed(cutout) - pixels)[cutout.hole > 0].mean() < 2


def test_white_stays_white(scenes):
    assert (scenes["white"][3].plate[300:] == 255).all()  # below the white top of the hat, which cannot be told apart


def test_a_gradient_runs_on_without_a_step(scenes):
    _, alpha, _, cutout = scenes["gradient"]
    error = cutout.plate.astype(int) - BACKDROPS["gradient"]
    assert np.abs(error[near_head(alpha, 0.5)]).mean() < 2
    assert np.abs(np.diff(error[300:600], axis=1)).max() <= 2


def test_a_grid_stays_straight(scenes):
    _, alpha, _, cutout = scenes["grid"]
    wrong = np.abs(cutout.plate.astype(int) - BACKDROPS["grid"]).max(2) > 100
    assert wrong[near_head(alpha, 1.3)].mean() < 0.02  # the lines are 12 % of the pixels


def test_texture_is_copied_not_blurred(scenes):
    _, alpha, _, cutout = scenes["gravel"]
    where = near_head(alpha, 1.3)
    assert 0.8 < grain(cutout.plate, where) / grain(BACKDROPS["gravel"], where) < 1.2


def test_the_edge_brings_no_halo_to_a_new_background(scenes):
    pixels, alpha, _, cutout = scenes["white"]
    on_black = cutout.foreground * (cutout.alpha[..., None] / 255)
    truth = pixels - 255 * (1 - alpha[..., None])
    edge = (alpha > 0) & (alpha < 1) & (YS > 300) & (YS < 600)
    assert (on_black - truth)[edge].mean() < 0.5 * (pixels * alpha[..., None] - truth)[edge].mean()


def test_every_size_and_every_run_shows_the_same_plate(scenes):
    pixels, _, people, cutout = scenes["gravel"]
    assert np.array_equal(take_apart(pixels)[1].plate, cutout.plate)
    wanted = resize(cutout.plate, 220, 180).astype(int)
    for width, height in (733, 600), (2200, 1800):
        plate = cut_out(people, resize(pixels, width, height)).plate
        assert np.abs(resize(plate, 220, 180) - wanted)[resize(cutout.hole, 220, 180) > 0].mean() < 0.25 * wanted.std()


@pytest.mark.parametrize("size", [(1, 1), (7, 5), (40, 3)])
def test_a_speck_of_a_preview(scenes, size):
    pixels, _, people, _ = scenes["white"]
    assert cut_out(people, resize(pixels, *size)).plate.shape == (*size[::-1], 3)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_floats_above_white_in_any_number_of_channels(scenes, channels):
    pixels, _, people, cutout = scenes["gradient"]
    pick = [0, 1, 2, 0][:channels]
    bright = cut_out(people, pixels[..., pick] * np.float32(3 / 255))
    assert bright.plate.dtype == bright.foreground.dtype == np.float32
    assert np.abs(bright.plate * 255 / 3 - cutout.plate[..., pick]).mean() < 1
    assert np.abs(recomposed(bright) * 255 / 3 - pixels[..., pick]).mean() < 1


def test_one_bad_float_does_not_spoil_the_plate(scenes):
    pixels, _, people, cutout = scenes["gradient"]
    floats = pixels / np.float32(255)
    floats[400, np.flatnonzero(cutout.hole[400])[0] - 1] = np.nan
    floats[400, 550] = np.inf
    assert np.isfinite(cut_out(people, floats).plate).mean() > 0.999


def test_a_face_that_leaves_no_background_leaves_no_ghost(portrait_pixels):
    pixels = portrait_pixels[140:315, 185:345]
    people, _, _ = take_apart(pixels)
    assert people.matte.mean() > 0.9
    plan = replace(people.plan, steps=np.zeros((1, 1, 2), np.int32))
    plate = cut_out(replace(people, plan=plan), pixels).plate
    assert grain(plate, np.s_[20:-20, 20:-20]) < 0.1 * grain(pixels, np.s_[20:-20, 20:-20])


def test_a_curl_moves_with_the_head_and_a_cable_stays():
    rgb = np.full((500, 700, 3), 220, np.uint8)
    person = np.hypot(XS - 350, YS - 300)[:500, :700] < 130
    curl = cv2.ellipse(np.zeros((500, 700), np.uint8), (205, 300), (40, 55), 0, 0, 300, 1, 2).view(bool)
    cable = cv2.line(np.zeros((500, 700), np.uint8), (350, 300), (699, 150), 1, 2).view(bool)
    rgb[person | curl | cable] = 40
    solid = np.hypot(XS - 350, YS - 300)[:500, :700] < 80
    wisps = find_wisps(rgb, person, solid, 100)
    matte = soften(rgb, person, solid, wisps, 100)
    assert matte[curl].mean() > 0.9
    assert not matte[cable & (signed_distance_px(person) > 12)].any()
    plan = plan_plate(rgb, matte, wisps.calm, 100)
    assert paint_plate(plan, rgb, rgb, plan.cover)[curl].min() > 210


def test_a_red_sign_that_a_curl_touches_is_not_hair():
    rgb = np.full((500, 700, 3), 220, np.uint8)
    radius_px = np.hypot(XS - 350, YS - 300)[:500, :700]
    rgb[radius_px < 130] = 40
    cv2.ellipse(rgb, (205, 300), (40, 55), 0, 0, 300, (40, 40, 40), 2)
    sign = np.s_[290:306, 150:166]
    rgb[sign] = 190, 30, 30
    assert not find_wisps(rgb, radius_px < 130, radius_px < 80, 100).strands[sign].any()
    rgb[sign] = 40
    assert find_wisps(rgb, radius_px < 130, radius_px < 80, 100).strands[sign].any()


def test_a_soft_edge_between_grey_tones_comes_out_as_drawn():
    """Grey makes the three channels parallel, where a careless matting Laplacian diverges into specks."""
    alpha = ((np.hypot(XS - 200, YS - 200)[:400, :400] - 120) / -6 + 0.5).clip(0, 1)
    rgb = np.rint(200 + alpha[..., None] * (-150, -100, -60)).astype(np.uint8)
    person, solid = alpha > 0.5, np.hypot(XS - 200, YS - 200)[:400, :400] < 60
    matte = soften(rgb, person, solid, find_wisps(rgb, person, solid, 100), 100)
    assert np.abs(matte - alpha).max() < 0.15


def check_pair(behind, in_front, spacing_px):
    """Two people cheek to cheek: the matte holds both without a gap, and each is told from the other."""
    pixels, far = lay_over(BACKDROPS["gradient"], behind, 400, 100)
    pixels, near = lay_over(pixels, in_front, 400 + spacing_px, 120)
    heads, photo = (near * (YS < 560), far * (1 - near) * (YS < 560)), Photo(pixels)
    for index in (0, 1):
        separation = separate(photo, find_faces(photo), index)
        matte, others = (resize(field, WIDTH, HEIGHT) for field in (separation.matte, separation.others))
        own, other = (signed_distance_px(heads[n] > 0.5) < -8 for n in (index, 1 - index))
        assert (matte[own | other] > 0.5).mean() > 0.93
        assert others[own].mean() < 0.07 and others[other].mean() > 0.9


def test_cheek_to_cheek(sitter):
    check_pair(take_apart(data.astronaut()), sitter, 260)


@pytest.mark.parametrize("names", [("portraits/kenny-*", "portraits/joseph-*"), ("london/125_03*", "london/090_03*")])
def test_cheek_to_cheek_with_real_portraits(shared, names):
    check_pair(*(take_apart(cv2.imread(str(next(shared.glob(f"data/{n}"))))[..., ::-1]) for n in names), 260)


def test_a_wide_hat_is_whole(shared):
    pixels = cv2.imread(str(next(shared.glob("data/portraits/ian-*"))))[..., ::-1]
    _, cutout, _ = take_apart(pixels)
    hat = cv2.erode((pixels[:450, :540].max(2) < 70).view(np.uint8), np.ones((5, 5))).view(bool)
    assert hat.sum() > 50_000
    assert (cutout.alpha[:450, :540][hat] == 255).mean() > 0.999
    assert cutout.plate[:450, :540][hat].min() > 90
