"""The end of the install, run by the new environment's Python: `first_run.py PICTURE [PHOTO]`."""

import sys
from importlib.util import find_spec
from pathlib import Path

import click
import numpy as np
from matplotlib.cbook import get_sample_data

from super_link import LinkError
from super_selfie import Edit, Photo, SelfieError, warm_up
from super_selfie.core.photo import display
from super_selfie.engines.eg3d import status
from super_server import remote
from super_server.cli import commands
from super_server.files import PhotoFile, encode, read_photo
from super_server.files.colour import Colour
from super_server.files.outputs import plan, write_outputs
from super_server.plugin import NO_PROFILE, NO_PROFILE_CURE
from super_server.profiles import find_profiles

PANEL_PX = 1600


def install_plugin() -> None:
    if find_profiles():
        commands(["install-plugin"], standalone_mode=False)
    else:
        print(f"{NO_PROFILE}. The command line works without; for the plug-in, {NO_PROFILE_CURE}.")


def trial_edit(picture: Path, photo: Path | None) -> None:
    """Edit through a real server, as GIMP will. The sample is no selfie, so its head is turned instead."""
    sample = Path(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    (task,) = plan([photo or sample], str(picture), None, overwrite=True)  # the installer's own file
    file = read_photo(task.photo)
    with remote.private_session() as session:
        edited = remote.edit_photo(session, file.photo, Edit.undistort() if photo else Edit(yaw_deg=12))
    if np.array_equal(edited, file.photo.pixels):
        print("That photo was taken from far enough away, so it is left as it is.")
    panels = [display(Photo(pixels, linear=file.photo.linear), PANEL_PX) for pixels in (file.photo.pixels, edited)]
    both = Photo(np.hstack(panels))
    like = PhotoFile(both, Colour() if file.photo.linear else file.colour)
    write_outputs(task, {"result": encode(both.pixels, picture, like)})
    print(f"Before and after: {picture}")


def main() -> int:
    print("Compiling the renderer, so that no edit has to wait for it.", flush=True)
    try:
        warm_up()
        install_plugin()
        if find_spec("torch"):
            print("Fetching the VGG weights that the eg3d engine needs (550 MB, once).", flush=True)
            status.vgg_weights()
            print(status.missing() or "The eg3d engine is ready.")
        print("Editing a portrait through the server.", flush=True)
        trial_edit(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
    except (SelfieError, LinkError, click.ClickException) as error:
        print(f"The `super-selfie` command is installed, but this step failed: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
