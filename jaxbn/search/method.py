"""What a method is, as the loop sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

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

    @classmethod
    def of_graph(
        cls,
        graph: Bool[np.ndarray, "node node"],
        score: float,
        evaluations: int = 1,
        converged: bool = False,
    ) -> "Report":
        """For a method that holds one graph. The loop keeps a copy if it is the best so far."""
        graph = graph.copy()
        return cls(graph, score, evaluations, lambda: graph[None], {}, converged)


class Method(ABC):
    """A search method. To add one, write a frozen dataclass with a `name`, `init` and `step`.

    The dataclass holds settings only. All that changes during a run is in the state that `init`
    and `step` return, which can be any object.
    """

    name: ClassVar[str]
    default_score: ClassVar[str] = "bic"
    default_max_parents: ClassVar[int | None] = None
    refuses: ClassVar[tuple[str, ...]] = ()  # the arguments of `learn` that it cannot obey

    @property
    def population(self) -> int | None:
        """How many graphs it scores at once. A subclass may make this a setting."""
        return 1

    @property
    def generations(self) -> int | None:
        """The most calls of `step`, or None for no limit. A subclass may make this a setting."""
        return None

    @abstractmethod
    def init(self, key: RandomKey, problem: Problem) -> tuple[Any, Report] | None:
        """Make generation 0, and return its state and report, or None if there is no choice."""

    @abstractmethod
    def step(self, key: RandomKey, state: Any, problem: Problem) -> tuple[Any, Report]:
        """Make the next generation, and return its state and report."""

    def sized_for(self, nodes: int) -> Self:
        """Return the settings, with any that depend on the number of columns filled in."""
        return self

    @property
    def is_resumable(self) -> bool:
        """Whether it has `snapshot` and `restore`, and so takes a checkpoint."""
        return False

    def snapshot(self, state: Any) -> dict[str, Any]:
        """Return the state as plain data, named tuples and arrays.

        The names in it are part of the checkpoint's format.
        """
        raise NotImplementedError

    def restore(self, snapshot: dict[str, Any], problem: Problem) -> tuple[Any, Report]:
        """Undo `snapshot`. Its named tuples have become dicts, and its arrays are on the host."""
        raise NotImplementedError


def diversity(moments: tuple[Any, Any], graphs: int) -> dict[str, float]:
    """The mean number of arcs in which two graphs differ, as a column of the history.

    The moments are sums over all arcs, of how many graphs have the arc and of its square.
    """
    (arcs, squares), pairs = moments, graphs * (graphs - 1) / 2
    return {"diversity": (graphs * int(arcs) - int(squares)) / pairs if pairs else 0.0}
