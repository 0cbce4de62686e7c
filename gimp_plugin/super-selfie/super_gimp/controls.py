"""The settings beside the preview."""

from gi.repository import GimpUi, GObject, Gtk

from super_link import Analysis, Face

from . import limits
from .pickers import KeepStill, References
from .recipe import ANGLES, describe_turn
from .settings import Settings
from .widgets import button, column, hint, labelled, row, section

WIDTH_PX = 320
ORIGINS = {
    "estimate": "Estimated from the face. Lower it for a stronger correction.",
    "exif": "Worked out from the lens (Exif).",
    "given": "Set by you.",
}


def _set_distance_scale(scale: GimpUi.SpinScale, farthest_cm: float) -> None:
    scale.set_scale_limits(scale.get_adjustment().get_lower(), farthest_cm)
    scale.set_gamma(2.0)  # perspective changes fastest close up


class Controls(Gtk.Box):
    """Every widget writes to the procedure's config, which the dialog watches."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(orientation=Gtk.Orientation.VERTICAL, spacing=12, width_request=WIDTH_PX, hexpand=False)
        self._settings, self._config = settings, settings.config
        self._analysis: Analysis | None = None
        self._scales: dict[str, GimpUi.SpinScale] = {}
        self._pose, self._origin, self._engine, self._faces = hint(), hint(), hint(), hint()
        self._faces_section = section("Faces", self._faces, *([] if settings.rotates else [self._check("all-faces")]))
        for part in (self._pose_section() if settings.rotates else self._scale("strength", 0), self._faces_section):
            self.add(part)
        self.add(self._more())
        self.show_all()
        self._faces_section.hide()
        self.set_no_show_all(True)
        settings.watch(self._follow_config)
        self._follow_config()

    def focus_first(self) -> None:
        self._scales["yaw" if self._settings.rotates else "strength"].grab_focus()

    def show_analysis(self, analysis: Analysis) -> None:
        self._analysis = analysis
        face = analysis.faces[analysis.chosen[0] - 1]
        self._origin.set_text(ORIGINS.get(face.distance_from or "", ""))
        self._pose.set_text(_describe_pose(face))
        self._engine.set_text(f"In use: {analysis.engine}.")
        self._faces.set_text(f"{len(analysis.chosen)} of {len(analysis.faces)} chosen. Click a face to add or drop it.")
        self._faces_section.set_visible(len(analysis.faces) > 1)
        self._follow_config()

    def turn(self, right_deg: float, down_deg: float, tilt: bool) -> None:
        """Follow a drag on the preview."""
        for name, amount in {"roll": right_deg}.items() if tilt else {"yaw": right_deg, "pitch": -down_deg}.items():
            adjustment = self._scales[name].get_adjustment()
            adjustment.set_value(adjustment.get_value() + amount)

    def _check(self, name: str) -> Gtk.Widget:
        return GimpUi.prop_check_button_new(self._config, name, None)

    def _scale(self, name: str, digits: int) -> GimpUi.SpinScale:
        self._scales[name] = GimpUi.prop_spin_scale_new(self._config, name, 1.0, 10.0, digits)
        return self._scales[name]

    def _pose_section(self) -> Gtk.Widget:
        def face_the_camera() -> None:
            self._config.set_properties(absolute=True, yaw=0.0, pitch=0.0, roll=0.0)

        front = button("_Face the camera", "Turn the head straight and level", face_the_camera)
        front.set_hexpand(True)
        tip = "The eyes go on looking where they looked, instead of turning with the head"
        self._gaze = Gtk.CheckButton(label="_Keep the gaze", use_underline=True, tooltip_text=tip)
        self._gaze_ticking = self._gaze.connect(
            "toggled", lambda tick: self._config.set_property("gaze", "keep" if tick.get_active() else "follow")
        )
        return column(
            *(self._scale(name, 1) for name in ANGLES),
            hint("In degrees. Or drag on the picture; Shift tilts."),
            row(self._check("absolute"), front),
            self._pose,
            self._gaze,
            self._check("with-body"),
            self._check("undistort"),
            self._scale("strength", 0),
        )

    def _more(self) -> Gtk.Widget:
        """Open from the start if it holds a setting that is in use, which must not act unseen."""
        values = self._config.props
        in_use = values.from_distance or values.keep_still or values.references or values.reference_files
        more = Gtk.Expander(label="_More: distance, keep still, references", use_underline=True)
        more.set_expanded(bool(in_use or values.distance != limits.PORTRAIT_DISTANCE_CM or values.engine != "head"))
        still = labelled(self._config.find_property("keep-still").get_nick(), KeepStill(self._settings))
        references = section("Reference photos", References(self._settings))
        more.add(column(self._camera_section(), still, references, self._engine_section(), spacing=12))
        more.get_child().set_margin_top(8)
        return more

    def _camera_section(self) -> Gtk.Widget:
        target = self._scale("distance", 0)
        _set_distance_scale(target, 400.0)
        # Not bound to the argument, whose 0 means automatic: this shows the distance that was found.
        nearest_cm, farthest_cm = limits.FROM_RANGE_CM
        adjustment = Gtk.Adjustment(lower=nearest_cm, upper=farthest_cm, step_increment=1, page_increment=10)
        self._taken = GimpUi.SpinScale.new(adjustment, self._config.find_property("from-distance").get_nick(), 0)
        self._taken.set_hexpand(True)
        self._taken.set_tooltip_text("How far the camera was from the eyes. Correct it if you know better")
        self._taken.connect("output", _blank_while_unknown)
        _set_distance_scale(self._taken, 200.0)
        self._correction = adjustment.connect(
            "value-changed", lambda _: self._config.set_property("from-distance", adjustment.get_value())
        )
        self._automatic = Gtk.Button.new_from_icon_name("gimp-reset", Gtk.IconSize.MENU)
        self._automatic.set_tooltip_text("Work out the distance from the photo again")
        self._automatic.connect("clicked", lambda _: self._config.set_property("from-distance", 0.0))
        if self._settings.rotates:
            self._config.bind_property("undistort", target, "sensitive", GObject.BindingFlags.SYNC_CREATE)
        return section("Camera", row(self._taken, self._automatic, spacing=2), self._origin, target)

    def _engine_section(self) -> Gtk.Widget:
        choice = GimpUi.prop_choice_combo_box_new(self._config, "engine")
        choice.connect("changed", lambda _: self._engine.set_text(""))
        steps = self._scale("steps", 0)
        steps.set_scale_limits(0, 500)
        return column(labelled(self._config.find_property("engine").get_nick(), choice), steps, self._engine)

    def _follow_config(self) -> None:
        values = self._config.props
        self._scales["steps"].set_visible(values.engine == "eg3d")
        self._automatic.set_sensitive(bool(values.from_distance))
        found_cm = self._analysis.faces[self._analysis.chosen[0] - 1].distance_cm if self._analysis else None
        self._taken.set_sensitive(bool(values.from_distance or found_cm))
        adjustment = self._taken.get_adjustment()
        with adjustment.handler_block(self._correction):
            self._taken.set_value(values.from_distance or found_cm or 0.0)
        if self._settings.rotates:
            self._scales["strength"].set_visible(values.undistort)
            with self._gaze.handler_block(self._gaze_ticking):
                self._gaze.set_active(values.gaze == "keep" or (values.gaze == "auto" and not values.with_body))
            referenced = values.references or values.reference_files
            most = limits.MAX_YAW_WITH_REFERENCES_DEG if referenced else limits.MAX_YAW_DEG
            self._scales["yaw"].set_range(-most, most)


def _blank_while_unknown(scale: GimpUi.SpinScale) -> bool:
    if not scale.get_sensitive():
        scale.set_text("")
    return not scale.get_sensitive()


def _describe_pose(face: Face) -> str:
    angles = (round(angle or 0) for angle in (face.yaw_deg, face.pitch_deg, face.roll_deg))
    return f"Shot {describe_turn({'absolute': True, **dict(zip(ANGLES, angles, strict=True))})}."
