"""Where results go, and writing them whole or not at all. Standard library only, so that mistakes show at once."""

import filecmp
import os
import secrets
import stat
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from super_selfie.errors import SelfieError

from .stamp import Role, role_of

FORMATS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif"], "jpeg"),
    **dict.fromkeys([".tif", ".tiff"], "tiff"),
    **dict.fromkeys([".heic", ".heif", ".hif"], "heic"),
    ".avif": "avif",
    ".png": "png",
    ".webp": "webp",
}


@dataclass(frozen=True)
class Task:
    """One photo and the files to make from it. `overwrite` lets them replace any file."""

    photo: Path
    result: Path
    mask: Path | None
    references: tuple[Path, ...]
    overwrite: bool

    @property
    def outputs(self) -> dict[Role, Path]:
        return {"result": self.result, "mask": self.mask} if self.mask else {"result": self.result}


def format_of(path: Path) -> str:
    """The format that an output's extension picks."""
    if path.suffix.lower() not in FORMATS:
        raise SelfieError(f"{path} must end in .jpg, .png, .tif, .webp, .heic or .avif, or in a slash for a folder.")
    return FORMATS[path.suffix.lower()]


def plan(
    photos: Sequence[Path],
    out: str,
    mask: str | None,
    references: Sequence[Path] = (),
    overwrite: bool = False,
    sheet: Path | None = None,
    batch: bool = False,
) -> list[Task]:
    """Name every output, each its own file and none an input. `out` and `mask` are as the user typed them."""
    names = [path.name if path.suffix.lower() in FORMATS else f"{path.stem}.png" for path in photos]
    taken: set[str] = set()
    results = _place(out, names, taken, batch)
    masks = _place(mask, [f"{path.stem}-mask.png" for path in results], taken, batch) if mask else []
    if sheet:
        format_of(sheet)
        if not _claim(sheet, taken):
            raise SelfieError(f"{sheet} is the name of another output; give the sheet another name.")
    inputs = {_identity(path) for path in (*photos, *references)} - {None}
    for path in (*results, *masks, *([sheet] if sheet else [])):
        if _identity(path) in inputs:
            raise SelfieError(f"{path} is an input, and inputs are never overwritten; choose another output.")
    tasks = [
        Task(photo, results[i], masks[i] if masks else None, tuple(references), overwrite)
        for i, photo in enumerate(photos)
    ]
    for task in tasks:
        _check_replaceable(task.outputs, overwrite, task.photo)
    if sheet:
        _check_replaceable({"sheet": sheet}, overwrite)
    return tasks


def _check_replaceable(outputs: Mapping[Role, Path], overwrite: bool, photo: Path | None = None) -> None:
    for role, path in outputs.items():
        if not overwrite and (reason := _why_to_keep(path, role, photo if role == "result" else None)):
            raise SelfieError(f"{path} {reason}; choose another name for the {role}, or give --overwrite.")


def _why_to_keep(path: Path, role: Role, photo: Path | None) -> str | None:
    """None where nothing would be lost: no file, an empty one, an untouched earlier output, or a copy of `photo`."""
    if not _identity(path):
        return None
    file = Path(os.path.realpath(path))
    status = file.stat()
    if not status.st_mode & stat.S_IWUSR:
        return "is read-only"
    with suppress(OSError):
        if stat.S_ISREG(status.st_mode) and (not status.st_size or role_of(file.read_bytes()) == role):
            return None
        if photo and filecmp.cmp(photo, file, shallow=False):
            return None
    return f"exists, and is not an unchanged {role} of SUPER Selfie"


def _place(typed: str, names: Sequence[str], taken: set[str], batch: bool) -> list[Path]:
    """`typed` itself if it is a file; else the names in that folder, numbered where they would clash."""
    target = Path(typed)
    if typed.endswith(("/", os.sep)) or os.path.isdir(target):  # noqa: PTH112 - Path.is_dir raises for a long name
        return [_claim_in_folder(target / name, taken) for name in names]
    if batch or len(names) > 1:
        if target.suffix.lower() in FORMATS or _identity(target):
            raise SelfieError(f"Several photos need a folder to go to, and {target} is the name of a file.")
        return _place(f"{typed}/", names, taken, batch)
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


def write_outputs(task: Task, encoded: Mapping[Role, bytes]) -> None:
    # Again: in a long batch, a file may have been saved there meanwhile.
    _check_replaceable(task.outputs, task.overwrite, task.photo)
    write_files({path: encoded[role] for role, path in task.outputs.items()}, (task.photo, *task.references))


def write_sheet(path: Path, content: bytes, tasks: Sequence[Task]) -> None:
    _check_replaceable({"sheet": path}, tasks[0].overwrite)
    write_files({path: content}, [source for task in tasks for source in (task.photo, *task.references)])


def write_files(contents: Mapping[Path, bytes], sources: Sequence[Path] = ()) -> None:
    """Write each file beside its place, then rename them all, so that a failure leaves no half of one."""
    partial = {path: path.with_name(f".{secrets.token_hex(8)}.part") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            _create(partial[path], content, (*sources, path))
        for path in contents:
            partial[path].replace(path)
    except OSError as error:
        raise SelfieError(f"{path} cannot be written ({error.strerror}); choose another output.") from error
    finally:
        for leftover in partial.values():
            with suppress(OSError):
                leftover.unlink()


def _create(path: Path, content: bytes, sources: Sequence[Path]) -> None:
    """A new file that is at no moment more open to others than any of the sources, or than the umask allows."""
    path.touch(exist_ok=False)  # an empty trial shows which group a new file gets here
    group = path.stat().st_gid
    path.unlink()
    mode = 0o666
    for status in (source.stat() for source in sources if source.exists()):
        # To a source of another group, our group's members are just others.
        mode &= 0o600 | (status.st_mode if status.st_gid == group else (status.st_mode & 0o6) * 0o11)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
