"""The procedures: how GIMP lists them, and what a run does."""

import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from gi.repository import Gegl, Gimp, GLib, GObject

from super_link import LinkError, Session
from super_link.address import server_folder

from . import again, arguments, touch_up
from .errors import FilterError
from .family import Family
from .layers import add_result
from .reblend import reblend
from .settings import Settings
from .source import layer_of, read_source

MENU = "<Image>/Filters/SUPER Selfie"


@dataclass(frozen=True)
class Run:
    """One call of a procedure."""

    mode: Gimp.RunMode
    layer: Gimp.Layer
    config: Gimp.ProcedureConfig
    session: Session


@dataclass(frozen=True)
class Entry:
    """work: returns the result layer, or None if the user cancelled."""

    label: str
    blurb: str
    work: Callable[[Run], "Gimp.Layer | None"]
    declare: Callable[[Gimp.Procedure], None] | None = None


def _show_progress(share: float, stage: str) -> None:
    Gimp.progress_set_text(stage)
    Gimp.progress_update(share)


def _ask(run: Run) -> tuple[Settings, Family | None] | None:
    """What the user sets in the dialog, and the earlier edit that it is to replace. None if they cancel."""
    from gi.repository import GimpUi  # scripts need not load GTK

    GimpUi.init("super-selfie")
    from .dialog import ask

    start = again.start_from(run.layer)
    while True:
        chosen = Settings(run.config, start.source)
        chosen.recall(keep_turn=False)
        notice = " ".join([start.notice, *(chosen.restore(start.recipe) if start.recipe else [])])
        answer = ask(chosen, notice, bool(start.recipe), run.session, _show_progress)
        if answer != "on top":
            return (chosen, start.earlier) if answer == "ok" else None
        start = again.on_top_of(run.layer)


def _edit(run: Run) -> "Gimp.Layer | None":
    if run.mode != Gimp.RunMode.INTERACTIVE:
        chosen, earlier = Settings(run.config, read_source(run.layer)), None
        if run.mode == Gimp.RunMode.WITH_LAST_VALS:
            chosen.recall(keep_turn=True)
    elif answer := _ask(run):
        chosen, earlier = answer
    else:
        return None
    return apply(run, chosen, earlier)


def apply(run: Run, chosen: Settings, earlier: Family | None) -> Gimp.Layer:
    """All that follows OK in the dialog."""
    Gimp.progress_init("Finding the face")
    subject = chosen.subject()
    analysis = run.session.analyse(subject, _show_progress)
    with run.session.render_patches(subject, chosen.edit(), _show_progress) as result:
        _show_progress(1.0, "Adding the layers")
        layer = add_result(chosen.source, result, chosen.recipe(analysis), earlier)
    notes = dict.fromkeys((*analysis.notes, *result.notes))
    if notes and run.mode != Gimp.RunMode.INTERACTIVE:  # the dialog has shown them
        Gimp.message("\n".join(notes))
    return layer


def _reblend(run: Run) -> Gimp.Layer:
    Gimp.progress_init("Re-blending")
    return reblend(run.layer, run.session, _show_progress)


ENTRIES = {
    arguments.UNDISTORT: Entry(
        "_Undistort Selfie...", "Make a selfie look as if taken from farther away", _edit, arguments.declare_undistort
    ),
    arguments.ROTATE: Entry("_Rotate Head...", "Turn, tip or tilt a head", _edit, arguments.declare_rotate),
    "plug-in-super-touch-up": Entry(
        "_Paint Mask Live",
        "Paint a result's mask and see the picture follow; finish with Re-blend from Mask",
        lambda run: touch_up.begin(run.layer),
    ),
    "plug-in-super-reblend": Entry(
        "Re-_blend from Mask", "Update a result from its painted mask: white keeps the photo, black fills", _reblend
    ),
}


def _run(
    procedure: Gimp.Procedure,
    mode: Gimp.RunMode,
    image: Gimp.Image,
    drawables: list[Gimp.Drawable],
    config: Gimp.ProcedureConfig,
) -> Gimp.ValueArray:
    Gegl.init(None)
    try:
        if len(drawables) != 1:
            raise FilterError("Select exactly one layer.")
        with closing(Session(server_folder(Path(Gimp.directory())))) as session:
            layer = ENTRIES[procedure.get_name()].work(Run(mode, layer_of(drawables[0]), config, session))
    except Exception as error:  # left to GIMP, it would fail without a word
        return procedure.new_return_values(Gimp.PDBStatusType.EXECUTION_ERROR, GLib.Error(_sentence(error)))
    if layer is None:
        return procedure.new_return_values(Gimp.PDBStatusType.CANCEL, None)
    values = procedure.new_return_values(Gimp.PDBStatusType.SUCCESS, None)
    values.remove(1)
    values.insert(1, GObject.Value(Gimp.Layer, layer))
    return values


def _sentence(error: Exception) -> str:
    if isinstance(error, FilterError | LinkError):
        return str(error)
    traceback.print_exception(error)
    return f"The plug-in failed ({error!r}); run `super-selfie doctor`."


class SuperSelfie(Gimp.PlugIn):
    def do_set_i18n(self, name: str) -> bool:
        return False

    def do_query_procedures(self) -> list[str]:
        return list(ENTRIES)

    def do_create_procedure(self, name: str) -> Gimp.Procedure:
        entry = ENTRIES[name]
        procedure = Gimp.ImageProcedure.new(self, name, Gimp.PDBProcType.PLUGIN, _run)
        procedure.set_image_types("RGB*, GRAY*")
        procedure.set_sensitivity_mask(Gimp.ProcedureSensitivityMask.DRAWABLE)
        procedure.set_menu_label(entry.label)
        procedure.add_menu_path(MENU if entry.declare else f"{MENU}/[Touch-up]")
        procedure.set_documentation(entry.blurb, None, None)
        if entry.declare:
            entry.declare(procedure)
        procedure.add_layer_return_value("layer", "Result", "The edited picture", False, arguments.FLAGS)
        return procedure
