"""Fits one head shape, and each photo's camera, pose and expression, to landmarks and outlines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.operators import sample, signed_distance_px
from ..core.photo import Array
from ..detection import anatomy
from ..detection.landmarks import OVAL
from ..geometry.camera import Camera, Pose, aim, rotation_of, turn, vector_of
from ..geometry.head_model import NECK_PIVOT_CM, head_model
from .working_crop import PX_PER_CM, WorkingCrop

LANDMARK_STEPS, OUTLINE_STEPS = 4, 5
# Neighbouring landmarks err together, so each counts for much less than its own scatter suggests.
LANDMARK_CORRELATION = 5.5
OUTLINE_ERROR_CM = 0.5
OUTLINE_REACH_CM = 0.7
BODY_SPREAD_RAD = np.radians([6.0, 7.0, 8.0])
POSE, BODY = slice(0, 6), slice(6, 9)


@dataclass(frozen=True, eq=False)
class Shot:
    """One photo's evidence. `camera` is the crop's; with `distance_cm` its focal length is only a start."""

    crop: WorkingCrop
    camera: Camera
    distance_cm: float | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """The bust in one photo.

    coefficients: (K,) of the model's basis. body_rad: (3,) rotation vector of the chest against the head.
    error: the landmarks' root mean square miss, in units of their usual scatter.
    """

    camera: Camera
    pose: Pose
    coefficients: Array
    body_rad: Array
    error: float = 0.0

    def vertices_cm(self) -> Array:
        """(N, 3) in the head frame."""
        model = head_model()
        rest = model.vertices_cm(self.coefficients)
        turned = (rest - NECK_PIVOT_CM) @ rotation_of(self.body_rad).T + NECK_PIVOT_CM
        return np.asarray(turned + (rest - turned) * model.weight[:, None])

    def landmarks_cm(self) -> Array:
        """(L, 3) in the head frame."""
        return np.asarray(self.vertices_cm()[head_model().landmark_vertex] + head_model().landmark_offset_cm)


def fit_heads(shots: Sequence[Shot], outline: bool = True) -> list[Fit]:
    """Gauss-Newton. The unknowns are the shared shape, then for each shot its pose, body and expression."""
    model = head_model()
    shared = model.shape_count
    own = BODY.stop + len(model.basis_cm) - shared
    fits = [_start(shot) for shot in shots]
    for step in range(LANDMARK_STEPS + OUTLINE_STEPS * outline):
        size = shared + own * len(shots)
        hessian, slope = np.zeros((size, size)), np.zeros(size)
        hessian[:shared, :shared] = np.eye(shared)
        slope[:shared] = fits[0].coefficients[:shared]
        columns = []
        for index, (shot, fit) in enumerate(zip(shots, fits, strict=True)):
            start = shared + own * index
            columns.append(np.r_[start : start + BODY.stop, :shared, start + BODY.stop : start + own])
            vertices_cm = fit.vertices_cm()
            terms = [_landmark_term(shot.crop, fit, vertices_cm, robust=step > 1), _prior_term(fit)]
            if step >= LANDMARK_STEPS:
                terms.append(_outline_term(shot.crop, fit, vertices_cm))
            misses, jacobian = (np.concatenate(parts) for parts in zip(*terms, strict=True))
            hessian[np.ix_(columns[-1], columns[-1])] += jacobian.T @ jacobian
            slope[columns[-1]] += jacobian.T @ misses
        change = -np.linalg.solve(hessian + 1e-6 * np.eye(size), slope)
        fits = [_stepped(fit, change[where], shot) for fit, where, shot in zip(fits, columns, shots, strict=True)]
    return [replace(fit, error=_error(shot.crop, fit)) for fit, shot in zip(fits, shots, strict=True)]


def _start(shot: Shot) -> Fit:
    left, right = shot.crop.landmarks_px[anatomy.LEFT_EYE].mean(0), shot.crop.landmarks_px[anatomy.RIGHT_EYE].mean(0)
    eyes_cm = shot.camera.lift((left + right) / 2, shot.camera.focal_px / PX_PER_CM)
    roll_deg = float(np.degrees(np.arctan2(*(right - left)[::-1])))
    pose = Pose(aim(eyes_cm) @ turn(0, 0, roll_deg), eyes_cm)
    return _at_distance(Fit(shot.camera, pose, np.zeros(len(head_model().basis_cm)), np.zeros(3)), shot.distance_cm)


def _stepped(fit: Fit, change: Array, shot: Shot) -> Fit:
    rotation = rotation_of(change[:3]) @ fit.pose.rotation
    moved = replace(
        fit,
        pose=Pose(rotation, fit.pose.eyes_cm + change[3:6]),
        body_rad=fit.body_rad + change[BODY],
        coefficients=fit.coefficients + change[BODY.stop :],
    )
    return _at_distance(moved, shot.distance_cm)


def _at_distance(fit: Fit, distance_cm: float | None) -> Fit:
    """Change depth and focal length together, which keeps the eyes' place and size."""
    if distance_cm is None:
        return fit
    x_cm, y_cm, z_cm = fit.pose.eyes_cm
    depth_cm = np.sqrt(max(distance_cm**2 - x_cm**2 - y_cm**2, (distance_cm / 2) ** 2))
    camera = replace(fit.camera, focal_px=fit.camera.focal_px * depth_cm / z_cm)
    return replace(fit, camera=camera, pose=Pose(fit.pose.rotation, np.array([x_cm, y_cm, depth_cm])))


