"""The face mesh's own operators in standard ones. They cut out each eye and the lips, and put their points back.

A transform is (3, 2): it takes a row (x, y, 1) of a crop to the feature map. Pixel centres are at halves.
"""

from typing import Any

import numpy as np

from .graph import Graph, Value

_TO_AXES = np.array([[1, 0, 0, 1], [0, 1, -1, 0]], np.float32)  # a unit vector to itself and its normal


def crop_around(node: Graph, points: Value, options: dict[str, Any]) -> str:
    """The transform of the box round some of the (1, N, 3) points, level with two of them."""
    flat = node("MatMul", node("Reshape", points, np.array([-1, 3])), np.eye(3, 2, dtype=np.float32))
    left, right = (node("Gather", flat, np.array([options[f"{end}_rotation_idx"]])) for end in ("left", "right"))
    along = node("Sub", right, left)
    along = node("Div", along, node("ReduceL2", along, axes=[1]))
    axes = node("Reshape", node("MatMul", along, _TO_AXES), np.array([2, 2]))
    level = node("MatMul", node("Gather", flat, np.array(options["subset_idxs"])), node("Transpose", axes, perm=[1, 0]))
    low, high = (node(extreme, level, axes=[0]) for extreme in ("ReduceMin", "ReduceMax"))
    centre = node("MatMul", node("Mul", node("Add", low, high), np.array([0.5], np.float32)), axes)
    size_px = np.array([[options["output_width"], options["output_height"]]], np.float32)
    steps = node(
        "Mul", node("Sub", high, low), np.array([options["scale_x"], options["scale_y"]], np.float32) / size_px
    )
    linear = node("Mul", node("Reshape", steps, np.array([2, 1])), axes)
    return node("Concat", linear, node("Sub", centre, node("MatMul", size_px / 2, linear)), axis=0)


def cut_out(node: Graph, features: Value, transform: Value, side_px: int, crop_px: int) -> str:
    """A square crop of a square feature map, 0 where it leaves the map's outermost pixel centres."""
    ys, xs = np.indices((crop_px, crop_px), np.float32).reshape(2, -1) + 0.5
    places_px = node("MatMul", np.c_[xs, ys, np.ones_like(xs)], transform)
    middle_px, reach_px = np.array([[side_px], [side_px - 1]], np.float32) / 2
    grid = node("Div", node("Sub", places_px, middle_px), reach_px)
    beyond = node("Sub", node("ReduceMax", node("Abs", grid), axes=[1]), np.ones(1, np.float32))
    inside = node("Sub", np.ones(1, np.float32), node("Sign", node("Relu", beyond)))
    crop = node("GridSample", features, node("Reshape", grid, np.array([1, crop_px, crop_px, 2])), align_corners=1)
    return node("Mul", crop, node("Reshape", inside, np.array([1, 1, crop_px, crop_px])))


def put_back(node: Graph, points: Value, transform: Value) -> str:
    """(N, 2), from the (1, N, 2) points of a crop."""
    linear, shift = (node("Gather", transform, np.array(rows)) for rows in ([0, 1], [2]))
    return node("Add", node("MatMul", node("Reshape", points, np.array([-1, 2])), linear), shift)
