"""The preview in the dialogs: it draws frames, and turns the pointer into zooms, drags and clicks on faces."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from gi.repository import Gdk, Gegl, Gimp, GimpUi, Gtk

from super_link.records import Box

from . import buffers
from .previewer import Frame
from .source import Source
from .viewport import Viewport

SMALLEST_PX = 300
GRIP_PX = 6
DEGREES_PER_FACE = 60.0  # for a drag across the face, so that the nose follows the pointer
MOST_DEGREES_PER_PX = 0.2  # on a small face that would be too quick to aim
TINT = bytes([255, 0, 170, 255])
TINT_KEEPS = bytes(100 + level * 155 // 255 for level in range(256))  # the picture shows through the tint
CHOSEN, OTHER, DIVIDER, SURROUND = (255, 200, 0), (255, 255, 255), (0, 170, 255), (40, 41, 42)
CURSORS = {"divide": "col-resize", "turn": "move", "pan": "grab"}

Drag = Literal["divide", "turn", "pan"]


@dataclass
class Press:
    """A button of the pointer is down. (x, y): where it last was."""

    x: float
    y: float
    drag: Drag
    dragged: bool = False


@dataclass(frozen=True)
class Look:
    """original: show only that. split: show it left of the divider. fill: tint what was filled in."""

    original: bool = False
    split: bool = False
    fill: bool = False


class Canvas(Gtk.EventBox):
    """Calls on_view() after a zoom, on_face(number) after a click, on_turn(right_deg, down_deg, shift) in a drag."""

    def __init__(
        self,
        source: Source,
        on_view: Callable[[], None],
        on_face: Callable[[int], None],
        on_turn: Callable[[float, float, bool], None] | None,
    ) -> None:
        super().__init__(hexpand=True, vexpand=True, width_request=SMALLEST_PX, height_request=SMALLEST_PX)
        self._on_view, self._on_face, self._on_turn = on_view, on_face, on_turn
        self._format = source.format.for_server
        self._before = self._after = buffers.to_buffer(source.picture.pixels, self._format)
        self._mask: Gegl.Buffer | None = None
        self._frame: Frame | None = None
        self._look = Look()
        self._press: Press | None = None
        self._pointed_at = False
        self._divider = 0.5  # as a share of the area's width
        self._wheel = 0.0  # what a touchpad has scrolled short of a step
        self.viewport = Viewport(source.box[2:], (SMALLEST_PX, SMALLEST_PX))

        self._area = GimpUi.PreviewArea.new()
        self._area.set_color_config(Gimp.get_color_configuration())
        self._area.connect_after("size-allocate", self._resized)
        self.add(self._area)
        masks = Gdk.EventMask
        self.add_events(masks.POINTER_MOTION_MASK | masks.SCROLL_MASK | masks.SMOOTH_SCROLL_MASK)
        self.connect("button-press-event", self._pressed)
        self.connect("motion-notify-event", self._moved)
        self.connect("button-release-event", self._released)
        self.connect("scroll-event", self._scrolled)
        self.connect("leave-notify-event", self._left)

    def show_frame(self, frame: Frame) -> None:
        self._frame, self._mask = frame, None
        self._after = buffers.to_buffer(frame.preview.picture, self._format)
        self._paint()

    def show_look(self, look: Look) -> None:
        if look.split and not self._look.split:
            x, _, width, _ = self.viewport.to_screen(self._chosen_boxes()[0])
            self._divider = (x + width / 2) / self.viewport.area[0]
        self._look = look
        self._paint()

    def zoom_to_fit(self) -> None:
        self._view(replace(self.viewport, zoom=None))

    def zoom_to_faces(self) -> None:
        self._view(self.viewport.around(self._chosen_boxes()))

    def zoom_to_pixels(self) -> None:
        self._view(self.viewport.around(self._chosen_boxes()[:1], 1.0))

    def _view(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self._paint()
        self._on_view()

    def _resized(self, area: Gtk.Widget, place: Gdk.Rectangle) -> None:
        self._view(replace(self.viewport, area=(place.width, place.height)))

    def _chosen_boxes(self) -> list[Box]:
        """In the photo; all of it until the faces are known."""
        if not self._frame:
            return [(0, 0, *self.viewport.photo)]
        return [self._frame.analysis.faces[number - 1].box for number in self._frame.analysis.chosen]

    def _faces(self) -> dict[int, Box]:
        """Each face's box on the screen, if there is a choice."""
        faces = self._frame.analysis.faces if self._frame else ()
        return {number: self.viewport.to_screen(face.box) for number, face in enumerate(faces, 1) if faces[1:]}

    def _read(self, buffer: Gegl.Buffer, format_name: str = buffers.DISPLAY) -> bytes:
        """The visible part of a picture of the whole photo."""
        (x, y, width, height), seen = self.viewport.placed, self.viewport.visible
        return buffers.read_scaled(buffer, width, height, format_name, (seen[0] - x, seen[1] - y, *seen[2:]))

    def _paint(self) -> None:
        area, look, frame, kind = self._area, self._look, self._frame, Gimp.ImageType.RGBA_IMAGE
        x, y, width, height = seen = self.viewport.visible
        area.fill(0, 0, *self.viewport.area, *SURROUND)
        picture = self._read(self._before if look.original else self._after)
        if frame and look.fill and not look.original:
            self._mask = self._mask or buffers.to_buffer(frame.preview.mask, self._format.for_mask)
            keeps = self._read(self._mask, self._format.for_mask.name).translate(TINT_KEEPS)
            area.mask(*seen, kind, TINT * (width * height), 4 * width, picture, 4 * width, keeps, width)
        else:
            area.draw(*seen, kind, picture, 4 * width)
        if look.original or not frame:
            return
        if look.split:
            area.draw(x, y, self._divider_px - x, height, kind, self._read(self._before), 4 * width)
            area.fill(self._divider_px, y, 1, height, *DIVIDER)
            area.fill(self._divider_px - 3, y + height - 40, 7, 28, *DIVIDER)
        if self._pointed_at and not (self._press and self._press.dragged):
            for number, box in self._faces().items():
                self._draw_corners(box, CHOSEN if number in frame.analysis.chosen else OTHER)

    def _draw_corners(self, box: Box, colour: tuple[int, int, int]) -> None:
        x, y, width, height = box
        arm, line = max(4, min(width, height) // 6), 3 if colour == CHOSEN else 1
        for across, down in ((arm, line), (line, arm)):
            for left in (x, x + width - across):
                for top in (y, y + height - down):
                    self._area.fill(left, top, across, down, *colour)

    @property
    def _divider_px(self) -> int:
        x, _, width, _ = self.viewport.visible
        return min(max(x + 1, round(self._divider * self.viewport.area[0])), x + width - 1)

    def _point(self, pointed_at: bool) -> None:
        if pointed_at != self._pointed_at:
            self._pointed_at = pointed_at
            self._paint()

    def _left(self, pad: Gtk.Widget, event: Gdk.EventCrossing) -> None:
        if event.mode == Gdk.CrossingMode.NORMAL:  # a window manager also sends one with each click
            self._point(False)

    def _drag_at(self, x: float, state: Gdk.ModifierType) -> Drag:
        if self._look.split and abs(x - self._divider_px) <= GRIP_PX:
            return "divide"
        return "turn" if self._on_turn and not state & Gdk.ModifierType.CONTROL_MASK else "pan"

    def _scrolled(self, pad: Gtk.Widget, event: Gdk.EventScroll) -> bool:
        clicks = {Gdk.ScrollDirection.UP: 1.0, Gdk.ScrollDirection.DOWN: -1.0}
        self._wheel += clicks.get(event.direction, -event.get_scroll_deltas()[2])
        if steps := int(self._wheel):
            self._wheel -= steps
            self._view(self.viewport.stepped(steps, (event.x, event.y)))
        return True

    def _pressed(self, pad: Gtk.Widget, event: Gdk.EventButton) -> bool:
        drag = self._drag_at(event.x, event.state) if event.button == Gdk.BUTTON_PRIMARY else "pan"
        self._press = Press(event.x, event.y, drag)
        return True

    def _moved(self, pad: Gtk.Widget, event: Gdk.EventMotion) -> None:
        if not (press := self._press):
            cursor = CURSORS[self._drag_at(event.x, event.state)]
            pad.get_window().set_cursor(Gdk.Cursor.new_from_name(pad.get_display(), cursor))
            self._point(True)
            return
        right, down = event.x - press.x, event.y - press.y
        if not press.dragged and max(abs(right), abs(down)) <= GRIP_PX:
            return
        press.x, press.y, press.dragged = event.x, event.y, True
        if press.drag == "divide":
            self._divider = event.x / self.viewport.area[0]
        elif press.drag == "pan":
            self.viewport = self.viewport.panned(right, down)
        elif self._on_turn and self._frame:
            per_px = min(DEGREES_PER_FACE / (self._chosen_boxes()[0][2] * self.viewport.scale), MOST_DEGREES_PER_PX)
            self._on_turn(right * per_px, down * per_px, bool(event.state & Gdk.ModifierType.SHIFT_MASK))
            return
        self._paint()

    def _released(self, pad: Gtk.Widget, event: Gdk.EventButton) -> None:
        press, self._press = self._press, None
        hit = [n for n, (x, y, w, h) in self._faces().items() if 0 <= event.x - x < w and 0 <= event.y - y < h]
        if hit and press and not press.dragged and event.button == Gdk.BUTTON_PRIMARY:
            self._on_face(hit[-1])  # the smallest, which could not be reached otherwise
        self._paint()
