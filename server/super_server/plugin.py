"""Put the plug-in into GIMP's profiles, and take it out again."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from super_link import LinkError, launcher
from super_link.address import server_folder

from .profiles import find_profiles

NAME = "super-selfie"
ENTRY = f"{NAME}.py"  # GIMP runs only an executable file that is named after its folder
NO_PROFILE = "No GIMP 3 profile was found"
NO_PROFILE_CURE = (
    "install GIMP 3, start it once, then run `super-selfie install-plugin` (set GIMP3_DIRECTORY if it keeps its "
    "settings in an unusual place)"
)


def plugin_folder(profile: Path) -> Path:
    return profile / "plug-ins" / NAME


def plugin_files() -> dict[str, bytes]:
    """The content of each file of an installed plug-in, by its path in the plug-in's folder."""
    contents = {
        f"{package}/{file.name}": file.read_bytes()
        for package in ("super_gimp", "super_link")
        for file in files(package).iterdir()
        if file.name.endswith(".py")
    }
    contents[ENTRY] = contents.pop("super_gimp/__main__.py")
    return contents


def install() -> list[Path]:
    """Install or upgrade in every profile. Returns the plug-in's folders."""
    profiles = find_profiles()
    if not profiles:
        raise LinkError(f"{NO_PROFILE}; {NO_PROFILE_CURE}.")
    for profile in profiles:
        with _changing(profile):
            _install(profile)
    return [plugin_folder(profile) for profile in profiles]


def uninstall() -> list[Path]:
    """Remove the plug-in and its server's files from every profile. Returns the plug-in's former folders."""
    profiles = find_profiles()
    installed = [plugin_folder(profile) for profile in profiles if plugin_folder(profile).exists()]
    for profile in profiles:
        with _changing(profile):
            for folder in (plugin_folder(profile), _draft_folder(profile), server_folder(profile)):
                _remove(folder)
    return installed


@contextmanager
def _changing(profile: Path) -> Iterator[None]:
    launcher.stop(server_folder(profile))  # it would go on running the old release
    try:
        yield
    except OSError as error:
        raise LinkError(
            f"The GIMP profile {profile} cannot be changed ({error.strerror}); close GIMP, check that you may write "
            "there, and try again."
        ) from error


def _install(profile: Path) -> None:
    """The folder appears whole or not at all. The entry's new date makes GIMP register it afresh."""
    draft = _draft_folder(profile)
    _remove(draft)
    for name, content in plugin_files().items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)
    (draft / ENTRY).chmod(0o755)
    launcher.Launch.of_this_python().write(server_folder(profile))
    _remove(plugin_folder(profile))
    draft.rename(plugin_folder(profile))


def _draft_folder(profile: Path) -> Path:
    return plugin_folder(profile).with_name(f".{NAME}.partial")


def _remove(folder: Path) -> None:
    if folder.is_dir() and not folder.is_symlink():
        shutil.rmtree(folder)
    else:
        folder.unlink(missing_ok=True)
