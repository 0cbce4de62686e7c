"""The filters' arguments, declared once for dialogs and scripts. A new one goes last: scripts may pass by position."""

from gi.repository import Gimp, GObject

from . import limits

UNDISTORT = "plug-in-super-undistort"
ROTATE = "plug-in-super-rotate-head"
FLAGS = GObject.ParamFlags.READWRITE


def declare_undistort(procedure: Gimp.Procedure) -> None:
    _declare_distances(procedure)
    _declare_subject(procedure)
    procedure.add_boolean_argument("all-faces", "Correct ever_y face", "Correct each person in a group", False, FLAGS)
    _declare_scope(procedure)


def declare_rotate(procedure: Gimp.Procedure) -> None:
    for name, label, blurb, most in (
        ("yaw", "_Turn left / right", "Yaw: degrees to the right of the picture", limits.MAX_YAW_WITH_REFERENCES_DEG),
        ("pitch", "Tip down / _up", "Pitch: degrees up", limits.MAX_PITCH_DEG),
        ("roll", "T_ilt", "Roll: degrees clockwise", limits.MAX_ROLL_DEG),
    ):
        procedure.add_double_argument(name, label, blurb, -most, most, 0.0, FLAGS)
    for name, label, blurb in (
        ("absolute", "A_bsolute angles", "The angles are the pose to reach, not a change; zero faces the camera"),
        ("with-body", "Turn the bod_y too", "Turn the whole person instead of the head on its neck"),
        ("undistort", "Un_distort too", "Move the camera to the new distance in the same pass"),
    ):
        procedure.add_boolean_argument(name, label, blurb, False, FLAGS)
    _declare_distances(procedure)
    _declare_subject(procedure)
    _declare_scope(procedure)
    gazes = Gimp.Choice.new()
    gazes.add("auto", 0, "Automatic", "Keep, unless the body turns too")
    gazes.add("keep", 1, "Keep", "The eyes go on looking where they looked")
    gazes.add("follow", 2, "Follow", "The eyes turn with the head")
    procedure.add_choice_argument("gaze", "Gaze", "Where the eyes look after the turn", gazes, "auto", FLAGS)


def _declare_distances(procedure: Gimp.Procedure) -> None:
    nearest_cm, farthest_cm = limits.DISTANCE_RANGE_CM
    default_cm = limits.PORTRAIT_DISTANCE_CM
    blurb = f"The camera's new distance in cm. At {default_cm:g}, a camera that was farther away stays there"
    procedure.add_double_argument("distance", "_New distance (cm)", blurb, nearest_cm, farthest_cm, default_cm, FLAGS)
    blurb = "How far the camera was from the eyes in cm, or 0 to work it out"
    procedure.add_double_argument("from-distance", "S_hot from (cm)", blurb, 0.0, farthest_cm, 0.0, FLAGS)


def _declare_subject(procedure: Gimp.Procedure) -> None:
    blurb = "Which face, from 1 for the largest; 0 takes the one in the selection, else the largest that can be edited"
    procedure.add_int_argument("face", "Face", blurb, 0, 1000, 0, FLAGS)
    # Text, because GIMP 3.0 neither remembers a list of layers nor lets a script leave one out.
    blurb = "The IDs, separated by spaces, of layers in any open image that show hidden parts of the same person"
    procedure.add_string_argument("references", "References", blurb, "", FLAGS)
    engines = Gimp.Choice.new()
    engines.add("head", 0, "Standard", "Fits a 3D head at once; needs no download")
    engines.add("eg3d", 1, "EG3D (slow)", "Inverts a neural generator; needs PyTorch and its checkpoints")
    procedure.add_choice_argument("engine", "Engine", "What supplies the head's shape", engines, "head", FLAGS)
    procedure.add_int_argument("steps", "Steps", "Steps of EG3D's inversion", 0, 10_000, 200, FLAGS)
    procedure.add_string_aux_argument("photo", "Photo", "Which photo the face and its distance belong to", "", FLAGS)


def _declare_scope(procedure: Gimp.Procedure) -> None:
    procedure.add_double_argument("strength", "Stren_gth (%)", "How much to undistort", 0.0, 100.0, 100.0, FLAGS)
    procedure.add_string_argument("faces", "Faces", 'Several faces by number, as in "1,3", or "all"', "", FLAGS)
    # An ID, because with a drawable among the arguments GIMP 3.0 remembers none of them.
    blurb = "The ID of a channel or layer that is white where nothing may move"
    procedure.add_string_argument("keep-still", "K_eep still", blurb, "", FLAGS)
    blurb = "Picture files, one path a line, that show hidden parts of the same person"
    procedure.add_string_argument("reference-files", "Reference files", blurb, "", FLAGS)
