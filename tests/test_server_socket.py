"""The standard-library client against the real pyzmq socket, with jobs that the tests control."""

import json
import os
import socket
import stat
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
import zmq

from super_link import LinkError, Pixels, connection, launcher, zmtp
from super_link.address import ADDRESS_FILE, Address
from super_link.connection import Connection
from super_link.errors import LostError
from super_link.messages import MAX_FRAME_BYTES, Message, decode, encode
from super_selfie import SelfieError
from super_server import server

PATIENCE_S = 30
ECHO = Message("echo", {"name": "Zoë 测试"}, (Pixels(3, 1, 1, "u8", b"abc"),))


class Jobs:
    """`echo` returns its request; `wait` runs until it is cancelled; `raise` fails."""

    def __init__(self):
        self.seen, self.started, self.cancelled = [], threading.Event(), threading.Event()

    def handle(self, request, progress):
        self.seen.append(request.kind)
        if request.kind == "raise":
            kinds = {"selfie": SelfieError, "memory": MemoryError, "bug": KeyError}
            raise kinds[request.fields["kind"]]("No face.")
        try:
            while request.kind == "wait":
                progress(0.25, "Waiting")
                self.started.set()
                time.sleep(0.01)
        except CancelledError:
            self.cancelled.set()
            raise
        return replace(request, following=(request,) * request.fields.get("copies", 0))


@contextmanager
def serving(folder, jobs, idle_s=600):
    ready = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(server.run_server, [folder], jobs.handle, idle_s, lambda address: ready.set())
        try:
            assert ready.wait(PATIENCE_S)
            yield running
        finally:
            launcher.stop(folder)
        running.result(PATIENCE_S)


@pytest.fixture
def jobs():
    return Jobs()


@pytest.fixture
def address(tmp_path, jobs):
    with serving(tmp_path, jobs):
        yield Address.read(tmp_path)


def ask(address, request, progress=connection.silent):
    with closing(Connection(address)) as link:
        return link.ask(request, progress)


@pytest.fixture
def dealer(address):
    with closing(zmtp.Dealer(address.port, address.secret, PATIENCE_S)) as dealer:
        yield dealer


@pytest.mark.parametrize("size", [1, 255, 256, 8192, 20_000_000])
def test_frames_of_any_size_come_back_whole(address, size):
    request = replace(ECHO, pixels=(Pixels(size, 1, 1, "u8", os.urandom(size)),) * 2)
    assert ask(address, request) == request


def test_thousands_of_messages_after_a_reply_wait_for_a_slow_reader(address):
    request = Message("echo", {"copies": 5000}, (Pixels(20_000, 1, 1, "u8", bytes(20_000)),))
    with closing(Connection(address)) as link:
        link.ask(request)
        ask(address, ECHO)  # answered only once the server has handed over the last copy
        assert all(link.next_message() == request for _ in range(5000))


def test_an_ordinary_pyzmq_client_needs_the_secret(address, jobs):
    with zmq.Context() as context, context.socket(zmq.DEALER) as stranger, context.socket(zmq.DEALER) as friend:
        friend.plain_username, friend.plain_password = zmtp.USER.encode(), address.secret.encode()
        stranger.linger = friend.linger = 0
        with stranger.get_monitor_socket(zmq.EVENT_DISCONNECTED) as dropped:
            stranger.connect(f"tcp://{zmtp.HOST}:{address.port}")
            stranger.send_multipart(encode(Message("stranger")))
            assert dropped.poll(1000 * PATIENCE_S)
            stranger.disable_monitor()
        friend.connect(f"tcp://{zmtp.HOST}:{address.port}")
        friend.send_multipart(encode(Message("hello")))
        assert friend.poll(1000 * PATIENCE_S) and decode(friend.recv_multipart()).fields == {"proof": address.proof}
    assert not jobs.seen


@pytest.mark.parametrize("secret", ["", "guess"])
def test_a_wrong_secret_is_refused(address, secret):
    with pytest.raises(LostError, match="does not answer"):
        Connection(replace(address, secret=secret))
    assert ask(address, ECHO) == ECHO


