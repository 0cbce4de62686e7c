"""Places another view of a person on the main photo's head, and says where to believe it."""

from dataclasses import replace

import numpy as np

from .camera import Pose
from .fields import blur, ramp, sample, spread
from .overlap import compare, outside_cm, outward_of, seen_from
from .person import Likeness, Witness
from .photo import Array


def reference_witness(main: Likeness, other: Likeness) -> Witness:
    witness, head_cm = _placed(main, other, other.pose)
    own, theirs = seen_from(main.pose), witness.seen_from
    outward = outward_of(main.pose.to_head(main.sheet.points_cm))
    better = ramp(outward @ (theirs - own) / max(float(np.linalg.norm(theirs - own)), 0.1), 0.25, 0.5)
    better *= ramp(outward @ own, 0.8, 0.66) * ramp(main.sheet.weight, 0.2, 0.55)
    return replace(witness, trust=witness.trust * _of_head(other, head_cm), better=better)


def mirror_witness(main: Likeness) -> Witness:
    """The near ear and the cheek before it, for the far ones. Hair and collars are seldom symmetric."""
    witness, head_cm = _placed(main, main, Pose(main.pose.rotation * (-1, 1, 1), main.pose.eyes_cm))
    trust = witness.trust * ramp(head_cm[..., 1], -4.5, -2.5) * ramp(head_cm[..., 1], 9.0, 7.0)
    trust *= ramp(head_cm[..., 2], 0.5, 2.0)
    # Nothing mirrored may stand where the photo shows background.
    trust *= ramp(outside_cm(main, witness.points_cm) - main.sheet.outside_cm.clip(0), 2.5, 1.5)
    return replace(witness, trust=trust)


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
