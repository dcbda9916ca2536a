"""Counting on all of a CPU's cores. XLA runs a loop over small chunks on only one of them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float64

from jaxbn._runtime.devices import MOST_CORES, Device

_LEAST_SECONDS = 1.5e-3  # for a share, or handing it to a thread costs more than it saves


def summed_over_cores(
    work: Callable[[Bool[np.ndarray, "item"]], Any],
    seconds: Float64[np.ndarray, "item"],
    device: Device,
) -> Any:
    """`work(chosen)` gives zeros for the other items. Those of no seconds are never chosen."""
    is_needed = seconds > 0
    shares = min(device.cores, int(seconds.sum() / _LEAST_SECONDS), int(is_needed.sum()))
    if shares <= 1:
        return work(is_needed)
    # The longest first, dealt out back and forth.
    turn, share = np.arange(len(seconds)) % (2 * shares), np.empty(len(seconds), np.intp)
    share[np.argsort(-seconds)] = np.minimum(turn, 2 * shares - 1 - turn)

    def do(own: int) -> Any:
        with device.active():
            return jax.device_get(work(is_needed & (share == own)))

    others = [_helpers().submit(copy_context().run, do, own) for own in range(1, shares)]
    return sum((other.result() for other in others), do(0))


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_CORES, "jaxbn")
