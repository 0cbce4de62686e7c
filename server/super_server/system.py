"""The one part of an operating system that our packages need and that a user's may lack: Visual C++'s runtime."""

import ctypes
import sys

RUNTIME_LIBRARIES = ("msvcp140.dll", "vcruntime140_1.dll")
NO_RUNTIME = "Windows lacks the Visual C++ runtime"
NO_RUNTIME_CURE = "install it from https://aka.ms/vs/17/release/vc_redist.x64.exe"


def lacks_runtime() -> bool:
    """A package that meets this says only "DLL load failed"."""
    return sys.platform == "win32" and not all(map(_loads, RUNTIME_LIBRARIES))


def complaint() -> str:
    """The cause and the cure as a sentence; empty when nothing is missing."""
    return f"{NO_RUNTIME}; {NO_RUNTIME_CURE}." if lacks_runtime() else ""


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
