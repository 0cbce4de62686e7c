"""Run by GIMP's own Python: times the filter as a script calls it."""

import json
import os
import time
from pathlib import Path
from typing import Any

from gi.repository import Gimp, Gio

JOB = json.loads(os.environ["SUPER_SELFIE_BENCHMARK"])


def load() -> Any:
    return Gimp.file_load(Gimp.RunMode.NONINTERACTIVE, Gio.File.new_for_path(JOB["photo"]))


def rotate_s(image: Any, yaw_deg: float) -> float:
    procedure = Gimp.get_pdb().lookup_procedure("plug-in-super-rotate-head")
    config = procedure.create_config()
    config.set_property("image", image)
    config.set_core_object_array("drawables", [image.get_layers()[-1]])
    config.set_property("yaw", float(yaw_deg))
    config.set_property("from-distance", float(JOB["from_cm"]))
    config.set_property("distance", float(JOB["to_cm"]))
    start = time.perf_counter()
    result = procedure.run(config)
    if result.index(0) != Gimp.PDBStatusType.SUCCESS:
        raise RuntimeError(Gimp.get_pdb().get_last_error())
    return time.perf_counter() - start


other = load()
other.scale(600, 800)
rotate_s(other, JOB["yaw_deg"])  # starts the server
photo = load()
seconds = {
    "new photo to layers in place": rotate_s(photo, JOB["yaw_deg"]),
    "analysed photo to layers in place": rotate_s(photo, JOB["yaw_deg"] + 1),
}
Path(JOB["times"]).write_text(json.dumps(seconds))
