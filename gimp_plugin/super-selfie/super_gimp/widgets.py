"""Shorthand for laying out the dialogs."""

from collections.abc import Callable

from gi.repository import GimpUi, Gtk, Pango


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


def section(title: str, *widgets: Gtk.Widget) -> Gtk.Widget:
    frame = GimpUi.Frame.new(title)
    frame.add(column(*widgets))
    return frame


def button(label: str, tip: str, clicked: Callable[[], object]) -> Gtk.Button:
    widget = Gtk.Button(label=label, use_underline=True, tooltip_text=tip)
    widget.connect("clicked", lambda _: clicked())
    return widget


def labelled(label: str, widget: Gtk.Widget) -> Gtk.Box:
    widget.set_hexpand(True)
    return row(Gtk.Label(label=label, use_underline=True, mnemonic_widget=widget), widget)