def _jacobian(fit: Fit, points_cm: Array, vertices: Array, directions: Array) -> Array:
    """How each head-frame point, tied to a vertex, moves along its (P, 2) image direction: pixels per unknown."""
    model = head_model()
    seen_cm = fit.pose.to_camera(points_cm)
    pull = np.c_[directions, -(directions * seen_cm[:, :2]).sum(1) / seen_cm[:, 2]]
    pull *= fit.camera.focal_px / seen_cm[:, 2:]
    in_head = pull @ fit.pose.rotation
    body = np.cross(points_cm - NECK_PIVOT_CM, in_head) * (1 - model.weight[vertices, None])
    shape = (model.basis_by_vertex_cm[vertices] @ in_head.astype(np.float32)[..., None])[..., 0]
    return np.hstack([np.cross(seen_cm - fit.pose.eyes_cm, pull), pull, body, shape])


def _landmark_term(crop: WorkingCrop, fit: Fit, vertices_cm: Array, robust: bool) -> tuple[Array, Array]:
    model = head_model()
    points_cm = vertices_cm[model.landmark_vertex] + model.landmark_offset_cm
    found_px = crop.landmarks_px[: len(points_cm)]
    misses_px = fit.camera.project(fit.pose.to_camera(points_cm)) - found_px
    error_px = model.landmark_error_cm * PX_PER_CM
    trust = np.where(crop.holds(found_px), 1, 0.3) / (error_px * LANDMARK_CORRELATION)
    if robust:
        trust /= np.sqrt(1 + (misses_px**2).sum(1) / (2 * error_px) ** 2)
    # Landmarks on the face's contour slide: only the miss across it counts in full.
    along = np.tile([1.0, 0.0], (len(points_cm), 1))
    tangents = found_px[np.roll(OVAL, -1)] - found_px[np.roll(OVAL, 1)]
    along[OVAL] = tangents / np.linalg.norm(tangents, axis=1, keepdims=True)
    across = along[:, ::-1] * (1, -1)
    along[OVAL] *= 0.3
    directions = np.vstack([along, across]) * np.tile(trust, 2)[:, None]
    jacobian = _jacobian(fit, np.tile(points_cm, (2, 1)), np.tile(model.landmark_vertex, 2), directions)
    return (np.tile(misses_px, (2, 1)) * directions).sum(1), jacobian


def _outline_term(crop: WorkingCrop, fit: Fit, vertices_cm: Array) -> tuple[Array, Array]:
    """The bust stays inside the matte, and reaches it where the outline is bare skin."""
    model = head_model()
    seen_cm = fit.pose.to_camera(vertices_cm)
    points_px = fit.camera.project(seen_cm)
    own_px = sample(signed_distance_px(crop.draw(fit.camera, seen_cm, model.triangles).covered), points_px)
    rim = np.flatnonzero((own_px > -0.8) & crop.holds(points_px) & (model.mean_cm[:, 1] < 24))
    outline = sample(crop.outline, points_px[rim])
    misses_px, outward = outline[:, 0] - own_px[rim].clip(max=0), outline[:, 1:]
    bare = sample(crop.skin, points_px[rim] - outward * (outline[:, :1] + 0.4 * PX_PER_CM))
    trust = np.where(misses_px > 0, 1, bare) / (1 + (misses_px / (OUTLINE_REACH_CM * PX_PER_CM)) ** 2)
    # The mesh is dense at the ears and sparse on the skull; each stretch of outline should count alike.
    _, cell, crowd = np.unique(np.rint(points_px[rim] / (1.5 * PX_PER_CM)) @ (1, 10_000), False, True, True)
    trust *= (0.3 + 0.7 * model.weight[rim]) / (np.sqrt(crowd[cell]) * OUTLINE_ERROR_CM * PX_PER_CM)
    return misses_px * trust, _jacobian(fit, vertices_cm[rim], rim, outward * trust[:, None])


def _prior_term(fit: Fit) -> tuple[Array, Array]:
    """Expressions are mild, and the chest lies between the head's pose and upright, facing the camera."""
    shared = head_model().shape_count
    yaw_deg, pitch_deg, roll_deg = fit.pose.angles_deg
    chest = turn(yaw_deg, pitch_deg, roll_deg).T @ turn(0.7 * yaw_deg, 0.7 * pitch_deg, 0.3 * roll_deg)
    values = np.r_[np.zeros(POSE.stop), fit.body_rad - vector_of(chest), fit.coefficients]
    trust = np.r_[np.zeros(POSE.stop), 1 / BODY_SPREAD_RAD, np.zeros(shared), np.ones(len(fit.coefficients) - shared)]
    return values * trust, np.diag(trust)


def _error(crop: WorkingCrop, fit: Fit) -> float:
    points_px = fit.camera.project(fit.pose.to_camera(fit.landmarks_cm()))
    misses_px = np.linalg.norm(points_px - crop.landmarks_px[: len(points_px)], axis=1)
    return float(np.sqrt(np.mean((misses_px / (head_model().landmark_error_cm * PX_PER_CM)) ** 2)))
