"""The pixel format that rendering works in: plain uint8, or float32 with white at 1 and alpha premultiplied."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..errors import SelfieError
from .photo import Array, Photo, to_linear, to_srgb, white


@dataclass(frozen=True)
class PixelFormat:
    """How a photo's own pixels are stored. `transparent` is False for an alpha channel that is opaque all over."""

    dtype: np.dtype[np.generic]
    channels: int
    transparent: bool

    @classmethod
    def of(cls, pixels: Array) -> PixelFormat:
        channels = np.atleast_3d(pixels).shape[2]
        return cls(pixels.dtype, channels, channels in (2, 4) and bool(pixels[..., -1].min() < white(pixels.dtype)))

    @property
    def works_in_bytes(self) -> bool:
        return self.dtype == np.uint8 and not self.transparent

    @property
    def _spare_alpha(self) -> bool:
        return self.channels in (2, 4) and not self.transparent

    def to_work(self, pixels: Array) -> Array:
        """(h, w, C), contiguous. May be the pixels themselves, so do not write to it."""
        work = np.ascontiguousarray(np.atleast_3d(pixels))
        if self._spare_alpha:
            work = cv2.cvtColor(work, cv2.COLOR_RGBA2RGB) if self.channels == 4 else work[..., :1].copy()
        if self.works_in_bytes:
            return work
        work = np.multiply(work, np.float32(1 / white(self.dtype)), dtype=np.float32)
        if self.dtype == np.float32:
            cv2.patchNaNs(work, 0)
            work.clip(-1e9, 1e9, out=work)
        if self.transparent:
            work[..., :-1] *= work[..., -1:]
        return work

    def from_work(self, work: Array) -> Array:
        """(h, w, channels) in the photo's format."""
        top = white(self.dtype)
        if self.transparent:
            alpha = work[..., -1:]
            work = np.dstack([work[..., :-1] / np.maximum(alpha, 1e-6), alpha.clip(0, 1)])
        if work.dtype != self.dtype:
            work = np.rint(work * np.float32(top / white(work.dtype))).clip(0, top).astype(self.dtype)
        if not self._spare_alpha:
            return work
        return (
            cv2.cvtColor(work, cv2.COLOR_RGB2RGBA) if self.channels == 4 else np.dstack([work, np.full_like(work, top)])
        )


def in_format_of(main: Photo, reference: Photo) -> Photo:
    if (reference.pixels.dtype, reference.channels, reference.linear) == (
        main.pixels.dtype,
        main.channels,
        main.linear,
    ):
        return reference
    if reference.channels < 3 <= main.channels:
        raise SelfieError("It has no colour.")
    colour = np.atleast_3d(reference.pixels)[..., : reference.channels - reference.has_alpha]
    level = np.multiply(colour, np.float32(1 / white(colour.dtype)), dtype=np.float32)
    if main.channels < 3 <= reference.channels:
        level = level @ np.array([[0.2126], [0.7152], [0.0722]], np.float32)
    if main.linear != reference.linear:
        level = to_linear(level) if main.linear else to_srgb(level)
    if main.has_alpha:
        level = np.dstack([level, np.ones_like(level[..., 0])])
    if main.pixels.dtype != np.float32:
        level = np.rint(level.clip(0, 1) * white(main.pixels.dtype))
    return replace(reference, pixels=level.astype(main.pixels.dtype, copy=False), linear=main.linear)
