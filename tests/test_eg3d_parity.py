"""The networks against outputs of the reference code, on synthetic weights built from the manifests in ../shared."""

import json
import zlib

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from super_selfie import SelfieError
from super_selfie.engines.eg3d.networks import checkpoints, encoder, volume
from super_selfie.engines.eg3d.networks.generator import Generator
from super_selfie.engines.eg3d.networks.volume import Rays, Sampling


def uniform(name, shape, scale, offset=0.0):
    draws = np.random.RandomState(zlib.crc32(name.encode())).random_sample(shape)
    return np.asarray(offset + scale * (2 * draws - 1), np.float32)


def build(entries):
    weights = {}
    for entry in entries:
        if "values" in entry:
            values = np.array(entry["values"], entry["dtype"]).reshape(entry["shape"])
        else:
            values = uniform(entry["name"], entry["shape"], entry["scale"], entry["offset"])
        assert zlib.crc32(values.tobytes()) == entry["crc32"]
        weights[entry["name"]] = torch.from_numpy(values)
    return weights


def load(path, device="cpu"):
    return {name: torch.tensor(values, device=device) for name, values in np.load(path).items() if "ray_r" not in name}


def close(found, expected, tolerance=2e-4):
    torch.testing.assert_close(found.reshape(expected.shape), expected, atol=tolerance, rtol=0)


@pytest.fixture(scope="module", autouse=True)
def full_precision():
    """CUDA's convolutions round to TF32 by default, which would hide a small error in the networks."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@pytest.fixture(scope="module")
def generator(shared, device):
    return Generator(build(json.loads((shared / "eg3d/generator_manifest.json").read_text())["entries"]), device)


@pytest.fixture(scope="module")
def golden(shared, device):
    return load(shared / "eg3d/generator_golden.npz", device)


def test_mapping(generator, golden):
    ws = torch.stack([generator.latent(z, label) for z, label in zip(golden["map_z"], golden["map_c"], strict=True)])
    close(ws[:, 0], golden["map_w"])
    ws[:, :8] = generator.mean_latent[:8].lerp(ws[:, :8], 0.7)
    close(ws, golden["map_ws_psi07_cutoff8"])


def test_backbone_and_decoder(generator, golden):
    blocks = list(generator.backbone(golden["ws"][0]))
    for x, _ in blocks:
        stride = max(1, x.shape[-1] // 8)
        close(x[:, :16, ::stride, ::stride], golden[f"b{x.shape[-1]}_x"])
    planes = blocks[-1][1]
    close(planes[..., ::15, ::15], golden["planes_s15"])
    for decode in (generator.decoder, generator.decoder.plain):
        sigma, colour = decode(volume.fold(planes), golden["points"][0])
        close(sigma, golden["points_sigma"], 2e-3)
        close(1.002 * colour - 0.001, golden["points_rgb"])


def test_super_resolution_clamps(generator, golden, device):
    features = torch.tensor(uniform("clamp_features", (1, 32, 128, 128), 400), device=device)
    image = generator.enlarge(features, golden["ws"][0], torch.zeros_like(features[:, :3]))
    close(image[..., ::7, ::7], golden["clamp_image_s7"], 5e-3)


@pytest.mark.parametrize(("case", "start", "end"), [("a", 2.25, 3.3), ("b", 0.75, 1.8)])
def test_views_and_their_gradients(generator, golden, case, start, end):
    ws, label = golden["ws"][0].clone().requires_grad_(), golden[f"{case}_c"][0].clone().requires_grad_()
    sampling = Sampling(int(golden[f"{case}_resolution"]), *golden[f"{case}_samples"].tolist())
    rays = Rays.of_label(label, sampling.side, *label.new_tensor([start, end]))
    raw = generator.render(generator.planes(ws), rays, sampling)
    image = generator.enlarge(raw.features, ws)

    close(rays.directions.view(sampling.side, -1, 3)[::9, ::9], golden[f"{case}_ray_dirs_s9"])
    close(
        rays.distances(raw.shares).view(sampling.side, sampling.side, -1)[::21, ::21],
        golden[f"{case}_sample_depths_s21"],
    )
    close(raw.opacity, golden[f"{case}_opacity"])
    close(raw.features[..., ::9, ::9], golden[f"{case}_features_s9"])
    close(raw.features[:, :3], golden[f"{case}_raw"])
    close(raw.distance, golden[f"{case}_depth"])
    close(image[..., ::7, ::7], golden[f"{case}_image_s7"])
    close(image[..., -32:, -32:], golden[f"{case}_image_corner"])
    for name, loss in {
        "image": (image - 0.25).square().mean(),
        "depth": (raw.distance - start).square().mean(),
    }.items():
        close(loss, golden[f"{case}_loss_{name}"])
        for part, found in zip(("ws", "c"), torch.autograd.grad(loss, [ws, label], retain_graph=True), strict=True):
            expected = golden[f"{case}_grad_{part}_{name}"][0]
            assert (found - expected).norm() < 2e-3 * expected.norm()


def test_encoder(shared, device):
    entries = json.loads((shared / "eg3d/triplanenet_v2_manifest.json").read_text())["latent_branch"]
    weights = {name: value.to(device) for name, value in checkpoints.under(build(entries), "psp_encoder").items()}
    golden = load(shared / "eg3d/triplanenet_v2_golden.npz", device)
    image = golden["image_u8"] / 127.5 - 1
    units = list(encoder.trunk(weights, image))
    for number in (0, 2, 6, 20, 23):
        stride = units[number].shape[-1] // 8
        close(units[number][:, :32, ::stride, ::stride], golden[f"body{number}_x"])
    close(encoder.encode(weights, image), golden["delta_ws"])
    close(encoder.encode(weights, image.flip(3)), golden["delta_ws_flipped"])


def test_tiny_checkpoint_is_read_exactly_and_draws_its_golden(shared):
    weights = checkpoints.read_generator(shared / "eg3d/tiny_eg3d.pkl")
    expected = json.loads((shared / "eg3d/tiny_eg3d_expected.json").read_text())["G_ema"]
    checksums = {name: zlib.crc32(tensor.numpy().tobytes()) for name, tensor in weights.items()}
    assert checksums == {entry["name"]: entry["crc32"] for entry in expected}

    generator, golden = Generator(weights), load(shared / "eg3d/tiny_eg3d_golden.npz")
    ws = generator.latent(golden["z"][0], golden["c"][0])
    rays = Rays.of_label(golden["c"][0], 128, *torch.tensor([2.25, 3.3]))
    raw = generator.render(generator.planes(ws), rays, Sampling())
    close(ws, golden["ws"])
    close(raw.features[:, :3, ::3, ::3], golden["raw_s3"])
    close(raw.distance[::3, ::3], golden["depth_s3"])
    close(generator.enlarge(raw.features, ws)[..., ::7, ::7], golden["image_s7"])


def test_a_checkpoint_with_other_planes_is_refused(shared, tmp_path):
    published, fixed = (
        np.eye(3, dtype="<f4")[[0, 1, 2, 0, 2, 1, *third]].tobytes() for third in ([2, 0, 1], [2, 1, 0])
    )
    (tmp_path / "fixed.pkl").write_bytes((shared / "eg3d/tiny_eg3d.pkl").read_bytes().replace(published, fixed))
    with pytest.raises(SelfieError, match="fixed_triplanes"):
        checkpoints.read_generator(tmp_path / "fixed.pkl")
