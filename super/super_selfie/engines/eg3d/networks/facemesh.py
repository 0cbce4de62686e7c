"""MediaPipe's face mesh in PyTorch, for its gradient: a small interpreter for its ONNX file."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from ....core.photo import Array
from ....detection.crops import as_xy
from ....detection.landmarks import square_around
from ....detection.networks import MODELS

_INPUT_PX = 192
_POINTS = 468


def region(landmarks: Array) -> Array:
    """Where the network should look for a face with these (N, 2) landmarks, in units of a square image's side.

    Returns the (2, 3) map from -1..1 in that region to -1..1 in the image.
    """
    square = square_around(landmarks)
    return as_xy(np.array([square.side, square.side * 1j, 2 * square.centre - 1 - 1j])).T


class FaceMesh:
    def __init__(self, device: str = "cpu") -> None:
        graph = onnx.load(MODELS / "face_landmark.onnx").graph
        self._input, self._output = graph.input[0].name, graph.output[0].name
        self._constants: dict[str, Any] = {}
        for stored in graph.initializer:
            values = onnx.numpy_helper.to_array(stored)
            is_float = values.dtype.kind == "f"
            self._constants[stored.name] = torch.tensor(values, device=device).float() if is_float else values.tolist()
        self._steps = []
        for node in graph.node:
            options = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            self._steps.append((partial(_OPERATORS[node.op_type], options), list(node.input), node.output[0]))

    def __call__(self, image: Tensor, square: Tensor) -> Tensor:
        """A square (1, 3, side, side) image in -1 to 1 and a `region` to (468, 3) points in units of its side."""
        grid = functional.affine_grid(square[None], [1, 3, _INPUT_PX, _INPUT_PX], align_corners=False)
        values = {**self._constants, self._input: functional.grid_sample((image + 1) / 2, grid, align_corners=False)}
        for operator, inputs, output in self._steps:
            values[output] = operator(*(values[name] for name in inputs))
        points = values[self._output].reshape(_POINTS, 3) / _INPUT_PX
        flat = ((2 * points[:, :2] - 1) @ square[:, :2].T + square[:, 2] + 1) / 2
        return torch.cat([flat, points[:, 2:] * square[:, 0].norm()], 1)


def _convolve(options: dict[str, Any], x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    top, left, bottom, right = options["pads"]
    x = functional.pad(x, [left, right, top, bottom])
    return functional.conv2d(x, kernel, bias, options["strides"], groups=options.get("group", 1))


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda _, a, b: a + b,
    "Cast": lambda _, x: x,
    "Conv": _convolve,
    "MaxPool": lambda options, x: functional.max_pool2d(x, options["kernel_shape"], options["strides"]),
    "Pad": lambda _, x, pads: functional.pad(x, [pads[n] for n in (3, 7, 2, 6, 1, 5)]),
    "PRelu": lambda _, x, slopes: functional.prelu(x, slopes.flatten()),
    "Reshape": lambda _, x, shape: x.reshape(shape),
}
