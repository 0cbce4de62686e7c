"""Between the link's pixels and NumPy's, without copying where the layout allows."""

import numpy as np

from super_link import Pixels
from super_selfie.core.photo import Array

DTYPE_OF_SAMPLE = {"u8": "uint8", "u16": "uint16", "float": "float32"}
SAMPLE_OF_DTYPE = {dtype: sample for sample, dtype in DTYPE_OF_SAMPLE.items()}


def to_array(pixels: Pixels) -> Array:
    """(height, width, channels)."""
    samples = np.frombuffer(pixels.data, DTYPE_OF_SAMPLE[pixels.sample])
    # Numba would compile each kernel again for an unaligned or read-only array.
    return np.require(samples, requirements=["A", "W"]).reshape(pixels.height, pixels.width, pixels.channels)


def to_pixels(array: Array) -> Pixels:
    block = np.ascontiguousarray(np.atleast_3d(array))
    height, width, channels = block.shape
    return Pixels(width, height, channels, SAMPLE_OF_DTYPE[block.dtype.name], block.data.cast("B"))
