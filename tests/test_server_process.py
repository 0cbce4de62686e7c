"""Real server processes with the real library: how they start, what they return, and how they may end."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

import super_link
import super_selfie
from gimp_driver import wait_for
from super_link import LinkError, Session, Subject, UnreachableError, connection, launcher, zmtp
from super_link.address import ADDRESS_FILE, Address
from super_link.errors import LostError, MalformedError, UnknownIdError
from super_link.launcher import Launch
from super_link.messages import Message
from super_selfie import Box, Edit, Photo
from super_server import recent, remote
from super_server.arrays import to_array, to_pixels

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses shell scripts, signals and /proc")
STOP_S = 60
TURN = {"yaw_deg": 10.0}
DOT = to_pixels(np.zeros((1, 1), np.uint8))


@pytest.fixture(scope="module")
def session():
    with remote.private_session() as session:
        yield session


@pytest.fixture(scope="module")
def photo(portrait_pixels):
    return Photo(np.ascontiguousarray(portrait_pixels[:480:2, 60:461:2]))


@pytest.fixture(scope="module")
def subject(photo):
    return Subject(remote.to_picture(photo))


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "Zoë 测试"
    Launch.of_this_python().write(folder)
    yield folder
    launcher.stop(folder)


def another(photo, number):
    pixels = photo.pixels.copy()
    pixels[-1, -1] = number % 256, number // 256, 7
    return Subject(remote.to_picture(Photo(pixels)))


def python_script(folder, text):
    """Have the launcher run a shell script in place of Python."""
    script = folder / "python"
    script.write_text(f"#!/bin/sh\n{text}\n")
    script.chmod(0o755)
    Launch(str(script), {}).write(folder)


def server_pid(folder):
    with closing(Session(folder)) as session:
        return session.server_pid


def processes_serving(folder):
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):  # it has just ended
            found += [int(command.parent.name)] * (os.fsencode(folder) in command.read_bytes())
    return found


def test_the_server_returns_what_the_library_does(session, photo, subject):
    portrait, edit = super_selfie.analyse(photo), Edit(**TURN)
    analysis = session.analyse(subject)
    assert [asdict(face) for face in analysis.faces] == [asdict(face) for face in portrait.faces]
    assert (analysis.chosen, analysis.engine) == (portrait.chosen, portrait.engine)
    assert np.array_equal(remote.edit_photo(session, photo, edit), super_selfie.render(portrait, edit).picture)
    assert np.array_equal(remote.edit_photo(session, photo, Edit()), photo.pixels)

    half = super_selfie.render(portrait, edit, longest_px=120)
    assert np.array_equal(to_array(session.preview(subject, TURN, 120).picture), half.picture)
    zoomed = session.preview(subject, TURN, 50, view=(20, 40, 60, 100))
    assert np.array_equal(to_array(zoomed.picture), half.picture[20:70, 10:40])
    assert np.array_equal(to_array(zoomed.mask)[..., 0], half.mask[20:70, 10:40])


def test_patches_add_up_to_the_render_and_may_be_left_unread(session, portrait_pixels):
    pixels = np.pad(portrait_pixels, ((333, 0), (411, 390), (0, 0)), "edge")
    subject = Subject(remote.to_picture(Photo(pixels)))
    with session.render_patches(subject, TURN) as abandoned:
        next(abandoned.patches)
    change = session.render(subject, TURN).change
    blocks = {"picture": pixels.copy(), "fill": np.zeros_like(pixels), "mask": np.full_like(pixels[..., :1], 255)}
    sent_px = Counter()
    with session.render_patches(subject, TURN) as result:
        for patch in result.patches:
            if patch.block != "picture":
                blocks.setdefault("warp", blocks["picture"].copy())
            blocks[patch.block][Box(*patch.box).slices] = to_array(patch.pixels)
            sent_px[patch.block] += patch.pixels.width * patch.pixels.height
    assert result.box == change.box and sent_px["warp"] < sent_px["picture"] == change.box[2] * change.box[3]
    for name, block in blocks.items():
        assert np.array_equal(block[Box(*change.box).slices], to_array(getattr(change, name))), name
    whole = {"picture": blocks["picture"], "warp": change.warp.data, "fill": change.fill.data}
    assert result.checksums == {name: zlib.crc32(data) for name, data in whole.items()}


def test_a_set_of_faces_the_gaze_and_each_keep_still_mask_reach_the_library(session, photo, subject):
    edit = Edit(**TURN, gaze="follow")
    for rows in (np.s_[:60], np.s_[-90:]):
        still = np.zeros(photo.pixels.shape[:2], np.uint8)
        still[rows] = 255
        change = session.render(replace(subject, face=frozenset({1}), keep_still=to_pixels(still)), asdict(edit)).change
        expected = super_selfie.render(super_selfie.analyse(photo, face={1}, keep_still=still), edit).picture
        assert np.array_equal(to_array(change.picture), expected[super_selfie.Box(*change.box).slices])
    with pytest.raises(LinkError, match="no face 2"):  # four numbers, yet no box
        session.analyse(replace(subject, face=frozenset({1, 2, 3, 4})))
    with pytest.raises(LinkError, match="size"):
        session.analyse(replace(subject, keep_still=to_pixels(still[1:])))


def test_a_photo_is_recognised_until_newer_ones_push_it_out(session, photo, subject):
    first = session.analyse(subject).id
    with closing(Session(session.folder)) as other:
        assert other.analyse(Subject(remote.to_picture(photo))).id == first
        assert len({first, *(other.analyse(another(photo, n)).id for n in range(recent.MAX_ANALYSES))}) > 3
    with pytest.raises(UnknownIdError):
        launcher.connect(session.folder).ask(Message("render", {"id": first, "edit": {}}))
    assert session.render(subject, TURN).change
    assert session.analyse(subject).id != first


def test_large_photos_push_out_older_ones_before_they_are_analysed(monkeypatch):
    monkeypatch.setattr(recent, "MAX_PHOTO_BYTES", 250)
    small, large = (Photo(np.zeros((side, side), np.uint8)) for side in (10, 20))
    held = recent.Recent()
    for options in ("near", "far"):
        held.add(recent.Kept((small,), options, None))
    assert held.find((small,), "near") and held.find((small,), "far")
    held.make_room([large])
    assert not held.find((small,), "far")
    held.add(kept := recent.Kept((large,), "near", None))
    assert held.get(kept.id) is kept


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        (Message("open", {"path": "photo.jpg"}), "must be one of"),
        (Message("analyse", {"photos": [{"path": "photo.jpg"}]}, (DOT,)), "unknown field `path`"),
        (Message("analyse", {"photos": [{}, {}]}, (DOT,)), "one block of pixels for each"),
        (Message("analyse", {"photos": [{}], "face": [0, 0, -5, 5]}, (DOT,)), "face"),
        (Message("analyse", {"photos": [{}], "engine": "magic"}, (DOT,)), "engine"),
        (Message("analyse", {"photos": [{}], "face": 1, "faces": [1]}, (DOT,)), "either"),
        (Message("analyse", {"photos": [{}], "keep_still": True}, (DOT,)), "keep_still"),
        (
            Message("analyse", {"photos": [{}], "keep_still": True}, (DOT, replace(DOT, channels=3, data=b"abc"))),
            "8-bit grey",
        ),
        (Message("render", {"id": "x", "edit": {"yaw": 5}}), "no yaw"),
        (Message("render", {"id": "x", "edit": {"yaw_deg": "5"}}), "yaw_deg"),
        (Message("preview", {"id": "x", "edit": {}, "longest_px": 10**9}), "longest_px"),
        (Message("blend", {}, (DOT, DOT)), "A blend needs"),
    ],
    ids=range(12),
)
def test_a_request_with_wrong_fields_is_refused_by_name(session, request_, words):
    with pytest.raises(MalformedError, match=words):
        launcher.connect(session.folder).ask(request_)


def test_the_librarys_refusals_reach_the_client(session, subject):
    with pytest.raises(LinkError, match=r"^The yaw must be between"):
        session.render(subject, {"yaw_deg": float("nan")})
    with pytest.raises(LinkError, match=r"^The picture is 32001 x 1"):
        session.analyse(Subject(replace(subject.photo, pixels=to_pixels(np.zeros((1, 32_001), np.uint8)))))


def mixed_requests(session, photo, count):
    """Returns the server's resident memory afterwards, in MB."""
    big = to_pixels(np.zeros((1000, 1000), np.uint8))
    for number in range(count):
        if number % 50 == 0:
            subject = another(photo, 1000 * count + number & 0xFFFF)
        if number % 10 == 0:
            session.render(subject, {"roll_deg": number % 30 + 1.0})
        elif number % 2:
            session.preview(subject, {"yaw_deg": number % 30} if number % 5 == 0 else {}, 64 + number % 3)
        elif number % 4:
            session.blend(big, big, big)
        else:
            with pytest.raises(MalformedError):
                session.blend(big, big, DOT)
    return int(Path(f"/proc/{session.server_pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def test_memory_stays_flat_over_500_requests_and_no_photo_reaches_the_disk(session, photo):
    settled_mb = mixed_requests(session, photo, 201)
    assert mixed_requests(session, photo, 500) < settled_mb + 60  # keeping each request would add 600 MB
    sizes = {file.name: file.stat().st_size for file in session.folder.iterdir()}
    assert sizes.keys() == {"launch.json", "server.json", "server.lock", "server.log"} and sum(sizes.values()) < 5000


def test_a_server_killed_in_a_job_is_replaced_once(folder, subject):
    killed = []

    def kill_the_first(count):
        def progress(share, stage):
            if (
                stage != "Starting the server"
                and len(killed) < count
                and (pid := Address.read(folder).pid) not in killed
            ):
                killed.append(pid)
                os.kill(pid, signal.SIGKILL)

        return progress

    with closing(Session(folder)) as session:
        with pytest.raises(LostError, match="stopped in the middle"):
            session.render(subject, TURN, kill_the_first(2))
        assert session.render(subject, TURN, kill_the_first(3)).change
        assert len(killed) == 3


def test_a_server_that_has_to_compile_says_so_in_its_progress(folder, subject, monkeypatch):
    def progress(share, stage):
        if "Compiling" in stage:
            raise KeyboardInterrupt

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "kernels"))
    with closing(Session(folder)) as session, pytest.raises(KeyboardInterrupt):
        session.render(subject, TURN, progress)


