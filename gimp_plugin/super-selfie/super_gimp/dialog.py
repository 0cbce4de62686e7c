"""The dialog of both filters: a live preview on the left, the settings on the right."""

from typing import Literal

from gi.repository import Gdk, Gimp, GimpUi, GLib, Gtk

from super_link import Analysis, Session
from super_link.connection import Progress
from super_link.records import Box

from .canvas import Canvas, Look
from .controls import WIDTH_PX, Controls
from .errors import FilterError
from .previewer import Event, Frame, Previewer, Request, Step
from .settings import Settings
from .viewport import fit
from .widgets import button, column, hint, row

SCREEN_SHARE = 0.92  # of the monitor's width and height
MARGINS_PX = (WIDTH_PX + 60, 210)  # all of the dialog but the preview
SETTINGS_HEIGHT_PX = 700  # a dialog this tall shows the usual settings without scrolling
TOOLS_WIDTH_PX = 640  # with room for ticks, whose labels turn bold
NOTE_PX = 38  # two lines
ORIGINAL_KEY = Gdk.KEY_o

Answer = Literal["ok", "cancel", "on top"]


def ask(settings: Settings, notice: str, reopened: bool, session: Session, progress: Progress) -> Answer:
    """Let the user change the settings. Of a `reopened` edit, they may ask for a second one on top instead."""
    dialog = Dialog(settings, notice, reopened, session)
    accepted = dialog.window.run()
    dialog.close()
    if not accepted:
        dialog.previewer.cancel()
        return dialog.refusal
    Gimp.progress_init("Finding the face")
    dialog.previewer.finish(progress)
    return "ok"


def _window_size(photo: Box) -> tuple[int, int]:
    """As large as the monitor allows, with no space to spare round the preview."""
    screen, (across, down) = GimpUi.get_monitor_at_pointer().get_workarea(), MARGINS_PX
    width, height = fit(
        photo, (round(screen.width * SCREEN_SHARE) - across, round(screen.height * SCREEN_SHARE) - down)
    )
    return max(width, TOOLS_WIDTH_PX) + across, max(height + down, min(SETTINGS_HEIGHT_PX, screen.height))


