"""A ZeroMQ DEALER on a plain socket (ZMTP 3.0, PLAIN), because most builds of GIMP cannot load pyzmq."""

import socket
import struct
from collections.abc import Sequence
from typing import BinaryIO

from .messages import MAX_FRAME_BYTES, Frame

HOST = "127.0.0.1"
USER = "super-selfie"

MORE, LONG, COMMAND = 1, 2, 4
GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x00PLAIN").ljust(64, b"\0")
MAX_COMMAND_BYTES = 1 << 16


def frame_header(flags: int, size: int) -> bytes:
    return struct.pack(">BQ", flags | LONG, size) if size > 255 else bytes([flags, size])


def read_frame(stream: BinaryIO) -> tuple[int, bytes]:
    """The next frame's flags and body."""
    flags = _read_exactly(stream, 1)[0]
    size = int.from_bytes(_read_exactly(stream, 8 if flags & LONG else 1), "big")
    if flags > MORE | LONG | COMMAND or size > (MAX_COMMAND_BYTES if flags & COMMAND else MAX_FRAME_BYTES):
        raise ConnectionError("the reply is not ZeroMQ")
    return flags, _read_exactly(stream, size)


def read_message(stream: BinaryIO) -> list[bytes]:
    frames = []
    while True:
        flags, body = read_frame(stream)
        if not flags & COMMAND:
            frames.append(body)
            if not flags & MORE:
                return frames


def _read_exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise ConnectionError("the connection was closed")
    return data


def _short_string(text: str) -> bytes:
    data = text.encode()
    return bytes([len(data)]) + data


class Dealer:
    """One connection to a ROUTER on this machine. Every failure is an OSError, after which it is unusable."""

    def __init__(self, port: int, password: str, timeout_s: float) -> None:
        self.socket = socket.create_connection((HOST, port), timeout_s)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self.socket.makefile("rb")
        try:
            self._shake_hands(password)
        except OSError:
            self.close()
            raise

    def send(self, frames: Sequence[Frame]) -> None:
        for number, frame in enumerate(frames, 1):
            self._send_frame(MORE if number < len(frames) else 0, frame)

    def receive(self) -> list[bytes]:
        return read_message(self._stream)

    def close(self) -> None:
        self._stream.close()
        self.socket.close()

    def _shake_hands(self, password: str) -> None:
        self.socket.sendall(GREETING)
        greeting = _read_exactly(self._stream, len(GREETING))
        if greeting[0] != GREETING[0] or greeting[12:32] != GREETING[12:32]:
            raise ConnectionError("another program has the port")
        self._command("HELLO", _short_string(USER) + _short_string(password), "WELCOME")
        self._command("INITIATE", _short_string("Socket-Type") + struct.pack(">I", 6) + b"DEALER", "READY")

    def _command(self, name: str, body: bytes, answer: str) -> None:
        self._send_frame(COMMAND, _short_string(name) + body)
        if not read_frame(self._stream)[1].startswith(_short_string(answer)):
            raise ConnectionError("the secret was refused")

    def _send_frame(self, flags: int, body: Frame) -> None:
        self.socket.sendall(frame_header(flags, len(body)))
        self.socket.sendall(body)
