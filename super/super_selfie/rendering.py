"""Per edit: move the vertices, warp the photo, draw the fill and blend the two."""

from dataclasses import replace

import cv2
import numpy as np

from .analysis import Portrait
from .blending import blend_into
from .compose import Easel, compose
from .detection.borders import with_borders
from .edit import Edit
from .errors import SelfieError
from .figure import pose_figure
from .motion import Motion, plan
from .photo import Array, Box, resize
from .progress import Progress, silent
from .records import Parts, Rendering
from .scene import Scene, turn_box
from .workers import each


def render(
    portrait: Portrait, edit: Edit, *, longest_px: int | None = None, parts: bool = False, progress: Progress = silent
) -> Rendering:
    """The edited photo; with `longest_px`, a preview that size. With `parts`, also the layers for touching it up."""
    scene = portrait.scene
    if longest_px is not None and longest_px < 16:
        raise SelfieError(f"A preview must be at least 16 pixels long, not {longest_px}.")
    full = (scene.photo.width, scene.photo.height)
    frame_px = max(portrait.photo.width, portrait.photo.height)
    scale = min(1.0, (longest_px or frame_px) / frame_px)
    size = (max(2, round(full[0] * scale)), max(2, round(full[1] * scale)))
    motions = {
        index: plan(one.likeness.camera, one.likeness.pose, edit, one.max_yaw_deg)
        for index, one in portrait.people.items()
    }
    notes = tuple(
        _already_far(portrait, index, motion)
        for index, motion in motions.items()
        if edit.only_farther and edit.strength and not motion.moves_camera
    )
    moving = {index: motion for index, motion in motions.items() if not motion.is_still}

    unedited = scene.photo.pixels if size == full else scene.format.from_work(scene.work_pixels(size))
    picture = np.atleast_3d(unedited).copy()
    mask = np.full(picture.shape[:2], 255, np.uint8)
    layers = None
    if moving:
        easel = _paint(portrait, moving, size, parts, progress)
        progress(0.85, "Blending")
        at = easel.box.slices
        layers = Parts(
            easel.box, *(_stored(scene, work, easel.photo, picture[at]) for work in (easel.warp, easel.fill))
        )
        blend_into(picture[at], layers.warp, layers.fill, easel.mask)
        mask[at] = easel.mask
    moved_cameras = [motion.new_camera for motion in moving.values() if motion.moves_camera]
    focal_mm = moved_cameras[0].focal_mm if moved_cameras else None
    return _as_given(portrait, Rendering(picture, mask, layers if parts else None, focal_mm, notes), scale)


def _already_far(portrait: Portrait, index: int, motion: Motion) -> str:
    who = f"Face {index + 1}" if len(portrait.people) > 1 else "The photo"
    return (
        f"{who} was taken from about {motion.pose.distance_cm:.0f} cm, which is far enough, so its perspective was "
        "left as it is; if that is wrong, give the distance it was taken from."
    )


def _paint(
    portrait: Portrait, motions: dict[int, Motion], size: tuple[int, int], parts: bool, progress: Progress
) -> Easel:
    scene = portrait.scene
    progress(0.0, "Cutting out the person")
    far_to_near = sorted(motions, key=lambda index: -motions[index].pose.distance_cm)
    figures = [pose_figure(portrait.people[index], motions[index], size) for index in far_to_near]
    box = Box.around(np.vstack([figure.extent_px for figure in figures]), 2, *size)
    at = box.slices
    photo = scene.work_pixels(size)[at]
    warp, fill = each(lambda pixels: pixels.copy(), [photo, photo])
    easel = Easel(box, photo, warp, fill, np.full(photo.shape[:2], 255, np.uint8), None)
    for index in far_to_near:
        cutout = scene.cutout(index, size)
        cv2.copyTo(cutout.plate[at], cutout.hole[at], easel.fill)
        cv2.copyTo(np.zeros_like(easel.mask), cutout.hole[at], easel.mask)
    others = [scene.separation(index).others for index in motions]
    if all(one is not None for one in others):
        # Whoever is someone else to every moving person stays exactly as they are.
        bystanders = np.minimum.reduce(
            [resize(np.rint(255 * one).astype(np.uint8), *size)[at] for one in others if one is not None]
        )
        easel = replace(easel, keep=bystanders)
    for done, figure in enumerate(figures):
        progress(0.5 + 0.35 * done / len(figures), "Drawing the new view")
        compose(easel, figure, parts)
    return easel


def _stored(scene: Scene, work: Array, unedited_work: Array, unedited: Array) -> Array:
    """Work pixels in the photo's format. Premultiplying loses bits, so untouched pixels are copied, not converted."""
    pixels = scene.format.from_work(work)
    if scene.format.transparent or scene.format.dtype == np.float32:
        np.copyto(pixels, unedited, where=(work == unedited_work).all(2, keepdims=True))
    return pixels


def _as_given(portrait: Portrait, upright: Rendering, scale: float) -> Rendering:
    """Back to the orientation, the number of axes and the borders that the photo came with. `scale` is a preview's."""
    turns = -portrait.scene.turns

    def back(pixels: Array) -> Array:
        turned = np.ascontiguousarray(np.rot90(pixels, turns))
        return turned.reshape(turned.shape[: portrait.photo.pixels.ndim])

    parts = upright.parts
    if parts:
        parts = Parts(turn_box(parts.box, turns, *upright.mask.shape[::-1]), back(parts.warp), back(parts.fill))
    focal_mm = None if portrait.leaves_near_faces else upright.focal_mm
    inner = Rendering(back(upright.picture), back(upright.mask), parts, focal_mm, upright.notes)
    return with_borders(inner, portrait.photo, portrait.scene.inside, scale)
