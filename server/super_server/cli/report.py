"""What the command line prints about photos and faces."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from super_selfie.core.results import FaceInfo
from super_selfie.edit import Edit

from ..files.inputs import shown

SOURCES = {"given": "as given", "focal": "from the given focal length", "exif": "from Exif", "estimate": "estimated"}
EDITED, UNCHANGED, FAILED = "edited", "unchanged", "failed"
FAR_ENOUGH = "far enough"
FAR_ADVICE = "A face that is far enough is left as it is; if its distance is wrong, give the right one with --from."


def _distance(face: FaceInfo) -> str:
    if face.distance_cm is None or face.distance_from is None:
        return "distance unknown"
    return f"taken from {face.distance_cm:.0f} cm ({SOURCES[face.distance_from]})"


def edit_summary(faces: Sequence[FaceInfo], chosen: Sequence[int], edit: Edit) -> list[str]:
    """A line for each chosen face: which one it is, and the distances used."""
    lines = []
    for number in chosen:
        face = faces[number - 1]
        line = f"Face {number} of {len(faces)}: {_distance(face)}"
        if face.distance_cm and (new_cm := edit.new_distance_cm(face.distance_cm)) != face.distance_cm:
            line += f", now seen from {new_cm:.0f} cm"
        elif edit.only_farther and edit.strength:
            line += f", {FAR_ENOUGH}"
        lines.append(f"{line}.")
    return lines


def said_once(notes: Iterable[str]) -> list[str]:
    """The library has a note for each face that is far enough; `edit_summary` has named those faces already."""
    return list(dict.fromkeys(FAR_ADVICE if FAR_ENOUGH in note else note for note in notes))


def batch_summary(outcomes: Sequence[str], notes: Mapping[str, Sequence[Path]]) -> str:
    """How many photos had each outcome, then each note with the photos that it is about."""
    counts = ", ".join(f"{outcomes.count(each)} {each}" for each in (EDITED, UNCHANGED, FAILED) if each in outcomes)
    lines = [f"{len(outcomes)} photo{'s' * (len(outcomes) != 1)}: {counts}."]
    for note, photos in notes.items():
        names = "Every photo" if len(photos) == len(outcomes) else ", ".join(shown(Path(p.name)) for p in photos)
        lines.append(f"{names}: {note}")
    return "\n  ".join(lines)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 1) + 0.0  # adding zero clears the sign of -0.0


def faces_as_text(faces: Sequence[FaceInfo]) -> str:
    lines = []
    for number, face in enumerate(faces, 1):
        angles = {"yaw": face.yaw_deg, "pitch": face.pitch_deg, "roll": face.roll_deg}
        facts = [f"{face.box.width} x {face.box.height} px at ({face.box.x}, {face.box.y})"]
        facts += [f"{name} {round(angle)}" for name, angle in angles.items() if angle is not None]
        lines.append(f"Face {number}: {', '.join(facts)}, {_distance(face)}. {face.refusal or ''}".rstrip())
    return "\n".join(lines) or "No face was found."


def faces_as_json(faces: Sequence[FaceInfo]) -> str:
    rows = [
        {
            "box": [int(side) for side in face.box],
            "yaw": _rounded(face.yaw_deg),
            "pitch": _rounded(face.pitch_deg),
            "roll": _rounded(face.roll_deg),
            "distance_cm": _rounded(face.distance_cm),
            "distance_from": face.distance_from,
            **({"refusal": face.refusal} if face.refusal else {}),
        }
        for face in faces
    ]
    return json.dumps({"faces": rows})
