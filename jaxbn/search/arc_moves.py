"""A graph, with the gain of every single change to its arcs."""

from collections.abc import Container
from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Int64

from jaxbn.graphs.dag import parents_in_order
from jaxbn.scoring.extender import Extender
from jaxbn.scoring.members import arcs_of, members_of, parent_counts, without_parent
from jaxbn.search.problem import Problem

Move: TypeAlias = frozenset[tuple[int, int]]  # the arcs that come or go; a reversal has two

_LOWEST = -1e300  # in place of minus infinity, whose differences are not numbers


class Neighbourhood:
    """A move changes one or two families, and only their gains are worked out again."""

    def __init__(self, problem: Problem) -> None:
        nodes, scorer = problem.table.nodes, problem.scorer
        self.graph = problem.start
        self._problem, self._extend = problem, Extender(scorer, scorer.score, problem.optional)
        self._scores = scorer.families(members_of(self.graph))
        self._gains = np.full((nodes, nodes), -np.inf)  # [child, parent]
        self._rescore(np.arange(nodes))

    @property
    def score(self) -> float:
        return float(self._scores.sum())

    def best_move(
        self, rng: np.random.Generator, barred: Container[Move]
    ) -> tuple[Move, float, int]:
        """The best move that keeps a DAG, or an empty one; its gain; and how many were weighed."""
        nodes = len(self.graph)
        parent, child = np.divmod(np.flatnonzero(self.graph), nodes)
        reach, indirect = _reach(parent, child, nodes)
        toggles = np.where(reach, -np.inf, self._gains)
        reversals = self._gains[child, parent] + self._gains[parent, child]
        gains = np.append(toggles, np.where(indirect, -np.inf, reversals))
        weighed = int(np.count_nonzero(gains > -np.inf))
        while (gain := gains.max()) > -np.inf:
            # The two directions of an arc often tie, and the order of the columns must not decide.
            pick = rng.choice(np.flatnonzero(gains == gain))
            if pick < toggles.size:
                move = frozenset({divmod(int(pick), nodes)[::-1]})
            else:
                arc = int(parent[pick - toggles.size]), int(child[pick - toggles.size])
                move = frozenset({arc, arc[::-1]})
            if move not in barred:
                return move, float(gain), weighed
            gains[pick] = -np.inf
        return frozenset(), -np.inf, weighed

    def make(self, move: Move) -> None:
        self.graph = self.graph.copy()
        for arc in move:
            self.graph[arc] ^= True
        self._rescore(np.array(sorted(child for _, child in move)))

    def _rescore(self, children: Int64[np.ndarray, "child"]) -> None:
        problem, families = self._problem, members_of(self.graph[:, children])
        families[:, 0] = children
        for batch, scores in self._extend(families):
            child = batch[:, 0]
            has_room = parent_counts(batch) < problem.most_parents[child]
            self._scores[child] = scores[:, -1]
            gains = scores[:, :-1] - scores[:, -1:].clip(min=_LOWEST)
            self._gains[child] = np.where(has_room[:, None], gains, -np.inf)
            if len(children) > 2 and problem.clock.is_overdue():
                return
        family, parent = arcs_of(families)
        optional = problem.optional[parent, children[family]]
        family, parent = family[optional], parent[optional]
        without = problem.scorer.families(without_parent(families[family], parent))
        before = self._scores[children[family]]
        self._gains[children[family], parent] = without.clip(min=_LOWEST) - before.clip(min=_LOWEST)


def _reach(
    parent: Int64[np.ndarray, "arc"], child: Int64[np.ndarray, "arc"], nodes: int
) -> tuple[Bool[np.ndarray, "node node"], Bool[np.ndarray, "arc"]]:
    """Whether a path leads from u to v, and for each arc whether a longer path runs beside it."""
    reach, longer = np.zeros((2, nodes, nodes), bool)
    reversed_arcs = zip(child.tolist(), parent.tolist(), strict=True)
    for node, children in parents_in_order(reversed_arcs, "the arcs").items():
        for other in children:
            longer[node] |= reach[other]
            reach[node, other] = True
        reach[node] |= longer[node]
    return reach, longer[parent, child]
