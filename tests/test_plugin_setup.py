"""Installing the plug-in into GIMP's profiles, and the doctor that finds what is wrong with them."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from super_gimp import limits
from super_link import LinkError, Session, launcher
from super_link.address import Address, server_folder
from super_link.launcher import Launch
from super_selfie import edit
from super_selfie.core import photo
from super_server import doctor, plugin, profiles


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "Zoë 测试"
    home.mkdir()
    monkeypatch.setattr(Path, "home", lambda: home)
    for name in ("GIMP3_DIRECTORY", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def profile(home, monkeypatch):
    monkeypatch.setenv("GIMP3_DIRECTORY", str(home / "my profile"))
    yield home / "my profile"
    launcher.stop(server_folder(home / "my profile"))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_plug_ins_limits_are_the_librarys():
    stated = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert stated == {name: {**vars(edit), **vars(photo)}[name] for name in stated}


@pytest.mark.parametrize(
    ("platform", "bases"),
    [
        ("linux", [".config", ".var/app/org.gimp.GIMP/config", "snap/gimp/current/.config"]),
        ("darwin", ["Library/Application Support"]),
        ("win32", ["AppData/Roaming"]),
    ],
)
def test_each_gimp_3_profile_is_found_and_no_other(home, platform, bases):
    for base in bases:
        for version in ("2.10", "3.0", "3.00", "3.02", "3.0.bak", "3.2"):
            (home / base / "GIMP" / version).mkdir(parents=True)
    expected = [home / base / "GIMP" / version for base in bases for version in ("3.0", "3.2")]
    assert profiles.find_profiles(platform) == expected


def test_without_a_profile_the_user_is_told_what_to_do(home):
    with pytest.raises(LinkError, match="start it once"):
        plugin.install()
    assert "start it once" in next(doctor.examine()).cure
    assert not any(home.iterdir())


def test_install_upgrade_and_uninstall(profile, monkeypatch):
    monkeypatch.setenv("SUPER_SELFIE_MODELS", "my models")
    (folder,) = plugin.install()
    assert folder == profile / "plug-ins/super-selfie" and os.access(folder / "super-selfie.py", os.X_OK)
    assert Launch.read(server_folder(profile)).environment["SUPER_SELFIE_MODELS"] == str(Path.cwd() / "my models")
    installed = contents(profile)
    (folder / "super_gimp/from_the_last_release.py").touch()
    (profile / "plug-ins/neighbour.py").write_bytes(b"kept")
    with closing(Session(server_folder(profile))) as session:
        assert session.server_pid

    plugin.install()
    assert Address.read(server_folder(profile)) is None, "the old server was stopped"
    assert contents(folder) == plugin.plugin_files() and installed.items() <= contents(profile).items()
    assert plugin.uninstall() == [folder]
    assert contents(profile) == {"plug-ins/neighbour.py": b"kept"}
    assert plugin.uninstall() == []


def test_an_interrupted_install_keeps_the_old_plug_in_and_finishes_when_run_again(profile, monkeypatch):
    (folder,) = plugin.install()
    whole, write = contents(profile), Path.write_bytes

    def fill_the_disk(path, data):
        write(path, data[:10])
        if path.name == "session.py":
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(LinkError, match="No space left"):
        patch.setattr(Path, "write_bytes", fill_the_disk)
        plugin.install()
    assert contents(folder) == plugin.plugin_files() and contents(profile) != whole
    plugin.install()
    assert contents(profile) == whole


def test_a_linked_plug_in_folder_is_replaced_without_touching_its_target(profile, home):
    (home / "work").mkdir()
    (home / "work/notes.txt").write_bytes(b"kept")
    (profile / "plug-ins").mkdir(parents=True)
    plugin.plugin_folder(profile).symlink_to(home / "work")
    plugin.install()
    assert contents(home / "work") == {"notes.txt": b"kept"}


def started_without_it(folder):
    (listed := folder.parents[1] / "pluginrc").write_text("(protocol-version 277)")
    os.utime(listed, (0, (folder / "super-selfie.py").stat().st_mtime + 60))


@pytest.mark.parametrize(
    ("damage", "cause", "cure"),
    [
        (lambda folder: (folder / "super-selfie.py").chmod(0o644), "not executable", "install-plugin"),
        (lambda folder: folder.rename(folder.with_name("selfie-main")), "selfie-main, because", "Delete that folder"),
        (shutil.rmtree, "not installed", "install-plugin"),
        (lambda folder: (folder / "super_link/zmtp.py").unlink(), "lacks super_link/zmtp.py", "install-plugin"),
        (lambda folder: (folder / "super_gimp/tags.py").write_text("old"), "another release", "install-plugin"),
        (started_without_it, "could not load it", "Python support"),
    ],
    ids=["mode", "folder name", "absent", "file lost", "outdated", "no python"],
)
def test_doctor_says_why_the_menu_entry_is_missing(profile, damage, cause, cure):
    damage(*plugin.install())
    finding = next(doctor.examine())
    assert cause in finding.text and cure in finding.cure


@pytest.mark.parametrize(
    ("damage", "cause", "cure"),
    [
        (lambda folder: (folder / "launch.json").write_text("{"), "does not know how to start", "install-plugin"),
        (Launch("/gone/bin/python", {}).write, "/gone/bin/python", "install SUPER Selfie again"),
        (Launch(shutil.which("false"), {}).write, "could not start (status 1)", "python3 install"),
    ],
    ids=["launch file", "moved", "broken"],
)
def test_doctor_says_why_the_server_is_unreachable(profile, damage, cause, cure):
    plugin.install()
    damage(server_folder(profile))
    (finding,) = (finding for finding in doctor.examine() if finding.cure)
    assert cause in finding.text and cure in finding.cure


def test_doctor_knows_that_flatpak_hides_the_systems_python(home, monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", "/usr")
    assert not any("Flatpak" in finding.text for finding in doctor.examine())
    (home / ".var/app/org.gimp.GIMP").mkdir(parents=True)
    assert any("Flatpak" in finding.text and finding.cure for finding in doctor.examine())


def test_doctor_works_when_opencv_cannot_load(profile, home):
    plugin.install()
    (home / "cv2.py").write_text("raise ImportError('libz.so.1: cannot open shared object file')")
    Launch(sys.executable, {"PYTHONPATH": str(home)}).write(server_folder(profile))
    command = [Path(sys.executable).with_name("super-selfie"), "doctor"]
    run = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(home)}, capture_output=True, text=True)
    assert run.returncode == 1 and "libz.so.1" in run.stdout and "Traceback" not in run.stderr


def test_doctor_finds_nothing_wrong_with_a_fresh_install_and_leaves_no_server(profile):
    plugin.install()
    findings = list(doctor.examine())
    assert not any(finding.cure for finding in findings)
    assert "loads its models" in findings[1].text and "CPU" in findings[2].text
    assert Address.read(server_folder(profile)) is None
