"""The contract between the pipeline and an engine."""

from dataclasses import dataclass
from importlib import import_module
from typing import Protocol, cast

from ..errors import SelfieError
from ..geometry.motion import Motion
from ..progress import Progress
from ..reconstruction.observation import Observation
from ..reconstruction.view import View
from ..synthesis.layers import OtherLayer

MODULES = {"head": ".morphable", "eg3d": ".eg3d.engine"}


class Fill(Protocol):
    def layer(self, motion: Motion, size: tuple[int, int]) -> OtherLayer:
        """A picture of the moved head, for where the photo has none."""


@dataclass(frozen=True, eq=False)
class Head:
    """What an engine makes of a face. `engine` tells the user which one ran, and where."""

    view: View
    fill: Fill | None
    engine: str


class Engine(Protocol):
    def refine(self, observation: Observation, fitted: View, steps: int, progress: Progress) -> Head:
        """Go on from the fitted morphable head, in at most that many steps of any optimiser."""


def engine_called(name: str) -> Engine:
    if name not in tuple(MODULES):
        raise SelfieError(f"There is no engine called {name!r}; choose {' or '.join(MODULES)}.")
    return cast(Engine, import_module(MODULES[name], __package__))
