"""The filters' arguments, declared once for dialogs and scripts, and what they ask of the server."""

import uuid
import zlib

from gi.repository import Gimp, GObject

from super_link import Picture, Subject
from super_link.records import Edit

from . import limits
from .errors import FilterError
from .source import Source, read_reference

UNDISTORT = "plug-in-super-undistort"
ROTATE = "plug-in-super-rotate-head"
SESSION_PARASITE = "super-selfie-session"
FLAGS = GObject.ParamFlags.READWRITE


def declare_undistort(procedure: Gimp.Procedure) -> None:
    _declare_distances(procedure)
    _declare_subject(procedure)
    procedure.add_boolean_argument("all-faces", "Correct _every face", "Correct each person in a group", False, FLAGS)
    # Last, so that scripts which pass their arguments by position keep working.
    procedure.add_double_argument("strength", "S_trength (%)", "How much to correct", 0.0, 100.0, 100.0, FLAGS)


def declare_rotate(procedure: Gimp.Procedure) -> None:
    for name, label, blurb, most in (
        ("yaw", "_Yaw", "Degrees to the right of the picture", limits.MAX_YAW_WITH_REFERENCES_DEG),
        ("pitch", "P_itch", "Degrees up", limits.MAX_PITCH_DEG),
        ("roll", "Roll", "Degrees clockwise", limits.MAX_ROLL_DEG),
    ):
        procedure.add_double_argument(name, label, blurb, -most, most, 0.0, FLAGS)
    for name, label, blurb in (
        ("absolute", "A_bsolute angles", "The angles are the pose to reach, not a change; zero faces the camera"),
        ("with-body", "_Turn the body too", "Turn the whole person instead of the head on its neck"),
        ("undistort", "_Undistort too", "Move the camera to the new distance in the same pass"),
    ):
        procedure.add_boolean_argument(name, label, blurb, False, FLAGS)
    _declare_distances(procedure)
    _declare_subject(procedure)


def _declare_distances(procedure: Gimp.Procedure) -> None:
    nearest_cm, farthest_cm = limits.DISTANCE_RANGE_CM
    default_cm = limits.PORTRAIT_DISTANCE_CM
    blurb = f"The camera's new distance in cm. At {default_cm:g}, a camera that was farther away stays there"
    procedure.add_double_argument("distance", "New _distance (cm)", blurb, nearest_cm, farthest_cm, default_cm, FLAGS)
    blurb = "How far the camera was from the eyes in cm, or 0 to work it out"
    procedure.add_double_argument("from-distance", "Taken fro_m (cm)", blurb, 0.0, farthest_cm, 0.0, FLAGS)


def _declare_subject(procedure: Gimp.Procedure) -> None:
    blurb = "Which face, from 1 for the largest; 0 takes the one in the selection, else the largest that can be edited"
    procedure.add_int_argument("face", "Face", blurb, 0, 1000, 0, FLAGS)
    # Text, because GIMP 3.0 neither remembers a list of layers nor lets a script leave one out.
    blurb = "The IDs, separated by spaces, of layers in any open image that show hidden parts of the same person"
    procedure.add_string_argument("references", "References", blurb, "", FLAGS)
    engines = Gimp.Choice.new()
    engines.add("head", 0, "Head model", "Fits a 3D head at once; needs no download")
    engines.add("eg3d", 1, "EG3D", "Inverts a neural generator; needs PyTorch and its checkpoints")
    procedure.add_choice_argument("engine", "En_gine", "What supplies the head's shape", engines, "head", FLAGS)
    procedure.add_int_argument("steps", "Steps", "Steps of EG3D's inversion", 0, 10_000, 200, FLAGS)
    procedure.add_string_aux_argument("photo", "Photo", "Which photo the face and its distance belong to", "", FLAGS)


def _is_layer_id(word: str) -> bool:
    return word.isdecimal() and len(word) < 10 and bool(Gimp.Item.id_is_layer(int(word)))


def _session_id() -> str:
    """Kept by GIMP until it quits. Its process id would not do: in a sandbox, that is the same at each start."""
    if not Gimp.get_parasite(SESSION_PARASITE):
        Gimp.attach_parasite(Gimp.Parasite.new(SESSION_PARASITE, 0, uuid.uuid4().hex.encode()))
    return bytes(Gimp.get_parasite(SESSION_PARASITE).get_data()).decode()


class Settings:
    """One run's arguments, on one source."""

    def __init__(self, config: Gimp.ProcedureConfig, source: Source) -> None:
        self.config, self.source = config, source
        self.rotates = config.get_procedure().get_name() == ROTATE
        # With GIMP's session, because the next one gives out the layer ids anew.
        self._fingerprint = f"{zlib.crc32(source.original[::997]):x} {_session_id()}"
        self._pictures: dict[int, Picture] = {}  # by layer id: the same object is the same analysis

    def recall(self) -> None:
        """Take up the last run's settings, as far as they hold for this photo."""
        if self.source.selection:
            self.choose_face(0)
        self.forget_stale()

    def forget_stale(self) -> None:
        """Drop what describes another photo, and references that have been closed."""
        values = self.config.props
        if values.photo != self._fingerprint:
            values.photo, values.from_distance = self._fingerprint, 0.0
            self.choose_face(0)
            self.references = []
        if (still_open := " ".join(filter(_is_layer_id, values.references.split()))) != values.references:
            values.references = still_open

    def choose_face(self, number: int) -> None:
        self.config.props.face = number
        if not self.rotates:
            self.config.props.all_faces = False

    @property
    def references(self) -> list[Gimp.Layer]:
        words = (self.config.props.references or "").replace(",", " ").split()
        if wrong := [word for word in words if not _is_layer_id(word)]:
            raise FilterError(f"The reference “{wrong[0]}” is not the ID of a layer in an open image.")
        return [Gimp.Layer.get_by_id(int(word)) for word in words]

    @references.setter
    def references(self, layers: list[Gimp.Layer]) -> None:
        self.config.props.references = " ".join(str(layer.get_id()) for layer in layers)

    def subject(self) -> Subject:
        values = self.config.props
        self._pictures = {
            layer.get_id(): self._pictures.get(layer.get_id()) or read_reference(layer, self.source)
            for layer in self.references
        }
        return Subject(
            self.source.picture,
            tuple(self._pictures.values()),
            "all" if not self.rotates and values.all_faces else values.face or self.source.selection,
            values.from_distance or None,
            values.engine,
            values.steps,
        )

    def edit(self) -> Edit:
        values = self.config.props
        move = {"distance_cm": values.distance, "only_farther": values.distance == limits.PORTRAIT_DISTANCE_CM}
        if not self.rotates:
            return {**move, "strength": values.strength / 100}
        angles = {"yaw_deg": values.yaw, "pitch_deg": values.pitch, "roll_deg": values.roll}
        turn = {**angles, "absolute": values.absolute, "with_body": values.with_body}
        return {**turn, **move} if values.undistort else turn
