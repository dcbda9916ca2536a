"""The one loop that drives every method."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool

from jaxbn._runtime.clock import Clock, OutOfTime
from jaxbn._runtime.progress import progress_bar
from jaxbn._runtime.signals import deferred_interrupt, deferred_termination
from jaxbn.data.schema import Edge
from jaxbn.data.table import Table
from jaxbn.errors import InputError
from jaxbn.graphs.dag import check_acyclic
from jaxbn.graphs.families import members_of
from jaxbn.search.checkpoint import Checkpoint
from jaxbn.search.method import Method, Proof, Report, ShowPopulation
from jaxbn.search.problem import Problem
from jaxbn.search.runners_up import Alternative, RunnersUp
from jaxbn_kernels._runtime.draws import key_for

_ROUNDING = 1e-5  # relative; a user's score may be computed in 32 bits
_STAND_INS = -1e17  # a score below this may stand in for a still lower one


@dataclass(frozen=True)
class Generation:
    """The state of a search after one generation, as a callback sees it.

    Attributes:
        number: The generation's number. The first is 0.
        seconds: The time since `learn` was called.
        best_score: The best score so far.
        evaluations: The number of graphs scored so far.
    """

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
    state: Any  # the method's, after its last generation

    def best_classes(self, problem: Problem) -> list[Alternative]:
        """The equivalence class of the graph, and then the best of the others that were met."""
        if self.last_population:
            self.runners_up.offer_population(self.last_population(), problem)
        self.runners_up.offer_reversals(self.graph, self.score, problem)
        return self.runners_up.classes((self.score, self.graph.view), problem)

    def check(self, method: Method, problem: Problem) -> None:
        """Refuse what a faulty method or operator would otherwise pass off as a result."""
        who = f"the method {method.name!r}"
        check_acyclic(problem.table.edges(self.graph), f"the arcs that {who} returned")
        families = members_of(self.graph)
        if not (allowed := problem.constraints.allows(families)).all():
            node = problem.table.names[int(allowed.argmin())]
            raise InputError(f"{who} gave {node!r} parents that break the constraints")
        scores = problem.scores.families(families)
        true, rounding = float(scores.sum()), _ROUNDING * (1 + np.abs(scores).sum())
        if not (self.score < _STAND_INS or math.isclose(self.score, true, abs_tol=rounding)):
            raise InputError(
                f"{who} reported the score {self.score} for a graph that scores {true}"
            )


@dataclass
class _Trail:
    """What the loop keeps of the generations so far."""

    best_graph: Bool[Any, "node node"]
    runners_up: RunnersUp
    best_score: float = -math.inf
    history: list[dict[str, float]] = field(default_factory=list)

    def note(self, report: Report, seconds: float) -> None:
        if report.best_score > self.best_score or not self.history:
            self.best_score, self.best_graph = report.best_score, report.best_graph
            self.runners_up.offer([(report.best_score, lambda: report.best_graph)])
        self.runners_up.offer(report.met)
        before = self.history[-1]["evaluations"] if self.history else 0
        row = {
            "generation": len(self.history),
            "seconds": seconds,
            "best_score": self.best_score,
            "evaluations": before + report.evaluations,
        }
        self.history.append(row | dict(report.statistics))

    def latest(self, table: Table, population: ShowPopulation) -> Generation:
        row: Any = self.history[-1]
        figures = row["generation"], row["seconds"], self.best_score, row["evaluations"]
        return Generation(*figures, table, self.best_graph, population)


def search(
    method: Method,
    problem: Problem,
    seed: int,
    callback: Callback | None = None,
    progress: bool | None = False,
    checkpoint: Checkpoint | None = None,
    runners_up: int = 0,
) -> Outcome:
    """Run until the method, the clock or the callback says stop, or a signal comes.

    `runners_up` is how many other graphs to keep beside the best.
    """
    clock, saved = problem.clock, checkpoint.saved if checkpoint else None
    trail = (
        _resumed(saved, clock, runners_up)
        if saved
        else _Trail(problem.constraints.start, RunnersUp(runners_up))
    )
    # A generation that is cut short leaves the path of an uninterrupted run, so is never saved.
    stop = checkpoint.stop if checkpoint else clock.interrupt
    bar = progress_bar(progress, desc=method.name, total=method.generations, unit="gen")
    reason = proof = last = state = None
    with (
        deferred_termination(stop) if checkpoint else nullcontext(),
        deferred_interrupt(stop),
        suppress(KeyboardInterrupt, OutOfTime),
        bar,
    ):
        for number, state, report in _generations(method, problem, seed, saved):
            if is_new := number == len(trail.history):
                trail.note(report, clock.seconds)
            proof = report.proof
            bar.set_postfix_str(f"best {trail.best_score:.2f}", refresh=False)
            bar.update(number - bar.n)
            reasons = {
                "callback": callback and callback(trail.latest(problem.table, report.population)),
                "interrupted": stop.is_set() or clock.interrupt.is_set(),
                "generations": number == method.generations,
                "converged": report.converged,
                "gave_up": report.gave_up,
                "time_limit": clock.is_up(),
            }
            reason = next((name for name, holds in reasons.items() if holds), None)
            is_whole = is_new and not clock.interrupt.is_set()
            if checkpoint and is_whole and checkpoint.is_due(reason):
                _save(checkpoint, trail, method.snapshot(state), clock)
            if reason:
                trail.runners_up.offer(report.nearby() if runners_up else ())
                last = None if report.met else report.population
                break
        else:
            reason = "no_candidate_arcs"
    if not trail.history:
        with problem.device.active():
            score = problem.scores.graph(problem.constraints.start)
        trail.note(Report.of_graph(problem.constraints.start, score), clock.seconds)
    cut_short = "time_limit" if clock.is_up() and not clock.interrupt.is_set() else "interrupted"
    graph = np.asarray(trail.best_graph)[: problem.table.nodes, : problem.table.nodes]
    ending = reason or cut_short, proof, trail.runners_up, last, state
    return Outcome(graph, trail.best_score, trail.history, *ending)


def _save(checkpoint: Checkpoint, trail: _Trail, state: dict[str, Any], clock: Clock) -> None:
    kept = vars(trail) | {"runners_up": trail.runners_up.kept}
    checkpoint.save(trail=kept, state=state, seconds=clock.seconds, compiling=clock.compiling)


def _resumed(saved: dict[str, Any], clock: Clock, runners_up: int) -> _Trail:
    clock.resume(saved["seconds"], saved["compiling"])
    return _Trail(
        **saved["trail"] | {"runners_up": RunnersUp(runners_up, saved["trail"]["runners_up"])}
    )


def _generations(
    method: Method, problem: Problem, seed: int, saved: dict[str, Any] | None
) -> Iterator[tuple[int, Any, Report]]:
    """From the first, or from the saved one. A key follows from the seed and the number alone."""
    state, first = None, len(saved["trail"]["history"]) - 1 if saved else 0
    outcome: tuple[Any, Report] | None
    for number in count(first):
        # Left between generations, so that a callback runs under the caller's own JAX settings.
        with problem.device.active():
            if number > first:
                outcome = method.step(key_for(seed, number), state, problem)
            elif saved:
                outcome = method.restore(saved["state"], problem)
            elif (outcome := method.init(key_for(seed, 0), problem)) is None:
                return
        if isinstance(outcome, Report):
            raise InputError(f"the method {method.name!r} must return (state, report)")
        state, report = outcome
        yield number, state, report
