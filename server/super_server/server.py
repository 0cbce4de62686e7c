"""The server's socket and lifetime. Jobs run on other threads, so the socket always answers."""

import logging
import math
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import filelock
import zmq

import super_selfie
from super_link.address import ADDRESS_FILE, Address, server_folder
from super_link.connection import Progress
from super_link.errors import ERROR_OF_CODE, LinkError
from super_link.launcher import EXIT_ALREADY_RUNNING
from super_link.messages import MAX_FRAME_BYTES, Message, decode, encode
from super_link.zmtp import HOST, USER
from super_selfie.engines.eg3d import configure_torch
from super_selfie.errors import SelfieError

from . import system
from .jobs import Jobs
from .profiles import find_profiles, spare_folder

IDLE_S = 15 * 60.0
REPORT_S = 0.1
WORKERS = 3
ZAP_ENDPOINT = "inproc://zeromq.zap.01"  # where ZeroMQ asks whether to admit a client
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

Handler = Callable[[Message, Progress], Message]


class AlreadyRunningError(LinkError):
    """Another server has the folder."""


class Job:
    """One request on its way through a worker thread."""

    def __init__(self, client: bytes) -> None:
        self.client = client
        self.report = Message("progress", {"share": 0.0, "stage": "Loading the models"})
        self.cancelled = False

    def progress(self, share: float, stage: str) -> None:
        if self.cancelled:
            raise CancelledError
        self.report = Message("progress", {"share": float(share), "stage": stage})

    def run(self, handler: Handler, request: Message) -> Message:
        try:
            if self.cancelled:
                raise CancelledError
            return handler(request, self.progress)
        except Exception as error:
            return error_reply(error)


def error_reply(error: Exception) -> Message:
    code = next((code for code, kind in ERROR_OF_CODE.items() if isinstance(error, kind)), "failed")
    if isinstance(error, SelfieError | LinkError | CancelledError):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "The computer ran out of memory; close other programs or scale the picture down."
    else:
        logging.error("A job failed", exc_info=error)
        cause = str(error).strip().partition("\n")[0][:200]
        text = system.complaint() or f"The server failed ({type(error).__name__}: {cause}); run `super-selfie doctor`."
    return Message("error", {"code": code, "message": text})


class Server:
    """Passes requests from an open ROUTER to the workers, and their progress and replies back."""

    def __init__(self, router: zmq.Socket[bytes], zap: zmq.Socket[bytes], address: Address, handler: Handler) -> None:
        self._router, self._zap, self._address, self._handler = router, zap, address, handler
        self._jobs: dict[Future[Message], Job] = {}
        self._workers = ThreadPoolExecutor(WORKERS)
        self._bell, self._bell_pull = socket.socketpair()  # ZeroMQ sockets belong to one thread, so workers ring
        self._quitter: bytes | None = None
        self._stopped = False

    def run(self, idle_s: float) -> None:
        """Return when stopped or told to quit, or after `idle_s` without a request."""
        poller = zmq.Poller()
        poller.register(self._router, zmq.POLLIN)
        poller.register(self._zap, zmq.POLLIN)
        poller.register(self._bell.fileno(), zmq.POLLIN)
        active_at = reported_at = time.monotonic()
        while not (self._stopped or self._quitter) and time.monotonic() - active_at < idle_s:
            ready = dict(poller.poll(round(1000 * REPORT_S) if self._jobs else 1000))
            if ready or self._jobs:
                active_at = time.monotonic()
            if self._zap in ready:
                self._authenticate()
            if self._router in ready:
                self._receive()
            if self._bell.fileno() in ready:
                self._bell.recv(4096)
                self._send_replies()
            if time.monotonic() - reported_at >= REPORT_S:
                reported_at = time.monotonic()
                for job in self._jobs.values():
                    job.cancelled = job.cancelled or not self._send(job.client, job.report)

    def stop(self) -> None:
        """For a signal handler, which must not raise: Python drops an exception that lands in a destructor."""
        self._stopped = True
        self._ring()

    def close(self) -> None:
        for job in self._jobs.values():
            job.cancelled = True
        self._workers.shutdown(wait=False, cancel_futures=True)
        self._bell.close()
        self._bell_pull.close()
        if self._quitter:
            self._send(self._quitter, Message("done"))

    def _authenticate(self) -> None:
        """Answered here because pyzmq's authenticator needs an event loop that is not the default on Windows."""
        version, request_id, _domain, _peer, _identity, mechanism, *credentials = self._zap.recv_multipart()
        admitted = (mechanism, *credentials[:-1]) == (b"PLAIN", USER.encode()) and secrets.compare_digest(
            credentials[-1], self._address.secret.encode()
        )
        self._zap.send_multipart([version, request_id, b"200" if admitted else b"400", b"", b"", b""])

    def _receive(self) -> None:
        sender, *frames = self._router.recv_multipart(copy=False)
        client = sender.bytes
        try:
            request = decode([frame.buffer for frame in frames])
        except LinkError as error:
            self._send(client, error_reply(error))
            return
        if request.kind == "hello":
            self._send(client, Message("done", {"proof": self._address.proof}))
        elif request.kind == "quit":
            self._quitter = client
        else:
            job = Job(client)
            future = self._workers.submit(job.run, self._handler, request)
            self._jobs[future] = job
            future.add_done_callback(lambda future: self._ring())

    def _ring(self) -> None:
        with suppress(OSError):  # the server has closed
            self._bell_pull.send(b"!")

    def _send_replies(self) -> None:
        for future in [future for future in self._jobs if future.done()]:
            client, reply = self._jobs.pop(future).client, future.result()
            for message in (reply, *reply.following):
                self._send(client, message)

    def _send(self, client: bytes, message: Message) -> bool:
        """False if the client has gone."""
        try:
            self._router.send_multipart([client, *encode(message)], zmq.DONTWAIT, copy=False)
        except zmq.ZMQError:
            return False
        return True


