"""The preview in the dialogs: it draws frames, and turns the pointer into clicks on faces and drags."""

from collections.abc import Callable
from dataclasses import dataclass

from gi.repository import Gdk, Gegl, Gimp, GimpUi, Gtk

from super_link.records import Box

from . import buffers
from .previewer import Frame, fit
from .source import Source

SMALLEST_PX = 360
GRIP_PX = 6
TINT = bytes([255, 0, 170, 255])
TINT_KEEPS = bytes(100 + level * 155 // 255 for level in range(256))  # the picture shows through the tint
CHOSEN, OTHER, DIVIDER = (255, 200, 0), (255, 255, 255), (0, 170, 255)


@dataclass
class Press:
    """The pointer's button is down. (x, y): where it last was."""

    x: float
    y: float
    on_divider: bool
    dragged: bool = False


class Canvas(Gtk.Overlay):
    """on_face(number) follows a click on a face; on_drag(right, down, shift) a drag, in widths of the face."""

    def __init__(
        self, source: Source, on_face: Callable[[int], None], on_drag: Callable[[float, float, bool], None] | None
    ) -> None:
        super().__init__(hexpand=True, vexpand=True, width_request=SMALLEST_PX, height_request=SMALLEST_PX)
        self._source, self._on_face, self._on_drag = source, on_face, on_drag
        self._frame: Frame | None = None
        self._after: Gegl.Buffer = source.layer.get_buffer()  # until the server's first frame
        self._size = (0, 0)
        self._press: Press | None = None
        self._divider = 0.5
        self._show_fill = False

        self._area = GimpUi.PreviewArea.new()
        self._area.set_color_config(Gimp.get_color_configuration())
        self._area.connect_after("size-allocate", lambda *_: self._paint())
        pad = Gtk.EventBox(child=self._area)
        pad.add_events(Gdk.EventMask.POINTER_MOTION_MASK)
        pad.connect("button-press-event", self._pressed)
        pad.connect("motion-notify-event", self._moved)
        pad.connect("button-release-event", self._released)
        self.add_overlay(pad)
        self.connect("get-child-position", self._place)

    @property
    def area(self) -> tuple[int, int]:
        return max(SMALLEST_PX, self.get_allocated_width()), max(SMALLEST_PX, self.get_allocated_height())

    def show_frame(self, frame: Frame) -> None:
        if not (self._frame and self._frame.before):
            x, _, width, _ = frame.analysis.faces[frame.analysis.chosen[0] - 1].box
            self._divider = (x + width / 2 - frame.view[0]) / frame.view[2]
        self._frame = frame
        self._after = buffers.to_buffer(frame.after.picture, self._source.format.for_server)
        if fit(frame.view, self.area) == self._size:
            self._paint()
        else:
            self.queue_resize()

    def show_fill(self, shown: bool) -> None:
        self._show_fill = shown
        self._paint()

    @property
    def _view(self) -> Box:
        return self._frame.view if self._frame else self._source.box

    def _place(self, overlay: Gtk.Overlay, child: Gtk.Widget, place: Gdk.Rectangle) -> bool:
        place.width, place.height = self._size = fit(self._view, self.area)
        place.x, place.y = (self.area[0] - place.width) // 2, (self.area[1] - place.height) // 2
        return True

    def _paint(self) -> None:
        width, height = self._size
        if not width:
            return
        frame, area, form, kind = self._frame, self._area, self._source.format.for_server, Gimp.ImageType.RGBA_IMAGE
        after = buffers.read_for_display(self._after, width, height)
        if frame and self._show_fill:
            mask = buffers.read_scaled(
                buffers.to_buffer(frame.after.mask, form.for_mask), *self._size, form.for_mask.name
            )
            tint = TINT * (width * height)
            area.mask(0, 0, width, height, kind, tint, 4 * width, after, 4 * width, mask.translate(TINT_KEEPS), width)
        else:
            area.draw(0, 0, width, height, kind, after, 4 * width)
        if frame and frame.before:
            before = buffers.read_for_display(buffers.to_buffer(frame.before.picture, form), width, height)
            area.draw(0, 0, self._divider_px, height, kind, before, 4 * width)
            area.fill(self._divider_px, 0, 1, height, *DIVIDER)
        if frame and len(frame.analysis.faces) > 1:
            for number, (x, y, w, h) in self._faces():
                line, colour = (2, CHOSEN) if number in frame.analysis.chosen else (1, OTHER)
                for side in ((x, y, w, line), (x, y + h - line, w, line), (x, y, line, h), (x + w - line, y, line, h)):
                    area.fill(*side, *colour)

    @property
    def _divider_px(self) -> int:
        return min(max(1, round(self._divider * self._size[0])), self._size[0] - 1)

    def _faces(self) -> list[tuple[int, Box]]:
        """Each face's number, and its box on the screen."""
        left, top, width, _ = self._view
        scale = self._size[0] / width
        boxes = [face.box for face in self._frame.analysis.faces] if self._frame else []
        return [
            (number, (round((x - left) * scale), round((y - top) * scale), round(w * scale), round(h * scale)))
            for number, (x, y, w, h) in enumerate(boxes, 1)
        ]

    def _on_divider(self, x: float) -> bool:
        return bool(self._frame and self._frame.before) and abs(x - self._divider_px) <= GRIP_PX

    def _pressed(self, pad: Gtk.Widget, event: Gdk.EventButton) -> None:
        if event.button == Gdk.BUTTON_PRIMARY:
            self._press = Press(event.x, event.y, self._on_divider(event.x))

    def _moved(self, pad: Gtk.Widget, event: Gdk.EventMotion) -> None:
        press = self._press
        if not press:
            cursor = "col-resize" if self._on_divider(event.x) else "move" if self._on_drag else "default"
            pad.get_window().set_cursor(Gdk.Cursor.new_from_name(pad.get_display(), cursor))
        elif press.dragged or max(abs(event.x - press.x), abs(event.y - press.y)) > GRIP_PX:
            if press.on_divider:
                self._divider = event.x / self._size[0]
                self._paint()
            elif self._on_drag and self._frame:
                face_px = max(100, dict(self._faces())[self._frame.analysis.chosen[0]][2])
                shift = bool(event.state & Gdk.ModifierType.SHIFT_MASK)
                self._on_drag((event.x - press.x) / face_px, (event.y - press.y) / face_px, shift)
            press.x, press.y, press.dragged = event.x, event.y, True

    def _released(self, pad: Gtk.Widget, event: Gdk.EventButton) -> None:
        press, self._press, faces = self._press, None, self._faces()
        if press and not press.dragged and len(faces) > 1:
            hit = [number for number, (x, y, w, h) in faces if 0 <= event.x - x < w and 0 <= event.y - y < h]
            if hit:
                self._on_face(hit[-1])  # the smallest, which could not be reached otherwise
