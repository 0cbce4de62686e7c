"""Parts of the operating system that our packages need, and that a user's may lack."""

import ctypes
import sys

WINDOWS_PARTS = {
    ("msvcp140.dll", "vcruntime140_1.dll"): (
        "the Visual C++ runtime",
        "install it from https://aka.ms/vs/17/release/vc_redist.x64.exe",
    ),
}


def missing_parts() -> list[tuple[str, str]]:
    """The cause and the cure for each. A package that meets one says only "DLL load failed"."""
    return [
        (f"Windows lacks {part}", cure)
        for libraries, (part, cure) in WINDOWS_PARTS.items()
        if sys.platform == "win32" and not all(map(_loads, libraries))
    ]


def complaint() -> str:
    """The same as sentences; empty when nothing is missing."""
    return " ".join(f"{cause}; {cure}." for cause, cure in missing_parts())


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
