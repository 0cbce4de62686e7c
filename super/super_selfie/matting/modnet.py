"""MODNet (Ke et al. 2022), the matting network of the SUPER paper, run by ONNX Runtime."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core.photo import Array, resize
from ..errors import SelfieError
from . import modnet_file

_SHORT_PX, _LONGEST_PX, _STRIDE_PX = 512, 1024, 32


def matte(rgb: Array) -> Array:
    """(h, w) float32, everybody's share of each pixel of an (h, w, 3) uint8 portrait."""
    height, width = rgb.shape[:2]
    scale = _SHORT_PX / min(width, height)
    size = (min(_LONGEST_PX, round(side * scale / _STRIDE_PX) * _STRIDE_PX) for side in (width, height))
    planes = resize(rgb, *size).transpose(2, 0, 1)[None] / np.float32(127.5) - 1
    (alpha,) = _session(modnet_file.path()).run(None, {"input": planes})
    return np.asarray(cv2.resize(alpha[0, 0], (width, height)))


@lru_cache(1)
def _session(file: Path) -> Any:
    model = modnet_file.read(file)
    # Its builds report to Microsoft by default, and only this stops the report that loading sends.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise SelfieError(f"ONNX Runtime does not load; run `python3 install` again, or delete {file}.") from error

    onnxruntime.disable_telemetry_events()  # for older releases, on Windows
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.enable_cpu_mem_arena = False  # a server would hold it between photos
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