class Dialog:
    """Passes each change of the settings to the previewer, and what that finds to the widgets."""

    def __init__(self, settings: Settings, notice: str, reopened: bool, session: Session) -> None:
        self._settings = settings
        self._analysis: Analysis | None = None
        self._open, self._refresh_due, self._key_held = True, False, False
        self.refusal: Answer = "cancel"
        self.previewer = Previewer(session, lambda event: GLib.idle_add(self._show, event))
        procedure = settings.config.get_procedure()
        title = procedure.get_menu_label().replace("_", "").rstrip(".")
        self.window = GimpUi.ProcedureDialog.new(procedure, settings.config, title)
        self._controls = Controls(settings)
        on_turn = self._controls.turn if settings.rotates else None
        self._canvas = Canvas(settings.source, self._changed, self._toggle_face, on_turn)
        self._bar = Gtk.ProgressBar(show_text=True, text="Finding the face")
        self._message = hint()
        self._message.set_selectable(True)  # it may hold a command to copy
        self._message.set_can_focus(False)
        self._message.set_hexpand(True)
        self._warning = Gtk.Image(icon_name="dialog-warning", valign=Gtk.Align.START, no_show_all=True)
        self._status = Gtk.Stack()
        self._status.add_named(self._bar, "progress")
        # Of a fixed height, so that a note does not shift the picture.
        self._messages = Gtk.ScrolledWindow(
            child=row(self._warning, self._message), hscrollbar_policy=Gtk.PolicyType.NEVER, height_request=NOTE_PX
        )
        self._status.add_named(self._messages, "message")

        side = column(*self._notice(notice, reopened), self._controls, spacing=12)
        side.set_margin_end(4)
        right = Gtk.ScrolledWindow(child=side, hscrollbar_policy=Gtk.PolicyType.NEVER, overlay_scrolling=False)
        layout = row(column(self._canvas, self._view_tools(), self._status), right, spacing=12)
        layout.set_border_width(8)
        layout.show_all()
        self.window.get_content_area().pack_start(layout, True, True, 0)
        self.window.set_default_size(*_window_size(settings.source.box))
        # A plain window can be maximised, and by a double click on its title, under every window manager.
        self.window.set_type_hint(Gdk.WindowTypeHint.NORMAL)
        self._controls.focus_first()

        settings.watch(self._changed)
        self.window.connect("key-press-event", self._key, True)
        self.window.connect("key-release-event", self._key, False)
        self.window.connect("focus-out-event", lambda *_: self._hold(False))

    def close(self) -> None:
        self._open = False
        self._settings.unwatch()
        self.window.destroy()

    def _notice(self, text: str, reopened: bool) -> list[Gtk.Widget]:
        def on_top() -> None:
            self.refusal = "on top"
            self.window.response(Gtk.ResponseType.CANCEL)

        tip = "Leave this result as it is, and edit its pixels: another face in another way, for instance"
        return [hint(text)] * bool(text) + [button("Add an e_xtra edit on top instead", tip, on_top)] * reopened

    def _view_tools(self) -> Gtk.Widget:
        self._preview = self._switch("_Preview", "Untick, or hold the O key, to see the original", True)
        self._split = self._switch("Split _view", "Before on the left, after on the right; drag the line", False)
        self._filled = self._switch("Sho_w filled", "Tint what the photo did not show, and had to be filled in", False)
        self._zoom = Gtk.Label(hexpand=True, xalign=1, width_chars=5)
        zooms = (
            button("Fit", "Show the whole photo", self._canvas.zoom_to_fit),
            button("_Zoom to face", "Show only the head", self._canvas.zoom_to_faces),
            button("_100 %", "Show the real pixels. The wheel zooms too", self._canvas.zoom_to_pixels),
        )
        return row(self._preview, self._split, self._filled, self._zoom, row(*zooms, spacing=2))

    def _switch(self, label: str, tip: str, active: bool) -> Gtk.CheckButton:
        switch = Gtk.CheckButton(label=label, use_underline=True, active=active, tooltip_text=tip)
        switch.connect("toggled", lambda _: self._show_look())
        return switch

    def _key(self, window: Gtk.Window, event: Gdk.EventKey, down: bool) -> bool:
        modified = event.state & (Gdk.ModifierType.MOD1_MASK | Gdk.ModifierType.CONTROL_MASK)
        if Gdk.keyval_to_lower(event.keyval) != ORIGINAL_KEY or (down and modified):
            return False
        self._hold(down)
        return True

    def _hold(self, held: bool) -> None:
        if held != self._key_held and self._open:
            self._key_held = held
            self._show_look()

    def _show_look(self) -> None:
        original = self._key_held or not self._preview.get_active()
        self._canvas.show_look(Look(original, self._split.get_active(), self._filled.get_active()))

    def _changed(self) -> None:
        """Several settings often change together; they make one request."""
        if not self._refresh_due:
            self._refresh_due = True
            GLib.idle_add(self._refresh)

    def _refresh(self) -> None:
        self._refresh_due = False
        if not self._open:
            return
        viewport = self._canvas.viewport
        if (zoom := f"{100 * viewport.scale:.0f} %") != self._zoom.get_text():
            self._zoom.set_text(zoom)
        self._settings.forget_stale()  # "Load Saved Settings" may have brought its distance and face
        try:
            self.previewer.show(Request(self._settings.subject(), self._settings.edit(), viewport.preview_sizes_px))
        except FilterError as error:
            self.previewer.show(None)
            self._say(str(error), usable=False)

    def _show(self, event: Event) -> None:
        if not self._open:
            return
        if isinstance(event, Step):
            self._bar.set_fraction(event.share)
            self._bar.set_text(event.stage)
            if not event.share:
                self._bar.pulse()
            self._status.set_visible_child_name("progress")
            self.window.set_response_sensitive(Gtk.ResponseType.OK, True)
        elif isinstance(event, Frame):
            if event.analysis is not self._analysis:
                self._analysis = event.analysis
                self._controls.show_analysis(event.analysis)
            self._canvas.show_frame(event)
            notes = " ".join(dict.fromkeys((*event.analysis.notes, *event.preview.notes)))
            pan = "Ctrl-drag" if self._settings.rotates else "drag"
            self._say(notes or f"Wheel to zoom, {pan} to pan. Hold O for the original.", usable=True)
        else:
            self._say(str(event), usable=False)

    def _say(self, text: str, usable: bool) -> None:
        self._message.set_text(text)
        self._warning.set_visible(not usable)
        self._messages.set_size_request(-1, NOTE_PX if usable else 2 * NOTE_PX)
        self._status.set_visible_child_name("message")
        self.window.set_response_sensitive(Gtk.ResponseType.OK, usable)

    def _toggle_face(self, number: int) -> None:
        assert self._analysis
        asked = self._settings.face  # ahead of the analysis, after two quick clicks
        chosen = set(asked if isinstance(asked, frozenset) else self._analysis.chosen)
        if refusal := self._analysis.faces[number - 1].refusal:
            self._say(refusal, usable=True)
        elif toggled := chosen ^ {number}:
            if min(toggled) != min(chosen):
                self._settings.config.props.from_distance = 0.0  # it was the other face's
            self._settings.choose_faces(toggled)
