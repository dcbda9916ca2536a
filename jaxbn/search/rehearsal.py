"""Compiling a search's large programs side by side, where it would meet them one by one."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context

import jax

from jaxbn.scoring.members import members_of
from jaxbn.search.problem import Problem

_rehearsed: set[object] = set()


@contextmanager
def rehearsing(problem: Problem, *calls: Callable[[], object]) -> Iterator[None]:
    """The first time for these shapes, other threads make the calls and try out the scorer.

    When the block reaches a program that one of them is compiling, JAX makes it wait for that.
    """
    scorer, device = problem.scorer, problem.device
    leaves, structure = jax.tree.flatten((scorer.packed, scorer.score))
    shapes = device.handles, structure, len(calls), *(leaf.shape for leaf in leaves)
    # Programs that span devices must reach all of them in one order.
    if shapes in _rehearsed or device.is_several:
        yield
        return
    _rehearsed.add(shapes)

    def make(call: Callable[[], object]) -> None:
        with device.active():
            call()

    scorer.trace()  # by itself, as it is the slowest to compile
    with ThreadPoolExecutor(1 + len(calls)) as threads:
        for call in (lambda: scorer.families(members_of(problem.required)[:1]), *calls):
            threads.submit(copy_context().run, make, call)
        yield
