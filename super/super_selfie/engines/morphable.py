"""The default engine. The fitted head is all the geometry that it needs, and it paints nothing."""

from ..progress import Progress
from ..reconstruction.observation import Observation
from ..reconstruction.view import View
from .base import Head


def refine(observation: Observation, fitted: View, steps: int, progress: Progress) -> Head:
    return Head(fitted, None, "head on the CPU")
