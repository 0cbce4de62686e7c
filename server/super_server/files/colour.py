"""What a file's pixel values mean, however the file says so; and HDR for the formats that cannot say it."""

import struct
from dataclasses import dataclass

import numpy as np

from super_selfie.core.photo import Array, to_srgb, white
from super_selfie.errors import SelfieError

from . import png
from .icc import Chromaticities, Curve, cicp_in, make_profile, rgb_to_xyz

D65, C = (0.3127, 0.3290), (0.310, 0.316)
SMPTE_C = (*D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)
P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
ADOBE_RGB = (*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
# The numbers are those of ITU-T H.273, which HEIC and AVIF call nclx, and PNG cICP.
BT709, UNSPECIFIED, BT2020, SRGB, PQ, HLG = 1, 2, 9, 13, 16, 18
PRIMARIES: dict[int, Chromaticities] = {
    **dict.fromkeys([BT709, UNSPECIFIED], (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)),
    4: (*C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys([6, 7], SMPTE_C),
    8: (*C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    BT2020: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    10: (1 / 3, 1 / 3, 1, 0, 0, 1, 0, 0),
    11: (0.314, 0.351, *P3),
    12: (*D65, *P3),
    22: (*D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
CURVES: dict[int, Curve] = {
    **dict.fromkeys([1, 6, 11, 12, 14, 15], (1 / 0.45, 1 / 1.099, 0.099 / 1.099, 1 / 4.5, 0.081)),
    **dict.fromkeys([SRGB, UNSPECIFIED], (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)),
    4: (2.2,),
    5: (2.8,),
    7: (1 / 0.45, 1 / 1.1115, 0.1115 / 1.1115, 1 / 4, 0.0912),
    8: (1.0,),
    17: (2.6,),
}
PNG_SRGB_GAMMAS = range(45_400, 45_501)  # 1 / 2.2, which programs write to mean sRGB
DIFFUSE_WHITE_NITS, HLG_PEAK_NITS = 203, 1000
KNEE = 0.5  # of diffuse white: darker tones, faces among them, are not compressed
STRIP_PX = 1 << 18


@dataclass(frozen=True)
class Colour:
    """icc: the file's profile, or one made from its other tags. cicp: its primaries and transfer function, if those
    are what it gives. With neither, integers are sRGB and floats linear sRGB.
    """

    icc: bytes | None = None
    cicp: tuple[int, int] | None = None

    @property
    def is_hdr(self) -> bool:
        return self.cicp is not None and self.cicp[1] in (PQ, HLG)


def of_profile(icc: bytes | None) -> Colour:
    colour = Colour(icc, cicp_in(icc) if icc else None)
    return colour if colour.is_hdr and colour.cicp and colour.cicp[0] in PRIMARIES else Colour(icc)


def of_cicp(primaries: int, transfer: int, *, grey: bool) -> Colour:
    cicp = primaries or UNSPECIFIED, transfer or UNSPECIFIED  # 0 is reserved, and written by mistake
    if cicp[0] not in PRIMARIES or cicp[1] not in (*CURVES, PQ, HLG):
        raise SelfieError(f"The file is in a rare colour space (CICP {primaries}/{transfer}); export it as sRGB.")
    if cicp[1] in (PQ, HLG):
        return Colour(None, cicp)
    if (PRIMARIES[cicp[0]], CURVES[cicp[1]]) == (PRIMARIES[BT709], CURVES[SRGB]):
        return Colour()
    return Colour(make_profile("CICP {}/{}".format(*cicp), PRIMARIES[cicp[0]], CURVES[cicp[1]], grey=grey), cicp)


def adobe_rgb() -> Colour:
    return Colour(make_profile("Compatible with Adobe RGB (1998)", ADOBE_RGB, (563 / 256,), grey=False))


def of_png(encoded: bytes, pixels: Array, icc: bytes | None) -> tuple[Array, Colour]:
    """The pixels in full range, and the tag that ranks highest: cICP, iCCP, sRGB, then gAMA and cHRM."""
    sizes = {b"cICP": 4, b"sRGB": 1, b"gAMA": 4, b"cHRM": 32}
    tags = {name: bytes(data) for name, data in png.chunks(encoded) if len(data) == sizes.get(name)}
    grey = is_grey(pixels)
    if cicp := tags.get(b"cICP"):
        return pixels if cicp[3] else _full_range(pixels), of_cicp(cicp[0], cicp[1], grey=grey)
    if icc or b"sRGB" in tags:
        return pixels, of_profile(icc)
    gamma = int.from_bytes(tags.get(b"gAMA", b""), "big")
    curve = (100_000 / gamma,) if 10_000 <= gamma <= 1_000_000 and gamma not in PNG_SRGB_GAMMAS else CURVES[SRGB]
    points: Chromaticities = [value / 100_000 for value in struct.unpack(">8I", tags.get(b"cHRM", bytes(32)))]
    if not points[1] or np.linalg.det(np.c_[np.reshape(points[2:], (3, 2)), np.ones(3)]) < 1e-3:  # none, or damaged
        points = PRIMARIES[BT709]
    if curve == CURVES[SRGB] and np.allclose(points, PRIMARIES[BT709], atol=1e-3):
        return pixels, Colour()
    return pixels, Colour(make_profile("From PNG gAMA and cHRM", points, curve, grey=grey))


def is_grey(pixels: Array) -> bool:
    return bool(np.atleast_3d(pixels).shape[2] <= 2)


def colour_channels(pixels: Array) -> Array:
    """A view without alpha."""
    return np.atleast_3d(pixels)[..., : 1 if is_grey(pixels) else 3]


def _full_range(pixels: Array) -> Array:
    top = white(pixels.dtype)
    table = np.rint(np.interp(np.arange(top + 1), np.array([16, 235]) * (top + 1) / 256, [0, top]))
    colour_channels(pixels)[...] = table.astype(pixels.dtype)[colour_channels(pixels)]
    return pixels


def tone_mapped(pixels: Array, cicp: tuple[int, int]) -> Array:
    """HDR integers as sRGB of the same type. Highlights are rolled off by their brightest channel, which keeps hue."""
    top, result = white(pixels.dtype), pixels.copy()
    signal = np.arange(top + 1) / top
    light_of = (_pq_nits(signal) if cicp[1] == PQ else HLG_PEAK_NITS * _hlg_scene(signal)).astype(np.float32)
    signal_of = np.rint(top * to_srgb(np.linspace(0, 1, 65536))).astype(pixels.dtype)
    to_xyz = rgb_to_xyz(PRIMARIES[cicp[0]])
    to_bt709 = np.linalg.solve(rgb_to_xyz(PRIMARIES[BT709]), to_xyz).T.astype(np.float32)
    for strip in np.array_split(colour_channels(result), 1 + pixels.shape[0] * pixels.shape[1] // STRIP_PX):
        nits = np.broadcast_to(light_of[strip], (*strip.shape[:2], 3))
        if cicp[1] == HLG:  # the display's system gamma of 1.2
            nits = nits * (nits @ to_xyz[1].astype(np.float32) / HLG_PEAK_NITS)[..., None] ** 0.2
        light = (nits @ to_bt709).clip(0) / DIFFUSE_WHITE_NITS
        peak = np.maximum(light.max(-1, keepdims=True), KNEE)
        light *= (1 - (1 - KNEE) ** 2 / (peak + 1 - 2 * KNEE)) / peak
        strip[...] = signal_of[np.rint(light[..., : strip.shape[2]] * 65535).astype(np.uint16)]
    return result


def _pq_nits(signal: Array) -> Array:
    """SMPTE ST 2084."""
    root = signal ** (32 / 2523)
    return np.asarray(10_000 * ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305))


def _hlg_scene(signal: Array) -> Array:
    """ITU-R BT.2100: scene light from 0 to 1."""
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
