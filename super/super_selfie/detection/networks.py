"""MediaPipe's networks, which `tools/networks` converts, run by OpenCV one square crop at a time.

Cropping and decoding are left to the callers.
"""

import threading
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ..core.photo import Array

MODELS = Path(__file__).with_name("models")


class Network:
    """One model, loaded on first use. Call it with (side_px, side_px, 3) uint8 RGB; it returns flat float arrays.

    `black` is the value that the model takes for black; white is 1.
    """

    def __init__(self, name: str, side_px: int, black: float, output_count: int) -> None:
        self.side_px = side_px
        self._name, self._black = name, black
        self._outputs = [f"output{n}" for n in range(output_count)]
        self._lock = threading.Lock()

    @cached_property
    def _net(self) -> cv2.dnn.Net:
        # From memory, because OpenCV cannot open every Windows path.
        return cv2.dnn.readNetFromONNX(np.fromfile(MODELS / f"{self._name}.onnx", np.uint8))

    def __call__(self, rgb: Array) -> list[Array]:
        planes = rgb.transpose(2, 0, 1)[None].astype(np.float32, order="C") * ((1 - self._black) / 255) + self._black
        with self._lock:
            self._net.setInput(planes)
            return [output.flatten() for output in self._net.forward(self._outputs)]


# 48 x 48 cells of (box, six points), and their scores as logits.
DETECTOR = Network("face_detection_full_range_sparse", 192, -1, 2)
# 468 points; then, in 2D, finer lips, two eyes and two irises; then the logit that there is a face.
MESH = Network("face_landmark_with_attention", 192, 0, 7)
# The probability that each pixel is a person.
SEGMENTER = Network("selfie_segmentation", 256, 0, 1)
# 2,016 anchors of (box, seven points), and their scores as logits.
PALMS = Network("palm_detection_lite", 192, 0, 2)
# 21 points, and the probability that there is a hand.
HAND = Network("hand_landmark_lite", 224, 0, 2)
