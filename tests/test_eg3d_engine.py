"""Cameras, inversion, views and faults of the eg3d engine, on small generators."""

import os
import pickle
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from benchmarks.eg3d_speed import random_weights
from super_selfie.core.photo import Photo
from super_selfie.detection import faces
from super_selfie.engines.eg3d import engine, head, status
from super_selfie.engines.eg3d.framing import CM_PER_UNIT, Crop, CropCamera
from super_selfie.engines.eg3d.head import GeneratedHead
from super_selfie.engines.eg3d.inversion import Inverted, PhotoLoss, optimise, starting_distance_cm
from super_selfie.engines.eg3d.networks import checkpoints, encoder
from super_selfie.engines.eg3d.networks.generator import Generator
from super_selfie.engines.eg3d.networks.volume import Sampling
from super_selfie.errors import SelfieError
from super_selfie.geometry.camera import Camera, Pose, aim, turn
from super_selfie.progress import silent

CAMERA = Camera(600, (330.0, 370.0), 600, 800)
POSE = Pose(turn(8, -4, 3), np.array([2.0, -3.0, 28.0]))
COARSE = Sampling(32, 16, 16)


def doubles(*values):
    return torch.tensor(values, dtype=torch.float64).squeeze()


def degrees_between(first, second):
    return np.degrees(np.arccos(min(1, (np.trace(first.rotation.T @ second.rotation) - 1) / 2)))


@pytest.fixture(scope="module")
def landmarks_px(portrait_pixels):
    return faces.landmarks(portrait_pixels)


@pytest.fixture(scope="module")
def weights():
    return random_weights(latent=16, widest=8)


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.setenv("SUPER_SELFIE_MODELS", str(tmp_path))
    return tmp_path


@pytest.fixture
def invert(models, portrait_pixels, landmarks_px, monkeypatch):
    monkeypatch.setattr(head, "Sampling", lambda: COARSE)
    camera = Camera.of_lens(80, 512, 600)
    pose = Pose(np.eye(3), camera.lift(landmarks_px[[468, 473], :2].mean(0), 120.0))

    def run(steps=2, distance_known=False, progress=silent):
        arguments = (Photo(portrait_pixels), landmarks_px, camera, pose)
        return engine.invert(*arguments, distance_known=distance_known, steps=steps, progress=progress)

    run.pose = pose
    return run


def test_the_training_camera_comes_out_of_our_frames():
    """2.7 from the origin, looking at it, with the eyes at (0, 0.08, 0.186)."""
    camera = Camera(4.2647 * 512, (255.5, 255.5), 512, 512)
    pose = Pose(np.eye(3), np.array([0, -0.08, 2.7 - 0.186]) * CM_PER_UNIT)
    rays = CropCamera.of(camera, pose).rays(Crop(0, 0, 512), 2, "cpu")
    assert rays.origin.tolist() == pytest.approx([0, 0, 2.7], abs=1e-6)
    assert (rays.directions[1] / -rays.directions[1, 2]).tolist() == pytest.approx([0.25 / 4.2647] * 2 + [-1])
    assert [rays.start, rays.start + rays.length] == pytest.approx([2.25, 3.3])
    crop = Crop.of_head(camera, pose, CM_PER_UNIT)
    assert (crop.x, crop.y, crop.side_px) == pytest.approx((0, 0, 512), abs=12)


def test_depth_changes_only_the_perspective():
    camera, pose, _ = (
        CropCamera.of(CAMERA, POSE).moved(doubles(0, 0, 0), doubles(0, 0), doubles(1), doubles(0)).settled()
    )
    assert camera.focal_px / 600 == pytest.approx(np.e) == pose.eyes_cm[2] / 28
    assert camera.project(pose.eyes_cm) == pytest.approx(CAMERA.project(POSE.eyes_cm))
    assert pose.angles_deg == pytest.approx(POSE.angles_deg)


@pytest.mark.parametrize(("estimate_cm", "start_cm"), [(200, 100), (100, 50), (60, 46), (25, 25)])
def test_the_start_is_halved_down_to_selfie_range(estimate_cm, start_cm):
    assert starting_distance_cm(estimate_cm) == start_cm


def test_the_crop_puts_the_eyes_where_training_did(landmarks_px):
    eyes_px = Crop.of_landmarks(landmarks_px).shares(landmarks_px[[468, 473], :2]) * 512
    assert eyes_px == pytest.approx(np.array([[188, 192], [324, 192]]), abs=16)


@pytest.mark.parametrize("side_px", [200.5, 1500.0])
def test_a_crop_past_the_photos_edge_is_black_there_and_exact_elsewhere(side_px):
    ramps = (np.indices((900, 700)).T * 65535 / 900).astype(np.uint16)
    photo = Photo(np.dstack([ramps, ramps[..., 0]]))
    crop = Crop(-40.3, 600.2, side_px)
    pixels, inside = crop.cut(photo)
    where_px = crop.camera(CAMERA).lift(np.indices((512, 512)).T, 1.0)
    where_px = CAMERA.project(where_px)
    assert np.array_equal(inside, ((where_px > -0.5) & (where_px < (899.5, 699.5))).all(2))
    assert np.abs(pixels[..., :2] - where_px * 255 / 900)[inside].max() < 1.5
    assert not pixels[~inside].any()


