"""The settings beside the preview."""

from gi.repository import GdkPixbuf, Gimp, GimpUi, GLib, GObject, Gtk, Pango

from super_link import Analysis, Face

from . import buffers, limits, tags
from .previewer import fit
from .settings import Settings
from .stack import all_layers

WIDTH_PX = 320
THUMBNAIL_PX = 40
DEGREES_PER_FACE = 60.0  # for a drag across the face
ORIGINS = {
    "estimate": "Estimated from the face.",
    "exif": "Worked out from the lens (Exif).",
    "given": "Set by you.",
}


def column(*widgets: Gtk.Widget, spacing: int = 4) -> Gtk.Box:
    box = Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=spacing)
    for widget in widgets:
        box.add(widget)
    return box


def row(*widgets: Gtk.Widget, spacing: int = 6) -> Gtk.Box:
    box = column(*widgets, spacing=spacing)
    box.set_orientation(Gtk.Orientation.HORIZONTAL)
    return box


def hint(text: str = "") -> Gtk.Label:
    """Wrapping text, never markup, that does not widen the dialog."""
    label = Gtk.Label(label=text, wrap=True, wrap_mode=Pango.WrapMode.WORD_CHAR, xalign=0, yalign=0, max_width_chars=1)
    attributes = Pango.AttrList()
    attributes.insert(Pango.attr_style_new(Pango.Style.ITALIC))
    label.set_attributes(attributes)
    return label


def _section(title: str, *widgets: Gtk.Widget) -> Gtk.Widget:
    frame = GimpUi.Frame.new(title)
    frame.add(column(*widgets))
    return frame


def _set_distance_scale(scale: GimpUi.SpinScale, farthest_cm: float) -> None:
    scale.set_scale_limits(limits.DISTANCE_RANGE_CM[0], farthest_cm)
    scale.set_gamma(2.0)  # perspective changes fastest close up


