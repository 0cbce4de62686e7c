"""Spreads work over the cores. The kernels release the interpreter lock."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def each[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(work, items))


def both[Item, Result](first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()


def in_halves(kernel: Callable[..., None], count: int, *arguments: Any) -> None:
    """Run `kernel(start, stop, *arguments)` on each half of `range(count)`, at once."""
    both(lambda: kernel(0, count // 2, *arguments), lambda: kernel(count // 2, count, *arguments))
