"""One TFLite model to ONNX, with just the operators that MediaPipe's six use.

TFLite has an image's channels last, and ONNX has them first.
"""

from typing import Any

import numpy as np
import onnx
import tflite
from flatbuffers import flexbuffers
from scipy import sparse

from super_selfie.core.photo import Array

from . import attention
from .graph import Graph, Value

_NUMBERS = {tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.INT32: "<i4"}
_OPTIONS = {number: name for name, number in vars(tflite.BuiltinOptions).items() if isinstance(number, int)}
_RENAMED = {"ADD": "Add", "MUL": "Mul", "RELU": "Relu", "LOGISTIC": "Sigmoid", "HARD_SWISH": "HardSwish"}
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def convert(data: bytes, output_count: int) -> onnx.ModelProto:
    """It takes `image`, with the channels first, and gives `output0` and so on, flat and in TFLite's order."""
    model, node = tflite.Model.GetRootAs(data), Graph()
    source = model.Subgraphs(0)
    tensors = [source.Tensors(n) for n in range(source.TensorsLength())]
    shapes = [[tensor.Shape(n) for n in range(tensor.ShapeLength())] for tensor in tensors]
    values: dict[int, Value] = {source.Inputs(0): "image"}
    for n, tensor in enumerate(tensors):
        if (stored := model.Buffers(tensor.Buffer())).DataLength():
            values[n] = _dense(stored.DataAsNumpy().view(_NUMBERS[tensor.Type()]), tensor.Sparsity(), shapes[n])
    for operator in map(source.Operators, range(source.OperatorsLength())):
        code, inputs = model.OperatorCodes(operator.OpcodeIndex()), operator.InputsAsNumpy()
        kind = code.CustomCode().decode() if code.CustomCode() else tflite.opcode2name(code.BuiltinCode())
        options, output = _options(operator), operator.Outputs(0)
        made = _translate(node, kind, options, [values[n] for n in inputs], shapes[inputs[0]], shapes[output])
        values[output] = _activated(node, made, options)
    outputs = {}
    for number, n in enumerate(source.OutputsAsNumpy()[:output_count]):
        shape = [1, int(np.prod(shapes[n]))]
        flat = node("Reshape", _as_stored(node, values[n], shapes[n]), np.array(shape), name=f"output{number}")
        outputs[flat] = shape
    return node.model({"image": [shapes[source.Inputs(0)][n] for n in _CHANNELS_FIRST]}, outputs)


def _dense(values: Array, sparsity: Any, shape: list[int]) -> Array:
    """A sparse tensor is compressed along its last axis."""
    if sparsity is None:
        return values.reshape(shape)
    last = sparsity.DimMetadata(len(shape) - 1)
    vectors = []
    for kind, table in (
        (last.ArrayIndicesType(), last.ArrayIndices()),
        (last.ArraySegmentsType(), last.ArraySegments()),
    ):
        vector = (tflite.Int32Vector, tflite.Uint16Vector, tflite.Uint8Vector)[kind - 1]()
        vector.Init(table.Bytes, table.Pos)
        vectors.append(vector.ValuesAsNumpy().astype(int))
    rows = sparse.csr_array((values.astype(np.float32), *vectors), (len(vectors[1]) - 1, shape[-1]))
    return rows.toarray().reshape(shape).astype(values.dtype)


def _options(operator: Any) -> Any:
    if table := operator.BuiltinOptions():
        options = getattr(tflite, _OPTIONS[operator.BuiltinOptionsType()])()
        options.Init(table.Bytes, table.Pos)
        return options
    return operator.CustomOptionsAsNumpy()


def _as_stored(node: Graph, value: Value, shape: list[int]) -> Value:
    is_image = len(shape) == 4 and shape[1] > 1 and shape[3] > 1
    return node("Transpose", value, perm=_CHANNELS_LAST) if is_image else value


def _activated(node: Graph, value: Value, options: Any) -> Value:
    match hasattr(options, "FusedActivationFunction") and options.FusedActivationFunction():
        case tflite.ActivationFunctionType.RELU:
            return node("Relu", value)
        case tflite.ActivationFunctionType.RELU6:
            return node("Clip", value, np.array(0, np.float32), np.array(6, np.float32))
    return value


def _window(options: Any, size: int, before: list[int], after: list[int]) -> dict[str, list[int]]:
    """All windows and images are square. TFLite puts an odd pixel of padding last."""
    stride = options.StrideW()
    spare = max(0, (after[1] - 1) * stride + size - before[1])
    pads = [spare // 2] * 2 + [spare - spare // 2] * 2
    return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": pads}


def _translate(node: Graph, kind: str, options: Any, inputs: list[Any], before: list[int], after: list[int]) -> Value:
    """`before` and `after` are TFLite's shapes of the first input and of the output."""
    match kind, inputs:
        case "DEQUANTIZE" | "DENSIFY" | "STRIDED_SLICE", [x, *_] if before == after:
            return x
        case "MUL", [transform, np.ndarray(shape=(1, 4, 4)) as factors]:
            return node("Mul", transform, factors[0, :2][:, [0, 1, 3]].T)
        case _ if kind in _RENAMED:
            return node(_RENAMED[kind], *inputs)
        case "CONV_2D", [x, kernel, bias]:
            window = _window(options, kernel.shape[1], before, after)
            return node("Conv", x, kernel.transpose(_CHANNELS_FIRST), bias, **window)
        case "DEPTHWISE_CONV_2D", [x, kernel, bias]:
            window = _window(options, kernel.shape[1], before, after)
            return node("Conv", x, kernel.transpose(3, 0, 1, 2), bias, group=before[3], **window)
        case "Convolution2DTransposeBias", [x, kernel, bias]:
            size = kernel.shape[1:3]
            return node("ConvTranspose", x, kernel.transpose(3, 0, 1, 2), bias, kernel_shape=size, strides=size)
        case "FULLY_CONNECTED", [x, weights, bias]:
            return node("Gemm", x, weights, bias, transB=1)
        case "PRELU", [x, slopes]:
            return node("PRelu", x, slopes.reshape(-1, 1, 1))
        case "MAX_POOL_2D", [x]:
            return node("MaxPool", x, **_window(options, options.FilterWidth(), before, after))
        case "AVERAGE_POOL_2D", [x] if after[1] == 1:
            return node("GlobalAveragePool", x)
        case "MEAN", [x, _]:
            return node("Flatten", node("GlobalAveragePool", x))
        case "PAD", [x, pads]:
            return node("Pad", x, pads[_CHANNELS_FIRST].T.ravel().astype(int))
        case "RESIZE_BILINEAR", [x, _] if options.HalfPixelCenters():
            return node("Resize", x, "", "", np.array(after)[_CHANNELS_FIRST], mode="linear")
        case "DEPTH_TO_SPACE", [x]:
            return node("DepthToSpace", x, blocksize=options.BlockSize())
        case "RESHAPE", [x, *_]:
            return node("Reshape", _as_stored(node, x, before), np.array(after))
        case "CONCATENATION", _ if len(after) < 4:
            return node("Concat", *inputs, axis=options.Axis())
        case "Landmarks2TransformMatrix", [points]:
            return attention.crop_around(node, points, flexbuffers.Loads(options.tobytes()))
        case "TransformTensorBilinear", [x, transform]:
            return attention.cut_out(node, x, transform, before[1], after[1])
        case "TransformLandmarks", [points, transform]:
            return attention.put_back(node, points, transform)
    raise NotImplementedError(kind)
