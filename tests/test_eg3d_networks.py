"""The CPU's fast paths against their plain twins, and the two loss networks against their originals."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from benchmarks.eg3d_speed import random_weights
from super_selfie.detection import faces
from super_selfie.detection.networks import Network
from super_selfie.engines.eg3d import status
from super_selfie.engines.eg3d.cpu_kernels import winograd
from super_selfie.engines.eg3d.networks import volume
from super_selfie.engines.eg3d.networks.checkpoints import under
from super_selfie.engines.eg3d.networks.facemesh import FaceMesh, region
from super_selfie.engines.eg3d.networks.generator import Generator
from super_selfie.engines.eg3d.networks.lpips import Lpips, to_image
from super_selfie.engines.eg3d.networks.stylegan import StyledConvolution
from super_selfie.errors import SelfieError


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def weights():
    return random_weights(latent=16, widest=16)


def assert_twins(fast, plain, *inputs):
    """Both give the same outputs, and the same gradients of a random mix of them."""
    inputs = [each.requires_grad_() for each in inputs]
    found, expected = fast(*inputs), plain(*inputs)
    mix = [torch.randn_like(each) for each in expected]
    found, expected = ([*outputs, *torch.autograd.grad(outputs, inputs, mix)] for outputs in (found, expected))
    for a, b in zip(found, expected, strict=True):
        assert (a - b).norm() < 1e-3 * b.norm()


@pytest.mark.parametrize(("layer", "side", "channels"), [("conv0", 64, 16), ("conv1", 128, 8)])
def test_fused_layer(weights, layer, side, channels, monkeypatch):
    stored = under(weights, f"backbone.synthesis.b128.{layer}")
    stored["bias"] = torch.randn(8)
    # One style is exactly zero, and the fused layer divides by the styles.
    stored["affine.bias"] = torch.arange(channels) / 8
    convolution = StyledConvolution(stored, doubles=layer == "conv0", noisy=True, limit=1.5)

    def plain(x, w):
        with monkeypatch.context() as patch:
            patch.setattr(winograd, "pays", lambda _: False)
            return [convolution(x, w)]

    assert_twins(lambda x, w: [convolution(x, w)], plain, torch.randn(1, channels, side, side), torch.zeros(16))


def test_fused_decoder_also_at_and_past_the_planes_edge(weights):
    decoder = volume.Decoder(under(weights, "decoder"))
    assert_twins(decoder, decoder.plain, 8 * torch.randn(2, 7, 7, 32), 1.3 * (torch.rand(1001, 3) - 0.5))


def test_weighted_sum():
    assert_twins(
        lambda w, v: [volume.WeightedSum.apply(w, v)],
        lambda w, v: [torch.einsum("rs,rsc->rc", w, v)],
        torch.rand(9, 5),
        torch.rand(9, 5, 32),
    )


def test_winograd_convolution_of_an_oblong_image():
    kernel, bias = torch.randn(5, 3, 3, 3), torch.randn(5)
    assert_twins(
        lambda x: [winograd.convolve(x, kernel, bias)],
        lambda x: [torch.conv2d(x, kernel, bias, padding=1)],
        torch.randn(1, 3, 67, 80),
    )


def test_the_path_for_gpus_leaves_no_tensor_on_the_cpu(weights):
    """PyTorch's `meta` device stands in: it has no data, but takes that path and refuses to mix devices."""
    generator = Generator(weights, "meta")
    ws, label = generator.mean_latent.clone().requires_grad_(), torch.ones(25, device="meta", requires_grad=True)
    raw = generator.render(generator.planes(ws), volume.Rays.of_label(label, 128, *label[:2]), volume.Sampling())
    generator.enlarge(raw.features, ws).sum().backward()
    assert ws.grad.shape == (14, 16) and label.grad.is_meta


def test_face_mesh_computes_what_opencv_does(portrait_pixels):
    crop = cv2.resize(portrait_pixels[70:370, 115:415], (192, 192), interpolation=cv2.INTER_AREA)
    (expected_px,) = Network("face_landmark", 192, 0, 1)(crop)
    found_px = FaceMesh()(to_image(crop, "cpu"), torch.eye(2, 3)).numpy() * 192
    assert np.abs(found_px - expected_px.reshape(468, 3)).max() < 0.01


def test_face_mesh_finds_a_tilted_face_and_its_gradient_follows_it(portrait_pixels):
    tilted = cv2.warpAffine(portrait_pixels, cv2.getRotationMatrix2D((300, 200), 20, 1), (512, 512))
    expected = (faces.landmarks(tilted)[:468, :2] + 0.5) / 512
    mesh, image, square = FaceMesh(), to_image(tilted, "cpu").requires_grad_(), torch.tensor(region(expected)).float()
    found = mesh(image, square)[:, :2]
    assert np.linalg.norm(found.detach().numpy() - expected, axis=1).mean() * 512 < 3

    (gradient,) = torch.autograd.grad(found[:, 0].mean() * 512, image)
    one_pixel_right = (image.roll(1, 3) - image.roll(-1, 3)) / 2
    assert (gradient * one_pixel_right).sum().item() == pytest.approx(1, abs=0.3)


def test_lpips_gives_the_reference_packages_value(portrait_pixels):
    first, second = portrait_pixels[130:290, 190:330], portrait_pixels[133:293, 192:332, ::-1]
    lpips = Lpips()
    assert lpips.between(first, second) == pytest.approx(0.47894, abs=1e-3)  # lpips 0.1.4, net="vgg"
    assert lpips.between(first, first) == 0


def test_the_hub_is_needed_only_until_vgg_is_cached(monkeypatch):
    def offline(*arguments):
        raise OSError

    path = status.vgg_weights()
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert status.vgg_weights() == path
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *arguments: None)
    with pytest.raises(SelfieError, match="internet connection"):
        status.vgg_weights()


def test_status_and_the_way_in_do_not_import_pytorch():
    code = (
        "import sys; from super_selfie.engines.eg3d import engine, status; status.models_report(); print(*sys.modules)"
    )
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
