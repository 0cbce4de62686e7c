"""The pickers for other pictures: reference photos, and the channel or layer that marks what must not move."""

from pathlib import Path

from gi.repository import GdkPixbuf, Gimp, GLib, Gtk, Pango

from . import buffers, tags
from .settings import Settings
from .stack import all_drawables, all_layers
from .viewport import fit
from .widgets import button, column, hint, row

THUMBNAIL_PX = 40


class KeepStill(Gtk.ComboBoxText):
    """The image's channels and other layers."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(tooltip_text="A channel or layer that is white where nothing may move")
        self._settings, source = settings, settings.source.layer
        others = (each for each in all_drawables(source.get_image()) if each != source and not _is_ours(each))
        self._choices = [None, *others]
        self.get_cells()[0].set_property("ellipsize", Pango.EllipsizeMode.MIDDLE)
        for choice in self._choices:
            self.append_text(choice.get_name() if choice else "Nothing")
        self._picking = self.connect("changed", self._picked)
        settings.watch(self._follow_config)
        self._follow_config()

    def _picked(self, combo: Gtk.ComboBox) -> None:
        self._settings.keep_still = self._choices[self.get_active()]

    def _follow_config(self) -> None:
        ids = [str(choice.get_id()) if choice else "" for choice in self._choices]
        chosen = self._settings.config.props.keep_still
        with self.handler_block(self._picking):
            self.set_active(ids.index(chosen) if chosen in ids else 0)


class References(Gtk.Box):
    """A tick for each picked file, and for each other layer of each open image."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(orientation=Gtk.Orientation.VERTICAL, spacing=4)
        self._settings = settings
        self._ticks: dict[Gimp.Layer | Path, Gtk.CheckButton] = {}
        self._files = column()
        self.add(hint("Other photos of this person supply an ear or cheek that this one hides."))
        self.add(button("_Add files...", "Pick reference photos without opening them", self._pick_files))
        self.add(self._files)
        for layer in (layer for image in Gimp.get_images() for layer in all_layers(image)):
            if layer != settings.source.layer and not (layer.is_group() or layer.is_indexed() or _is_ours(layer)):
                thumbnail = Gtk.Image(width_request=THUMBNAIL_PX, height_request=THUMBNAIL_PX)
                thumbnail.connect("map", _load_thumbnail, layer)  # only once the list is opened
                self.add(self._tick(layer, layer.get_name(), layer.get_image().get_name(), thumbnail))
        settings.watch(self._follow_config)
        self._follow_config()

    def _pick_files(self) -> None:
        chooser = Gtk.FileChooserNative(
            title="Reference Photos", transient_for=self.get_toplevel(), select_multiple=True, modal=True
        )
        if (photo := self._settings.source.layer.get_image().get_file()) and photo.get_parent():
            chooser.set_current_folder_file(photo.get_parent())
        if chooser.run() == Gtk.ResponseType.ACCEPT:
            self._settings.reference_files += [Path(name) for name in chooser.get_filenames()]
        chooser.destroy()

    def _tick(self, photo: "Gimp.Layer | Path", name: str, tip: str, *thumbnail: Gtk.Image) -> Gtk.Widget:
        label = Gtk.Label(label=name, ellipsize=Pango.EllipsizeMode.MIDDLE, max_width_chars=24)
        tick = self._ticks[photo] = Gtk.CheckButton(child=row(*thumbnail, label), tooltip_text=tip)
        tick.connect("toggled", self._toggled, photo)
        tick.show_all()
        return tick

    def _toggled(self, tick: Gtk.CheckButton, photo: "Gimp.Layer | Path") -> None:
        if tick.get_active() != self._is_chosen(photo):
            ticked = [each for each, box in self._ticks.items() if box.get_active()]
            if isinstance(photo, Path):
                self._settings.reference_files = [each for each in ticked if isinstance(each, Path)]
            else:
                self._settings.references = [each for each in ticked if not isinstance(each, Path)]

    def _is_chosen(self, photo: "Gimp.Layer | Path") -> bool:
        if isinstance(photo, Path):
            return photo in self._settings.reference_files
        return str(photo.get_id()) in self._settings.config.props.references.split()

    def _follow_config(self) -> None:
        for path in self._settings.reference_files:
            if path not in self._ticks:
                self._files.add(self._tick(path, path.name, str(path)))
        for photo, tick in self._ticks.items():
            tick.set_active(self._is_chosen(photo))


def _is_ours(drawable: Gimp.Drawable) -> bool:
    if drawable.is_group():
        return any(map(tags.is_tagged, drawable.get_children()))
    return tags.is_tagged(drawable)


def _load_thumbnail(thumbnail: Gtk.Image, layer: Gimp.Layer) -> None:
    """Not `layer.get_thumbnail`, which fails above 8 bits in GIMP 3.0."""
    if layer.is_valid() and not thumbnail.get_pixbuf():
        width, height = fit(buffers.bounds(layer), (THUMBNAIL_PX, THUMBNAIL_PX))
        data = GLib.Bytes.new(buffers.read_scaled(layer.get_buffer(), width, height, buffers.DISPLAY))
        rgb = GdkPixbuf.Colorspace.RGB
        thumbnail.set_from_pixbuf(GdkPixbuf.Pixbuf.new_from_bytes(data, rgb, True, 8, width, height, 4 * width))
