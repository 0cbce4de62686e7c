"""Once per photo: find the faces, recover the chosen heads, and prepare all that a render needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from .camera import Camera
from .distance import Lens, choose_lens
from .errors import NoFaceError, SelfieError
from .head.engine import ModelHead
from .head.fit import Fit, Shot, fit_heads
from .head.solid import solid_head
from .person import Person
from .photo import Box, Photo
from .progress import Progress, silent
from .records import FaceInfo
from .relief import relief
from .scene import Scene, face_in, scene_of, turn_box
from .sheet import lay_sheet

FaceChoice = int | Literal["all"] | Box | None


@dataclass(frozen=True, eq=False)
class Portrait:
    """An analysed photo. `faces` lists every face, largest first; `chosen` numbers those that edits change, from 1."""

    photo: Photo
    faces: tuple[FaceInfo, ...]
    chosen: tuple[int, ...]
    engine: str
    notes: tuple[str, ...]
    scene: Scene
    people: dict[int, Person]


def inspect(photo: Photo, *, from_cm: float | None = None, focal_mm: float | None = None) -> tuple[FaceInfo, ...]:
    """Every face with its pose and distance, largest first."""
    try:
        scene, _ = _choose(photo, None)
    except NoFaceError:
        scene = scene_of(photo)
    lens = _lens(scene, from_cm, focal_mm)
    editable = [index for index, face in enumerate(scene.faces) if not face.refusal]
    return _describe(scene, lens, {index: fit_heads([_shot(scene, index, lens)])[0] for index in editable})


def analyse(
    photo: Photo,
    *,
    face: FaceChoice = None,
    from_cm: float | None = None,
    focal_mm: float | None = None,
    references: Mapping[str, Photo] | None = None,
    engine: Literal["head", "eg3d"] = "head",
    steps: int = 200,
    progress: Progress = silent,
) -> Portrait:
    progress(0.0, "Finding faces")
    scene, chosen = _choose(photo, face)
    lens = _lens(scene, from_cm, focal_mm)
    people, fits = {}, {}
    for index in chosen:
        progress(0.3, "Fitting the head")
        shot = _shot(scene, index, lens)
        fits[index] = fit = fit_heads([shot])[0]
        study = shot.study
        solid = solid_head(study, fit)
        depths = relief(study, fit.camera, fit.pose, solid)
        sheet = lay_sheet(study, fit.camera, depths, solid)
        head = ModelHead.of(study, fit.camera, solid, depths.beard, scene.study_pixels(study))
        camera = replace(
            Camera.of_lens(1, scene.photo.width, scene.photo.height), focal_px=fit.camera.focal_px / study.scale
        )
        people[index] = Person(camera, fit.pose, scene.separation(index), sheet, head)
    return Portrait(
        photo, _describe(scene, lens, fits), tuple(index + 1 for index in chosen), "head on the CPU", (), scene, people
    )


def _choose(photo: Photo, face: FaceChoice) -> tuple[Scene, list[int]]:
    scene = scene_of(photo, within=face if isinstance(face, Box) else None)
    faces = scene.faces
    if not faces:
        raise NoFaceError("No face was found; use a photo that shows both eyes, or select the face closely in GIMP.")
    editable = [index for index, found in enumerate(faces) if not found.refusal] or [0]
    if isinstance(face, Box):
        if (index := face_in(faces, face)) is None:
            raise NoFaceError("There is no face in the selection; select a whole face, or nothing.")
        chosen = [index]
    elif face is None or face == "all":
        chosen = editable if face else editable[:1]
    elif 1 <= face <= len(faces):
        chosen = [face - 1]
    else:
        raise SelfieError(f"There is no face {face}; choose a number from 1 to {len(faces)}.")
    main = faces[chosen[0]]
    if main.quarter_turns and not main.refusal:
        # Found again in the turned photo, so that it gives the very result of the upright one.
        upright = scene_of(photo, main.quarter_turns, main.box)
        boxes = [turn_box(faces[index].box, main.quarter_turns, photo.width, photo.height) for index in chosen]
        again = [face_in(upright.faces, box) for box in boxes]
        if None not in again:
            scene, chosen = upright, [index for index in again if index is not None]
    if refusal := scene.faces[chosen[0]].refusal:
        raise NoFaceError(refusal)
    return scene, [index for index in chosen if not scene.faces[index].refusal]


def _lens(scene: Scene, from_cm: float | None, focal_mm: float | None) -> Lens:
    found = [face.landmarks_px for face in scene.faces if face.landmarks_px is not None and not face.refusal]
    return choose_lens(scene.photo, found, from_cm, focal_mm)


def _shot(scene: Scene, index: int, lens: Lens, matte: bool = True) -> Shot:
    study = scene.study(index, matte)
    return Shot(
        study, study.camera(Camera.of_lens(lens.focal_mm, scene.photo.width, scene.photo.height)), lens.distance_cm
    )


def _describe(scene: Scene, lens: Lens, fits: Mapping[int, Fit]) -> tuple[FaceInfo, ...]:
    described = []
    for index, face in enumerate(scene.faces):
        box = turn_box(face.box, -scene.turns, scene.photo.width, scene.photo.height)
        if face.refusal:
            described.append(FaceInfo(box, None, None, None, None, None, face.refusal))
            continue
        pose = (fits.get(index) or fit_heads([_shot(scene, index, lens, matte=False)], outline=False)[0]).pose
        described.append(FaceInfo(box, *pose.angles_deg, pose.distance_cm, lens.source))
    return tuple(described)
