"""The wheel holds the whole product, and works away from the checkout."""

import os
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from matplotlib.cbook import get_sample_data

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ["super/super_selfie", "server/super_server", "server/super_link", "gimp_plugin/super-selfie/super_gimp"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def files_of(package):
    return {path.relative_to(package) for path in package.rglob("*") if "__pycache__" not in path.parts}


def test_it_carries_every_file_of_every_package(unpacked):
    for package in PACKAGES:
        assert files_of(unpacked / Path(package).name) == files_of(ROOT / package)
    assert list(unpacked.rglob("*.npz")) and list(unpacked.glob("*.dist-info/licenses/CREDITS.md"))


def test_it_installs_the_plug_in_without_the_checkout_and_leaves_nothing_to_compile(unpacked, tmp_path):
    # Without `site`, the editable install's path to the checkout is not read.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(unpacked), *site.getsitepackages()])}
    environment |= {"GIMP3_DIRECTORY": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}

    def said_by(*words):
        command = [sys.executable, "-S", "-c", "from super_server.cli import main; main()", *words]
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True).stderr

    assert said_by("install-plugin").count(b"Compiling") == 1
    plugin = tmp_path / "plug-ins" / "super-selfie"
    assert os.access(plugin / "super-selfie.py", os.X_OK) and (plugin / "super_link" / "zmtp.py").is_file()
    portrait = get_sample_data("grace_hopper.jpg", asfileobj=False)
    assert said_by("rotate", portrait, "-o", "out.jpg", "--yaw=10", "--from=30", "--to=150") == b""
