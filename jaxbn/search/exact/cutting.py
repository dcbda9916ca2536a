"""GOBNILP's program (Cussens, 2011): a family for each node, with cycles cut off as they occur."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64, Int64

from jaxbn._runtime.clock import Clock
from jaxbn.graphs.families import graph_of
from jaxbn.search.exact import clusters
from jaxbn.search.exact.candidates import Scored, best_within
from jaxbn.search.exact.clusters import Cluster
from jaxbn.search.exact.highs import Program, Row, Solution

ACCURACY = 1e-5  # of the solver: a bound this near the score proves it optimal
MOST_LINEAR_ROUNDS = 200
_WORST_LOSS = 1e12  # HiGHS takes no infinite gain


class Verdict(NamedTuple):
    graph: Bool[np.ndarray, "node node"]
    score: float
    bound: float


class CuttingPlanes:
    def __init__(
        self,
        candidates: Scored,
        start: Bool[np.ndarray, "node node"],
        clock: Clock,
        rng: np.random.Generator,
    ) -> None:
        # Equivalent graphs tie, and the solver's choice among them must not follow the columns.
        order = rng.permutation(len(candidates.scores))
        self._members, self._scores = candidates = Scored(*(part[order] for part in candidates))
        self._nodes, self._clock, self._rng = len(start), clock, rng
        self._chosen: Int64[np.ndarray, "node"] = best_within(candidates, start)
        child, tops = self._members[:, 0], np.full(self._nodes, -np.inf)
        np.maximum.at(tops, child, self._scores)
        self._bound = self._offset = float(tops.sum())
        losses = np.subtract(
            tops[child], self._scores, where=tops[child] > -np.inf, out=np.zeros(len(order))
        )
        self._program = Program(-losses.clip(max=_WORST_LOSS), clock)
        self._program.add(
            [Row(np.flatnonzero(child == one), 1, 1) for one in rng.permutation(self._nodes)]
        )

    def __iter__(self) -> Iterator[Verdict]:
        """After each solve. It ends once the graph is proven optimal, or the solver gives up."""
        while True:
            for _ in range(MOST_LINEAR_ROUNDS):
                solution = self._program.solve_linear()
                yield self._note(solution, is_integer=False)
                if self._is_proven() or not solution.is_optimal:
                    return
                gap = self._offset + solution.bound - self._score()
                self._program.rule_out(gap + 100 * ACCURACY)
                if not self._cut_off(solution.points[-1]):
                    break
            start = np.bincount(self._chosen, minlength=len(self._scores)).astype(np.float64)
            solution = self._program.solve_integer(len(start), start)
            yield self._note(solution, is_integer=True)
            if self._is_proven() or not solution.is_optimal:
                return

    def _note(self, solution: Solution, is_integer: bool) -> Verdict:
        """Lower the bound, adopt a better DAG, and forbid the cycles of whole points."""
        self._bound = min(self._bound, self._offset + solution.bound)
        found: set[Cluster] = set()
        for number, point in enumerate(solution.points, start=1):
            chosen = np.flatnonzero(point > 1 - clusters.TOLERANCE)
            if len(chosen) < self._nodes:
                continue
            found |= (own := clusters.cycles(graph_of(self._members[chosen], self._nodes)))
            if not own and self._scores[chosen].sum() > self._score():
                self._chosen = chosen
            if not own and solution.is_optimal and number == len(solution.points):
                self._bound = -np.inf  # the best point of a relaxation is a DAG
        if is_integer:
            self._add(found, set())
        graph = graph_of(self._members[self._chosen], self._nodes)
        return Verdict(graph, self._score(), self._score() if self._is_proven() else self._bound)

    def _cut_off(self, point: Float64[np.ndarray, "family"]) -> bool:
        support = clusters.support_of(self._members, point, self._nodes)
        crowded, cyclic = clusters.crowded_clusters(support), clusters.grown_clusters(support)
        if not crowded and not cyclic:
            cyclic = clusters.worst_clusters(support, self._clock)
        self._add(cyclic, crowded)
        return bool(cyclic or crowded)

    def _add(self, cyclic: set[Cluster], crowded: set[Cluster]) -> None:
        rows = [Row(self._families(cluster, 0), 1, np.inf) for cluster in cyclic]
        rows += [Row(self._families(cluster, len(cluster) - 1), 0, 1) for cluster in crowded]
        if rows:
            self._program.add([rows[place] for place in self._rng.permutation(len(rows))])

    def _families(self, cluster: Cluster, parents_inside: int) -> Int64[np.ndarray, "family"]:
        """Those of the cluster's nodes that have so many parents in it."""
        inside = np.bincount(list(cluster), minlength=self._nodes + 1) > 0
        own = np.flatnonzero(inside[self._members[:, 0]])
        return own[inside.take(self._members[own, 1:], mode="clip").sum(1) == parents_inside]

    def _score(self) -> float:
        return float(self._scores[self._chosen].sum())

    def _is_proven(self) -> bool:
        return self._bound <= self._score() + ACCURACY
