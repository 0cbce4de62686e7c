"""MediaPipe's face mesh in PyTorch, for its gradient: a small interpreter for the model in MediaPipe's wheel."""

from collections.abc import Callable
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....core.photo import Array
from ....detection.crops import as_xy
from ....detection.landmarks import square_around
from ....detection.networks import wheel_folder

_INPUT_PX = 192
_POINTS = 468


def _load_schema() -> Any:
    """The wheel's reader of TFLite files, without the rest of MediaPipe."""
    spec = spec_from_file_location("tflite_schema", wheel_folder() / "tasks/metadata/schema_py_generated.py")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


schema = _load_schema()
_Op = schema.BuiltinOperator
_NUMBER_TYPES = {schema.TensorType.FLOAT16: "<f2", schema.TensorType.FLOAT32: "<f4", schema.TensorType.INT32: "<i4"}


def region(landmarks: Array) -> Array:
    """Where the network should look for a face with these (N, 2) landmarks, in units of a square image's side.

    Returns the (2, 3) map from -1..1 in that region to -1..1 in the image.
    """
    square = square_around(landmarks)
    return as_xy(np.array([square.side, square.side * 1j, 2 * square.centre - 1 - 1j])).T


class FaceMesh:
    def __init__(self, device: str = "cpu") -> None:
        data = (wheel_folder() / "modules/face_landmark/face_landmark.tflite").read_bytes()
        model = schema.ModelT.InitFromObj(schema.Model.GetRootAsModel(data, 0))
        graph = model.subgraphs[0]
        self._input, self._output = graph.inputs[0], graph.outputs[0]
        self._constants: dict[int, Any] = {}
        for number, tensor in enumerate(graph.tensors):
            if (stored := model.buffers[tensor.buffer].data) is not None and len(stored):
                values = np.frombuffer(bytes(stored), _NUMBER_TYPES[tensor.type]).reshape(tensor.shape)
                is_float = values.dtype.kind == "f"
                self._constants[number] = torch.tensor(values, device=device).float() if is_float else values.tolist()
        codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
        self._steps = [
            (partial(_OPERATORS[codes[op.opcodeIndex]], op.builtinOptions), op.inputs, op.outputs[0])
            for op in graph.operators
        ]

    def __call__(self, image: Tensor, square: Tensor) -> Tensor:
        """A square (1, 3, side, side) image in -1 to 1 and a `region` to (468, 3) points in units of its side."""
        grid = functional.affine_grid(square[None], [1, 3, _INPUT_PX, _INPUT_PX], align_corners=False)
        values = {**self._constants, self._input: functional.grid_sample((image + 1) / 2, grid, align_corners=False)}
        for operator, inputs, output in self._steps:
            values[output] = operator(*(values[number] for number in inputs))
        points = values[self._output].reshape(_POINTS, 3) / _INPUT_PX
        flat = ((2 * points[:, :2] - 1) @ square[:, :2].T + square[:, 2] + 1) / 2
        return torch.cat([flat, points[:, 2:] * square[:, 0].norm()], 1)


def _convolve(options: Any, x: Tensor, kernel: Tensor, bias: Tensor, *, depthwise: bool = False) -> Tensor:
    kernel = kernel.permute(3, 0, 1, 2) if depthwise else kernel.permute(0, 3, 1, 2)
    if options.padding == schema.Padding.SAME:
        spare = kernel.shape[-1] - options.strideW  # TensorFlow puts an odd pixel of padding last
        x = functional.pad(x, [spare // 2, spare - spare // 2] * 2)
    return functional.conv2d(x, kernel, bias, options.strideW, groups=len(kernel) if depthwise else 1)


# The file's tensors have their channels last; activations here have them first.
_OPERATORS: dict[int, Callable[..., Tensor]] = {
    _Op.ADD: lambda _, a, b: a + b,
    _Op.CONV_2D: _convolve,
    _Op.DEPTHWISE_CONV_2D: partial(_convolve, depthwise=True),
    _Op.DEQUANTIZE: lambda _, x: x,
    _Op.MAX_POOL_2D: lambda options, x: functional.max_pool2d(x, options.filterWidth, options.strideW),
    _Op.PAD: lambda _, x, pads: functional.pad(x, [*pads[2], *pads[1], *pads[3]]),
    _Op.PRELU: lambda _, x, slopes: functional.prelu(x, slopes.flatten()),
}
