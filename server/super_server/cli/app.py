"""The `super-selfie` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

import click

import super_selfie
from super_link.errors import LinkError
from super_selfie import edit as limits
from super_selfie.edit import Edit
from super_selfie.errors import SelfieError

from .. import compiling, system
from . import process
from .request import Lens, Request

# Files are checked when they are read, so that a bad one does not stop the others.
FILE = click.Path(path_type=Path, readable=False)
DISTANCES = "{:g} to {:g}".format(*limits.DISTANCE_RANGE_CM)


class Commands(click.Group):
    """Turns the failures that have a sentence for the user into that sentence and status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (SelfieError, LinkError) as error:
            raise click.ClickException(str(error)) from error
        except ImportError as error:
            if complaint := system.complaint():
                raise click.ClickException(complaint) from error
            raise


def face_choice(text: str) -> frozenset[int] | str:
    """Faces' numbers, or "all"."""
    words = [word.strip() for word in text.split(",")]
    if text != "all" and not all(word.isdecimal() and int(word) > 0 for word in words):
        raise ValueError(f"{text!r} is neither faces' numbers from 1, as in 1,3, nor 'all'.")
    return text if text == "all" else frozenset(map(int, words))


def lens_options[Command: Callable[..., None]](command: Command) -> Command:
    focal = click.option("--focal", "focal_mm", type=float, metavar="MM", help="The 35 mm equivalent focal length.")
    distance = click.option(
        "--from", "from_cm", type=float, metavar="CM", help="How far the camera was.  [default: Exif, else estimated]"
    )
    return distance(focal(command))


def edit_options[Command: Callable[..., None]](command: Command) -> Command:
    """What `undistort` and `rotate` share. The names are the fields of `Request`."""
    options: list[Callable[[Command], Command]] = [
        click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=FILE),
        click.option(
            "-o",
            "--output",
            "out",
            required=True,
            metavar="OUT",
            help="A file (.jpg, .png, .tif, .webp, .heic or .avif) or, for several photos, a folder.",
        ),
        click.option("--overwrite", is_flag=True, help="Also replace a file that is not an earlier result."),
        lens_options,
        click.option(
            "--face", type=face_choice, metavar="N,N|all", help="Which faces, from 1.  [default: the largest editable]"
        ),
        click.option(
            "--keep-still",
            type=FILE,
            metavar="MASK",
            help="A picture of the photo's size, white where nothing may move.",
        ),
        click.option("--mask", metavar="FILE", help="Also write the mask: white from the photo, black filled in."),
        click.option("--sheet", type=FILE, metavar="FILE", help="Also write a contact sheet, before and after."),
        click.option(
            "--reference",
            "references",
            multiple=True,
            type=FILE,
            metavar="PHOTO",
            help="Another photo of the person, to take hidden parts from. Repeatable.",
        ),
        click.option(
            "--engine",
            type=click.Choice(["head", "eg3d"]),
            default="head",
            show_default=True,
            help="For what eg3d needs, see `super-selfie models`.",
        ),
        click.option(
            "--steps", type=click.IntRange(0), default=200, show_default=True, metavar="N", help="Steps of eg3d."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _edit(edit: Edit, from_cm: float | None, focal_mm: float | None, **options: Any) -> None:
    request = Request(edit, Lens(from_cm, focal_mm), **options)
    tasks = request.tasks()
    with process.few_collections():
        from .batch import run

        if not run(request, tasks):
            raise SystemExit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="super-selfie")
def commands() -> None:
    """Undistort selfies and turn heads. Photos never leave this computer."""


@commands.command()
@edit_options
@click.option(
    "--to",
    "to_cm",
    type=float,
    metavar="CM",
    help=f"The new distance, {DISTANCES}.  [default: {limits.PORTRAIT_DISTANCE_CM:g}, but never closer]",
)
@click.option(
    "--strength", type=float, default=100, show_default=True, metavar="PERCENT", help="How much to correct, 0 to 100."
)
def undistort(to_cm: float | None, strength: float, **options: Any) -> None:
    """Make a selfie look as if taken from farther away.

    PHOTO is a file, a folder or a pattern such as "*.jpg".
    """
    _edit(Edit.undistort(to_cm, strength / 100), **options)


