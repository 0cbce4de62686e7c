"""From a face in a scene to a person in 3D, with either engine and any references."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from .camera import Camera
from .distance import Lens
from .edit import MAX_YAW_DEG, MAX_YAW_WITH_REFERENCES_DEG
from .eg3d.engine import invert
from .far_side import MIRROR_DEG
from .generated import GeneratedFill, generated_depth_cm
from .head.engine import ModelHead
from .head.fit import Fit, Shot, fit_heads
from .head.solid import Solid, solid_head
from .overlap import Overlap, as_turned, compare, deepened
from .person import Head, Likeness, Person
from .photo import Array
from .progress import Progress
from .relief import Relief, relief
from .scene import Scene
from .sheet import lay_sheet
from .witness import mirror_witness, reference_witness
from .workers import each


@dataclass(frozen=True, eq=False)
class Sitting:
    """One face in one photo, ready to be fitted."""

    scene: Scene
    index: int
    shot: Shot
    lens: Lens

    @classmethod
    def of(cls, scene: Scene, index: int, lens: Lens, matte: bool = True) -> "Sitting":
        study = scene.study(index, matte)
        camera = study.camera(lens.camera(scene.photo.width, scene.photo.height))
        return cls(scene, index, Shot(study, camera, lens.distance_cm if index == lens.face else None), lens)

    def camera(self, fit: Fit) -> Camera:
        """The fitted camera at the photo's size."""
        camera = self.lens.camera(self.scene.photo.width, self.scene.photo.height)
        return replace(camera, focal_px=fit.camera.focal_px / self.shot.study.scale)


@dataclass(frozen=True, eq=False)
class Recovered:
    """`unfit` names the references that were left out."""

    person: Person
    engine: str
    unfit: tuple[str, ...] = ()


def recover(
    sitting: Sitting,
    references: Mapping[str, Sitting],
    eg3d_steps: int | None,
    distance_known: bool,
    progress: Progress,
) -> Recovered:
    """With `eg3d_steps`, that engine draws the head."""
    progress(0.0, "Fitting the head")
    sittings = (sitting, *references.values())
    fits = fit_heads([one.shot for one in sittings])
    (likeness, solid, depths), *lifted = each(lambda pair: _lift(*pair), zip(sittings, fits, strict=True))
    fit = fits[0]
    others = [as_turned(other, fit.pose) for other, _, _ in lifted]
    overlaps = _overlaps(likeness, others)
    if unfit := tuple(name for name, overlap in zip(references, overlaps, strict=True) if not overlap.matches):
        # They have had a say in the shape, so start again without them.
        fitting = {name: one for name, one in references.items() if name not in unfit}
        again = recover(sitting, fitting, eg3d_steps, distance_known, progress)
        return replace(again, unfit=unfit + again.unfit)

    head: Head
    if eg3d_steps is None:
        progress(0.7, "Completing hidden parts")
        head, engine = ModelHead.of(likeness.study, fit.camera, solid, depths.beard, likeness.pixels), "head on the CPU"
    else:
        landmarks_px = sitting.scene.faces[sitting.index].landmarks_px
        assert landmarks_px is not None
        generated = invert(
            sitting.scene.photo,
            landmarks_px,
            likeness.camera,
            fit.pose,
            distance_known=distance_known,
            steps=eg3d_steps,
            progress=progress,
        )
        fit = fit_heads([replace(sitting.shot, distance_cm=generated.pose.distance_cm)])[0]
        likeness = _lift(sitting, fit, generated_depth_cm(generated, likeness.study, fit.pose))[0]
        overlaps = _overlaps(likeness, others)
        head, engine = GeneratedFill.of(generated, likeness), f"eg3d on {generated.device}"
    if others:  # twice, because the flow finds fine detail only once the views nearly agree
        likeness = deepened(likeness, zip(others, overlaps, strict=True))
        likeness = deepened(likeness, zip(others, _overlaps(likeness, others), strict=True))
    mirror = [mirror_witness(likeness)] if abs(fit.pose.angles_deg[0]) > MIRROR_DEG[0] else []
    views = (*mirror, *each(partial(reference_witness, likeness), others))
    return Recovered(Person(likeness, head, views, MAX_YAW_WITH_REFERENCES_DEG if references else MAX_YAW_DEG), engine)


def _overlaps(main: Likeness, others: list[Likeness]) -> list[Overlap]:
    return each(lambda other: compare(main, other, other.pose), others)


def _lift(sitting: Sitting, fit: Fit, engine_depth_cm: Array | None = None) -> tuple[Likeness, Solid, Relief]:
    scene, study = sitting.scene, sitting.shot.study
    solid = solid_head(study, fit)
    depths = relief(study, fit.camera, fit.pose, solid, engine_depth_cm)
    sheet = lay_sheet(study, fit.camera, fit.pose, depths, solid)
    return (
        Likeness(scene, sitting.index, study, scene.study_pixels(study), sitting.camera(fit), fit.pose, sheet),
        solid,
        depths,
    )
