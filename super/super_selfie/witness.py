"""Places another view of a person on the main photo's head, and says where to believe it."""

from dataclasses import replace

import numpy as np

from .camera import Pose
from .fields import blur, ramp, sample, spread
from .overlap import compare, outward_of, seen_from
from .person import Likeness, Witness
from .photo import Array
from .study import PX_PER_CM


def reference_witness(main: Likeness, other: Likeness) -> Witness:
    witness, head_cm = _placed(main, other, other.pose)
    own, theirs = seen_from(main.pose), witness.seen_from
    outward = outward_of(main.pose.to_head(main.sheet.points_cm))
    better = ramp(outward @ (theirs - own) / max(float(np.linalg.norm(theirs - own)), 0.1), 0.25, 0.5)
    better *= ramp(outward @ own, 0.8, 0.66) * ramp(main.sheet.weight, 0.2, 0.55)
    return replace(witness, trust=witness.trust * _of_head(other, head_cm), better=better)


def mirror_witness(main: Likeness) -> Witness:
    """The near side of a turned head, for the far side."""
    witness, _ = _placed(main, main, Pose(main.pose.rotation * (-1, 1, 1), main.pose.eyes_cm))
    study, sheet, camera = main.study, main.sheet, main.study.camera(main.camera)
    # Nothing mirrored may stand where the photo shows background, so it is pressed in behind the outline.
    points_px = camera.project(witness.points_cm)
    outline = sample(study.outline, points_px)
    excess_px = (outline[..., 0] - sheet.outside_cm.clip(0) * PX_PER_CM + 0.5).clip(0)
    pressed_px = points_px - blur(outline[..., 1:] * excess_px[..., None], 2.0)
    trust = witness.trust * _mirrorable(main) * ramp(blur(excess_px, 2.0) / PX_PER_CM, 4.0, 2.5)
    return replace(witness, points_cm=camera.lift(pressed_px, witness.points_cm[..., 2]), trust=trust)


def _mirrorable(likeness: Likeness) -> Array:
    """1 on the near half of the head. The neck, collars and hair that hangs down are seldom symmetric."""
    study, sheet = likeness.study, likeness.sheet
    x_cm, y_cm, z_cm = np.moveaxis(likeness.pose.to_head(sheet.points_cm), 2, 0)
    points_px = study.camera(likeness.camera).project(sheet.points_cm)
    skin = ramp(sample(blur(study.skin * study.matte, 1.5), points_px), 0.3, 0.7)
    near_half = ramp(-x_cm * np.sign(likeness.pose.angles_deg[0]), -0.5, 0.5)
    inside = ramp(sheet.outside_cm + 0.5 * ramp(y_cm, 3, 7), 0.3, 0.0)  # its background would cut holes
    head = ramp(sheet.off_head_cm - np.interp(y_cm, [-5, -1, 4, 6], [3, 0, 0, -0.8]), 0.7, 0.2)
    nape = np.maximum(ramp(y_cm, 3, 5) * ramp(z_cm, 9, 11) * (1 - skin), ramp(y_cm, 5, 7) * ramp(z_cm, 7, 9.5))
    # Where the far side has hair of its own in view, only the face is wanted.
    wanted = np.maximum(sheet.faces_out, skin * ramp(z_cm, 7, 5))
    return np.asarray(near_half * inside * head * (1 - nape) * wanted)


def _placed(main: Likeness, other: Likeness, pose: Pose) -> tuple[Witness, Array]:
    """A witness that only fills gaps, trusted on the side that it sees better; and its points in the head frame."""
    overlap, camera = compare(main, other, pose), other.study.camera(other.camera)
    points_px = camera.project(other.sheet.points_cm)
    head_cm = pose.to_head(camera.lift(points_px + sample(overlap.flow_px, points_px), other.sheet.points_cm[..., 2]))
    trust = ramp(outward_of(head_cm) @ (seen_from(pose) - seen_from(main.pose)), -0.08, 0.02)
    gain = sample(overlap.gain, points_px).reshape(*trust.shape, -1)
    better = np.zeros_like(main.sheet.weight)
    return Witness(other, main.pose.to_camera(head_cm), trust, gain, better, seen_from(pose)), head_cm


def _of_head(likeness: Likeness, head_cm: Array) -> Array:
    """1 on the head, the neck's skin and hair that hangs down; 0 on the clothes, which are posed differently."""
    study, sheet = likeness.study, likeness.sheet
    points_px = study.camera(likeness.camera).project(sheet.points_cm)
    lab, skin = (
        sample(spread(field, study.matte > 0.9), points_px) for field in (blur(study.lab, 1.5), blur(study.skin, 2.0))
    )
    behind_ear = (sheet.outside_cm < -0.3) & (head_cm[..., 2] > 10) & (abs(head_cm[..., 1]) < 5) & (sheet.ears == 0)
    hair = ramp(np.linalg.norm(lab - np.median(lab[behind_ear], 0), axis=2), 55, 35) if behind_ear.any() else 0
    neck = skin * ramp(sheet.weight, 0.02, 0.2)
    return np.asarray(np.maximum.reduce([ramp(sheet.weight, 0.5, 0.8), neck, hair * ramp(head_cm[..., 1], 24, 20)]))
