"""The PNG chunks that libvips leaves alone: colour tags and text."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_END = 33
MAX_TEXT_BYTES = 1 << 22


def chunks(encoded: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The name and data of each; none if this is not a PNG."""
    at = len(SIGNATURE) if encoded.startswith(SIGNATURE) else len(encoded)
    while at + 12 <= len(encoded):
        size, name = struct.unpack_from(">I4s", encoded, at)
        yield name, memoryview(encoded)[at + 8 : at + 8 + size]
        at += 12 + size


def read_texts(encoded: bytes) -> dict[str, str]:
    """By keyword. A damaged one is left out."""
    texts = {}
    for name, data in chunks(encoded):
        if name in (b"tEXt", b"zTXt", b"iTXt"):
            with suppress(ValueError, IndexError, zlib.error):
                keyword, body = bytes(data).split(b"\0", 1)
                if name == b"iTXt":
                    packed, body = bool(body[0]), body[2:].split(b"\0", 2)[2]
                else:
                    packed, body = name == b"zTXt", body[name == b"zTXt" :]
                body = zlib.decompressobj().decompress(body, MAX_TEXT_BYTES) if packed else body
                texts[keyword.decode("latin-1")] = body.decode("utf-8" if name == b"iTXt" else "latin-1")
    return texts


def with_chunks(encoded: bytes, texts: Mapping[str, str], cicp: tuple[int, int] | None) -> bytes:
    added = [_chunk(b"cICP", bytes([*cicp, 0, 1]))] if cicp else []
    for keyword, text in texts.items():
        try:
            added.append(_chunk(b"tEXt", f"{keyword}\0{text}".encode("latin-1")))
        except UnicodeEncodeError:
            added.append(_chunk(b"iTXt", keyword.encode("latin-1") + bytes(5) + text.encode()))
    return b"".join([encoded[:HEADER_END], *added, encoded[HEADER_END:]])


def _chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
