"""What a method is, as the loop sees it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias, runtime_checkable

import jax
import numpy as np
from jaxtyping import Bool

from jaxbn.search.problem import Problem
from jaxbn.search.runners_up import Met
from jaxbn_kernels.types import RandomKey

MOST_GENERATIONS = 10**9

# Gives the graphs as one tensor, which some methods build only if someone asks for it.
ShowPopulation: TypeAlias = Callable[[], Bool[Any, "pop node node"]]


class Proof(NamedTuple):
    """No graph within the constraints and this parent cap scores above the bound."""

    upper_bound: float
    optimal: bool
    max_parents: int


class Report(NamedTuple):
    """What a method says of one generation."""

    best_graph: Bool[Any, "node node"]  # so far; it leaves the device only if someone asks for it
    best_score: float
    evaluations: int  # graphs scored in this generation
    population: ShowPopulation
    statistics: Mapping[str, float]  # further columns of the history
    converged: bool = False
    gave_up: bool = False
    proof: Proof | None = None
    met: Iterable[Met] = ()  # graphs beside the best, if their scores are at hand
    nearby: Callable[[], Iterable[Met]] = tuple  # more of them, asked for only at the end


@runtime_checkable
class Method(Protocol):
    """A method holds settings only. All that changes in a run is in the state it returns."""

    name: ClassVar[str]
    default_score: ClassVar[str]
    default_max_parents: ClassVar[int | None]
    refuses: ClassVar[tuple[str, ...]]  # the arguments of `learn` that it cannot obey

    @property
    def population(self) -> int | None: ...

    @property
    def generations(self) -> int | None: ...

    def init(self, key: RandomKey, problem: Problem) -> tuple[Any, Report] | None:
        """Generation 0, or None if there is nothing to search."""

    def step(self, key: RandomKey, state: Any, problem: Problem) -> tuple[Any, Report]: ...


class Resumable(Protocol):
    """A method whose state a checkpoint can hold."""

    @property
    def is_resumable(self) -> bool: ...

    def snapshot(self, state: Any) -> dict[str, Any]:
        """Plain data, named tuples and arrays. Its names are part of the checkpoint's format."""

    def restore(self, snapshot: dict[str, Any], problem: Problem) -> tuple[Any, Report]:
        """The snapshot's named tuples have become dicts, and its arrays are on the host."""


def can_resume(method: Method) -> bool:
    return getattr(method, "is_resumable", False)


def diversity(moments: tuple[Any, Any], graphs: int) -> dict[str, float]:
    """The mean number of arcs in which two graphs differ, as a column of the history.

    The moments are sums over all arcs, of how many graphs have the arc and of its square.
    """
    (arcs, squares), pairs = moments, graphs * (graphs - 1) / 2
    return {"diversity": (graphs * int(arcs) - int(squares)) / pairs if pairs else 0.0}


def host_generator(key: RandomKey) -> np.random.Generator:
    """For the draws that a generation makes on the host."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def generator_at(state: Mapping[str, Any]) -> np.random.Generator:
    """One that goes on from another's `bit_generator.state`."""
    rng = np.random.default_rng()
    rng.bit_generator.state = state
    return rng
