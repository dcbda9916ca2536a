"""The one loop that drives every population method."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias, runtime_checkable

import jax
import numpy as np
from jaxtyping import Bool
from tqdm import tqdm

from jaxbn.data.table import Edge, Table
from jaxbn.search.clock import OutOfTime
from jaxbn.search.interrupt import deferred_interrupt
from jaxbn.search.problem import Problem
from jaxbn.search.runners_up import Met, RunnersUp
from jaxbn_kernels.draws import key_for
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


@dataclass(frozen=True)
class Generation:
    """The search after one generation, as a callback sees it."""

    number: int
    seconds: float
    best_score: float
    evaluations: int
    _table: Table = field(repr=False)
    _best_graph: Bool[Any, "node node"] = field(repr=False)
    _population: ShowPopulation = field(repr=False)

    @property
    def edges(self) -> list[Edge]:
        """The best graph so far."""
        return self._table.edges(np.asarray(self._best_graph))

    @property
    def population(self) -> Bool[np.ndarray, "pop node node"]:
        """A copy of every graph, as `[individual, parent, child]` in the order of the columns."""
        nodes = self._table.nodes
        return np.asarray(self._population())[:, :nodes, :nodes].copy()


Callback: TypeAlias = Callable[[Generation], object]


class Outcome(NamedTuple):
    graph: Bool[np.ndarray, "node node"]
    score: float
    history: list[dict[str, float]]
    stop_reason: str
    proof: Proof | None
    runners_up: RunnersUp
    last_population: ShowPopulation | None  # if its graphs were not offered as runners-up


def search(
    method: Method, problem: Problem, seed: int, callback: Callback | None, progress: bool | None
) -> Outcome:
    """Run until the method, the clock or the callback says stop, or Ctrl-C comes."""
    best: tuple[float, Bool[Any, "node node"]] = (-math.inf, problem.start)
    history: list[dict[str, float]] = []
    evaluations, clock = 0, problem.clock
    bar = progress_bar(progress, desc=method.name, total=method.generations, unit="gen")
    reason = proof = last = None
    runners_up = RunnersUp()
    with deferred_interrupt(clock.interrupt), suppress(KeyboardInterrupt, OutOfTime), bar:
        for number, report in enumerate(_generations(method, problem, seed)):
            if report.best_score > best[0] or number == 0:
                best = (report.best_score, report.best_graph)
                runners_up.offer([(best[0], lambda best=best: best[1])])
            runners_up.offer(report.met)
            evaluations, proof = evaluations + report.evaluations, report.proof
            seconds = clock.seconds
            history.append(_row(number, seconds, best[0], evaluations) | dict(report.statistics))
            bar.set_postfix_str(f"best {best[0]:.2f}", refresh=False)
            bar.update(number - bar.n)
            seen = Generation(
                number, seconds, best[0], evaluations, problem.table, best[1], report.population
            )
            reasons = {
                "callback": callback is not None and callback(seen),
                "interrupted": clock.interrupt.is_set(),
                "generations": number == method.generations,
                "converged": report.converged,
                "gave_up": report.gave_up,
                "time_limit": clock.is_up(),
            }
            if reason := next((name for name, holds in reasons.items() if holds), None):
                runners_up.offer(report.nearby())
                last = None if report.met else report.population
                break
        else:
            reason = "no_candidate_arcs"
    score, graph = best
    if not history:
        with problem.device.active():
            score, graph = problem.scorer.graph(problem.start), problem.start
        history.append(_row(0, clock.seconds, score, evaluations=1))
    cut_short = "time_limit" if clock.is_up() and not clock.interrupt.is_set() else "interrupted"
    graph = np.asarray(graph)[: problem.table.nodes, : problem.table.nodes]
    return Outcome(graph, score, history, reason or cut_short, proof, runners_up, last)


def diversity(moments: tuple[Any, Any], graphs: int) -> dict[str, float]:
    """The mean number of arcs in which two graphs differ, as a column of the history.

    The moments are sums over all arcs, of how many graphs have the arc and of its square.
    """
    (arcs, squares), pairs = moments, graphs * (graphs - 1) / 2
    return {"diversity": (graphs * int(arcs) - int(squares)) / pairs if pairs else 0.0}


def progress_bar(progress: bool | None, **options: Any) -> Any:
    """With None, it shows only on a terminal."""
    return tqdm(leave=False, disable=None if progress is None else not progress, **options)


def host_generator(key: RandomKey) -> np.random.Generator:
    """For the draws that a generation makes on the host."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def _generations(method: Method, problem: Problem, seed: int) -> Iterator[Report]:
    """Each generation's key follows from the seed and its number alone."""
    state = None
    for number in count():
        # Left between generations, so that a callback runs under the caller's own JAX settings.
        with problem.device.active():
            key = key_for(seed, number)
            outcome = method.step(key, state, problem) if number else method.init(key, problem)
        if outcome is None:
            return
        state, report = outcome
        yield report


def _row(number: int, seconds: float, best_score: float, evaluations: int) -> dict[str, float]:
    return {
        "generation": number,
        "seconds": seconds,
        "best_score": best_score,
        "evaluations": evaluations,
    }
