"""Runs a Numba kernel on as many cores as PyTorch uses."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numba
import torch
from torch import Tensor

from ....core import threads as workers

_Function = TypeVar("_Function")

# Without "nnan" and "ninf": a NaN has to come through, to be reported.
kernel: Callable[[_Function], _Function]
kernel = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


def share_out(function: Callable[..., None], count: int, *arguments: object) -> None:
    """Call `function(first, stop, *arguments)` over parts of range(count). Tensors arrive as contiguous arrays."""
    arrays = [each.detach().contiguous().numpy() if isinstance(each, Tensor) else each for each in arguments]
    threads = min(count, torch.get_num_threads())
    bounds = [count * n // threads for n in range(threads + 1)]
    workers.each(lambda part: function(*part, *arrays), pairwise(bounds))