def test_a_frozen_server_is_named_instead_of_waited_for(folder, monkeypatch):
    with closing(Session(folder)) as session:
        monkeypatch.setattr(connection, "SILENCE_S", 0.5)
        pid = session.server_pid
        monkeypatch.setattr(connection, "HANDSHAKE_S", 0.2)
        os.kill(pid, signal.SIGSTOP)
        try:
            with pytest.raises(UnreachableError, match=f"end process {pid}"):
                session.blend(DOT, DOT, DOT)
        finally:
            os.kill(pid, signal.SIGKILL)


def test_a_stale_address_and_a_busy_port_give_way_to_a_new_server(folder, monkeypatch):
    monkeypatch.setattr(connection, "HANDSHAKE_S", 1.0)
    with socket.create_server((zmtp.HOST, 0)) as squatter:
        Address(squatter.getsockname()[1], 1, "secret", "proof").write(folder)
        assert server_pid(folder) == Address.read(folder).pid != 1


@pytest.mark.parametrize("text", ["", "[]", '{"port": 99999999, "pid": 1, "secret": "", "proof": ""}'])
def test_a_damaged_address_file_means_no_server(folder, text):
    (folder / ADDRESS_FILE).write_text(text)
    assert launcher.find(folder) is None


def test_two_gimps_starting_at_once_share_one_server(folder):
    with ThreadPoolExecutor(2) as gimps:
        first, second = gimps.map(server_pid, [folder] * 2)
    assert first == second == Address.read(folder).pid
    wait_for(lambda: processes_serving(folder) == [first], "the other server to give way")


