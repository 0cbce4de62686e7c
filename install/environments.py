"""Get uv, and have it make the product's environment and the tests'."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import List, Optional, Sequence, Tuple, Union

CHECKOUT = Path(__file__).resolve().parents[1]
BUILD = CHECKOUT / "build"
PYTHON = (CHECKOUT / ".python-version").read_text().strip()
# Choose an older release that has a wheel for this system, rather than compile the newest.
WHEELS_ONLY = ("exiv2", "llvmlite", "numba", "pillow", "pillow-heif")

FLATPAK_FOLDER = ".var/app/org.gimp.GIMP"  # made when Flatpak's GIMP first starts
# The oldest systems for which all packages have wheels. Darwin 24 is macOS 15.
OLDEST_DARWIN = 24
OLDEST_GLIBC = (2, 28)

Command = Sequence[Union[str, Path]]


class InstallError(Exception):
    """One sentence for the user."""


def run(command: Command, cwd: Optional[Path] = None, **variables: str) -> int:
    """Run a program whose output the user sees, and return its status."""
    sys.stdout.flush()
    return subprocess.call([str(word) for word in command], cwd=cwd and str(cwd), env=dict(os.environ, **variables))


def _must(what: str, command: Command, cwd: Path = CHECKOUT) -> None:
    if run(command, cwd):
        raise InstallError(
            f"{what} failed for the reason above; mend that (the connection, a full disk, or a package with no "
            "wheel for this system: see docs/install.md), then run the same command again."
        )


def check_system() -> None:
    """Refuse, before any download, a system for which a package has no wheel."""
    system, machine = platform.system(), platform.machine()
    if system == "Darwin":
        if machine != "arm64":
            raise InstallError("Numba is no longer built for Intel Macs, nor for an Intel Python on Apple silicon.")
        if int(platform.release().split(".")[0]) < OLDEST_DARWIN:
            raise InstallError(f"OpenCV needs macOS {OLDEST_DARWIN - 9} or later; update macOS first.")
    if system == "Linux":
        libc, version = platform.libc_ver()
        # Python 3.6 reports the glibc that it was built for instead of this system's.
        too_old = libc == "glibc" and sys.version_info >= (3, 8) and _numbers(version) < OLDEST_GLIBC
        if too_old or machine not in ("x86_64", "aarch64"):
            raise InstallError(
                "On Linux, the packages are built only for x86-64 and 64-bit Arm, with glibc 2.28 or later."
            )


def _numbers(version: str) -> Tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


def succeeds(python: Path, code: str) -> bool:
    """Whether this Python is there and runs the code."""
    quiet = subprocess.DEVNULL
    return python.exists() and not subprocess.call([str(python), "-I", "-c", code], stdout=quiet, stderr=quiet)


def _python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _find_pip(scratch: Path) -> Command:
    """A command that runs a pip new enough for uv's wheel, with nothing installed outside `scratch`."""
    if importlib.util.find_spec("ensurepip") and not run([sys.executable, "-m", "venv", scratch / "venv"]):
        pip: Command = [_python_in(scratch / "venv"), "-m", "pip"]
        _must("Downloading pip", [*pip, "install", "--quiet", "pip>=21"])
        return pip
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # Debian and Ubuntu ship Python without either, but lend pip's wheel to any user.
    if shutil.which("apt-get") and not run(["apt-get", "download", "-qq", "python3-pip-whl"], scratch):
        _must("Unpacking pip", ["dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch])
        return [sys.executable, next(scratch.rglob("pip-*.whl")) / "pip"]
    raise InstallError(
        "This Python has neither venv nor pip; install one (on Debian or Ubuntu: "
        "`sudo apt update && sudo apt install python3-venv`), then run the same command again."
    )


def find_uv() -> Path:
    """The user's uv, else a copy that is kept in the checkout."""
    own = BUILD / ("uv.exe" if os.name == "nt" else "uv")
    found = Path(shutil.which("uv") or own)
    if not found.exists():
        print("Downloading uv, which provides the right Python and the packages.")
        BUILD.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            # uv is one program that needs no Python, whatever its wheel says.
            flags = ["--quiet", "--ignore-requires-python", "--only-binary=:all:", "--dest", folder]
            _must("Downloading uv", [*_find_pip(scratch), "download", *flags, "uv>=0.8"])
            shutil.unpack_archive(str(next(scratch.glob("uv-*.whl"))), folder, "zip")
            partial = own.with_suffix(".part")
            partial.write_bytes(next(scratch.glob(f"uv-*.data/scripts/{own.name}")).read_bytes())
            partial.chmod(0o755)
            partial.replace(own)
    return found


def _python_request() -> str:
    """uv finds such a Python, or downloads one."""
    if sysconfig.get_platform() in ("win-arm64", "win32"):
        return f"cpython-{PYTHON}-windows-x86_64-none"  # Windows has wheels for no other, and emulates this one on Arm
    return sys.executable if "{}.{}".format(*sys.version_info) == PYTHON else PYTHON


def _product_python_flags(uv: Path) -> List[str]:
    """Flatpak's GIMP sees the home folder but not the system's Python or libraries, and uv's Python needs neither."""
    if (Path.home() / FLATPAK_FOLDER).is_dir():
        if not run([uv, "python", "install", "--quiet", "--no-bin", PYTHON]):
            return ["--managed-python", "--python", PYTHON]
        print("uv could not fetch a Python for Flatpak's GIMP, which may therefore ask you to start the server.")
    return ["--python", _python_request()]


def _project(extras: List[str]) -> str:
    return f".[{','.join(extras)}]" if extras else "."


def tool_folder(uv: Path, *flags: str) -> Path:
    """Where uv keeps environments or, with `--bin`, their commands."""
    return Path(os.fsdecode(subprocess.check_output([str(uv), "tool", "dir", "--color=never", *flags])).strip())


def product_python(uv: Path) -> Path:
    """Where the product's Python is, or will be."""
    return _python_in(tool_folder(uv) / "super-selfie")


def install_product(uv: Path, extras: List[str]) -> None:
    """Make the environment anew from uv's cache, so that nothing of an older or interrupted one is left."""
    flags = ["--force", "--reinstall-package=super-selfie", "--compile-bytecode"]
    flags += [f"--no-build-package={name}" for name in WHEELS_ONLY]
    _must("Installing the packages", [uv, "tool", "install", *_product_python_flags(uv), *flags, _project(extras)])


def remove_product(uv: Path) -> None:
    _must("Removing the environment", [uv, "tool", "uninstall", "--quiet", "super-selfie"])


def install_for_tests(uv: Path, extras: List[str]) -> Path:
    """The Python of an environment that runs the checkout's own files. What is in it already stays."""
    environment = BUILD / "venv"
    python, unfinished = _python_in(environment), environment / "unfinished"
    if unfinished.exists() or not succeeds(python, f"import sys; assert sys.version.startswith('{PYTHON}.')"):
        shutil.rmtree(str(environment), ignore_errors=True)
        _must("Making an environment", [uv, "venv", "--quiet", "--python", _python_request(), environment])
    unfinished.touch()
    flags = [*(f"--only-binary={name}" for name in WHEELS_ONLY), "--editable", _project(extras)]
    _must("Installing the packages", [uv, "pip", "install", "--python", python, *flags])
    unfinished.unlink()
    return python
