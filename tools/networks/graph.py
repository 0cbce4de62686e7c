"""An ONNX graph that is written one node at a time."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from super_selfie.core.photo import Array

Value = str | Array  # a node's output, or a constant
OPSET, IR_VERSION = 17, 8


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(self, kind: str, *inputs: Value, name: str = "", **attributes: Any) -> str:
        """Add a node, and return its output."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        name = name or f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, values: Array) -> str:
        """Weights stay in the half precision that they were published in."""
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(values).reshape(values.shape), name))
        return self("Cast", name, to=onnx.TensorProto.FLOAT) if values.dtype == np.float16 else name

    def model(self, inputs: dict[str, list[int]], outputs: dict[str, list[int]]) -> onnx.ModelProto:
        """The names and shapes of its ends. What leads to no output is left out."""
        needed, nodes = set(outputs), []
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)
        first, last = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in ends.items()]
            for ends in (inputs, outputs)
        )
        graph = helper.make_graph(
            nodes[::-1], "network", first, last, [one for one in self._constants if one.name in needed]
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
