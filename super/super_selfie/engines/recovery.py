"""From a face in a scene to a person in 3D, with any engine and any references."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..core.threads import each
from ..progress import Progress
from ..reconstruction.fit import fit_heads
from ..reconstruction.observation import Observation
from ..reconstruction.registration import Registration, as_turned, deepened, register
from ..reconstruction.source_views import SourceView, place_reference
from ..reconstruction.view import View
from .base import Engine, Head


@dataclass(frozen=True, eq=False)
class Person(Head):
    """Everything known about one person. `unfit` names the references that were left out."""

    references: tuple[SourceView, ...]
    unfit: tuple[str, ...] = ()


def recover(
    observation: Observation, references: Mapping[str, Observation], engine: Engine, steps: int, progress: Progress
) -> Person:
    progress(0.0, "Fitting the head")
    observations = (observation, *references.values())
    fits = fit_heads([one.shot for one in observations])
    fitted, *lifted = each(lambda pair: pair[0].lift(pair[1]), zip(observations, fits, strict=True))
    others = [as_turned(other, fitted.pose) for other in lifted]
    registered = _registered(fitted, others)
    if unfit := tuple(name for name, (_, found) in zip(references, registered, strict=True) if not found.matches):
        # They have had a say in the shape, so start again without them.
        fitting = {name: one for name, one in references.items() if name not in unfit}
        again = recover(observation, fitting, engine, steps, progress)
        return replace(again, unfit=unfit + again.unfit)

    head = engine.refine(observation, fitted, steps, progress)
    if (view := head.view) is not fitted:
        registered = _registered(view, others)
    for _ in range(2 * bool(others)):  # twice, because the flow finds fine detail only once the views nearly agree
        view = deepened(view, registered)
        registered = _registered(view, others)
    return Person(view, head.fill, head.engine, tuple(each(lambda pair: place_reference(view, *pair), registered)))


def _registered(main: View, others: list[View]) -> list[tuple[View, Registration]]:
    return each(lambda other: (other, register(main, other)), others)
