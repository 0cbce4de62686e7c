"""What the installer decides before it downloads anything. `.ci/run` runs a whole install."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in for uv is a shell script")


@pytest.fixture
def install(tmp_path):
    """Runs the installer with a uv that logs its arguments and fails as if offline. Returns its result and that log."""
    uv, log = tmp_path / "uv", tmp_path / "log"
    uv.write_text(f'#!/bin/sh\n[ "$2" = dir ] && echo "{tmp_path}" && exit\necho "$@" >> "{log}"\nexit 2\n')
    uv.chmod(0o755)
    log.touch()

    def run(*words):
        environment = os.environ | {"PATH": str(tmp_path), "GIMP3_DIRECTORY": str(tmp_path / "profile")}
        command = [sys.executable, ROOT / "install", *words]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True), log.read_text()

    return run


def test_a_failed_download_says_to_run_it_again(install):
    done, _ = install()
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "run the same command again" in done.stderr


def test_a_mistyped_photo_is_named_before_anything_is_installed(install):
    done, log = install("my selfie.jpg")
    assert done.returncode == 1 and "my selfie.jpg" in done.stderr and not log


def test_pytorch_comes_when_asked_for_and_stays_through_an_upgrade(install, tmp_path):
    assert "eg3d" not in install()[1]
    assert install("--eg3d")[1].count(".[eg3d]") == 1
    environment = tmp_path / "super-selfie"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    assert install()[1].count(".[eg3d]") == 1
    (next(environment.glob("lib/*/site-packages")) / "torch.py").touch()
    assert install()[1].count(".[eg3d]") == 2


def test_uninstalling_nothing_is_fine(install):
    done, log = install("--uninstall")
    assert done.returncode == 0 and "not installed" in done.stdout and not log


def test_the_installer_asks_for_the_pythons_that_the_project_supports():
    (pythons,) = re.findall(r'requires-python = (".*")', (ROOT / "pyproject.toml").read_text())
    assert f"PYTHONS = {pythons}" in (ROOT / "install" / "environments.py").read_text()
