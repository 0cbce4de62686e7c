"""Keeps the eyes looking where they looked, by sliding each real iris and its catchlight under the lids."""

from dataclasses import dataclass

import numpy as np

from ..core.operators import pixel_grid, smoothstep
from ..core.photo import Array
from ..detection.crops import as_complex, as_xy
from ..geometry.mesh import unit
from ..geometry.motion import Motion
from ..reconstruction.eyes import Eye
from ..reconstruction.view import View

EYEBALL_CM = 1.3  # from where the eye turns to where its iris appears
# Lengths in eye widths.
LID_EDGE = 0.03  # the doubt about where a lid's edge is
LID_REACH = 0.12
MOST_ACROSS, MOST_DOWN = 0.2, 0.05
NODES = 100


@dataclass(frozen=True, eq=False)
class Flow:
    """A change in where the photo is read, within a square of it.

    offsets_px: (NODES, NODES, 2) float32, at nodes `step_px` apart from `corner_px`; 0 along the square's edge.
    """

    corner_px: Array
    step_px: float
    offsets_px: Array

    def covers(self, points_px: Array) -> Array:
        """(N,) True for points in the square, or just outside it."""
        half_px = self.step_px * NODES / 2
        return np.asarray((abs(points_px - self.corner_px - half_px) < 1.2 * half_px).all(1))

    def scaled(self, scale: Array) -> Flow:
        """The same in a picture of another size."""
        offsets_px = (self.offsets_px * scale).astype(np.float32)
        return Flow((self.corner_px + 0.5) * scale - 0.5, self.step_px * scale.mean(), offsets_px)


def gaze_flows(view: View, motion: Motion) -> list[Flow]:
    if not motion.keeps_gaze or motion.is_still:
        return []
    irises_px = np.array([eye.to_photo_px(np.array(eye.iris)) for eye in view.eyes])
    irises_cm = view.camera.lift(irises_px, view.at(view.surface.depth_cm, irises_px))
    # In the head, the eye turns as far as the way to the camera does.
    turned_cm = irises_cm + EYEBALL_CM * motion.saturation * (unit(irises_cm) - motion.new_rays(irises_cm, np.ones(2)))
    # One eye that moved alone would squint.
    shifts_px = as_complex(view.camera.project(turned_cm) - irises_px) * max(eye.clear for eye in view.eyes)
    return [
        _flow(eye, shift_px / eye.span_px)
        for eye, shift_px in zip(view.eyes, shifts_px, strict=True)
        if shift_px and eye.clear
    ]


def _flow(eye: Eye, shift: complex) -> Flow:
    step_px = 1.7 * abs(eye.span_px) / NODES
    corner_px = eye.to_photo_px(np.array(0.5)) - step_px * (NODES - 1) / 2
    places = (as_complex(corner_px + step_px * pixel_grid(NODES, NODES)) - eye.corner_px) / eye.span_px

    # Up and down, real lids follow the eye.
    down = (
        MOST_DOWN
        * np.tanh(shift.imag / MOST_DOWN)
        * smoothstep(abs(places - eye.iris), 0.6, 0.2)
        * smoothstep(abs(places - 0.5), 0.8, 0.5)
    )
    x, y = places.real, places.imag - down

    # Across, the iris keeps its width and the white gives, on its way to a corner that it never reaches.
    centre = float(np.clip(eye.iris.real, 0.2, 0.8))
    room = min(MOST_ACROSS, (0.88 - centre if shift.real > 0 else centre - 0.12))
    across = room * np.tanh(shift.real / room)
    ends = np.clip(centre + across + np.array([-1, 1]) * eye.iris_radius, 0.04 + max(across, 0), 0.96 + min(across, 0))
    upper, lower = (np.interp(x, lid.real, lid.imag) for lid in (eye.upper, eye.lower))
    inside = smoothstep(np.maximum(upper - y, y - lower), LID_EDGE, -LID_EDGE / 2)
    from_x = x - inside * np.interp(x, [0, *ends, 1], [0, across, across, 0])
    # Where the lids were closer together, what they left open is drawn out to them. Elsewhere they cover more.
    from_upper, from_lower = (np.interp(from_x, lid.real, lid.imag) for lid in (eye.upper, eye.lower))
    reach = ((lower - upper) / 2).clip(1e-3, LID_REACH)
    from_y = y + (from_upper - upper).clip(0) * smoothstep((y - upper) / reach, 1, 0)
    from_y += (from_lower - lower).clip(max=0) * smoothstep((lower - y) / reach, 1, 0)
    return Flow(corner_px, step_px, as_xy((from_x + 1j * from_y - places) * eye.span_px).astype(np.float32))
