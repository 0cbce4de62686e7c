"""Real GIMP 3 with the plug-in installed, driven from a test as if the test were a script inside it."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from super_server import plugin

ROOT = Path(__file__).resolve().parents[1]
PATIENCE_S = 240  # the first edit may have to compile the library's kernels
DTYPES = {"u8": np.uint8, "u16": np.uint16, "u32": np.uint32, "half": np.float16, "float": np.float32, "double": float}
UNDISTORT, ROTATE, REBLEND = "plug-in-super-undistort", "plug-in-super-rotate-head", "plug-in-super-reblend"
TOUCH_UP = "plug-in-super-touch-up"
BATCH = ["--batch-interpreter=python-fu-eval", "-b", "import runpy; runpy.run_path('tests/in_gimp/agent.py')", "--quit"]
CONSOLE = ["gimp-console", "-i", "-f", "-d"]
DESKTOP = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24", "sh", "-c", 'openbox & exec gimp -n -s -f "$@"', "gimp"]


class Remote:
    """An object inside GIMP. Plain values and lists cross as copies."""

    def __init__(self, link, number):
        self._link, self._number = link, number

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self._ask(name, None)

    def __call__(self, *arguments):
        return self._ask(None, arguments)

    def __eq__(self, other):
        return isinstance(other, Remote) and self._number == other._number

    def _ask(self, name, arguments):
        self._link.send(self._pack([self, name, arguments]))
        assert self._link.poll(PATIENCE_S), "GIMP hangs"
        worked, value = self._link.recv()
        assert worked, value
        return self._unpack(value)

    def _pack(self, value):
        if isinstance(value, Remote):
            return {"object": value._number}
        return [self._pack(item) for item in value] if isinstance(value, list | tuple) else value

    def _unpack(self, value):
        if isinstance(value, dict):
            return Remote(self._link, value["object"])
        return [self._unpack(item) for item in value] if isinstance(value, list) else value


class Edited(NamedTuple):
    result: Remote
    mask: Remote
    warp: Remote | None = None
    fill: Remote | None = None


class Driver:
    """`Gimp`, `Gegl`, `Babl` and `Gio` are GIMP's own modules; the methods are shorthand for their use."""

    def __init__(self, inside, profile):
        self.inside, self.profile = inside, profile
        self.Gimp, self.Gegl, self.Babl, self.Gio = inside.Gimp, inside.Gegl, inside.Babl, inside.Gio

    def image(self, width, height, precision="U8_NON_LINEAR", grey=False):
        base = self.Gimp.ImageBaseType.GRAY if grey else self.Gimp.ImageBaseType.RGB
        return self.Gimp.Image.new_with_precision(width, height, base, getattr(self.Gimp.Precision, precision))

    def layer(self, image, pixels, parent=None, name="Photo"):
        """A new top layer with these very samples, which must be of the image's precision."""
        height, width, channels = pixels.shape
        kind = getattr(self.Gimp.ImageType, ["GRAY", "GRAYA", "RGB", "RGBA"][channels - 1] + "_IMAGE")
        layer = self.Gimp.Layer.new(image, name, width, height, kind, 100.0, self.Gimp.LayerMode.NORMAL)
        image.insert_layer(layer, parent, 0)
        self.write(layer, pixels)
        return layer

    def photo(self, pixels, precision="U8_NON_LINEAR"):
        """The only layer of a new image."""
        height, width, channels = pixels.shape
        return self.layer(self.image(width, height, precision, grey=channels < 3), pixels)

    def write(self, layer, pixels):
        buffer = layer.get_buffer()
        buffer.set(buffer.get_extent(), self.Babl.get_name(layer.get_format()), pixels.tobytes())
        buffer.flush()
        layer.update(0, 0, pixels.shape[1], pixels.shape[0])

    def read(self, layer):
        """The layer's own samples, unconverted."""
        buffer = layer.get_buffer()
        dtype = DTYPES[self.Babl.format_get_encoding(layer.get_format()).split()[1]]
        data = buffer.get(buffer.get_extent(), 1.0, None, self.Gegl.AbyssPolicy.NONE)
        return np.frombuffer(data, dtype).reshape(layer.get_height(), layer.get_width(), -1)

    def file(self, path):
        return self.Gio.File.new_for_path(str(path))

    def open(self, path):
        return self.Gimp.file_load(self.Gimp.RunMode.NONINTERACTIVE, self.file(path))

    def save(self, image, path):
        assert self.Gimp.file_save(self.Gimp.RunMode.NONINTERACTIVE, image, self.file(path), None)

    def layers(self, holder):
        """All layers of an image or a group, from the top."""
        top = holder.get_layers() if self.inside.builtins.hasattr(holder, "get_layers") else holder.get_children()
        return [each for layer in top for each in (layer, *(self.layers(layer) if layer.is_group() else ()))]

    def tag(self, layer):
        parasite = layer.get_parasite("super-selfie")
        return parasite and json.loads(bytes(parasite.get_data()))

    def edited(self, image):
        """The layers of the image's topmost edit."""
        tagged = [(tag, layer) for layer in self.layers(image) if (tag := self.tag(layer))]
        return Edited(
            **{
                tag["role"]: layer
                for tag, layer in tagged
                if tag["edit"] == tagged[0][0]["edit"] and tag["role"] in Edited._fields
            }
        )

    def channel(self, image, levels, name="Still"):
        channel = self.Gimp.Channel.new(image, name, *levels.shape[::-1], 50.0, self.Gegl.Color.new("black"))
        image.insert_channel(channel, None, 0)
        self.write(channel, levels)
        return channel

    def call(self, name, drawable, **arguments):
        """The procedure's status, and its result layer or its error message."""
        procedure = self.Gimp.get_pdb().lookup_procedure(name)
        config = procedure.create_config()
        config.set_property("image", drawable.get_image())
        for key, value in {"drawables": [drawable], **arguments}.items():
            (config.set_core_object_array if isinstance(value, list) else config.set_property)(key, value)
        values = procedure.run(config)
        return values.index(0), values.index(1)

    def run(self, name, drawable, **arguments):
        status, result = self.call(name, drawable, **arguments)
        assert status == self.Gimp.PDBStatusType.SUCCESS, result
        return result

    def refusal(self, name, drawable, **arguments):
        """The message of a call that must fail, and must leave the image alone."""
        image = drawable.get_image()
        image.clean_all()
        before = self.layers(image)
        status, message = self.call(name, drawable, **arguments)
        assert status == self.Gimp.PDBStatusType.EXECUTION_ERROR
        assert self.layers(image) == before and not image.is_dirty()
        assert "Traceback" not in message and "\n" not in message
        return message


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_S / 2
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def need_gimp():
    tool = [ROOT / "tools/gimp3", "root"]
    if sys.platform != "linux" or not Path(subprocess.check_output(tool, text=True).strip(), ".gimp3").exists():
        pytest.skip("needs the GIMP that `tools/gimp3 setup` builds")


@contextmanager
def running_gimp(profile, command=CONSOLE, how="run", **environment):
    """The plug-in starts its own server, which ends with GIMP. `how` is a command of tools/gimp3."""
    need_gimp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIMP3_DIRECTORY", str(profile))
        if models := environment.get("SUPER_SELFIE_MODELS"):  # installing records it
            patch.setenv("SUPER_SELFIE_MODELS", models)
        plugin.install()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as door:
        door.bind(f"{folder}/tests")
        door.listen()
        door.settimeout(PATIENCE_S)
        environment = {
            **os.environ,
            "GIMP3_DIRECTORY": str(profile),
            "GIMP3_BIND": f"{profile}:{ROOT.parent / 'shared'}",
            "SUPER_TEST_SOCKET": door.getsockname(),
            "GSETTINGS_BACKEND": "memory",  # the file chooser would look for a session bus
            "VIRTUAL_ENV": sys.prefix,
            **environment,
        }
        with subprocess.Popen([ROOT / "tools/gimp3", how, *command, *BATCH], cwd=ROOT, env=environment) as process:
            try:
                with Connection(door.accept()[0].detach()) as link:
                    yield Driver(Remote(link, 0), profile)
                    link.send(None)
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(5)
            finally:
                process.kill()
