"""Use a second core. Results never depend on it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_A = TypeVar("_A")
_B = TypeVar("_B")


def both(first: Callable[[], _A], second: Callable[[], _B]) -> tuple[_A, _B]:
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()


def in_halves(kernel: Callable[..., None], count: int, *arguments: Any) -> None:
    """Run `kernel(start, stop, *arguments)` on each half of `range(count)`, at once."""
    both(lambda: kernel(0, count // 2, *arguments), lambda: kernel(count // 2, count, *arguments))
