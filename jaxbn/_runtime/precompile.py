"""Compiling a search's large programs side by side, where it would meet them one by one."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context

from jaxbn._runtime.devices import Device

_compiled: set[Hashable] = set()


@contextmanager
def compiling_in_threads(
    device: Device,
    shapes: Hashable,
    first: Callable[[], object],
    calls: Sequence[Callable[[], object]],
) -> Iterator[None]:
    """The first time for these shapes, call `first`, and then let other threads make the calls.

    When the block reaches a program that one of them is compiling, JAX makes it wait for that.
    """
    key = device.handles, shapes, len(calls)
    # Programs that span devices must reach all of them in one order.
    if key in _compiled or device.is_several:
        yield
        return
    _compiled.add(key)

    def make(call: Callable[[], object]) -> None:
        with device.active():
            call()

    first()
    with ThreadPoolExecutor(len(calls)) as threads:
        for call in calls:
            threads.submit(copy_context().run, make, call)
        yield
