"""The one loop that drives every population method."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from jaxtyping import Bool
from tqdm import tqdm

from jaxbn.data.table import Edge, Table
from jaxbn.search.interrupt import deferred_interrupt
from jaxbn.search.problem import Problem
from jaxbn_kernels.draws import key_for
from jaxbn_kernels.types import Graph, Graphs, RandomKey


class Report(NamedTuple):
    """What a method says of one generation."""

    best_graph: Graph  # the best so far; it leaves the device only if someone asks for it
    best_score: float
    evaluations: int  # graphs scored in this generation
    population: Graphs
    statistics: Mapping[str, float]  # further columns of the history


@runtime_checkable
class Method(Protocol):
    """A method holds settings only. All that changes in a run is in the state it returns."""

    name: ClassVar[str]
    default_score: ClassVar[str]
    default_max_parents: ClassVar[int]

    @property
    def population(self) -> int: ...

    @property
    def generations(self) -> int: ...

    def init(self, key: RandomKey, problem: Problem) -> tuple[Any, Report] | None:
        """Generation 0, or None if there is nothing to search."""

    def step(self, key: RandomKey, state: Any, problem: Problem) -> tuple[Any, Report]: ...


@dataclass(frozen=True)
class Generation:
    """The search after one generation, as a callback sees it."""

    number: int
    seconds: float
    best_score: float
    evaluations: int
    _table: Table = field(repr=False)
    _best_graph: Bool[Any, "node node"] = field(repr=False)
    _population: Graphs = field(repr=False)

    @property
    def edges(self) -> list[Edge]:
        """The best graph so far."""
        return self._table.edges(np.asarray(self._best_graph))

    @property
    def population(self) -> Bool[np.ndarray, "pop node node"]:
        """A copy of every graph, as `[individual, parent, child]` in the order of the columns."""
        nodes = self._table.nodes
        return np.asarray(self._population)[:, :nodes, :nodes].copy()


Callback: TypeAlias = Callable[[Generation], object]


class Outcome(NamedTuple):
    graph: Bool[np.ndarray, "node node"]
    score: float
    history: list[dict[str, float]]
    stop_reason: str


def search(
    method: Method,
    problem: Problem,
    seed: int,
    started: float,
    time_limit: float | None,
    callback: Callback | None,
    progress: bool | None,
) -> Outcome:
    """Run until the generations or the time are spent, the callback says so, or Ctrl-C comes."""
    best: tuple[float, Bool[Any, "node node"]] = (-math.inf, problem.required)
    history: list[dict[str, float]] = []
    evaluations = 0
    hidden = None if progress is None else not progress
    bar = tqdm(desc=method.name, total=method.generations, unit="gen", leave=False, disable=hidden)
    reason = None
    with deferred_interrupt() as interrupt, suppress(KeyboardInterrupt), bar:
        # Every graph of a short run may be worse than the simplest one.
        best = (_score_of_required(problem), problem.required)
        for number, report in enumerate(_generations(method, problem, seed)):
            if report.best_score > best[0]:
                best = (report.best_score, report.best_graph)
            evaluations += report.evaluations
            seconds = time.perf_counter() - started
            history.append(_row(number, seconds, best[0], evaluations) | dict(report.statistics))
            bar.set_postfix_str(f"best {best[0]:.2f}", refresh=False)
            bar.update(number - bar.n)
            seen = Generation(
                number, seconds, best[0], evaluations, problem.table, best[1], report.population
            )
            reasons = {
                "callback": callback is not None and callback(seen),
                "interrupted": interrupt.is_set(),
                "generations": number == method.generations,
                "time_limit": time_limit is not None and seconds >= time_limit,
            }
            if reason := next((name for name, holds in reasons.items() if holds), None):
                break
        else:
            reason = "no_candidate_arcs"
    score, graph = best
    if not history:
        score, graph = _score_of_required(problem), problem.required
        history.append(_row(0, time.perf_counter() - started, score, evaluations=1))
    return Outcome(np.asarray(graph), score, history, reason or "interrupted")


def _generations(method: Method, problem: Problem, seed: int) -> Iterator[Report]:
    """Each generation's key follows from the seed and its number alone."""
    state = None
    for number in range(method.generations + 1):
        # Left between generations, so that a callback runs under the caller's own JAX settings.
        with problem.device.active():
            key = key_for(seed, number)
            outcome = method.step(key, state, problem) if number else method.init(key, problem)
        if outcome is None:
            return
        state, report = outcome
        yield report


def _score_of_required(problem: Problem) -> float:
    with problem.device.active():
        return problem.scorer.graph(problem.required)


def _row(number: int, seconds: float, best_score: float, evaluations: int) -> dict[str, float]:
    return {
        "generation": number,
        "seconds": seconds,
        "best_score": best_score,
        "evaluations": evaluations,
    }
