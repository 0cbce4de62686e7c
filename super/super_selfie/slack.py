"""Lets the photo's own pixels give a little, so that real edges stay where an edit would show invented ones."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .fields import blur, gradient, ramp, sample, signed_distance_px
from .mesh import unit
from .motion import Motion
from .photo import Array, Box
from .raster import rasterise

MOST_SLIDE_CM = 3.0
RIM_SMOOTHING_CM = 1.5
PLAN_PX_PER_CM = 4.0
THROAT_CM, SHADOW_CM, CHIN_CM = 4.5, 1.1, 0.9
NECK_GIVE_CM = 1.8


@dataclass(frozen=True, eq=False)
class Rim:
    """The band along the outline of head and neck. It slides out over their hidden sides as those come into view.

    vertices, share: (R,) in the flattened sheet, and 1 at the outline. nearest: (R,) the stop that each follows.
    stops: (S,) vertices in order along the outline, `spacing_cm` apart. inside_cm: (S,) how far within the closed head
    each starts; infinite for one that must stay as it is. slides: (S,) 0 along the jaw and the far side of a turned
    face, whose shape must not change. There the (R,) `brink` yields to what comes into view instead.
    points_cm, weight, triangles: the closed head, coarse. reach: (S,) 0 on the shoulders, which have their own outline.
    """

    vertices: Array
    share: Array
    nearest: Array
    stops: Array
    spacing_cm: float
    inside_cm: Array
    reach: Array
    slides: Array
    brink: Array
    points_cm: Array
    weight: Array
    triangles: Array


@dataclass(frozen=True, eq=False)
class Throat:
    """The neck just below the jaw. It follows a rising jaw for a while, and so does the jaw's shadow.

    vertices: (T,) in the flattened sheet. below_cm: (T,) from the jaw, negative on its rim.
    outward: (T, 2) away from it.
    ends_cm: (2, T, 3) and weights: (2, T), the nearest point of the cut on the jaw's side and on the neck's.
    """

    vertices: Array
    below_cm: Array
    outward: Array
    ends_cm: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Sliver:
    """The little that the photo shows of an ear behind the cheek. It gives way when the whole ear is drawn.

    vertices, share: (E,). outward: (E, 2). cheek_cm, ear_cm: (E, 3), the same pixels at the depth of each.
    """

    vertices: Array
    share: Array
    outward: Array
    cheek_cm: Array
    ear_cm: Array


def slide(rim: Rim, moved_px: Array, depth_cm: Array, motion: Motion) -> tuple[Array, Array]:
    """(R, 2) to add to the rim and (R,) how far it yields, given where the edit took all the sheet's vertices."""
    head_px, head_cm = motion.apply(rim.points_cm, rim.weight)
    inside_cm, outward, surface_cm = within(head_px, head_cm, rim.triangles, moved_px[rim.stops], _px_per_cm(motion))
    # On the side that turns away, the outline goes behind the head, and stays there.
    gap_cm = (inside_cm - rim.inside_cm).clip(0, MOST_SLIDE_CM) * ramp(depth_cm[rim.stops] - surface_cm, 3.0, 1.5)
    # Measuring a gap errs by a little, which must not show in a small edit.
    travel_cm = abs(head_px - motion.camera.project(rim.points_cm)).max() / _px_per_cm(motion)
    gap_cm = (gap_cm * min(1.0, travel_cm)) * rim.reach
    sigma = RIM_SMOOTHING_CM / rim.spacing_cm
    push_cm = (
        gaussian_filter1d(outward * (gap_cm * rim.slides)[:, None], sigma, axis=0, mode="wrap") * rim.slides[:, None]
    )
    left_cm = gaussian_filter1d(gap_cm - np.hypot(*push_cm.T), sigma / 2, mode="wrap")
    return push_cm[rim.nearest] * (rim.share * _px_per_cm(motion))[:, None], ramp(left_cm, 0.15, 0.45)[
        rim.nearest
    ] * rim.brink


def within(mesh_px: Array, depth_cm: Array, triangles: Array, points_px: Array, px_per_cm: float) -> tuple[Array, ...]:
    """For each point: how far it is inside a mesh's picture, the way out, and the mesh's depth there."""
    used_px = mesh_px[triangles[:, 0]]
    corner_px, extent_px = used_px.min(0) - 2 * px_per_cm, np.ptp(used_px, 0) + 4 * px_per_cm
    scale = min(PLAN_PX_PER_CM / px_per_cm, 400 / extent_px.max())
    drawn = rasterise(
        (mesh_px - corner_px) * scale, depth_cm, triangles, Box(0, 0, *np.ceil(extent_px * scale).astype(int))
    )
    distance_px = blur(signed_distance_px(drawn.covered), 1.2)
    found = sample(
        np.dstack([distance_px, gradient(distance_px), drawn.depth_cm.clip(max=1e4)]), (points_px - corner_px) * scale
    )
    return -found[:, 0] / (scale * px_per_cm), unit(found[:, 1:3]), found[:, 3]


def drag(throat: Throat, motion: Motion) -> tuple[Array, Array, Array]:
    """Pixels and depths to add to the throat, and how far it is torn.

    The whole throat gives a little. The rest of a wide gap pulls the shadow apart, and the fill takes over there.
    A jaw that comes down slides over the neck instead.
    """
    (jaw_px, neck_px), (jaw_cm, neck_cm) = motion.apply(throat.ends_cm, throat.weights)
    gap_px = jaw_px - neck_px
    length_px = np.maximum(np.hypot(*gap_px.T), 1e-9)
    opening = ramp(-(gap_px * throat.outward).sum(1) / length_px, -0.8, -0.1)
    give_px = NECK_GIVE_CM * _px_per_cm(motion)
    eased = give_px * np.tanh(length_px / give_px) / length_px
    share = eased * (1 - throat.below_cm / THROAT_CM) ** 1.3 + (1 - eased) * ramp(throat.below_cm, SHADOW_CM, 0.0)
    share *= throat.below_cm >= 0
    # An opened gap shows the underside of the chin, which is no deeper than the jaw.
    opened = ramp(opening * length_px / give_px, 0.0, 0.15)
    nearer_cm = (jaw_cm - neck_cm) * (1.5 * share).clip(0, 1) * opened * opening
    torn = ramp((1 - eased) * opening * length_px / _px_per_cm(motion), 0.25, 0.8)
    torn *= ramp(throat.below_cm / SHADOW_CM, 2.6, 1.0) * ramp(throat.below_cm / CHIN_CM, -1.0, -0.2)
    return gap_px * (share * opening)[:, None], nearer_cm, torn


def emerged(sliver: Sliver, motion: Motion) -> Array:
    """(E,) 1 where the edit has brought the ear out from behind the cheek, 0 where it has not."""
    one = np.array(1.0)
    gap_px = motion.apply(sliver.ear_cm, one)[0] - motion.apply(sliver.cheek_cm, one)[0]
    return ramp((gap_px * sliver.outward).sum(1) / _px_per_cm(motion), 0.1, 0.4) * sliver.share


def _px_per_cm(motion: Motion) -> float:
    return motion.camera.focal_px / motion.pose.distance_cm
