"""Set up SUPER Selfie: a private environment, the `super-selfie` command and the GIMP plug-in.

This file and `environments.py` run on any Python from 3.6 on, with the standard library only.
"""

import argparse
import shutil
import sys
from pathlib import Path
from typing import List

import environments
from environments import CHECKOUT, InstallError, run

FIRST_RUN = CHECKOUT / "install" / "first_run.py"


def options(arguments: List[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 install",
        description="Installs or upgrades SUPER Selfie, then edits a portrait to show that it works. "
        "It is safe to run again, also after an interruption.",
    )
    parser.add_argument("--eg3d", action="store_true", help="add PyTorch, for the eg3d engine")
    parser.add_argument("--modnet", action="store_true", help="add MODNet, which finds outlines better")
    job = parser.add_mutually_exclusive_group()
    job.add_argument("photo", nargs="?", type=Path, metavar="PHOTO", help="your own selfie, for the trial edit")
    job.add_argument("--uninstall", action="store_true", help="remove the plug-in, the command and the environment")
    job.add_argument("--test", nargs=argparse.REMAINDER, help="run the tests instead; what follows goes to pytest")
    return parser.parse_args(arguments)


def install(photos: List[Path], eg3d: bool, modnet: bool) -> int:
    for photo in photos:
        if not photo.is_file():
            raise InstallError(f"There is no file {photo}; check its name, or name no photo.")
    environments.check_system()
    uv = environments.find_uv()
    python = environments.product_python(uv)
    eg3d = eg3d or environments.succeeds(python, "import importlib.util as u; assert u.find_spec('torch')")
    onnx = modnet or environments.succeeds(python, "import importlib.util as u; assert u.find_spec('onnxruntime')")
    print("Installing the packages. The first time, this downloads about 250 MB" + (", and PyTorch." if eg3d else "."))
    # This stops the old release's servers, whose open files Windows would not let go.
    environments.succeeds(python, "from super_server import plugin; plugin.install()")
    environments.install_product(uv, ["eg3d"] * eg3d + ["modnet"] * onnx)
    if run([python, "-I", "-c", "import sys, super_server.system as s; sys.exit(s.complaint() or 0)"]):
        raise InstallError("The packages cannot load for the reason above; mend that, then run the same command again.")
    picture = environments.BUILD / "before-after.jpg"
    status = run([python, "-I", FIRST_RUN, picture, *(photo.resolve() for photo in photos)])
    if modnet and not status:
        status = run([python.with_name("super-selfie"), "models", "--get", "modnet"])
    if not shutil.which("super-selfie"):
        print(f"To use the `super-selfie` command, add {environments.tool_folder(uv, '--bin')} to your PATH.")
    return status


def uninstall() -> int:
    uv = environments.find_uv()
    python = environments.product_python(uv)
    if not python.parents[1].exists():
        print("SUPER Selfie is not installed.")
        return 0
    if run([python.with_name("super-selfie"), "install-plugin", "--remove"]):
        raise InstallError("The plug-in could not be removed; repair it with `python3 install`, then uninstall again.")
    environments.remove_product(uv)
    print("SUPER Selfie is removed. Your photos and any checkpoints that you downloaded are still there.")
    return 0


def test(arguments: List[str], eg3d: bool, modnet: bool) -> int:
    environments.check_system()
    python = environments.install_for_tests(environments.find_uv(), ["dev"] + ["eg3d"] * eg3d + ["modnet"] * modnet)
    return run([python, "-m", "pytest", *arguments], cwd=CHECKOUT, VIRTUAL_ENV=str(python.parents[1]))


def main() -> int:
    asked = options(sys.argv[1:])
    try:
        if asked.test is not None:
            return test(asked.test, asked.eg3d, asked.modnet)
        if asked.uninstall:
            return uninstall()
        return install([asked.photo] if asked.photo else [], asked.eg3d, asked.modnet)
    except InstallError as error:
        print(f"Error: {error}", file=sys.stderr)
    except OSError as error:
        print(f"Error: {error}; mend that, then run the same command again.", file=sys.stderr)
    except KeyboardInterrupt:
        print("\nInterrupted; run the same command again to finish.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
