"""From a face in a scene to a person in 3D, with either engine and any references."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from .camera import Camera
from .distance import Lens
from .eg3d.engine import invert
from .eg3d.fill import GeneratedFill, generated_depth_cm
from .head.fit import Fit, Shot, fit_heads
from .photo import Array
from .progress import Progress
from .reconstruction.registration import Registration, as_turned, deepened, register
from .reconstruction.source_views import SourceView, place_reference
from .reconstruction.view import View
from .scene import Scene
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
class Person:
    """Everything known about one person. `unfit` names the references that were left out."""

    view: View
    references: tuple[SourceView, ...]
    generated: GeneratedFill | None
    unfit: tuple[str, ...] = ()

    @property
    def engine(self) -> str:
        return f"eg3d on {self.generated.head.device}" if self.generated else "head on the CPU"


def recover(
    sitting: Sitting,
    references: Mapping[str, Sitting],
    eg3d_steps: int | None,
    distance_known: bool,
    progress: Progress,
) -> Person:
    """With `eg3d_steps`, that engine gives the head's depth and its hidden parts."""
    progress(0.0, "Fitting the head")
    sittings = (sitting, *references.values())
    fits = fit_heads([one.shot for one in sittings])
    view, *lifted = each(lambda pair: _lift(*pair), zip(sittings, fits, strict=True))
    others = [as_turned(other, view.pose) for other in lifted]
    registered = _registered(view, others)
    if unfit := tuple(name for name, (_, found) in zip(references, registered, strict=True) if not found.matches):
        # They have had a say in the shape, so start again without them.
        fitting = {name: one for name, one in references.items() if name not in unfit}
        again = recover(sitting, fitting, eg3d_steps, distance_known, progress)
        return replace(again, unfit=unfit + again.unfit)

    generated = None
    if eg3d_steps is not None:
        landmarks_px = sitting.scene.faces[sitting.index].landmarks_px
        assert landmarks_px is not None
        head = invert(
            sitting.scene.photo,
            landmarks_px,
            view.camera,
            view.pose,
            distance_known=distance_known,
            steps=eg3d_steps,
            progress=progress,
        )
        fit = fit_heads([replace(sitting.shot, distance_cm=head.pose.distance_cm)])[0]
        view = _lift(sitting, fit, generated_depth_cm(head, view.study, fit.pose))
        registered, generated = _registered(view, others), GeneratedFill.of(head, view)
    for _ in range(2 * bool(others)):  # twice, because the flow finds fine detail only once the views nearly agree
        view = deepened(view, registered)
        registered = _registered(view, others)
    return Person(view, tuple(each(lambda pair: place_reference(view, *pair), registered)), generated)


def _registered(main: View, others: list[View]) -> list[tuple[View, Registration]]:
    return each(lambda other: (other, register(main, other)), others)


def _lift(sitting: Sitting, fit: Fit, engine_depth_cm: Array | None = None) -> View:
    return View.of(sitting.scene, sitting.index, sitting.shot.study, fit, sitting.camera(fit), engine_depth_cm)
