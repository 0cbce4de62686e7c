"""How a face in the photo departs from the usual one seen from afar, and so has room to be corrected."""

from dataclasses import dataclass

import numpy as np

from ..core.photo import Array
from ..detection import anatomy
from ..detection.crops import as_complex

# Lengths are in eye spacings. Each pair is where a share is 0 and where it is 1.
USUAL_JAW, USUAL_JAW_OVER_CHEEKS = 1.72, 0.815
JAW_SHORTFALL = (0.01, 0.075)
CHIN = (0.28, 0.52)  # from the lower lip
MOUTH = (1.02, 1.3)  # from the eyes


@dataclass(frozen=True)
class Proportions:
    """Each from 0 to 1. tapered: the jaw is narrow. long_face: from the eyes to the mouth."""

    tapered: float
    long_chin: float
    long_face: float

    @classmethod
    def of(cls, landmarks_px: Array) -> Proportions:
        points = as_complex(landmarks_px)
        left, right = points[anatomy.LEFT_EYE].mean(), points[anatomy.RIGHT_EYE].mean()
        points = (points - left) / (right - left)
        jaw, cheeks = (abs(np.diff(points[pair])[0]) for pair in (anatomy.JAW_ANGLES, anatomy.CHEEKS))
        long_chin = float(np.interp((points[anatomy.CHIN] - points[anatomy.LOWER_LIP]).imag, CHIN, (0, 1)))
        shortfall = min(USUAL_JAW, USUAL_JAW_OVER_CHEEKS * cheeks) / jaw - 1
        # A chin that is lengthened and not widened becomes a wedge.
        tapered = max(float(np.interp(shortfall, JAW_SHORTFALL, (0, 1))), 1 - 1.5 * long_chin)
        return cls(tapered, long_chin, float(np.interp(points[anatomy.MOUTH].imag, MOUTH, (0, 1))))
