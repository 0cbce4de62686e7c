"""Per edit: move the vertices, warp the photo, lay it over the background and blend in any other views."""

import numpy as np

from .analysis import Portrait
from .core.photo import Array
from .core.results import Parts, Rendering
from .detection.borders import with_borders
from .edit import Edit
from .errors import SelfieError
from .geometry.motion import Motion, plan
from .progress import Progress, silent
from .reconstruction.scene import Scene, turn_box
from .synthesis.blending import blend_into
from .synthesis.compositing import RenderTarget, composite
from .synthesis.layers import own_layer, reference_layers
from .synthesis.morphing import morph_outlines
from .synthesis.targets import framed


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
        index: framed(portrait.group.mesh, member, plan(one.view.camera, one.view.pose, edit, bool(one.references)))
        for (index, one), member in zip(portrait.people.items(), portrait.group.members, strict=True)
    }
    notes = tuple(
        _already_far(portrait, index, motion)
        for index, motion in motions.items()
        if edit.only_farther and edit.strength and not motion.moves_camera
    ) + tuple(dict.fromkeys(note for motion in motions.values() for note in motion.notes))

    unedited = scene.photo.pixels if size == full else scene.format.from_work(scene.work_pixels(size))
    picture = np.atleast_3d(unedited).copy()
    mask = np.full(picture.shape[:2], 255, np.uint8)
    layers = None
    if target := _draw(portrait, list(motions.values()), size, parts, progress):
        progress(0.85, "Blending")
        at = target.box.slices
        layers = Parts(
            target.box, *(_stored(scene, work, target.photo, picture[at]) for work in (target.warp, target.fill))
        )
        blend_into(picture[at], layers.warp, layers.fill, target.mask)
        mask[at] = target.mask
    focal_mm = next((motion.new_camera.focal_mm for motion in motions.values() if motion.moves_camera), None)
    return _as_given(portrait, Rendering(picture, mask, layers if parts else None, focal_mm, notes), scale)


def _already_far(portrait: Portrait, index: int, motion: Motion) -> str:
    who = f"Face {index + 1}" if len(portrait.people) > 1 else "The photo"
    return (
        f"{who} was taken from about {motion.pose.distance_cm:.0f} cm, which is far enough, so its perspective was "
        "left as it is; if that is wrong, give the distance it was taken from."
    )


def _draw(
    portrait: Portrait, motions: list[Motion], size: tuple[int, int], parts: bool, progress: Progress
) -> RenderTarget | None:
    """None if nothing moves."""
    if all(motion.is_still for motion in motions):
        return None
    scene = portrait.scene
    progress(0.0, "Cutting out the person")
    cutout = scene.cutout(tuple(portrait.people), size)
    progress(0.5, "Drawing the new view")
    own = own_layer(portrait.group, [person.view for person in portrait.people.values()], motions, cutout)
    others = []
    for person, motion in zip(portrait.people.values(), motions, strict=True):
        others += reference_layers(person.view, person.references, motion, size)
        if person.fill and not motion.is_still:
            others.append(person.fill.layer(motion, size))
    others = [layer for layer in others if len(layer.seen)]
    px_per_cm = portrait.group.mesh.px_per_cm * size[0] / scene.photo.width
    return composite(scene.work_pixels(size), cutout, *morph_outlines(own, others, px_per_cm), parts)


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
