"""The photos that the command line's folders and wildcards stand for."""

import glob
import os
from pathlib import Path

from super_selfie.errors import SelfieError

from .outputs import FORMATS


def shown(path: Path) -> str:
    """A file name as text: a newline or a terminal's escape code in it is spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(path))


def photos_in(typed: Path) -> list[Path]:
    """A folder's pictures or a pattern's, by name. Anything else stands for itself, and is checked when it is read."""
    if os.path.isdir(typed):  # noqa: PTH112 - Path.is_dir raises for a long name
        pattern = f"{glob.escape(str(typed))}{os.sep}*"
    elif os.path.lexists(typed) or not {"*", "?"} & set(pattern := str(typed)):
        return [typed]
    matches = map(Path, glob.glob(pattern))  # noqa: PTH207 - Path.glob takes no absolute pattern, and finds hidden files
    if found := sorted(path for path in matches if path.suffix.lower() in FORMATS and not path.is_dir()):
        return found
    raise SelfieError(f"No JPEG, PNG, TIFF, WebP, HEIC or AVIF file was found in {shown(typed)}; check the name.")
