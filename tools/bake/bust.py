"""Cuts a closed bust out of anny and reduces its shapes to a few components."""

from dataclasses import dataclass
from typing import Any

import anny
import cv2
import numpy as np
import torch
from anny.face_segmentation import get_face_segmentation_mask
from anny.paths import get_anny_root_dir
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial import cKDTree

from super_selfie.core.operators import smoothstep
from super_selfie.core.photo import Array
from super_selfie.geometry import mesh
from super_selfie.geometry.camera import EYE_SPACING_CM, turn

SAMPLES = 1500
SHAPES = 60
EXPRESSIONS = 20
LOWEST_CM, WIDEST_CM = 42.0, 25.0
HEAD_PARTS = ("cheek", "chin", "ear", "eye", "forehead", "head", "mouth", "neck", "nose")
# These move the head on the body or make it lopsided, which the pose and the expressions cover.
NOT_SHAPES = ("head-trans", "head-angle", "neck-trans-out", "nose-trans-out", "mouth-trans-out")
SMILE = {
    "mouthSmile": 1.0,
    "cheekSquint": 0.7,
    "eyeSquint": 0.5,
    "mouthUpperUp": 0.4,
    "mouthLowerDown": 0.4,
    "jawOpen": 0.15,
}
TO_HEAD_AXES = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class Bust:
    """The arrays of `HeadModel` that come from anny, then (N,) masks and an (N, 3) smile for test heads."""

    arrays: dict[str, Array]
    lips: Array
    eyeballs: Array
    mouth: Array
    smile_cm: Array


