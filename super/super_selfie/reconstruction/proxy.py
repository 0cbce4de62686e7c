"""The fitted bust as the photo's camera sees it. It gives geometry only, never colour."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.operators import push_pull
from ..core.photo import Array
from ..geometry.head_model import head_model
from .fit import Fit
from .working_crop import WorkingCrop

REACH_CM = 4.0  # a depth farther than this from the fitted head is a failed inversion, not a face


@dataclass(frozen=True, eq=False)
class Proxy:
    """(h, w) images over the crop, of the bust without its ears.

    depth_cm: z in the camera frame, 0 off the bust. head_share: 1 on the head, 0 on the chest.
    head, body: boolean; where each is in view. ears: boolean; where the ears would be if nothing hid them.
    ears_in_view: boolean; where the bust does not hide them.
    """

    depth_cm: Array
    head_share: Array
    head: Array
    body: Array
    ears: Array
    ears_in_view: Array

    def with_depth(self, depth_cm: Array) -> Proxy:
        change_cm = (depth_cm - self.depth_cm).clip(-REACH_CM, REACH_CM)
        return replace(
            self, depth_cm=self.depth_cm + self.head * push_pull(change_cm, self.head & np.isfinite(change_cm))
        )


def draw_proxy(crop: WorkingCrop, fit: Fit) -> Proxy:
    model = head_model()
    with_ears_cm = fit.vertices_cm()
    earless_cm = model.earless @ with_ears_cm
    bust = crop.draw(fit.camera, fit.pose.to_camera(earless_cm), model.triangles)
    head_share = bust.interpolate(model.weight[:, None])[..., 0]
    head = head_share > 0.95
    raised = np.linalg.norm(with_ears_cm - earless_cm, axis=1) > 0.5
    ears = crop.draw(fit.camera, fit.pose.to_camera(with_ears_cm), model.triangles[raised[model.triangles].all(1)])
    depth_cm = np.where(bust.covered, bust.depth_cm, 0)
    in_view = ears.covered & (~head | (ears.depth_cm < depth_cm))
    return Proxy(depth_cm, head_share, head, bust.covered & ~head, ears.covered, in_view)
