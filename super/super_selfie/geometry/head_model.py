"""The morphable bust, baked from anny by `tools/bake`. Lengths are in cm, in the head frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from ..core.photo import Array

MODEL_FILE = Path(__file__).with_name("bust.npz")
NECK_PIVOT_CM = np.array([0.0, 7.5, 9.0])
SKULL_CENTRE_CM = np.array([0.0, -1.0, 8.5])


@dataclass(frozen=True, eq=False)
class HeadModel:
    """N vertices, with closed eyes and mouth; M after one subdivision, whose first N are the same points.

    basis_cm: (K, N, 3), one standard deviation each; the first `shape_count` are shapes, the rest expressions.
    weight: (N,) 1 on the head, 0 on the chest.
    earless: (N, N), flattens the ears into the skull. subdivision: (M, N).
    landmark_vertex: (L,) and landmark_offset_cm: (L, 3) place MediaPipe's landmarks; landmark_error_cm: (L,).
    """

    mean_cm: Array
    basis_cm: Array
    shape_count: int
    triangles: Array
    weight: Array
    earless: sparse.csr_matrix
    subdivision: sparse.csr_matrix
    fine_triangles: Array
    landmark_vertex: Array
    landmark_offset_cm: Array
    landmark_error_cm: Array

    @classmethod
    def of(cls, baked: Mapping[str, Array]) -> HeadModel:
        count = len(baked["mean_cm"])
        matrices = {}
        for name in ("earless", "subdivision"):
            data, indices, starts = (baked[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
            matrices[name] = sparse.csr_matrix((data, indices, starts), shape=(len(starts) - 1, count))
        plain = {name: baked[name] for name in cls.__dataclass_fields__ if name in baked}
        basis_cm = np.concatenate([baked["shapes_cm"], baked["expressions_cm"]]).astype(np.float32)
        return cls(basis_cm=basis_cm, shape_count=len(baked["shapes_cm"]), **matrices, **plain)

    @cached_property
    def basis_by_vertex_cm(self) -> Array:
        return np.ascontiguousarray(self.basis_cm.transpose(1, 0, 2))

    def vertices_cm(self, coefficients: Array) -> Array:
        return np.asarray(self.mean_cm + np.einsum("k,knc->nc", coefficients.astype(np.float32), self.basis_cm))


@cache
def head_model() -> HeadModel:
    with np.load(MODEL_FILE) as baked:
        return HeadModel.of(baked)
