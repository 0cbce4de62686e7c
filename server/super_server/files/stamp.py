"""The stamp by which an output is known again: its role, and a checksum that any later change to the file breaks.

It lies in a block that readers of the format skip, so it does not travel into copies as a tag would.
"""

import re
import struct
import zlib
from typing import Literal

Role = Literal["result", "mask", "sheet"]

STAMP = re.compile(rb"SUPER Selfie (result|mask|sheet) +([0-9a-f]{8})")
CHUNK_CRC_BYTES = 4  # what follows the stamp in a PNG depends on it, so the checksum skips that much


def stamped(encoded: bytes, kind: str, role: Role) -> bytes:
    """A file of this format, plus the stamp."""
    blank = f"SUPER Selfie {role:7}00000000".encode()
    before, after = _around(encoded, kind, len(blank))
    stamp = blank[:-8] + _checksum(before, after)
    crc = zlib.crc32(before[-4:] + stamp) if kind == "png" else 0
    return b"".join([before, stamp, struct.pack(">I", crc), after])


def role_of(content: bytes) -> str | None:
    """None for a file that is not ours, or has been changed since."""
    for found in STAMP.finditer(content):
        if found[2] == _checksum(content[: found.start()], content[found.end() + CHUNK_CRC_BYTES :]):
            return found[1].decode()
    return None


def _checksum(before: bytes, after: bytes) -> bytes:
    return b"%08x" % zlib.crc32(after, zlib.crc32(before))


def _around(encoded: bytes, kind: str, stamp_bytes: int) -> tuple[bytes, bytes]:
    """The file up to the end of a new block's header, and the file after that block."""
    size = stamp_bytes + CHUNK_CRC_BYTES
    match kind:
        case "jpeg":  # APP15, after the other application segments
            at = 2
            while encoded[at + 1] & 0xF0 == 0xE0:
                at += 2 + int.from_bytes(encoded[at + 2 : at + 4], "big")
            return encoded[:at] + struct.pack(">HH", 0xFFEF, 2 + size), encoded[at:]
        case "png":  # a private chunk that editors may not copy, before IEND
            return encoded[:-12] + struct.pack(">I4s", stamp_bytes, b"suPR"), encoded[-12:]
        case "webp":
            riff = struct.pack("<4sI", b"RIFF", len(encoded) + size)
            return riff + encoded[8:] + struct.pack("<4sI", b"SUPR", size), b""
        case "heic" | "avif":
            return encoded + struct.pack(">I4s", 8 + size, b"free"), b""
        case _:  # a TIFF reader goes only where an offset points
            return encoded, b""
