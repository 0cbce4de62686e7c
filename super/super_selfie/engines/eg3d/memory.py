"""Memory during an inversion: keeping it between steps, and running out of it."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ...errors import SelfieError
from . import status

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # from malloc.h


@contextmanager
def recycled() -> Iterator[None]:
    """Have glibc keep freed memory until the end. Each step frees 3 GB, and getting it back costs a quarter more time.

    Blocks this large come from glibc's first arena only, so other threads gain only under MALLOC_ARENA_MAX=1.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # Any setting stops glibc from adapting its thresholds, so leave them where that would have ended.
        libc.mallopt(_MMAP_MAX, 1 << 16)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)


def ran_out(error: Exception) -> bool:
    """Only CUDA's allocator has an error of its own; cuDNN, MPS and the CPU say so in a RuntimeError."""
    words = ("out of memory", "allocate memory", "not enough memory", "ALLOC_FAILED")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(each in str(error) for each in words)


@contextmanager
def enough() -> Iterator[None]:
    """Turn running out into a sentence for the user, and hand a GPU's spare memory back to other programs."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not ran_out(error):
            raise
        raise SelfieError(
            f"The eg3d engine ran out of memory on {status.device_name()}; "
            "close other programs that use it, or use the head engine."
        ) from None
    finally:
        torch.cuda.empty_cache()
