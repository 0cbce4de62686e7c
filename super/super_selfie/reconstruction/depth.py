"""Where each pixel of a person lies in space, and how far it follows the head."""

from dataclasses import dataclass

import numpy as np

from ..core.operators import blur, dilate, gradient, push_pull, smoothstep
from ..core.photo import Array
from ..detection import anatomy
from .fit import Fit
from .proportions import Proportions
from .proxy import Proxy
from .regions import Regions
from .relief import camera_share, relief_cm
from .working_crop import PX_PER_CM, WorkingCrop

EAR_CM = 9.0  # behind the eyes
IN_FRONT_CM = -0.9  # of glasses: between their own depth and that of the eyes, which are seen through them
# The side of the face is flat, so its contour is deeper than the last pixel to show it: heights, and by how much.
CONTOUR_CM = ((1, 4, 7), (2.6, 1.7, 0.1))  # but a jaw that stayed with the ear would look square
FAR_CONTOUR_CM = ((-3, 0, 3, 7), (2.2, 1.0, 1.0, 3.0))  # of a turned head, whose far cheek hides the whole jaw
RADIUS_BY_HEIGHT_CM = ((-9, -3, 0, 4), (8, 9, 7, 0))  # of the head, along the line of sight
BAND_CM = 1.8  # within the outline, that slides with it


@dataclass(frozen=True, eq=False)
class Surface:
    """float32 images over the crop, continued past the person's outline.

    depth_cm: z in the camera frame. head_share: the share of a turn that each point takes.
    radius_cm: (h, w, 2) along the outline, its outward normal times the radius of the shape that it is the edge of.
    relief_cm: (h, w, 2) how far behind the eyes each point counts as being when the camera moves, for x and for y.
    camera_share: (h, w, 2) the share of that motion which it takes.
    """

    depth_cm: Array
    head_share: Array
    radius_cm: Array
    relief_cm: Array
    camera_share: Array


def lift_surface(crop: WorkingCrop, fit: Fit, proxy: Proxy, regions: Regions) -> Surface:
    depth_cm, head_share = _depth_cm(crop, fit, proxy, regions), _head_share(proxy, regions)
    lifted = fit.camera.lift(crop.grid_px, depth_cm), fit.pose, regions
    relief = relief_cm(*lifted, Proportions.of(crop.landmarks_px))
    return Surface(depth_cm, head_share, _radius_cm(regions), relief, camera_share(*lifted, head_share))


def _depth_cm(crop: WorkingCrop, fit: Fit, proxy: Proxy, regions: Regions) -> Array:
    """Each source of depth has a confidence at each pixel; what none is sure of is interpolated."""
    # The hollows of the eyes and mouth would smear lashes and teeth, and the chin's underside would drag its line down.
    openings = np.any([crop.hull(crop.landmarks_px[ring]) for ring in anatomy.OPENINGS], 0)
    off_cm, chin = regions.off_head_cm, smoothstep(_from_landmark_cm(crop, anatomy.CHIN), 6.0, 2.0)
    head_cm = push_pull(proxy.depth_cm, proxy.head & ~dilate(openings, 1) & (off_cm < -0.7 * chin))
    head_cm += _contour_cm(fit, regions) * smoothstep(off_cm, -0.8, 0.1) * (1 - chin) * (1 - regions.features)
    sources = [
        (head_cm, smoothstep(off_cm, 0.9, 0.5)),
        (fit.pose.to_camera(regions.shell_cm)[..., 2], smoothstep(off_cm, 0.6, 2.2) * (1 - regions.body)),
        (proxy.depth_cm, proxy.body * smoothstep(off_cm, 1.0, 2.5)),
        (_plane_cm(crop, fit, EAR_CM), 3 * regions.ears),
    ]
    total = np.sum([confidence for _, confidence in sources], 0)
    mean_cm = np.sum([depth_cm * confidence for depth_cm, confidence in sources], 0) / (total + 1e-6)
    depth_cm = blur(push_pull(mean_cm, np.minimum(1, total)), 1.0)
    depth_cm += (_plane_cm(crop, fit, IN_FRONT_CM) - depth_cm) * smoothstep(regions.in_front, 0.0, 0.5)
    return depth_cm


def _contour_cm(fit: Fit, regions: Regions) -> Array:
    yaw_deg = fit.pose.angles_deg[0]
    far_side = smoothstep(np.sign(yaw_deg) * regions.shell_cm[..., 0], 0.0, 3.0) * smoothstep(
        np.array(abs(yaw_deg)), 10, 25
    )
    front_cm, far_cm = (np.interp(regions.shell_cm[..., 1], *table) for table in (CONTOUR_CM, FAR_CONTOUR_CM))
    return np.asarray(front_cm + (far_cm - front_cm) * far_side)


def _from_landmark_cm(crop: WorkingCrop, landmark: int) -> Array:
    return np.asarray(np.linalg.norm(crop.grid_px - crop.landmarks_px[landmark], axis=2) / PX_PER_CM)


def _plane_cm(crop: WorkingCrop, fit: Fit, behind_eyes_cm: float) -> Array:
    forward = fit.pose.rotation[:, 2]
    return np.asarray(
        (fit.pose.eyes_cm @ forward + behind_eyes_cm) / (fit.camera.lift(crop.grid_px, 1.0) @ forward).clip(0.2)
    )


def _head_share(proxy: Proxy, regions: Regions) -> Array:
    off_cm, height_cm = regions.off_head_cm, regions.shell_cm[..., 1]
    head = (off_cm < 0.5) | (regions.in_front > 0) | ((height_cm < 4) & ~proxy.body & (off_cm < 10))
    trunk = (proxy.body & (proxy.head_share < 0.1) & (off_cm > 4.5)) | (off_cm > np.where(height_cm > 12, 13, 22))
    # The interpolation never quite reaches 0, and shoulders must stay exactly where they are.
    return ((push_pull(head, head | trunk) - 0.03) / 0.97).clip(0)


def _radius_cm(regions: Regions) -> Array:
    height_cm, off_cm = regions.shell_cm[..., 1], regions.off_outline_cm
    # Hair that stands off is a crest, not a dome: nothing comes into view behind it.
    dome = smoothstep(regions.off_head_cm, 5.0, 1.5)
    radius_cm = np.interp(height_cm, *RADIUS_BY_HEIGHT_CM) * dome * (1 - regions.body)
    rigid = np.maximum(regions.in_front, regions.features * (1 - regions.contour))
    share = smoothstep(off_cm, -BAND_CM, 0.0) ** 2 * (1 - rigid)
    return np.asarray(gradient(blur(off_cm, PX_PER_CM)) * PX_PER_CM * (radius_cm * share)[..., None], np.float32)
