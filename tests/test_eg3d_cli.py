"""A real photo through the command line, with the tiny checkpoint alone in the models folder."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from super_selfie.engines.eg3d import status
from super_server.cli import commands

pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def checkpoint(shared, tmp_path, monkeypatch, portrait_pixels):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUPER_SELFIE_MODELS", str(tmp_path))
    Image.fromarray(portrait_pixels).save("me.png")
    path = tmp_path / "tiny_eg3d.pkl"
    path.write_bytes((shared / "eg3d" / path.name).read_bytes())
    return path


def rotate(options):
    return CliRunner().invoke(commands, f"rotate me.png --yaw 12 {options}", catch_exceptions=False)


def test_the_head_turns_on_the_generators_shape_and_the_corner_stays(portrait_pixels):
    result = rotate("-o eg3d.png --engine eg3d --steps 2 --mask mask.png")
    assert result.exit_code == 0 and f"eg3d on {status.device_name()}" in result.output
    assert rotate("-o head.png").exit_code == 0
    generated, default = (np.array(Image.open(name), float) for name in ("eg3d.png", "head.png"))
    face, corner = np.s_[150:300, 190:330], np.s_[:60, -60:]
    assert np.abs(generated - portrait_pixels)[face].mean() > 5 and np.abs(generated - default)[face].mean() > 2
    assert np.array_equal(generated[corner], portrait_pixels[corner])
    generated_share = 1 - np.array(Image.open("mask.png")) / 255
    assert generated_share[190:290, 160:200].mean() > 0.1  # the side that turns into view
    assert generated_share[180:200, 240:300].mean() < 0.02  # between the eyes


def test_half_a_checkpoint_gives_a_sentence_and_no_picture(checkpoint):
    checkpoint.write_bytes(checkpoint.read_bytes()[:500_000])
    result = rotate("-o out.png --engine eg3d")
    assert result.exit_code == 1 and "tiny_eg3d.pkl is cut short" in result.stderr
    assert not Path("out.png").exists()
