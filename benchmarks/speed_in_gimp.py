"""Run by GIMP's own Python: times the filters as a script calls them, and what follows OK in their dialog."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from gi.repository import Gegl, Gimp, Gio

sys.path.append(str(Path(Gimp.directory(), "plug-ins", "super-selfie")))

from super_gimp import procedures
from super_gimp.arguments import ROTATE
from super_gimp.settings import Settings
from super_gimp.source import read_source
from super_link import Session
from super_link.address import server_folder

JOB = json.loads(os.environ["SUPER_SELFIE_BENCHMARK"])


def load() -> Any:
    return Gimp.file_load(Gimp.RunMode.NONINTERACTIVE, Gio.File.new_for_path(JOB["photo"]))


def configured(name: str, layer: Any, values: dict[str, float]) -> Any:
    config = Gimp.get_pdb().lookup_procedure(name).create_config()
    config.set_property("image", layer.get_image())
    config.set_core_object_array("drawables", [layer])
    for key, value in values.items():
        config.set_property(key, float(value))
    return config


def timed_s(image: Any, job: Callable[[], object]) -> float:
    # GIMP repaints the canvas when it is idle, which would slow the step after the one that caused it.
    image.pick_color(image.get_layers()[-1:], 0, 0, True, False, 0)
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def call_s(config: Any) -> float:
    def call() -> None:
        if config.get_procedure().run(config).index(0) != Gimp.PDBStatusType.SUCCESS:
            raise RuntimeError(Gimp.get_pdb().get_last_error())

    return timed_s(config.props.image, call)


def ok_s(config: Any) -> float:
    """By then the plug-in has started and read the layer, and the preview has had it analysed."""
    layer = config.props.image.get_layers()[-1]
    settings = Settings(config, read_source(layer))
    with closing(Session(server_folder(Path(Gimp.directory())))) as session:
        session.analyse(settings.subject())
        run = procedures.Run(Gimp.RunMode.INTERACTIVE, layer, config, session)
        return timed_s(config.props.image, lambda: procedures.apply(run, settings, None))


def rotation(image: Any, more_deg: float) -> Any:
    values = {"yaw": JOB["yaw_deg"] + more_deg, "from-distance": JOB["from_cm"], "distance": JOB["to_cm"]}
    return configured(ROTATE, image.get_layers()[-1], values)


Gegl.init(None)
other = load()
other.scale(600, 800)
call_s(rotation(other, 0))  # starts the server
photo = load()
seconds = {
    "new photo to layers in place": call_s(rotation(photo, 0)),
    "analysed photo to layers in place": call_s(rotation(photo, 1)),
    "OK in the dialog to layers in place": ok_s(rotation(photo, 2)),
    "re-blend from the mask": call_s(configured("plug-in-super-reblend", photo.get_layers()[0], {})),
}
Path(JOB["times"]).write_text(json.dumps(seconds))
