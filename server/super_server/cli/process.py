"""Settings that hold for the whole process, which only a program may choose."""

import ctypes
import gc
import os
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tqdm import tqdm

from super_link.launcher import NO_SPINNING
from super_selfie.engines.eg3d import configure_torch

M_ARENA_MAX = -8  # from glibc's malloc.h
OBJECTS_PER_COLLECTION = 50_000


def tune() -> None:
    """As the launcher does for a server. Call it before NumPy is imported."""
    configure_torch()
    tqdm.set_lock(threading.RLock())  # its own starts a process, which warns of a leak after our quick exit
    for name, value in NO_SPINNING.items():
        os.environ.setdefault(name, value)
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def open_streams() -> None:
    with suppress(AttributeError, OSError):  # there is none
        # The library silences descriptor 2 while it loads a model, and another thread may have news just then.
        sys.stderr = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1, encoding=sys.stderr.encoding)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115 - there is none after `>&-`
        stream.reconfigure(errors="backslashreplace")  # any file name, on any terminal
        setattr(sys, name, stream)


@contextmanager
def few_collections() -> Iterator[None]:
    """Imports make over 100,000 lasting objects, which the garbage collector would search again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
