#!/usr/bin/env python3
"""What GIMP runs. It is installed as `super-selfie.py`, beside `super_gimp` and `super_link`."""

import os
import sys

SYSTEM_PYTHON = "/usr/bin/python3"

try:
    import gi
except ImportError:
    # A distribution's GIMP takes the first python3 on PATH, which may be that of conda, pyenv or a virtual environment.
    if sys.platform != "linux" or sys.executable == SYSTEM_PYTHON:
        raise
    os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, *sys.argv])

gi.require_versions({"Babl": "0.1", "Gegl": "0.4", "Gimp": "3.0", "GimpUi": "3.0", "Gtk": "3.0", "Gdk": "3.0"})

from gi.repository import Gimp  # noqa: E402

from super_gimp.procedures import SuperSelfie  # noqa: E402

Gimp.main(SuperSelfie.__gtype__, sys.argv)
