"""Which part of the photo the preview shows, and how large. Scales are screen pixels for each pixel of the photo."""

import math
from dataclasses import dataclass, replace

from super_link.records import Box

LARGEST_SCALE = 4.0
STEPS_PER_DOUBLING = 2
HEAD_MARGIN = 0.6  # round the faces, as a share of the largest one's size

Size = tuple[int, int]
Point = tuple[float, float]


def fit(box: Box, area: Size) -> Size:
    """The box's size when it just fits the area."""
    scale = min(area[0] / box[2], area[1] / box[3])
    return max(1, round(box[2] * scale)), max(1, round(box[3] * scale))


@dataclass(frozen=True)
class Viewport:
    """zoom: the scale, or None for the whole photo. centre: the point of the photo to have in the area's middle."""

    photo: Size
    area: Size
    zoom: float | None = None
    centre: Point = (0.0, 0.0)

    @property
    def scale(self) -> float:
        return self.zoom or self._whole_scale

    @property
    def _whole_scale(self) -> float:
        return min(self.area[0] / self.photo[0], self.area[1] / self.photo[1])

    @property
    def placed(self) -> Box:
        """The whole photo on the screen. It leaves no gap at an edge that it could cover."""
        (x, width), (y, height) = (self._along(axis) for axis in (0, 1))
        return x, y, width, height

    def _along(self, axis: int) -> tuple[int, int]:
        length, room = max(1, round(self.photo[axis] * self.scale)), self.area[axis]
        wanted = round(room / 2 - self.centre[axis] * self.scale)
        return (room - length) // 2 if length <= room else min(0, max(room - length, wanted)), length

    @property
    def visible(self) -> Box:
        """The part of the area that the photo covers."""
        x, y, width, height = self.placed
        return max(0, x), max(0, y), min(width, self.area[0]), min(height, self.area[1])

    @property
    def preview_sizes_px(self) -> tuple[int, ...]:
        """The longest sides to render at: a quick one and, when zoomed, a sharp one that several zooms share."""
        longest_px = max(self.photo)
        quick = max(16, round(longest_px * min(1.0, self._whole_scale)))
        sharp = round(longest_px * min(1.0, 2 ** math.ceil(math.log2(self.scale))))
        return (quick, sharp) if self.zoom and sharp > quick else (quick,)

    def to_screen(self, box: Box) -> Box:
        x, y, width, height = (round(length * self.scale) for length in box)
        return x + self.placed[0], y + self.placed[1], width, height

    def to_photo(self, point: Point) -> Point:
        return (point[0] - self.placed[0]) / self.scale, (point[1] - self.placed[1]) / self.scale

    def stepped(self, steps: int, about: Point) -> "Viewport":
        """Zoomed in or out by turns of the wheel. The steps include 100 %."""
        level = round(math.log2(self.scale) * STEPS_PER_DOUBLING, 6)
        level = (math.floor(level) if steps > 0 else math.ceil(level)) + steps
        scale = min(2 ** (level / STEPS_PER_DOUBLING), max(LARGEST_SCALE, self._whole_scale))
        if scale <= self._whole_scale and (self._whole_scale <= 1 or scale < 1):
            return replace(self, zoom=None if self._whole_scale <= 1 else 1.0)
        return self.zoomed(scale, self.to_photo(about), about)

    def zoomed(self, scale: float, point: Point, at: Point) -> "Viewport":
        """With that point of the photo at that place on the screen."""
        x, y = (point[axis] + (self.area[axis] / 2 - at[axis]) / scale for axis in (0, 1))
        return replace(self, zoom=scale, centre=(x, y))

    def panned(self, right: float, down: float) -> "Viewport":
        return replace(self, centre=self.to_photo((self.area[0] / 2 - right, self.area[1] / 2 - down)))

    def around(self, faces: list[Box], scale: float | None = None) -> "Viewport":
        """Centred on these faces and, without a scale, filled by their heads."""
        left, top = (min(face[axis] for face in faces) for axis in (0, 1))
        right, bottom = (max(face[axis] + face[axis + 2] for face in faces) for axis in (0, 1))
        margins = 2 * HEAD_MARGIN * max(max(face[2:]) for face in faces)
        filling = min(self.area[0] / (right - left + margins), self.area[1] / (bottom - top + margins))
        zoom = scale or (filling if filling > self._whole_scale else None)
        return replace(self, zoom=zoom, centre=((left + right) / 2, (top + bottom) / 2))