@pytest.mark.parametrize(
    ("camera", "pose"),
    [(CAMERA, POSE), (Camera(900, (-40.0, 50.0), 150, 120), Pose(turn(-25, 10, 30), np.array([20.0, 0, 150])))],
)
def test_a_view_of_a_ball_before_a_wall(weights, camera, pose):
    """The ball is 6 cm in radius and off centre in every axis, so any mirrored or swapped axis moves it."""
    centre_cm = np.array([1.0, 2.0, 5.0])
    centre = torch.tensor([0, 0.08, 0.186]) + torch.tensor(centre_cm * (1, -1, -1) / CM_PER_UNIT).float()

    def decoder(planes, points):
        depth = 6 / CM_PER_UNIT - (points - centre).norm(dim=-1)
        sigma = torch.where((depth > 0) | (points[..., 2] < -0.4), 2000.0, -50.0)
        return sigma, (depth > -0.1).float()[..., None].repeat(1, 1, 32)

    generator = Generator(weights)
    generator.decoder = decoder
    ball = GeneratedHead(generator, Inverted(None, torch.zeros(1), CropCamera.of(CAMERA, POSE)), Sampling(96, 48, 24))
    view = ball.view(camera, pose, quick=True)

    sight = camera.lift(np.indices((camera.width, camera.height)).T, 1.0)
    unit = sight / np.linalg.norm(sight, axis=2, keepdims=True)
    along_cm = unit @ pose.to_camera(centre_cm)
    miss_cm = np.linalg.norm(unit * along_cm[..., None] - pose.to_camera(centre_cm), axis=2)
    on, off = miss_cm < 5.5, miss_cm > 6.6
    depth_cm = (along_cm[on] - np.sqrt(36 - miss_cm[on] ** 2)) * unit[on][:, 2]
    assert np.abs(view.depth_cm[on] - depth_cm).max() < 0.4
    assert view.alpha[on].min() > 0.99 and view.colour[on].min() > 0.95 and view.alpha[off].max() < 0.01
    assert view.colour.shape == (camera.height, camera.width, 3)
    assert {view.colour.dtype, view.depth_cm.dtype, view.alpha.dtype} == {np.dtype("float32")}


def test_inversion_recovers_a_near_camera_and_the_edit_matches_the_truth(shared, landmarks_px, device):
    generator = Generator(checkpoints.read_generator(shared / "eg3d/tiny_eg3d.pkl"), device)
    random = torch.Generator().manual_seed(0)
    ws = generator.latent(torch.randn(16, generator=random).to(device), torch.zeros(25, device=device))
    truth = Inverted(ws, generator.planes(ws), CropCamera.of(CAMERA, POSE))
    crop = Crop.of_head(CAMERA, POSE, CM_PER_UNIT)
    picture = generator.enlarge(generator.render(truth.planes, truth.shot.rays(crop, 32, device), COARSE).features, ws)

    start = truth.shot.moved(doubles(0.04, -0.05, 0.02), doubles(0.4, -0.3), doubles(0.3), doubles(0))
    landmarks = Crop.of_landmarks(landmarks_px).shares(landmarks_px[:, :2])
    loss = PhotoLoss(picture, torch.ones(512, 512, dtype=torch.bool, device=device), landmarks, lpips_px=64)
    noisy = ws + 0.03 * torch.randn(ws.shape, generator=random).to(device)
    found = optimise(
        generator, noisy, start, crop, loss, distance_known=False, steps=200, progress=silent, sampling=COARSE
    )
    found, truth = GeneratedHead(generator, found, COARSE), GeneratedHead(generator, truth, COARSE)
    assert degrees_between(found.pose, POSE) < 0.7  # from 3.7
    assert found.pose.distance_cm == pytest.approx(POSE.distance_cm, rel=0.08)  # from 35 % too far

    def edited(subject):
        """Backed away to 150 cm and turned by 10 degrees."""
        eyes_cm = subject.pose.eyes_cm * (1, 1, 150 / subject.pose.eyes_cm[2])
        camera = replace(subject.camera, focal_px=subject.camera.focal_px * 150 / subject.pose.eyes_cm[2])
        rotation = aim(eyes_cm) @ turn(10, 0, 0) @ aim(subject.pose.eyes_cm).T @ subject.pose.rotation
        return subject.view(camera, Pose(rotation, eyes_cm), quick=False)

    wanted, untouched = edited(truth), truth.view(CAMERA, POSE, quick=False)
    seen = (wanted.alpha > 0.5) & (untouched.alpha > 0.5)
    psnr = [-10 * np.log10(np.mean((view.colour - wanted.colour)[seen] ** 2)) for view in (untouched, edited(found))]
    assert psnr[1] > psnr[0] + 5


