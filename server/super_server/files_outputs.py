"""Where results go, and writing them whole or not at all. Standard library only, so that mistakes show at once."""

import os
import secrets
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from super_selfie.errors import SelfieError

FORMATS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif"], "jpeg"),
    **dict.fromkeys([".tif", ".tiff"], "tiff"),
    **dict.fromkeys([".heic", ".heif", ".hif"], "heic"),
    ".png": "png",
    ".webp": "webp",
}


@dataclass(frozen=True)
class Task:
    """One photo and the files to make from it."""

    photo: Path
    result: Path
    mask: Path | None


def format_of(path: Path) -> str:
    """The format that an output's extension picks."""
    if path.suffix.lower() not in FORMATS:
        raise SelfieError(f"{path} must end in .jpg, .png, .tif, .webp or .heic, or in a slash if it is a folder.")
    return FORMATS[path.suffix.lower()]


def plan(photos: Sequence[Path], out: str, mask: str | None, other_inputs: Sequence[Path] = ()) -> list[Task]:
    """Name every output, each its own file and none an input. `out` and `mask` are as the user typed them."""
    names = [path.name if path.suffix.lower() in FORMATS else f"{path.stem}.png" for path in photos]
    taken: set[str] = set()
    results = _place(out, names, taken)
    masks = _place(mask, [f"{path.stem}-mask.png" for path in results], taken) if mask else []
    inputs = {_identity(path) for path in (*photos, *other_inputs)} - {None}
    for path in (*results, *masks):
        if _identity(path) in inputs:
            raise SelfieError(f"{path} is an input, and inputs are never overwritten; choose another output.")
    return [Task(photo, results[i], masks[i] if masks else None) for i, photo in enumerate(photos)]


def _place(typed: str, names: Sequence[str], taken: set[str]) -> list[Path]:
    """`typed` itself if it is a file; else the names in that folder, numbered where they would clash."""
    target = Path(typed)
    if typed.endswith(("/", os.sep)) or os.path.isdir(target):  # noqa: PTH112 - Path.is_dir raises for a long name
        return [_claim_in_folder(target / name, taken) for name in names]
    if len(names) > 1:
        if target.suffix.lower() in FORMATS or _identity(target):
            raise SelfieError(f"Several photos need a folder to go to, and {target} is the name of a file.")
        return _place(f"{typed}/", names, taken)
    format_of(target)
    if not _claim(target, taken):
        raise SelfieError(f"The result and its mask cannot both be {target}; give the mask another name.")
    return [target]


def _claim_in_folder(path: Path, taken: set[str]) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(candidate for candidate in chain([path], numbered) if _claim(candidate, taken))


def _claim(path: Path, taken: set[str]) -> bool:
    # Many disks ignore case and the spelling of accents.
    key = unicodedata.normalize("NFC", os.path.realpath(path)).casefold()
    free = key not in taken
    taken.add(key)
    return free


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of one file, links included; None if there is no such file."""
    with suppress(OSError):
        status = Path(os.path.realpath(path)).stat()  # sees through a folder that is yet to be made, as in new/../a.jpg
        return status.st_dev, status.st_ino
    return None


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write each file beside its place, then rename them all, so that a failure leaves no half of one."""
    partial = {path: path.with_name(f".{secrets.token_hex(8)}.part") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path in contents:
            partial[path].replace(path)
    except OSError as error:
        raise SelfieError(f"{path} cannot be written ({error.strerror}); choose another output.") from error
    finally:
        for leftover in partial.values():
            with suppress(OSError):
                leftover.unlink()