def test_a_server_of_another_release_is_replaced(folder, tmp_path):
    old = shutil.copytree(Path(super_link.__file__).parent, tmp_path / "old/super_link")
    (old / "messages.py").write_text((old / "messages.py").read_text().replace("PROTOCOL = ", "PROTOCOL = -"))
    python_script(folder, f'PYTHONPATH="{old.parent}" exec "{sys.executable}" "$@"')
    with pytest.raises(LinkError, match=r"different releases.*install-plugin"):
        server_pid(folder)
    old_pid = Address.read(folder).pid
    Launch.of_this_python().write(folder)
    assert server_pid(folder) != old_pid


def test_gimps_own_python_settings_and_odd_output_do_not_stop_the_start(folder, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "/gimp/python")
    python_script(folder, f'printf "\\347"; exec "{sys.executable}" "$@"')
    assert server_pid(folder) == Address.read(folder).pid


def test_a_start_that_fails_names_the_cause(folder):
    python_script(folder, r'printf "Traceback\nImportError: fa\347ade\n" >&2; exit 1')
    with pytest.raises(UnreachableError, match=r"^The server could not start \(ImportError: fa.ade\); run .*doctor"):
        server_pid(folder)
    (folder / "python").unlink()
    with pytest.raises(UnreachableError, match="install SUPER Selfie again if it was moved"):
        server_pid(folder)


