"""Once per photo: find the faces, recover the chosen heads, and prepare all that a render needs."""

from collections.abc import Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Literal

import numpy as np

from .core.photo import Array, Box, Photo
from .core.pixel_format import in_format_of
from .core.results import FaceInfo
from .detection.distance import Lens, lens_at, likely_lens
from .detection.faces import Face
from .edit import FOCAL_RANGE_MM, FROM_RANGE_CM, PORTRAIT_DISTANCE_CM, check_range
from .engines.base import engine_called
from .engines.recovery import Person, recover
from .errors import NoFaceError, SelfieError
from .geometry.camera import Pose
from .geometry.motion import read_angles_deg
from .progress import Progress, silent
from .reconstruction.fit import fit_heads
from .reconstruction.group import Group, lay_group
from .reconstruction.observation import Observation
from .reconstruction.scene import Scene, face_in, scene_of

MAX_STEPS = 10_000
MAX_REFERENCES = 8

FaceChoice = int | Set[int] | Literal["all"] | Box | None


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
    group: Group

    @property
    def leaves_near_faces(self) -> bool:
        """Whether a face that is not chosen could still be undistorted, for which the old lens must stay on record."""
        others = (face for number, face in enumerate(self.faces, 1) if number not in self.chosen)
        return any(face.distance_cm is not None and face.distance_cm < PORTRAIT_DISTANCE_CM for face in others)


def inspect(photo: Photo, *, from_cm: float | None = None, focal_mm: float | None = None) -> tuple[FaceInfo, ...]:
    """Every face with its pose and distance, largest first. `from_cm` is that of the largest that can be edited."""
    _check_lens(from_cm, focal_mm)
    try:
        scene, editable = _choose(photo, "all")
    except NoFaceError:
        scene = scene_of(photo)
        editable = _editable(scene)
    if not editable:
        return tuple(_refused(scene, face) for face in scene.faces)
    lens = _lens(scene, editable[0], from_cm, focal_mm)
    return _describe(
        scene, lens, {index: fit_heads([Observation.of(scene, index, lens).shot])[0].pose for index in editable}
    )


def analyse(
    photo: Photo,
    *,
    face: FaceChoice = None,
    from_cm: float | None = None,
    focal_mm: float | None = None,
    references: Mapping[str, Photo] | None = None,
    engine: Literal["head", "eg3d"] = "head",
    steps: int = 200,
    keep_still: Array | None = None,
    progress: Progress = silent,
) -> Portrait:
    """Recover the chosen faces: by number from 1, a set of numbers, a box, "all", or the largest that can be edited.

    `references` are other photos of the same person, each under the name that notes should call it.
    `keep_still` is a (height, width) uint8 mask, white where nothing may move.
    """
    references = references or {}
    chosen_engine = engine_called(engine)
    check_range("number of steps", steps, 0, MAX_STEPS, "steps")
    check_range("number of references", len(references), 0, MAX_REFERENCES, "photos")
    _check_lens(from_cm, focal_mm)
    face = _face_choice(face)
    _check_still(photo, keep_still)
    progress(0.0, "Finding faces")
    scene, chosen = _choose(photo, face)
    if references and len(chosen) > 1:
        raise SelfieError("References show one person; choose one face to use them with.")

    progress(0.1, "Finding the outline")
    with ThreadPoolExecutor(2) as pool:
        separations = pool.map(scene.separation, chosen, buffersize=2)  # so that cancelling need not wait for all
        others, notes = _references(scene, references, progress)
        for done, _ in enumerate(separations, 1):
            progress(0.1 + 0.2 * done / len(chosen), "Finding the outline")
    lens = _lens(scene, chosen[0], from_cm, focal_mm)
    people, observations = {}, [Observation.of(scene, index, lens) for index in chosen]
    with ThreadPoolExecutor(1) as aside:
        aside.submit(scene.foreground, tuple(chosen))
        for done, observation in enumerate(observations):
            part = _part_of(progress, 0.3 + 0.7 * done / len(chosen), 0.7 / len(chosen))
            found = recover(observation, others, chosen_engine, steps, part)
            people[observation.index] = found
        still = None if keep_still is None else np.rot90(keep_still[scene.inside.slices], scene.turns)
        group = lay_group([person.view for person in people.values()], still)
    notes += [f'The reference "{name}" was left out: the face or the hair does not match.' for name in found.unfit]
    faces = _describe(scene, lens, {index: person.view.pose for index, person in people.items()})
    return Portrait(
        photo, faces, tuple(index + 1 for index in chosen), found.engine, tuple(notes), scene, people, group
    )


def _check_lens(from_cm: float | None, focal_mm: float | None) -> None:
    check_range("distance that the photo was taken from", from_cm, *FROM_RANGE_CM, "cm")
    check_range("focal length", focal_mm, *FOCAL_RANGE_MM, "mm")


def _check_still(photo: Photo, mask: object) -> None:
    shape = (photo.height, photo.width)
    if mask is not None and not (isinstance(mask, np.ndarray) and mask.shape == shape and mask.dtype == np.uint8):
        raise SelfieError(
            f"The keep-still mask must be one 8-bit channel of the photo's size, {photo.width} x {photo.height} pixels."
        )


