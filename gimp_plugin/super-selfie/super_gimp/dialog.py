"""The dialog of both filters: a live preview on the left, the settings on the right."""

from gi.repository import Gimp, GimpUi, GLib, Gtk

from super_link import Analysis, Session
from super_link.connection import Progress
from super_link.records import Box

from .canvas import Canvas
from .controls import WIDTH_PX, Controls, column, hint, row
from .errors import FilterError
from .previewer import Event, Frame, Previewer, Request, Step, fit
from .settings import Settings

SCREEN_SHARE = 0.92  # of the monitor's width and height
MARGINS_PX = (WIDTH_PX + 60, 210)  # all of the dialog but the preview
SETTINGS_HEIGHT_PX = 700  # a dialog this tall shows every setting without scrolling


def ask(settings: Settings, session: Session, progress: Progress) -> bool:
    """Let the user change the settings. False if they cancel."""
    GimpUi.init("super-selfie")
    dialog = Dialog(settings, session)
    accepted = dialog.window.run()
    dialog.close()
    if accepted:
        Gimp.progress_init("Finding the face")
        dialog.previewer.finish(progress)
    else:
        dialog.previewer.cancel()
    return bool(accepted)


def _window_size(photo: Box) -> tuple[int, int]:
    """As large as the monitor allows, with no space to spare round the preview."""
    screen, (across, down) = GimpUi.get_monitor_at_pointer().get_workarea(), MARGINS_PX
    width, height = fit(
        photo, (round(screen.width * SCREEN_SHARE) - across, round(screen.height * SCREEN_SHARE) - down)
    )
    return width + across, max(height + down, min(SETTINGS_HEIGHT_PX, screen.height))


class Dialog:
    """Passes each change of the settings to the previewer, and what that finds to the widgets."""

    def __init__(self, settings: Settings, session: Session) -> None:
        self._settings = settings
        self._analysis: Analysis | None = None
        self._open, self._refresh_due = True, False
        self.previewer = Previewer(session, lambda event: GLib.idle_add(self._show, event))
        procedure = settings.config.get_procedure()
        title = procedure.get_menu_label().replace("_", "").rstrip(".")
        self.window = GimpUi.ProcedureDialog.new(procedure, settings.config, title)
        self._controls = Controls(settings)
        self._canvas = Canvas(settings.source, self._choose_face, self._controls.turn if settings.rotates else None)
        self._preview = self._switch("_Preview", "Untick to see the photo as it was", True)
        self._split = self._switch("Split _view", "Before on the left, after on the right; drag the line", False)
        self._zoom = self._switch("_Zoom to face", "Show only the head", False)
        filled = self._switch("Sho_w filled pixels", "Tint what the photo did not show, and had to be filled in", False)
        filled.connect("toggled", lambda _: self._canvas.show_fill(filled.get_active()))
        self._bar = Gtk.ProgressBar(show_text=True, text="Finding the face")
        self._message = hint()
        self._message.set_selectable(True)  # it may hold a command to copy
        self._message.set_can_focus(False)
        self._message.set_hexpand(True)
        self._warning = Gtk.Image(icon_name="dialog-warning", valign=Gtk.Align.START, no_show_all=True)
        self._status = Gtk.Stack()
        self._status.add_named(self._bar, "progress")
        self._status.add_named(row(self._warning, self._message), "message")

        left = column(self._canvas, row(self._preview, self._split, filled, self._zoom, spacing=12), self._status)
        right = Gtk.ScrolledWindow(
            child=self._controls, hscrollbar_policy=Gtk.PolicyType.NEVER, overlay_scrolling=False
        )
        layout = row(left, right, spacing=12)
        layout.set_border_width(12)
        layout.show_all()
        self.window.get_content_area().pack_start(layout, True, True, 0)
        self.window.set_default_size(*_window_size(settings.source.box))

        settings.config.connect("notify", self._changed)
        self._canvas.connect("size-allocate", self._changed)

    def close(self) -> None:
        self._open = False
        self.window.destroy()

    def _switch(self, label: str, tip: str, active: bool) -> Gtk.CheckButton:
        switch = Gtk.CheckButton(label=label, use_underline=True, active=active, tooltip_text=tip)
        switch.connect("toggled", self._changed)
        return switch

    def _changed(self, *_: object) -> None:
        """Several settings often change together; they make one request."""
        if not self._refresh_due:
            self._refresh_due = True
            GLib.idle_add(self._refresh)

    def _refresh(self) -> None:
        self._refresh_due = False
        if not self._open:
            return
        self._settings.forget_stale()  # "Load Saved Settings" may have brought its distance and face
        try:
            subject = self._settings.subject()
        except FilterError as error:
            self._say(str(error), usable=False)
            return
        edited = self._preview.get_active()
        edit = self._settings.edit() if edited else {}
        compare = edited and self._split.get_active()
        self.previewer.show(Request(subject, edit, self._canvas.area, self._zoom.get_active(), compare))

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
            self._say(" ".join(dict.fromkeys((*event.analysis.notes, *event.after.notes))), usable=True)
        else:
            self._say(str(event), usable=False)

    def _say(self, text: str, usable: bool) -> None:
        self._message.set_text(text)
        self._warning.set_visible(not usable)
        self._status.set_visible_child_name("message")
        self.window.set_response_sensitive(Gtk.ResponseType.OK, usable)

    def _choose_face(self, number: int) -> None:
        if self._analysis and (refusal := self._analysis.faces[number - 1].refusal):
            self._say(refusal, usable=True)
        else:
            self._settings.choose_face(number)
