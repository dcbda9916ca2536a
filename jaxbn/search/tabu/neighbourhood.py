"""A graph, with the gain of every single change to its arcs."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool, Float64

from jaxbn.graphs.closure import Closure
from jaxbn.graphs.families import Members, as_lists, parent_counts, stacked, without_parent
from jaxbn.scores.local import LOWEST_SCORE
from jaxbn.search.problem import Problem

Family: TypeAlias = tuple[int, ...]  # the child, then its parents in rising order

_MOST_GAINS = 2**24


class Valued(NamedTuple):
    score: float
    gains: Float64[np.ndarray, "node"]  # minus infinity where the constraints allow no change


class ArcGains:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._known = problem, dict[Family, Valued]()
        self._extend = problem.scores.extender(problem.constraints.optional)

    def __call__(
        self, families: list[Family], likely: Callable[[], Iterable[Family]]
    ) -> list[Valued]:
        """If the device is needed, the `likely` families go along, to spare it later calls."""
        known, nodes = self._known, self._problem.table.nodes
        if any(family not in known for family in families):
            if len(known) * nodes > _MOST_GAINS + 2 * nodes**2:
                known.clear()
            new = dict.fromkeys(family for family in (*families, *likely()) if family not in known)
            members = stacked([np.array([family], np.int32) for family in new])
            for number, (batch, scores) in enumerate(self._extend(members)):
                if number and len(families) > 2:
                    self._problem.clock.check()
                self._note(batch, scores)
        return [known[family] for family in families]

    def _note(self, families: Members, scores: Float64[np.ndarray, "family column"]) -> None:
        problem, child, own = self._problem, families[:, 0], scores[:, -1:].clip(min=LOWEST_SCORE)
        has_room = parent_counts(families) < problem.constraints.most_parents[child]
        gains = np.where(has_room[:, None], scores[:, :-1] - own, -np.inf)
        family, parent = problem.constraints.removable_parents(families)
        without = problem.scores.families(without_parent(families[family], parent))
        gains[family, parent] = without.clip(min=LOWEST_SCORE) - own[family, 0]
        for members, score, row in zip(
            as_lists(families), scores[:, -1].tolist(), gains, strict=True
        ):
            self._known[tuple(members)] = Valued(score, row)


Move: TypeAlias = frozenset[tuple[int, int]]  # the arcs that come or go; a reversal has two

_LIKELY_MOVES = 24


class Neighbourhood:
    """A move changes one or two families, and only their gains are looked up again."""

    def __init__(self, problem: Problem, graph: Bool[np.ndarray, "node node"]) -> None:
        nodes = problem.table.nodes
        self._closure, self._value = Closure(graph), ArcGains(problem)
        self._families = [
            (child, *np.flatnonzero(graph[:, child]).tolist()) for child in range(nodes)
        ]
        self._scores, self._gains = (
            np.zeros(nodes),
            np.full((nodes, nodes), -np.inf),
        )  # [child, parent]
        self._rescore(list(range(nodes)))
        self.weighed = 0  # moves, so far

    @property
    def graph(self) -> Bool[np.ndarray, "node node"]:
        """It changes with each move."""
        return self._closure.graph

    @property
    def score(self) -> float:
        return float(self._scores.sum())

    def moves(self, rng: np.random.Generator) -> Iterator[tuple[Move, float]]:
        """The moves that keep the graph a DAG as it is now, best first, with their gains."""
        graph, reach, nodes = self.graph, self._closure.reach, len(self.graph)
        parent, child = np.divmod(graph.ravel().nonzero()[0], nodes)
        has_detour = (graph[parent] & reach.T[child]).any(1)
        reversals = self._gains[child, parent] + self._gains[parent, child]
        gains = np.concatenate([self._gains.ravel(), reversals])
        gains[np.concatenate([reach.ravel(), has_detour])] = -np.inf
        self.weighed += int(np.count_nonzero(gains > -np.inf))
        while (gain := gains.max()) > -np.inf:
            # The two directions of an arc often tie, and the order of the columns must not decide.
            ties = (gains == gain).nonzero()[0]
            gains[ties] = -np.inf
            for pick in (rng.permutation(ties) if len(ties) > 1 else ties).tolist():
                if pick < graph.size:
                    yield frozenset({(pick % nodes, pick // nodes)}), float(gain)
                else:
                    arc = int(parent[pick - graph.size]), int(child[pick - graph.size])
                    yield frozenset({arc, arc[::-1]}), float(gain)

    def make(self, changes: Move) -> None:
        """Any set of changes that leaves a DAG."""
        for parent, child in sorted(changes, key=lambda arc: not self.graph[arc]):
            change = self._closure.remove if self.graph[parent, child] else self._closure.add
            change(parent, child)
            self._families[child] = _toggled(self._families[child], parent)
            self._gains[child] = -np.inf
        self._rescore(sorted({child for _, child in changes}))

    def _rescore(self, children: list[int]) -> None:
        found = self._value([self._families[child] for child in children], self._likely)
        for child, (score, gains) in zip(children, found, strict=True):
            self._scores[child], self._gains[child] = score, gains

    def _likely(self) -> list[Family]:
        """The families that the next few moves will probably lead to."""
        gains = np.where(self._closure.reach, -np.inf, self._gains)
        parent, best = gains.argmax(1), gains.max(1)
        children = [
            child for child in (-best).argsort()[:_LIKELY_MOVES].tolist() if best[child] > 0
        ]
        return [_toggled(self._families[child], int(parent[child])) for child in children]


def _toggled(family: Family, parent: int) -> Family:
    return family[0], *sorted({*family[1:]} ^ {parent})