def _face_choice(face: object) -> FaceChoice:
    """What a caller passed as `face`. Any four whole numbers are a box."""
    match face:
        case None | str("all"):
            return face
        case Integral() if not isinstance(face, bool):
            return int(face)
        case Set() if face and all(isinstance(one, Integral) for one in face):
            return frozenset(map(int, face))
        case [Integral() as x, Integral() as y, Integral() as width, Integral() as height]:
            box = Box(int(x), int(y), int(width), int(height))
            if min(box[2:]) > 0 and max(map(abs, box)) < 2**31:
                return box
    raise SelfieError(
        'Choose a face by its number, by a set of numbers, by "all" or by a box (x, y, width, height) of whole pixels, '
        f"not by {face!r:.60}."
    )


def _part_of(progress: Progress, start: float, length: float) -> Progress:
    return lambda share, stage: progress(start + share * length, stage)


def _references(
    main: Scene, photos: Mapping[str, Photo], progress: Progress
) -> tuple[dict[str, Observation], list[str]]:
    """Those that can be read, and a note on each of the others."""
    observations, notes = {}, []
    for name, photo in photos.items():
        progress(0.1, "Reading the references")
        try:
            observations[name] = _reference(main, photo)
        except SelfieError as error:
            notes.append(f'The reference "{name}" was left out. {error}')
    return observations, notes


def _reference(main: Scene, photo: Photo) -> Observation:
    scene, (index,) = _choose(in_format_of(main.photo, photo), None)
    if scene.format != main.format:  # only one of them is see-through
        scene = Scene(scene.photo, scene.turns, scene.faces, main.format, scene.inside)
    return Observation.of(scene, index, _lens(scene, index, None, None))


def _choose(photo: Photo, face: FaceChoice) -> tuple[Scene, list[int]]:
    scene = scene_of(photo, within=face if isinstance(face, Box) else None)
    faces = scene.faces
    if not faces:
        raise NoFaceError("No face was found; use a photo that shows both eyes, or select the face closely in GIMP.")
    editable = _editable(scene) or [0]
    if isinstance(face, Box):
        if (index := face_in(faces, scene.from_given(face))) is None:
            raise NoFaceError("There is no face in the selection; select a whole face, or nothing.")
        chosen = [index]
    elif face is None or face == "all":
        chosen = editable if face else editable[:1]
    else:
        chosen = [number - 1 for number in sorted(face if isinstance(face, Set) else {face})]
        if absent := [index for index in chosen if not 0 <= index < len(faces)]:
            raise SelfieError(f"There is no face {absent[0] + 1}; choose a number from 1 to {len(faces)}.")
        if len(chosen) > 1 and (refused := [index for index in chosen if faces[index].refusal]):
            raise NoFaceError(f"Face {refused[0] + 1} cannot be edited. {faces[refused[0]].refusal}")
    main = faces[chosen[0]]
    if main.quarter_turns and not main.refusal:
        # Found again in the turned photo, so that it gives the very result of the upright one.
        boxes = [scene.to_given(faces[index].box) for index in chosen]
        upright = scene_of(photo, main.quarter_turns, boxes[0])
        again = [face_in(upright.faces, upright.from_given(box)) for box in boxes]
        if None not in again:
            scene, chosen = upright, [index for index in again if index is not None]
    if refusal := scene.faces[chosen[0]].refusal:
        raise NoFaceError(refusal)
    return scene, [index for index in chosen if not scene.faces[index].refusal]


def _editable(scene: Scene) -> list[int]:
    return [index for index, face in enumerate(scene.faces) if not face.refusal]


def _lens(scene: Scene, index: int, from_cm: float | None, focal_mm: float | None) -> Lens:
    """The one lens that took all the faces. `from_cm` is the distance of the face with that index."""
    if focal_mm is not None and from_cm is None:
        return Lens(focal_mm, "focal")
    likely = likely_lens(scene.photo, [scene.faces[each] for each in _editable(scene)])
    if from_cm is None:
        return likely
    lens = lens_at(scene.photo, scene.faces[index], index, from_cm, likely)
    if len(_editable(scene)) == 1:
        return lens
    observation = Observation.of(scene, index, lens)
    return replace(lens, focal_mm=observation.camera(fit_heads([observation.shot])[0]).focal_mm)


def _describe(scene: Scene, lens: Lens, poses: Mapping[int, Pose]) -> tuple[FaceInfo, ...]:
    described = []
    for index, face in enumerate(scene.faces):
        if face.refusal:
            described.append(_refused(scene, face))
            continue
        pose = (
            poses.get(index) or fit_heads([Observation.of(scene, index, lens, matte=False).shot], outline=False)[0].pose
        )
        described.append(FaceInfo(scene.to_given(face.box), *read_angles_deg(pose), pose.distance_cm, lens.source))
    return tuple(described)


def _refused(scene: Scene, face: Face) -> FaceInfo:
    return FaceInfo(scene.to_given(face.box), None, None, None, None, None, face.refusal)
