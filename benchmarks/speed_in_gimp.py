"""Run by GIMP's own Python: times the filters as a script calls them."""

import json
import os
import time
from pathlib import Path
from typing import Any

from gi.repository import Gimp, Gio

JOB = json.loads(os.environ["SUPER_SELFIE_BENCHMARK"])


def load() -> Any:
    return Gimp.file_load(Gimp.RunMode.NONINTERACTIVE, Gio.File.new_for_path(JOB["photo"]))


def run_s(name: str, layer: Any, values: dict[str, float]) -> float:
    procedure = Gimp.get_pdb().lookup_procedure(name)
    config = procedure.create_config()
    config.set_property("image", layer.get_image())
    config.set_core_object_array("drawables", [layer])
    for key, value in values.items():
        config.set_property(key, float(value))
    start = time.perf_counter()
    result = procedure.run(config)
    if result.index(0) != Gimp.PDBStatusType.SUCCESS:
        raise RuntimeError(Gimp.get_pdb().get_last_error())
    return time.perf_counter() - start


def rotate_s(image: Any, yaw_deg: float) -> float:
    values = {"yaw": yaw_deg, "from-distance": JOB["from_cm"], "distance": JOB["to_cm"]}
    return run_s("plug-in-super-rotate-head", image.get_layers()[-1], values)


other = load()
other.scale(600, 800)
rotate_s(other, JOB["yaw_deg"])  # starts the server
photo = load()
seconds = {
    "new photo to layers in place": rotate_s(photo, JOB["yaw_deg"]),
    "analysed photo to layers in place": rotate_s(photo, JOB["yaw_deg"] + 1),
    "re-blend from the mask": run_s("plug-in-super-reblend", photo.get_layers()[0], {}),
}
Path(JOB["times"]).write_text(json.dumps(seconds))