@pytest.mark.parametrize(("variable", "value"), [("FLATPAK_ID", "org.gimp.GIMP"), ("SNAP_NAME", "gimp")])
def test_a_sandboxed_gimp_tries_to_start_the_server_and_else_names_the_command(folder, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    assert server_pid(folder) == Address.read(folder).pid
    launcher.stop(folder)
    Launch("/home/Zoë/my env/bin/python", {}).write(folder)
    with pytest.raises(UnreachableError, match="run `'/home/Zoë/my env/bin/super-selfie' serve` in a terminal"):
        server_pid(folder)


def test_a_server_started_by_hand_serves_every_profile_until_it_is_stopped(tmp_path):
    folders = [tmp_path / base / "super-selfie" for base in (".config/GIMP/3.0", "snap/gimp/current/.config/GIMP/3.2")]
    for folder in folders:
        folder.parent.mkdir(parents=True)
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_CONFIG_HOME": "", "GIMP3_DIRECTORY": ""}
    command = [Path(sys.executable).with_name("super-selfie"), "serve"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "listening on 127.0.0.1" in process.stdout.readline()
            assert [server_pid(folder) for folder in folders] == [process.pid] * 2
            process.terminate()
            assert process.wait(STOP_S) == 0
        finally:
            process.kill()
    assert not any((folder / ADDRESS_FILE).exists() for folder in folders)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_that_arrives_in_a_destructor_stops_the_server(tmp_path, name):
    """Python drops an exception raised there, and pyzmq runs signal handlers whenever it frees a frame."""
    script = f"""
import os, signal
from super_server import server

class Frame:
    def __del__(self):
        signal.raise_signal(signal.{name})

server.serve(ready=lambda text: Frame())
os._exit(0)
"""
    environment = {**os.environ, "GIMP3_DIRECTORY": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, timeout=STOP_S, check=True)
    assert [file.name for file in (tmp_path / "super-selfie").iterdir()] == ["server.lock"]


def test_the_link_needs_only_the_standard_library():
    code = "import sys, json, super_link; print(json.dumps([name.partition('.')[0] for name in sys.modules]))"
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=Path(super_link.__file__).parents[1])
    assert set(json.loads(loaded)) - sys.stdlib_module_names == {"__main__", "super_link"}
