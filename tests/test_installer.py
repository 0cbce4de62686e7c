"""What the installer decides before it downloads anything. `.ci/run` runs a whole install."""

import os
import runpy
import subprocess
import sys
import tomllib
from contextlib import nullcontext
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
        environment = os.environ | {"PATH": str(tmp_path), "HOME": str(tmp_path)}
        environment["GIMP3_DIRECTORY"] = str(tmp_path / "profile")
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


def test_modnets_packages_come_when_asked_for_and_stay_through_an_upgrade(install, tmp_path):
    assert "modnet" not in install()[1]
    assert install("--modnet", "--eg3d")[1].count(".[eg3d,modnet]") == 1
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "super-selfie"], check=True)
    (next(tmp_path.glob("super-selfie/lib/*/site-packages")) / "onnxruntime.py").touch()
    assert install()[1].count(".[modnet]") == 1


def test_uninstalling_nothing_is_fine(install):
    done, log = install("--uninstall")
    assert done.returncode == 0 and "not installed" in done.stdout and not log


def test_the_installer_asks_for_a_python_that_the_project_supports(environments):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">={environments['PYTHON']}"


def test_flatpaks_gimp_gets_a_python_that_its_sandbox_shows(install, tmp_path):
    assert "--managed-python" not in install()[1]
    (tmp_path / ".var/app/org.gimp.GIMP").mkdir(parents=True)
    done, log = install()
    assert "could not fetch a Python" in done.stdout and sys.executable in log.splitlines()[-1]
    uv = tmp_path / "uv"
    uv.write_text(uv.read_text().replace("exit 2", '[ "$1" = python ]'))
    assert "tool install --managed-python" in install()[1]


@pytest.fixture
def environments():
    return runpy.run_path(str(ROOT / "install/environments.py"))


@pytest.mark.parametrize(
    ("system", "machine", "release", "refusal"),
    [
        ("Darwin", "arm64", "23.6.0", "macOS 15"),
        ("Darwin", "arm64", "24.0.0", None),
        ("Darwin", "x86_64", "24.1.0", "Intel"),
        ("Linux", "x86_64", "2.17", "glibc 2.28"),
        ("Linux", "armv7l", "2.36", "64-bit Arm"),
        ("Linux", "aarch64", "2.28", None),
    ],
)
def test_a_system_without_wheels_is_named(environments, monkeypatch, system, machine, release, refusal):
    for name, value in {
        "system": system,
        "machine": machine,
        "release": release,
        "libc_ver": ("glibc", release),
    }.items():
        monkeypatch.setattr(f"platform.{name}", lambda value=value: value)
    with pytest.raises(environments["InstallError"], match=refusal) if refusal else nullcontext():
        environments["check_system"]()


@pytest.mark.parametrize("python", ["win-arm64", "win32"])
def test_windows_gets_the_one_python_that_has_wheels(environments, monkeypatch, python):
    monkeypatch.setattr("sysconfig.get_platform", lambda: python)
    assert "windows-x86_64" in environments["_python_request"]()