def test_the_secret_under_another_name_is_refused(address, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(LostError, match="refused"):
        patch.setattr(zmtp, "USER", "guest")
        Connection(address)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's table of sockets")
def test_the_port_is_on_loopback_and_the_secret_is_private(address, tmp_path):
    with open("/proc/net/tcp") as table:  # noqa: PTH123
        listening = [row[1] for row in map(str.split, table) if row[3] == "0A"]
    assert [local for local in listening if local.endswith(f":{address.port:04X}")] == [f"0100007F:{address.port:04X}"]
    assert stat.S_IMODE((tmp_path / ADDRESS_FILE).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        ([b""], "malformed"),
        ([b"\x80\x04not json"], "malformed"),
        ([b" " * 100_000], "malformed"),
        ([encode(ECHO)[0], b"abcd"], "malformed"),
        ([json.dumps({"protocol": 99, "kind": "echo"}).encode()], "version"),
    ],
    ids=["empty", "binary", "long header", "wrong length", "version"],
)
def test_a_bad_message_gets_an_error_and_the_next_one_works(dealer, jobs, frames, code):
    dealer.send(frames)
    assert decode(dealer.receive()).fields["code"] == code
    assert not jobs.seen
    dealer.send(encode(Message("hello")))
    assert decode(dealer.receive()).kind == "done"


def test_an_oversized_frame_ends_that_connection_at_its_first_bytes(address, dealer):
    dealer.socket.sendall(zmtp.frame_header(0, MAX_FRAME_BYTES + 1))
    with pytest.raises(ConnectionError):
        dealer.receive()
    assert ask(address, ECHO) == ECHO


@pytest.mark.parametrize(("kind", "words"), [("selfie", "^No face.$"), ("memory", "out of memory"), ("bug", "doctor")])
def test_a_failed_job_is_one_sentence(address, kind, words):
    with pytest.raises(LinkError, match=words):
        ask(address, Message("raise", {"kind": kind}))


def test_progress_arrives_and_raising_from_it_cancels_the_job(address, jobs):
    def progress(share, stage):
        if (share, stage) == (0.25, "Waiting"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ask(address, Message("wait"), progress)
    assert jobs.cancelled.wait(PATIENCE_S)


def test_a_long_job_holds_nobody_up_and_ends_when_its_client_dies(address, dealer, jobs):
    dealer.send(encode(Message("wait")))
    assert jobs.started.wait(PATIENCE_S)
    assert ask(address, ECHO) == ECHO and not jobs.cancelled.is_set()
    dealer.close()
    assert jobs.cancelled.wait(PATIENCE_S)


def test_a_client_that_dies_while_sending_leaves_no_trace(address, dealer):
    dealer.socket.sendall(zmtp.frame_header(zmtp.MORE, 1000) + b"half")
    dealer.close()
    assert ask(address, ECHO) == ECHO


def test_the_server_leaves_when_idle_but_not_during_a_job(tmp_path, jobs):
    with serving(tmp_path, jobs, idle_s=2) as running:
        until = time.monotonic() + 3

        def progress(share, stage):
            if time.monotonic() > until:
                raise CancelledError

        with pytest.raises(CancelledError):
            ask(Address.read(tmp_path), Message("wait"), progress)
        running.result(PATIENCE_S)
    assert Address.read(tmp_path) is None


def test_a_second_server_gives_way(address, tmp_path):
    with pytest.raises(server.AlreadyRunningError, match=f"process {os.getpid()}"):
        server.run_server([tmp_path], Jobs().handle, 0, print)
    assert Address.read(tmp_path) == address


def test_an_address_is_stale_unless_the_server_proves_itself(address, tmp_path):
    assert launcher.is_running(tmp_path)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    replace(address, proof="of an earlier server").write(elsewhere)
    assert not launcher.is_running(elsewhere)


@pytest.mark.parametrize("says", [b"", b"HTTP/1.1 400 Bad Request\r\n".ljust(80)], ids=["nothing", "http"])
def test_another_program_on_the_port_is_given_up_on_and_not_told_the_secret(says, monkeypatch):
    monkeypatch.setattr(connection, "HANDSHAKE_S", 0.3)
    with socket.create_server((zmtp.HOST, 0)) as other, ThreadPoolExecutor(1) as thread:
        attempt = thread.submit(Connection, Address(other.getsockname()[1], 1, "secret", "proof"))
        with other.accept()[0] as peer:
            peer.sendall(says)
            assert isinstance(attempt.exception(PATIENCE_S), LostError)
            assert peer.recv(4096) == zmtp.GREETING