def test_a_photo_inverts_the_same_way_twice_and_a_known_distance_is_held(models, weights, invert):
    torch.save({"G_ema": weights}, models / status.ENCODER_MEAN)
    shares = []
    first, second = invert(distance_known=True, progress=lambda share, _: shares.append(share)), invert(2, True)
    assert shares == [0, 0, 0.5] and first.device == status.device_name()
    assert first.pose.eyes_cm[2] == invert.pose.eyes_cm[2] and degrees_between(first.pose, invert.pose) > 0.1
    views = [each.view(CAMERA, POSE, quick=False) for each in (first, second)]
    assert np.array_equal(views[0].colour, views[1].colour)
    assert np.array_equal(views[0].depth_cm, first.view(CAMERA, POSE, quick=True).depth_cm)
    assert not views[0].alpha[:50].any() and views[0].alpha.any()
    assert invert(0).pose.distance_cm == pytest.approx(60, abs=1)


def test_cancelling_stops_the_inversion(models, weights, invert):
    def cancel(share, stage):
        if share > 0:
            raise InterruptedError

    torch.save({"G_ema": weights}, models / status.ENCODER_MEAN)
    with pytest.raises(InterruptedError):
        invert(1000, progress=cancel)


@pytest.mark.parametrize("stored_mean", [None, 3.0])
def test_the_encoder_comes_with_its_own_generator_and_mean(models, weights, invert, stored_mean, monkeypatch):
    state = {f"decoder.{name}": value for name, value in weights.items()} | {"psp_encoder.step": torch.ones(14, 16)}
    torch.save({"state_dict": state, "opts": {"n_styles": 14}, "step": 1}, models / status.ENCODER)
    (models / status.GENERATORS[0]).write_bytes(b"never read")
    if stored_mean:
        torch.save({"latent_avg": torch.full((16,), stored_mean)}, models / status.ENCODER_MEAN)
    monkeypatch.setattr(encoder, "encode", lambda weights, image: weights["step"] * image.shape[-1])
    assert invert(0)._inverted.ws.unique().tolist() == [256 + (stored_mean or 0)]
    assert f"not used {status.GENERATORS[0]}" in status.models_report()


def test_the_tiny_checkpoint_alone_is_enough(shared, models, invert):
    (models / "tiny_eg3d.pkl").write_bytes((shared / "eg3d/tiny_eg3d.pkl").read_bytes())
    assert "in use   tiny_eg3d.pkl" in status.models_report() and "non-commercial" in status.models_report()
    assert invert().view(CAMERA, POSE, quick=True).alpha.any()


def test_what_is_missing_is_named(invert, monkeypatch):
    with pytest.raises(SelfieError, match=r"needs a checkpoint in .*super-selfie models"):
        invert()
    monkeypatch.setattr(status, "find_spec", lambda name: None)
    with pytest.raises(SelfieError, match="install --eg3d"):
        invert()


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
@pytest.mark.parametrize("name", [status.GENERATORS[0], status.ENCODER_MEAN])
def test_a_truncated_file_is_named(request, models, weights, invert, name, share):
    if name.endswith(".pth"):
        torch.save({"G_ema": weights}, models / name)
    else:
        (models / name).write_bytes((request.getfixturevalue("shared") / "eg3d/tiny_eg3d.pkl").read_bytes())
    os.truncate(models / name, int((models / name).stat().st_size * share))
    with pytest.raises(SelfieError, match=f"{name} is cut short"):
        invert()


class Call:
    """Pickles as a call of a function."""

    def __init__(self, function, *arguments):
        self.call = (function, arguments)

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("where", ["pickle", "storage inside a pickle", "archive"])
def test_code_in_a_checkpoint_is_refused(models, invert, where):
    proof = models / "ran"
    code = Call(os.mkdir, str(proof))
    if where == "archive":
        torch.save({"G_ema": code}, models / status.ENCODER_MEAN)
    else:
        payload = code if where == "pickle" else Call(torch.storage._load_from_bytes, pickle.dumps(code, 2))
        (models / status.GENERATORS[0]).write_bytes(pickle.dumps({"G_ema": payload}))
    with pytest.raises(SelfieError, match="published checkpoint"):
        invert()
    assert not proof.exists()


@pytest.mark.parametrize(
    "name", ["backbone.synthesis.b128.conv1.bias", "decoder.net.0.bias", "superresolution.block1.conv0.bias"]
)
def test_a_nan_is_an_error(models, weights, invert, name):
    torch.save({"G_ema": weights | {name: weights[name] * torch.nan}}, models / status.ENCODER_MEAN)
    for attempt in (invert, lambda: invert(0).view(CAMERA, POSE, quick=False)):
        with pytest.raises(SelfieError, match="not numbers"):
            attempt()


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory"), MemoryError()]
)
@pytest.mark.parametrize("stage", ["__init__", "render"])
def test_too_little_memory_is_an_error(models, weights, invert, error, stage, monkeypatch):
    def fail(*arguments):
        raise error

    torch.save({"G_ema": weights}, models / status.ENCODER_MEAN)
    monkeypatch.setattr(Generator, stage, fail)
    with pytest.raises(SelfieError, match="ran out of memory"):
        invert()
