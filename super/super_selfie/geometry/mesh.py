"""Operations on triangle meshes. Triangles run clockwise on screen when they face the camera."""

import numpy as np
from scipy import sparse

from ..core.photo import Array


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.sqrt(np.einsum("...k,...k", vectors, vectors)), 1e-12)[..., None])


def normals(vertices: Array, triangles: Array) -> Array:
    """(N, 3) outward unit normals."""
    a, b, c = (vertices[triangles[:, k]] for k in range(3))
    faces = np.cross(c - a, b - a)
    corners = triangles.ravel()
    return unit(np.stack([np.bincount(corners, faces[:, k].repeat(3), len(vertices)) for k in range(3)], 1))


def adjacency(triangles: Array) -> sparse.csr_matrix:
    """(N, N) count of the triangles on each edge: 2 inside the mesh, 1 on its border."""
    count = int(triangles.max()) + 1
    start, end = triangles.ravel(), np.roll(triangles, -1, 1).ravel()
    directed = sparse.csr_matrix((np.ones(len(start)), (start, end)), shape=(count, count))
    return directed + directed.T


def laplacian(triangles: Array) -> sparse.csr_matrix:
    edges = adjacency(triangles).sign()
    return sparse.csr_matrix(sparse.diags(np.ravel(edges.sum(1))) - edges)