class Controls(Gtk.Box):
    """Every widget writes to the procedure's config, which the dialog watches."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(orientation=Gtk.Orientation.VERTICAL, spacing=12, width_request=WIDTH_PX, hexpand=False)
        self._settings, self._config = settings, settings.config
        self._analysis: Analysis | None = None
        self._scales: dict[str, GimpUi.SpinScale] = {}
        self._pose, self._origin, self._engine, self._faces = hint(), hint(), hint(), hint()
        self._faces_section = _section("Faces", self._faces, *([] if settings.rotates else [self._check("all-faces")]))
        self.add(self._pose_section() if settings.rotates else self._scale("strength", 0))
        for section in (self._camera_section(), self._faces_section, self._engine_section(), References(settings)):
            self.add(section)
        self.show_all()
        self._faces_section.hide()
        self.set_no_show_all(True)
        self._config.connect("notify", lambda *_: self._follow_config())
        self._follow_config()

    def show_analysis(self, analysis: Analysis) -> None:
        self._analysis = analysis
        face = analysis.faces[analysis.chosen[0] - 1]
        self._origin.set_text(ORIGINS.get(face.distance_from or "", ""))
        self._pose.set_text(_describe_pose(face))
        self._engine.set_text(f"In use: {analysis.engine}.")
        self._faces.set_text(f"Found {len(analysis.faces)}. Click the one to change.")
        self._faces_section.set_visible(len(analysis.faces) > 1)
        self._follow_config()

    def turn(self, right: float, down: float, tilt: bool) -> None:
        """Follow a drag on the preview."""
        for name, amount in {"roll": right}.items() if tilt else {"yaw": right, "pitch": -down}.items():
            adjustment = self._scales[name].get_adjustment()
            adjustment.set_value(adjustment.get_value() + amount * DEGREES_PER_FACE)

    def _check(self, name: str) -> Gtk.Widget:
        return GimpUi.prop_check_button_new(self._config, name, None)

    def _scale(self, name: str, digits: int) -> GimpUi.SpinScale:
        self._scales[name] = GimpUi.prop_spin_scale_new(self._config, name, 1.0, 10.0, digits)
        return self._scales[name]

    def _pose_section(self) -> Gtk.Widget:
        front = Gtk.Button.new_with_mnemonic("_Face the camera")
        front.set_hexpand(True)
        front.connect("clicked", lambda _: self._config.set_properties(absolute=True, yaw=0.0, pitch=0.0, roll=0.0))
        scales = [self._scale(name, 1) for name in ("yaw", "pitch", "roll")]
        hints = hint("Or drag on the picture; Shift-drag tilts."), self._pose
        return _section("Head", *scales, *hints, row(self._check("absolute"), front), self._check("with-body"))

    def _camera_section(self) -> Gtk.Widget:
        target = self._scale("distance", 0)
        _set_distance_scale(target, 400.0)
        # Not bound to the argument, whose 0 means automatic: this shows the distance that was found.
        nearest_cm, farthest_cm = limits.DISTANCE_RANGE_CM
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
        widgets = [row(self._taken, self._automatic, spacing=2), self._origin, target]
        if self._settings.rotates:
            self._config.bind_property("undistort", target, "sensitive", GObject.BindingFlags.SYNC_CREATE)
            widgets.insert(2, self._check("undistort"))
        return _section("Camera", *widgets)

    def _engine_section(self) -> Gtk.Widget:
        choice = GimpUi.prop_choice_combo_box_new(self._config, "engine")
        choice.set_hexpand(True)
        label = Gtk.Label(label=self._config.find_property("engine").get_nick(), use_underline=True)
        label.set_mnemonic_widget(choice)
        self._config.connect("notify::engine", lambda *_: self._engine.set_text(""))
        steps = self._scale("steps", 0)
        steps.set_scale_limits(0, 500)
        return column(row(label, choice), steps, self._engine)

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
            most = limits.MAX_YAW_WITH_REFERENCES_DEG if values.references else limits.MAX_YAW_DEG
            self._scales["yaw"].set_range(-most, most)


def _blank_while_unknown(scale: GimpUi.SpinScale) -> bool:
    if not scale.get_sensitive():
        scale.set_text("")
    return not scale.get_sensitive()


def _describe_pose(face: Face) -> str:
    yaw, pitch, roll = (round(angle or 0) for angle in (face.yaw_deg, face.pitch_deg, face.roll_deg))
    return f"In the photo: yaw {yaw}°, pitch {pitch}°, roll {roll}°."


class References(Gtk.Expander):
    """A tick for each other layer of each open image."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(use_underline=True, expanded=bool(settings.references))
        self._settings = settings
        self._ticks: dict[Gimp.Layer, Gtk.CheckButton] = {}
        layers = [
            layer
            for image in Gimp.get_images()
            for layer in all_layers(image)
            if layer != settings.source.layer and not (layer.is_group() or layer.is_indexed() or tags.is_tagged(layer))
        ]
        if layers:
            advice = hint("Tick photos of the same person that show the ear or cheek hidden here.")
            self.add(column(advice, *map(self._tick, layers)))
        else:
            self.add(hint("Open more photos of this person, as images or layers, to fill in their real ear or cheek."))
        settings.config.connect("notify::references", lambda *_: self._follow_config())
        self._follow_config()

    def _tick(self, layer: Gimp.Layer) -> Gtk.Widget:
        thumbnail = Gtk.Image(width_request=THUMBNAIL_PX, height_request=THUMBNAIL_PX)
        thumbnail.connect("map", _load_thumbnail, layer)  # only once the list is opened
        name = Gtk.Label(label=layer.get_name(), ellipsize=Pango.EllipsizeMode.MIDDLE, max_width_chars=24)
        tick = self._ticks[layer] = Gtk.CheckButton(child=row(thumbnail, name))
        tick.set_tooltip_text(layer.get_image().get_name())
        tick.connect("toggled", self._toggled, layer)
        return tick

    def _toggled(self, tick: Gtk.CheckButton, layer: Gimp.Layer) -> None:
        if tick.get_active() != self._is_chosen(layer):
            self._settings.references = [each for each, box in self._ticks.items() if box.get_active()]

    def _is_chosen(self, layer: Gimp.Layer) -> bool:
        return str(layer.get_id()) in self._settings.config.props.references.split()

    def _follow_config(self) -> None:
        count = sum(map(self._is_chosen, self._ticks))
        self.set_label(f"Refere_nce photos ({count})" if count else "Refere_nce photos")
        for layer, tick in self._ticks.items():
            tick.set_active(self._is_chosen(layer))


def _load_thumbnail(thumbnail: Gtk.Image, layer: Gimp.Layer) -> None:
    """Not `layer.get_thumbnail`, which fails above 8 bits in GIMP 3.0."""
    if layer.is_valid() and not thumbnail.get_pixbuf():
        width, height = fit(buffers.bounds(layer), (THUMBNAIL_PX, THUMBNAIL_PX))
        data = GLib.Bytes.new(buffers.read_for_display(layer.get_buffer(), width, height))
        rgb = GdkPixbuf.Colorspace.RGB
        thumbnail.set_from_pixbuf(GdkPixbuf.Pixbuf.new_from_bytes(data, rgb, True, 8, width, height, 4 * width))
