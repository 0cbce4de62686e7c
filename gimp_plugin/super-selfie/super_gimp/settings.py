"""The filters' arguments, declared once for dialogs and scripts, and what they ask of the server."""

from gi.repository import Gimp, GObject

from super_link import Picture, Subject
from super_link.records import Edit

from . import limits
from .source import Source, read_reference

UNDISTORT = "plug-in-super-undistort"
ROTATE = "plug-in-super-rotate-head"
FLAGS = GObject.ParamFlags.READWRITE


def declare_undistort(procedure: Gimp.Procedure) -> None:
    _declare_distances(procedure)
    _declare_subject(procedure)
    procedure.add_boolean_argument("all-faces", "Correct _every face", "Correct each person in a group", False, FLAGS)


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
    blurb = "Layers of any open image that show the same person, to take hidden parts from"
    procedure.add_core_object_array_argument("references", "References", blurb, Gimp.Drawable.__gtype__, FLAGS)
    engines = Gimp.Choice.new()
    engines.add("head", 0, "Head model", "Fits a 3D head at once; needs no download")
    engines.add("eg3d", 1, "EG3D", "Inverts a neural generator; needs PyTorch and its checkpoints")
    procedure.add_choice_argument("engine", "En_gine", "What supplies the head's shape", engines, "head", FLAGS)
    procedure.add_int_argument("steps", "Steps", "Steps of EG3D's inversion", 0, 10_000, 200, FLAGS)
    procedure.add_string_aux_argument("photo", "Photo", "Which photo the face and its distance belong to", "", FLAGS)


class Settings:
    """One run's arguments, on one source."""

    def __init__(self, config: Gimp.ProcedureConfig, source: Source) -> None:
        self.config, self.source = config, source
        self.rotates = config.get_procedure().get_name() == ROTATE
        self._pictures: dict[int, Picture] = {}  # by layer id: the same object is the same analysis

    def forget_other_photo(self) -> None:
        """Of the remembered settings, drop those that describe the last photo or layers that have gone."""
        config = self.config
        if config.props.photo != self.source.fingerprint:
            config.props.photo, config.props.from_distance = self.source.fingerprint, 0.0
            self.choose_face(0)
            self.references = []
        if self.source.selection:
            self.choose_face(0)
        self.references = [layer for layer in self.references if layer.is_valid()]

    def choose_face(self, number: int) -> None:
        self.config.props.face = number
        if not self.rotates:
            self.config.props.all_faces = False

    @property
    def references(self) -> list[Gimp.Drawable]:
        return list(self.config.get_core_object_array("references") or ())

    @references.setter
    def references(self, layers: list[Gimp.Drawable]) -> None:
        self.config.set_core_object_array("references", layers)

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
            return move
        angles = {"yaw_deg": values.yaw, "pitch_deg": values.pitch, "roll_deg": values.roll}
        turn = {**angles, "absolute": values.absolute, "with_body": values.with_body}
        return {**turn, **move} if values.undistort else turn
