"""Write the library's networks from the last MediaPipe wheel that carries them.

    pip install onnx tflite
    pip download --no-deps --python-version 3.12 mediapipe==0.10.21
    python -m tools.networks mediapipe-0.10.21-*.whl

Later wheels have no models, and give no way to run one on a crop of our own choosing.
"""

import sys
from zipfile import ZipFile

import onnx

from super_selfie.detection.networks import MODELS

from .convert import convert

# Each file in the wheel, and how many of its outputs are used.
SOURCES = {
    "face_detection/face_detection_full_range_sparse": 2,
    "face_landmark/face_landmark": 1,
    "face_landmark/face_landmark_with_attention": 7,
    "hand_landmark/hand_landmark_lite": 2,
    "palm_detection/palm_detection_lite": 2,
    "selfie_segmentation/selfie_segmentation": 1,
}

with ZipFile(sys.argv[1]) as wheel:
    for source, outputs in SOURCES.items():
        model = convert(wheel.read(f"mediapipe/modules/{source}.tflite"), outputs)
        model.doc_string = f"MediaPipe's {source}.tflite (Google, Apache-2.0), converted to ONNX."
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, MODELS / f"{source.split('/')[1]}.onnx")
