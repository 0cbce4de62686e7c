"""The networks that ship in the MediaPipe wheel, run one square crop at a time. Nothing else touches MediaPipe.

MediaPipe's ready-made solutions choose their own crops and take a second to import (they pull in Matplotlib), so
this module loads the compiled runtime alone and leaves cropping and decoding to its callers.
"""

import importlib.machinery
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.photo import Array

_RUNTIME = "mediapipe.python._framework_bindings"
_loading = threading.Lock()


def wheel_folder() -> Path:
    """Where MediaPipe is installed, found without importing it."""
    spec = importlib.util.find_spec("mediapipe")
    assert spec and spec.origin
    return Path(spec.origin).parent


@cache
def _runtime() -> Any:
    if _RUNTIME not in sys.modules:
        spec = importlib.machinery.PathFinder.find_spec(_RUNTIME, [str(wheel_folder() / "python")])
        assert spec and spec.loader
        sys.modules[_RUNTIME] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[_RUNTIME])
    return sys.modules[_RUNTIME]


@contextmanager
def _muted_stderr() -> Iterator[None]:
    """The runtime announces each model on the C library's stderr, and has no switch for that."""
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


class Network:
    """One model, loaded on first use. Call it with (side_px, side_px, 3) uint8 RGB; it returns flat float arrays."""

    def __init__(self, file: str, side_px: int, black: float, outputs: tuple[int, ...]) -> None:
        self.side_px = side_px
        self._file, self._black, self._outputs = file, black, outputs
        self._lock = threading.Lock()
        self._graph: Any = None
        self._calls = 0
        self._results: dict[str, Array] = {}

    def __call__(self, rgb: Array) -> list[Array]:
        with self._lock:
            if self._graph is None:
                with _loading, _muted_stderr():
                    self._graph = self._start()
            runtime = _runtime()
            frame = runtime._packet_creator._create_image_frame_from_pixel_data(
                runtime.image_frame.ImageFormat.SRGB, np.ascontiguousarray(rgb), True
            )
            self._calls += 1
            self._graph.add_packet_to_input_stream("image", frame.at(self._calls))
            self._graph.wait_until_idle()
            return [self._results.pop(f"floats{n}") for n in self._outputs]

    def _start(self) -> Any:
        runtime = _runtime()

        def keep(stream: str, packet: Any) -> None:
            values = runtime._packet_getter.get_float_list(packet)
            self._results[stream] = np.fromiter(values, np.float32, len(values))

        graph = runtime.calculator_graph.CalculatorGraph(graph_config=self._config())
        for n in self._outputs:
            graph.observe_output_stream(f"floats{n}", keep)
        # Bytes, because the runtime mangles some Windows paths.
        model = (wheel_folder() / "modules" / f"{self._file}.tflite").read_bytes()
        graph.start_run({"blob": runtime._packet_creator.create_string(model)})
        graph.wait_until_idle()
        return graph

    def _config(self) -> str:
        config = f"""
            input_stream: "image" input_side_packet: "blob" num_threads: 1
            node {{ calculator: "TfLiteModelCalculator"
                input_side_packet: "MODEL_BLOB:blob" output_side_packet: "MODEL:model" }}
            node {{ calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:ops" }}
            node {{ calculator: "ImageToTensorCalculator" input_stream: "IMAGE:image" output_stream: "TENSORS:input"
                options {{ [mediapipe.ImageToTensorCalculatorOptions.ext] {{
                    output_tensor_width: {self.side_px} output_tensor_height: {self.side_px}
                    output_tensor_float_range {{ min: {self._black} max: 1 }} }} }} }}
            node {{ calculator: "InferenceCalculator" input_stream: "TENSORS:input" output_stream: "TENSORS:output"
                input_side_packet: "MODEL:model" input_side_packet: "OP_RESOLVER:ops"
                options {{ [mediapipe.InferenceCalculatorOptions.ext] {{ delegate {{ xnnpack {{}} }} }} }} }}
        """
        for n in self._outputs:
            config += f"""
                output_stream: "floats{n}"
                node {{ calculator: "TensorsToFloatsCalculator"
                    input_stream: "TENSORS:tensor{n}" output_stream: "FLOATS:floats{n}" }}
            """
        streams = " ".join(f'output_stream: "tensor{n}"' for n in self._outputs)
        ranges = " ".join(f"ranges {{ begin: {n} end: {n + 1} }}" for n in self._outputs)
        return f"""{config}
            node {{ calculator: "SplitTensorVectorCalculator" input_stream: "output" {streams}
                options {{ [mediapipe.SplitVectorCalculatorOptions.ext] {{ {ranges} }} }} }}
        """


# 48 x 48 cells of (box, six points), and their scores as logits.
DETECTOR = Network("face_detection/face_detection_full_range_sparse", 192, -1, (0, 1))
# 468 points; then, in 2D, finer lips, two eyes and two irises; then the logit that there is a face.
MESH = Network("face_landmark/face_landmark_with_attention", 192, 0, (0, 1, 2, 3, 4, 5, 6))
# The probability that each pixel is a person.
SEGMENTER = Network("selfie_segmentation/selfie_segmentation", 256, 0, (0,))
# 2,016 anchors of (box, seven points), and their scores as logits.
PALMS = Network("palm_detection/palm_detection_lite", 192, 0, (0, 1))
# 21 points, and the probability that there is a hand.
HAND = Network("hand_landmark/hand_landmark_lite", 224, 0, (0, 1))
