"""The optional matting network: getting its file, and using it."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from skimage import data

from benchmarks.matte import key, miss_cm2
from super_selfie import Photo, SelfieError, analyse
from super_selfie.core.photo import display, resize
from super_selfie.detection.faces import find_faces
from super_selfie.matting import modnet, modnet_file
from super_selfie.matting.separation import separate
from super_server.cli import commands
from super_server.files import read_photo

MODELS = Path(__file__).resolve().parents[1] / "build/models"


@pytest.fixture
def model():
    if not (find_spec("onnxruntime") and find_spec("huggingface_hub") and (MODELS / "modnet.onnx").is_file()):
        pytest.skip("needs `python3 install --modnet --test`, and modnet.onnx in build/models")
    return (MODELS / "modnet.onnx").read_bytes()


@pytest.fixture
def get(model, tmp_path):
    """Runs `models --get modnet` against a local hub that serves these bytes, or nothing."""

    def run(served):
        class Hub(BaseHTTPRequestHandler):
            def do_HEAD(self):
                found = served and self.path == "/Xenova/modnet/resolve/main/onnx/model.onnx"
                self.send_response(200 if found else 404)
                self.send_header("X-Repo-Commit", "0" * 40)
                self.send_header("ETag", f'"{hashlib.sha256(served).hexdigest()}"')
                self.send_header("Content-Length", str(len(served) if found else 0))
                self.end_headers()
                return found

            def do_GET(self):
                if self.do_HEAD():
                    self.wfile.write(served)

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Hub) as hub:
            threading.Thread(target=hub.serve_forever, daemon=True).start()
            environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
                "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
                "HF_HOME": str(tmp_path / "hub"),
                "NO_PROXY": "127.0.0.1",
                "SUPER_SELFIE_MODELS": str(tmp_path / "models"),
            }
            command = [sys.executable, "-c", "from super_server.cli import main; main()", "models", "--get", "modnet"]
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            hub.shutdown()
        return done, {path.name: path.read_bytes() for path in (tmp_path / "models").iterdir()}

    return run


def matte_of(pixels):
    photo = Photo(pixels)
    return separate(photo, find_faces(photo), 0).matte


def test_get_keeps_only_the_published_file_and_asks_only_once(get, model):
    for served, cause in ((b"", "could not be downloaded"), (model[:-1], "wrong checksum")):
        done, files = get(served)
        assert done.returncode == 1 and cause in done.stderr and not files
    for served in (model, b""):
        done, files = get(served)
        assert done.returncode == 0 and "in use" in done.stdout and files == {"modnet.onnx": model}


def test_a_damaged_file_is_named_and_get_mends_it(get, model, monkeypatch, tmp_path, portrait_pixels):
    monkeypatch.setenv("SUPER_SELFIE_MODELS", str(tmp_path / "models"))
    (tmp_path / "models").mkdir()
    modnet_file.path().write_bytes(model[:1000])
    with pytest.raises(SelfieError, match="models --get modnet"):
        analyse(Photo(portrait_pixels))
    assert "damaged" in CliRunner().invoke(commands, ["models"]).stdout
    assert get(model)[1] == {"modnet.onnx": model}


def test_without_its_packages_the_file_is_left_alone(monkeypatch, tmp_path, portrait_pixels):
    monkeypatch.setenv("SUPER_SELFIE_MODELS", str(tmp_path))
    monkeypatch.setattr(modnet_file, "find_spec", lambda _: None)
    assert "--get modnet" in CliRunner().invoke(commands, ["models"]).stdout
    assert "install --modnet" in CliRunner().invoke(commands, ["models", "--get", "modnet"]).stderr
    expected = matte_of(portrait_pixels)
    modnet_file.path().touch()
    assert np.array_equal(matte_of(portrait_pixels), expected)
    assert "install --modnet" in CliRunner().invoke(commands, ["models"]).stdout


def test_it_finds_the_outline_before_a_backdrop_of_like_colours(model, monkeypatch, shared):
    rgb = display(read_photo(shared / "data/london/001_03.jpg").photo, 1000)
    landmarks_px = find_faces(Photo(rgb))[0].landmarks_px
    truth, behind = key(rgb, landmarks_px), resize(data.coffee(), 1000, 1000)
    picture = np.rint(behind + (rgb - behind.astype(float)) * truth[..., None]).astype(np.uint8)
    without_cm2, _ = miss_cm2(picture, truth, landmarks_px)
    monkeypatch.setenv("SUPER_SELFIE_MODELS", str(MODELS))
    assert miss_cm2(picture, truth, landmarks_px)[0] < 0.8 * without_cm2


def test_a_person_whom_it_overlooks_is_found_without_it(monkeypatch, portrait_pixels):
    expected = matte_of(portrait_pixels)
    monkeypatch.setattr(modnet_file, "is_ready", lambda: True)
    monkeypatch.setattr(modnet, "matte", lambda rgb: np.zeros(rgb.shape[:2], np.float32))
    assert np.array_equal(matte_of(portrait_pixels), expected)


def test_telemetry_is_off_before_the_runtime_loads(model):
    script = """
import os, sys, numpy
from super_selfie.matting import modnet
def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
modnet.matte(numpy.zeros((64, 64, 3), "uint8"))
"""
    environment = os.environ | {"SUPER_SELFIE_MODELS": str(MODELS), "ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split() == ["1"]
