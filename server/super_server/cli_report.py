"""What the command line prints about photos and faces."""

import json
from collections.abc import Sequence
from pathlib import Path

from super_selfie.edit import Edit
from super_selfie.records import FaceInfo

SOURCES = {"given": "as given", "focal": "from the given focal length", "exif": "from Exif", "estimate": "estimated"}


def shown(path: Path) -> str:
    """A file name as text: a newline or a terminal's escape code in it is spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(path))


def _distance(face: FaceInfo) -> str:
    if face.distance_cm is None or face.distance_from is None:
        return "distance unknown"
    return f"taken from {face.distance_cm:.0f} cm ({SOURCES[face.distance_from]})"


def edit_summary(faces: Sequence[FaceInfo], chosen: Sequence[int], edit: Edit) -> list[str]:
    """A line for each edited face: which one it is, and the distances used."""
    lines = []
    for number in chosen:
        face = faces[number - 1]
        line = f"Face {number} of {len(faces)}: {_distance(face)}"
        if face.distance_cm and (new_cm := edit.new_distance_cm(face.distance_cm)) != face.distance_cm:
            line += f", now seen from {new_cm:.0f} cm"
        lines.append(f"{line}.")
    return lines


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
