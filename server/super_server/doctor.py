"""Find out why a menu entry is missing or the server cannot be reached. Imports nothing that might be the cause."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from super_link import LinkError, Session, launcher
from super_link.address import server_folder
from super_link.connection import Progress, silent
from super_selfie.engines.eg3d import status

from .plugin import ENTRY, NAME, NO_PROFILE, NO_PROFILE_CURE, plugin_files, plugin_folder
from .profiles import FLATPAK_FOLDER, find_profiles
from .system import NO_RUNTIME, NO_RUNTIME_CURE, lacks_runtime

REINSTALL = "Run `super-selfie install-plugin`, then restart GIMP."


@dataclass(frozen=True)
class Finding:
    """What was checked, as a sentence. `cure` is None when all is well."""

    text: str
    cure: str | None = None


def examine(progress: Progress = silent) -> Iterator[Finding]:
    if lacks_runtime():
        yield Finding(f"{NO_RUNTIME}.", _sentence(NO_RUNTIME_CURE))
        return
    profiles = find_profiles()
    if not profiles:
        yield Finding(f"{NO_PROFILE}.", _sentence(NO_PROFILE_CURE))
    for profile in profiles:
        yield _plugin_fault(profile) or _registration(profile)
        if plugin_folder(profile).is_dir():
            yield _server(server_folder(profile), progress)
    if (Path.home() / FLATPAK_FOLDER).is_dir() and Path(sys.base_prefix).is_relative_to("/usr"):
        yield Finding(
            "Flatpak's GIMP cannot start the server, because its sandbox hides the system's Python.",
            "Run `python3 install` again, which fetches a Python that it can see.",
        )
    yield Finding("The head engine runs on the CPU.")
    if lacking := status.missing():
        yield Finding(f"Optional: {lacking}")
    else:
        yield Finding(f"The eg3d engine runs on {status.device_name()}.")


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _plugin_fault(profile: Path) -> Finding | None:
    folder = plugin_folder(profile)
    strays = [entry for entry in sorted(folder.parent.glob(f"[!.]*/**/{ENTRY}")) if entry.parent != folder]
    if not folder.is_dir() and strays:
        text = f"GIMP skips the plug-in in {strays[0].parent}, because that folder is not plug-ins/{NAME}."
        return Finding(text, f"Delete that folder. {REINSTALL}")
    if not folder.is_dir():
        return Finding(f"The plug-in is not installed in {profile}.", REINSTALL)
    for name, content in plugin_files().items():
        if not (folder / name).is_file():
            return Finding(f"The plug-in in {folder} lacks {name}.", REINSTALL)
        if (folder / name).read_bytes() != content:
            return Finding(f"The plug-in in {folder} is from another release: {name} differs.", REINSTALL)
    if sys.platform != "win32" and not os.access(folder / ENTRY, os.X_OK):
        return Finding(f"GIMP skips {folder / ENTRY}, because it is not executable.", REINSTALL)
    return None


def _registration(profile: Path) -> Finding:
    """GIMP lists the plug-ins that it could load in `pluginrc`."""
    folder = plugin_folder(profile)
    listed = profile / "pluginrc"
    if listed.is_file() and b'"plug-in-super-undistort"' in listed.read_bytes():
        return Finding(f"GIMP has loaded the plug-in in {folder}; it is under Filters > SUPER Selfie.")
    if listed.is_file() and listed.stat().st_mtime > (folder / ENTRY).stat().st_mtime:
        return Finding(
            f"GIMP has started since the plug-in was installed in {folder}, but could not load it.",
            "If Filters > Development has no Python-Fu either, install GIMP's Python support (python3-gi and "
            "gir1.2-gimp-3.0 on Debian and Ubuntu). Otherwise start GIMP from a terminal, which shows the "
            "plug-in's error.",
        )
    return Finding(f"The plug-in is installed in {folder}; GIMP loads it at its next start.")


def _server(folder: Path, progress: Progress) -> Finding:
    """Reach the server as the plug-in does, and leave it as it was."""
    was_running = launcher.is_running(folder)
    try:
        with closing(Session(folder)) as session:
            session.warm_up(progress)
    except LinkError as error:
        return _explain(str(error), folder)
    finally:
        if not was_running:
            launcher.stop(folder)
    return Finding("The server starts, answers and loads its models.")


def _explain(message: str, folder: Path) -> Finding:
    """The link's messages end in advice for a user of the plug-in, which is mostly to come here."""
    cause, _, advice = message.rpartition("; ")
    if cause and "doctor" not in advice:
        return Finding(f"{cause}.", advice[0].upper() + advice[1:])
    cure = f"Run `python3 install` again to repair the installation. {folder / launcher.LOG_FILE} has the details."
    return Finding(f"{cause}." if cause else message, cure)
