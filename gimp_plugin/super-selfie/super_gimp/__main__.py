#!/usr/bin/env python3
"""What GIMP runs. It is installed as `super-selfie.py`, beside `super_gimp` and `super_link`."""

import sys

import gi

gi.require_versions({"Babl": "0.1", "Gegl": "0.4", "Gimp": "3.0", "GimpUi": "3.0", "Gtk": "3.0", "Gdk": "3.0"})

from gi.repository import Gimp  # noqa: E402

from super_gimp.procedures import SuperSelfie  # noqa: E402

Gimp.main(SuperSelfie.__gtype__, sys.argv)