def bake_bust() -> Bust:
    body = anny.Anny(local_changes="all", facial_actions="all", phenotypes="all", skinning_method="lbs")
    faces = body.faces.numpy()
    rest = _vertices(body)[0]
    fronts = [np.unique(faces[_part(body, f"eye_front.{side}")]) for side in "RL"]
    pupils = [front[rest[front, 2] < rest[front, 2].min() + 0.05] for front in fronts]

    def in_head_frame(vertices: Array) -> Array:
        left, right = (vertices[:, pupil].mean(1, keepdims=True) for pupil in pupils)
        return np.asarray((vertices - (left + right) / 2) * EYE_SPACING_CM / (right - left)[..., :1])

    rest = in_head_frame(rest[None])[0]
    inside = ((rest[:, 1] < LOWEST_CM) & (abs(rest[:, 0]) < WIDEST_CM))[faces].all(1)
    skin = _part(body, "head", "body") & inside
    pick, triangles = _close_openings(faces[skin][:, ::-1], rest, pupils)

    def sampled(**settings: Any) -> Array:
        return np.stack([pick @ one for one in in_head_frame(_vertices(body, **settings))])

    random = np.random.default_rng(0)
    heads = np.concatenate([sampled(**_random_people(body, random, 100)) for _ in range(SAMPLES // 100)])
    mean, neutral = heads.mean(0), pick @ rest
    bones = pick @ body.dense_vertex_bone_weights.numpy()
    shares = {"head": 1.0, "eye.L": 1.0, "eye.R": 1.0, "neck03": 0.7, "neck02": 0.4, "neck01": 0.12}
    weight = sum(share * bones[:, body.bone_labels.index(name)] for name, share in shares.items())
    actions = sampled(facial_actions=torch.eye(len(body.facial_action_labels), dtype=torch.float64)) - neutral
    actions[[name.startswith(("eyeLook", "tongue")) for name in body.facial_action_labels]] = 0
    pulled = sampled(local_changes_kwargs={"l-ear-trans-up": 1.0, "r-ear-trans-up": 1.0})[0] - neutral
    ear = np.linalg.norm(pulled, axis=1) > 0.8 * np.linalg.norm(pulled, axis=1).max()
    subdivision, fine_triangles = _subdivide(triangles)
    arrays = {
        "mean_cm": mean,
        "shapes_cm": _components((heads - mean) / np.sqrt(SAMPLES), 0.15 + 0.85 * weight, SHAPES),
        "expressions_cm": _components(0.35 * actions, weight, EXPRESSIONS),
        "triangles": triangles,
        "weight": weight.clip(0, 1),
        "ear": ear,
        "twin": cKDTree(neutral).query(neutral * (-1, 1, 1))[1],
        "fine_triangles": fine_triangles,
        **_packed("subdivision", subdivision),
        **_packed("earless", _membrane(triangles, ear)),
    }
    eyeballs = np.ravel(pick[:, np.concatenate(pupils)].sum(1))
    mouth = (pick.getnnz(1) > 1) & (eyeballs == 0)
    smile_cm = sum(
        share * action
        for name, action in zip(body.facial_action_labels, actions, strict=True)
        for part, share in SMILE.items()
        if name.startswith(part)
    )
    return Bust(arrays, pick @ _lips(body), eyeballs, mouth, np.asarray(smile_cm))


def lifelike(arrays: dict[str, Array]) -> dict[str, Array]:
    """Corrects three habits of anny's average head.

    Its face is flat, 10.8 cm from ear canal to nose tip where adults have about 12, on too long a skull. And it stands
    with the ear canals level with the eye sockets, while people who look straight ahead carry the chin a little higher.
    Its forehead slopes back more than those in three-quarter portraits do.
    """
    mean_cm = arrays["mean_cm"].copy()
    mean_cm[:, 2] += 0.12 * np.interp(mean_cm[:, 2], [-5, 9, 20], [-5, 9, -2])
    lengths = {name: values for name, values in (arrays | {"mean_cm": mean_cm}).items() if name.endswith("_cm")}
    turned = {name: values @ turn(0, 4, 0).T for name, values in lengths.items() if values.ndim > 1}
    _, y_cm, z_cm = turned["mean_cm"].T
    z_cm -= smoothstep(y_cm, -2, -11) * smoothstep(z_cm, 18, 4)
    return arrays | turned


def _part(body: Any, *names: str) -> Array:
    return np.asarray(get_face_segmentation_mask(body, names).numpy())


def _vertices(body: Any, **settings: Any) -> Array:
    return np.asarray(100 * body(**settings)["rest_vertices"].numpy() @ TO_HEAD_AXES.T)


def _random_people(body: Any, random: np.random.Generator, count: int) -> dict[str, Any]:
    """Adults of every build and origin, with left and right alike."""
    ranges = {"gender": (0, 1), "age": (0.6, 1), "muscle": (0.2, 0.9), "weight": (0.2, 1), "height": (0.35, 0.65)}
    phenotype = {name: random.uniform(*limits, count) for name, limits in ranges.items()}
    phenotype |= zip(("african", "asian", "caucasian"), random.dirichlet([0.5] * 3, count).T, strict=True)
    drawn: dict[str, Array] = {}
    changes = {}
    for name in body.local_change_labels:
        both_sides = name.removeprefix("l-").removeprefix("r-")
        if both_sides.removeprefix("measure-").startswith(HEAD_PARTS) and not name.startswith(NOT_SHAPES):
            changes[name] = drawn.setdefault(both_sides, random.normal(0, 0.35, count).clip(-1, 1))
    return {
        "phenotype_kwargs": {name: torch.tensor(values) for name, values in phenotype.items()},
        "local_changes_kwargs": {name: torch.tensor(values) for name, values in changes.items()},
    }


def _close_openings(faces: Array, rest_cm: Array, pupils: list[Array]) -> tuple[sparse.csr_matrix, Array]:
    """The skin's triangles with a fan over each eye and the mouth, and the matrix that picks their vertices."""
    _, piece = connected_components(mesh.adjacency(faces))
    faces = faces[piece[faces[:, 0]] == np.bincount(piece[faces[:, 0]]).argmax()]
    used, triangles = np.unique(faces, return_inverse=True)
    triangles = triangles.reshape(-1, 3)
    groups = [np.array([index]) for index in used]
    border = mesh.adjacency(triangles) == 1
    edges = np.stack([triangles.ravel(), np.roll(triangles, -1, 1).ravel()], 1)
    edges = edges[np.ravel(border[edges[:, 0], edges[:, 1]])]
    loop = connected_components(border)[1][edges[:, 0]]
    for label in np.unique(loop):
        ring = edges[loop == label]
        x_cm, y_cm, _ = rest_cm[used[ring[:, 0]]].mean(0)
        if y_cm < 12:  # the cuts through the arms and chest stay open
            triangles = np.vstack([triangles, np.c_[ring[:, ::-1], np.full(len(ring), len(groups))]])
            groups.append(pupils[int(x_cm > 0)] if abs(y_cm) < 1.5 else used[ring[:, 0]])
    pick = sparse.lil_matrix((len(groups), len(rest_cm)))
    for row, group in enumerate(groups):
        pick[row, group] = 1 / len(group)
    return pick.tocsr(), triangles.astype(np.int32)


def _components(samples: Array, importance: Array, count: int) -> Array:
    """The main directions of (M, N, 3) samples, each scaled to one standard deviation."""
    weighted = (samples * importance[:, None]).reshape(len(samples), -1)
    _, mixtures = np.linalg.eigh(weighted @ weighted.T)
    return np.tensordot(mixtures[:, ::-1][:, :count].T, samples, 1)


def _membrane(triangles: Array, free: Array) -> sparse.csr_matrix:
    """The matrix that replaces the free vertices by a soap film across their border."""
    stiffness = mesh.laplacian(triangles)
    fixed = sparse.diags((~free).astype(float))
    film = sparse.csr_matrix(spsolve((sparse.diags(free.astype(float)) @ stiffness + fixed).tocsc(), fixed.tocsc()))
    film.data[abs(film.data) < 1e-7] = 0
    film.eliminate_zeros()
    return film


def _subdivide(triangles: Array) -> tuple[sparse.csr_matrix, Array]:
    """One step of Loop subdivision. The old vertices keep their numbers."""
    count = triangles.max() + 1
    pairs = np.sort(np.stack([triangles.ravel(), np.roll(triangles, -1, 1).ravel()], 1))
    edges, edge_of, uses = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    inner = uses[edge_of] == 2
    columns = np.concatenate([pairs[:, 0], pairs[:, 1], np.roll(triangles, -2, 1).ravel()])
    shares = np.concatenate([np.where(inner, 3 / 16, 0.5)] * 2 + [inner / 8])
    new = sparse.csr_matrix((shares, (np.tile(edge_of, 3), columns)), shape=(len(edges), count))
    stiffness = mesh.laplacian(triangles)
    old = sparse.identity(count) - sparse.diags(3 / 8 / stiffness.diagonal()) @ stiffness
    (a, b, c), (ab, bc, ca) = triangles.T, edge_of.reshape(-1, 3).T + count
    fine = np.concatenate([np.stack(corners, 1) for corners in ((a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca))])
    return sparse.csr_matrix(sparse.vstack([old, new])), fine.astype(np.int32)


def _packed(name: str, matrix: sparse.csr_matrix) -> dict[str, Array]:
    return {f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}


def _lips(body: Any) -> Array:
    picture = cv2.imread(str(get_anny_root_dir() / "data/mpfb2/textures/mpfb_lips.jpg"), cv2.IMREAD_GRAYSCALE)
    u, v = body.texture_coordinates.numpy()[body.face_texture_coordinate_indices.numpy().ravel()].T
    lips = np.zeros(len(body.template_vertices))
    rows, columns = ((1 - v) * (picture.shape[0] - 1)).astype(int), (u * (picture.shape[1] - 1)).astype(int)
    lips[body.faces.numpy().ravel()] = picture[rows, columns] / 255
    return lips