@commands.command()
@edit_options
@click.option(
    "--yaw",
    type=float,
    metavar="DEG",
    help=f"To image right; up to {limits.MAX_YAW_DEG:g} either way, {limits.MAX_YAW_WITH_REFERENCES_DEG:g} with "
    "references.",
)
@click.option("--pitch", type=float, metavar="DEG", help=f"Up; up to {limits.MAX_PITCH_DEG:g} either way.")
@click.option("--roll", type=float, metavar="DEG", help=f"Clockwise; up to {limits.MAX_ROLL_DEG:g} either way.")
@click.option("--absolute", is_flag=True, help="The angles are the pose to reach; 0 faces the camera.")
@click.option("--with-body", is_flag=True, help="Turn the whole person, not the head on its neck.")
@click.option(
    "--gaze",
    type=click.Choice(["keep", "follow"]),
    help="The eyes look where they looked, or turn with the head.  [default: keep; with --with-body, follow]",
)
@click.option("--to", "to_cm", type=float, metavar="CM", help=f"Also move the camera to this distance, {DISTANCES}.")
def rotate(
    to_cm: float | None,
    yaw: float | None,
    pitch: float | None,
    roll: float | None,
    absolute: bool,
    with_body: bool,
    gaze: Literal["keep", "follow"] | None,
    **options: Any,
) -> None:
    """Turn the head.

    PHOTO is a file, a folder or a pattern such as "*.jpg".
    """
    _edit(Edit(to_cm, yaw, pitch, roll, absolute, with_body, gaze=gaze), **options)


@commands.command()
@click.argument("photo", type=FILE)
@lens_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def inspect(photo: Path, from_cm: float | None, focal_mm: float | None, as_json: bool) -> None:
    """List the faces with their poses and distances."""
    lens = Lens(from_cm, focal_mm)
    from .report import faces_as_json, faces_as_text
    from .stages import faces_in

    faces = faces_in(photo, lens)
    click.echo(faces_as_json(faces) if as_json else faces_as_text(faces))


@commands.command()
def serve() -> None:
    """Run the server by hand, for a GIMP that cannot start it."""
    from .. import server

    server.serve(ready=click.echo)


@commands.command()
@click.option("--remove", is_flag=True, help="Take the plug-in out instead.")
def install_plugin(remove: bool) -> None:
    """Put the plug-in into each GIMP 3 profile, and compile the renderer.

    GIMP3_DIRECTORY names one profile instead.
    """
    from .. import plugin

    if remove:
        click.echo(
            "\n".join(f"Removed {folder}" for folder in plugin.uninstall()) or "No GIMP profile had the plug-in."
        )
    else:
        click.echo("\n".join(f"Installed {folder}" for folder in plugin.install()))
        _compile()
        click.echo("Restart GIMP; the filters are under Filters > SUPER Selfie.")


def _say_compiling() -> None:
    click.echo(f"{compiling.STAGE}.", err=True)


def _compile() -> None:
    """Now, so that no edit has to wait for it."""
    try:
        with compiling.announced(_say_compiling):
            super_selfie.warm_up()
    except ImportError as error:
        raise SelfieError(
            system.complaint() or f"The library cannot load ({error}); run `super-selfie doctor`."
        ) from error


@commands.command()
def doctor() -> None:
    """Find why a menu entry is missing or the server is unreachable."""
    from ..doctor import examine

    healthy, say_once = True, cache(_say_compiling)
    for finding in examine(lambda share, stage: say_once() if stage == compiling.STAGE else None):
        click.echo(f"PROBLEM  {finding.text}\n         {finding.cure}" if finding.cure else f"ok       {finding.text}")
        healthy = healthy and not finding.cure
    if not healthy:
        raise SystemExit(1)


@commands.command()
@click.option("--get", "wanted", type=click.Choice(["modnet"]), help="Download this model first.")
def models(wanted: str | None) -> None:
    """Show the optional models, and where to get them."""
    from super_selfie.engines.eg3d import status
    from super_selfie.matting import modnet_file

    if wanted:
        modnet_file.download()
        click.echo(modnet_file.report())
    else:
        click.echo(f"{modnet_file.report()}\n\n{status.models_report()}")


def main() -> None:
    process.tune()
    process.open_streams()
    try:
        commands(prog_name="super-selfie")
    except SystemExit as ending:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # its reader has left
                stream.flush()
        # Everything is written. Do not wait for an import that is no longer needed, nor for unloading the rest.
        os._exit(ending.code if isinstance(ending.code, int) else 1)
