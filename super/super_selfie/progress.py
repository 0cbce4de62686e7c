"""How long jobs report back."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and the current stage. Raise from it to cancel the job."""


def silent(share: float, stage: str) -> None:
    """The default for callers who do not watch."""