@contextmanager
def _listen() -> Iterator[tuple[zmq.Socket[bytes], zmq.Socket[bytes], Address]]:
    """A ROUTER on a free loopback port, the socket on which it asks whom to admit, and an address with a new secret."""
    with zmq.Context() as context, context.socket(zmq.REP) as zap, context.socket(zmq.ROUTER) as router:
        zap.linger = 0
        zap.bind(ZAP_ENDPOINT)
        router.plain_server = True
        router.router_mandatory = True  # a send to a client that left fails, which cancels its job
        router.maxmsgsize = MAX_FRAME_BYTES
        router.sndhwm = 0  # a large picture has more patches than ZeroMQ would queue
        router.linger = 500
        router.bind(f"tcp://{HOST}:*")
        port = int(router.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        yield router, zap, Address(port, os.getpid(), secrets.token_hex(32), secrets.token_hex(32))


@contextmanager
def _claim(folders: Sequence[Path], address: Address) -> Iterator[None]:
    """Publish the address in each folder that has no server. The system frees a lock when its holder dies."""
    with ExitStack() as stack:
        taken = []
        for folder in folders:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(folder / "server.lock", timeout=0))
                address.write(folder)
                stack.callback((folder / ADDRESS_FILE).unlink, missing_ok=True)
            except filelock.Timeout:
                taken.append(Address.read(folder))
            except OSError as error:
                raise LinkError(f"The server cannot write to {folder} ({error.strerror}); make it writable.") from error
        if len(taken) == len(folders):
            process = f"process {taken[0].pid}" if taken[0] else "the Python process that runs super_server"
            raise AlreadyRunningError(f"A server is already running; if it does not answer, end {process}.")
        yield


def run_server(
    folders: Sequence[Path],
    handler: Handler,
    idle_s: float,
    ready: Callable[[Address], object],
    stop_signals: Sequence[signal.Signals] = (),
) -> None:
    """Serve these folders until signalled, told to quit or idle. Only the main thread can take signals."""
    with _listen() as (router, zap, address), closing(Server(router, zap, address, handler)) as server:
        for number in stop_signals:
            signal.signal(number, lambda number, frame: server.stop())
        with _claim(folders, address):
            ready(address)
            server.run(idle_s)


def serve(ready: Callable[[str], object] = print) -> None:
    """A server started by hand: it serves every GIMP profile, and stays until it is stopped."""

    def announce(address: Address) -> None:
        ready(f"The server is listening on {HOST}:{address.port}; GIMP will find it. Ctrl+C stops it.")
        threading.Thread(target=lambda: super_selfie.warm_up(), daemon=True).start()  # nobody is waiting yet

    folders = [server_folder(profile) for profile in find_profiles()] or [spare_folder()]
    run_server(folders, Jobs().handle, math.inf, announce, STOP_SIGNALS)


def main() -> None:
    """A server started by the launcher, which shows the user the last line that a failed start printed."""
    configure_torch()
    try:
        run_server([Path(sys.argv[1])], Jobs().handle, IDLE_S, lambda address: None, STOP_SIGNALS)
    except LinkError as error:
        print(error, file=sys.stderr)
        sys.exit(EXIT_ALREADY_RUNNING if isinstance(error, AlreadyRunningError) else 1)
    os._exit(0)  # a worker that cannot be cancelled would keep the installation's files open


if __name__ == "__main__":
    main()
