"""Write an ICC profile for a colour space that a file gives as numbers. No library of ours makes one."""

import struct
from collections.abc import Sequence

import numpy as np

from super_selfie.core.photo import Array

Chromaticities = Sequence[float]
"""x and y of white, red, green and blue."""

Curve = Sequence[float]
"""Encoded value to light, as ICC's parametric curve: a gamma alone, or g, a, b, c and d."""

D50_XYZ = (0.9642, 1.0, 0.8249)
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
HEADER_BYTES = 128


def rgb_to_xyz(chromaticities: Chromaticities) -> Array:
    """(3, 3), from linear RGB to XYZ under D50."""
    white, *primaries = (np.array([x, y, 1 - x - y]) for x, y in np.reshape(chromaticities, (4, 2)))
    columns = np.transpose(primaries)
    return np.asarray(_to_d50(chromaticities) @ (columns * np.linalg.solve(columns, white / white[1])))


def _to_d50(chromaticities: Chromaticities) -> Array:
    x, y = chromaticities[:2]
    gains = (BRADFORD @ D50_XYZ) / (BRADFORD @ (x / y, 1, (1 - x - y) / y))
    return np.asarray(np.linalg.solve(BRADFORD, gains[:, None] * BRADFORD))


def make_profile(name: str, chromaticities: Chromaticities, curve: Curve, *, grey: bool) -> bytes:
    """A version 4 display profile."""
    tone = b"para" + struct.pack(">4xH2x", 0 if len(curve) == 1 else 3) + _fixed(curve)
    tags = {
        b"desc": _text(name),
        b"cprt": _text("No copyright"),
        b"wtpt": b"XYZ " + bytes(4) + _fixed(D50_XYZ),
        b"chad": b"sf32" + bytes(4) + _fixed(_to_d50(chromaticities).ravel()),
    }
    if grey:
        tags[b"kTRC"] = tone
    else:
        for letter, colorant in zip((b"r", b"g", b"b"), rgb_to_xyz(chromaticities).T, strict=True):
            tags |= {letter + b"XYZ": b"XYZ " + bytes(4) + _fixed(colorant), letter + b"TRC": tone}
    table, body, start = struct.pack(">I", len(tags)), b"", HEADER_BYTES + 4 + 12 * len(tags)
    for signature, data in tags.items():
        table += struct.pack(">4sII", signature, start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    kinds = b"mntr" + (b"GRAY" if grey else b"RGB ") + b"XYZ "
    header = struct.pack(">I4xI12s6H4s28x", start + len(body), 0x04400000, kinds, 2026, 1, 1, 0, 0, 0, b"acsp")
    return (header + _fixed(D50_XYZ)).ljust(HEADER_BYTES, b"\0") + table + body


def cicp_in(profile: bytes) -> tuple[int, int] | None:
    """The primaries and transfer function that a profile names, as those of HDR pictures do."""
    count = int.from_bytes(profile[HEADER_BYTES : HEADER_BYTES + 4], "big")
    for entry in range(HEADER_BYTES + 4, len(profile), 12)[:count]:
        at = int.from_bytes(profile[entry + 4 : entry + 8], "big")
        if profile[entry : entry + 4] == b"cicp" and at + 12 <= len(profile):
            return profile[at + 8], profile[at + 9]
    return None


def _fixed(values: Sequence[float] | Array) -> bytes:
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def _text(text: str) -> bytes:
    data = text.encode("utf-16-be")
    return b"mluc" + struct.pack(">4xII4sII", 1, 12, b"enUS", len(data), 28) + data
