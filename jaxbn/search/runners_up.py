"""The best graphs that a search met, one of each equivalence class."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool

from jaxbn.data.schema import Edge
from jaxbn.graphs.closure import descendants
from jaxbn.graphs.equivalence import class_marks, reversible_arcs
from jaxbn.graphs.families import (
    distinct_families,
    members_of,
    stacked,
    with_parent,
    without_parent,
)
from jaxbn.scores.local import LOWEST_SCORE
from jaxbn.search.problem import Problem

# A score, and how to get the graph if it is worth keeping.
Met: TypeAlias = tuple[float, Callable[[], Bool[Any, "node node"]]]

CLASSES, KEPT = 5, 24


class Alternative(NamedTuple):
    """A graph that the search met, from another equivalence class than the result's.

    Attributes:
        score: Its score.
        edges: Its arcs, as (parent, child) pairs.
        undirected: Those of its arcs whose direction the data leaves open.
    """

    score: float
    edges: list[Edge]
    undirected: list[Edge]


class RunnersUp:
    """Keeps one graph for each score, or equivalent graphs would take all the room."""

    def __init__(
        self, room: int, kept: Iterable[tuple[float, Bool[Any, "node node"]]] = ()
    ) -> None:
        self._room, self._graphs = room, dict(kept)

    @property
    def kept(self) -> list[tuple[float, Bool[Any, "node node"]]]:
        return list(self._graphs.items())

    def offer(self, met: Iterable[Met]) -> None:
        for score, graph in met if self._room else ():
            is_full = len(self._graphs) == self._room
            if score not in self._graphs and not (is_full and score < min(self._graphs)):
                if is_full:
                    del self._graphs[min(self._graphs)]
                self._graphs[score] = graph()

    def offer_population(self, graphs: Bool[Any, "pop node node"], problem: Problem) -> None:
        nodes = problem.table.nodes
        graphs = np.asarray(graphs)[:, :nodes, :nodes]
        families, place = distinct_families(stacked(list(map(members_of, graphs))), nodes)
        scores = problem.scores.families(families)[place].reshape(-1, nodes).sum(1)
        self.offer(
            (score, graph.copy) for score, graph in zip(scores.tolist(), graphs, strict=True)
        )

    def offer_reversals(
        self, graph: Bool[np.ndarray, "node node"], score: float, problem: Problem
    ) -> None:
        """The DAGs that turn one arc into another class, for a lower score."""
        members, is_below = members_of(graph), descendants(graph)
        u, v = np.nonzero(graph & problem.constraints.optional & problem.constraints.optional.T)
        has_detour = (graph[u] & is_below.T[v]).sum(1) > 1
        is_covered = (graph.T[u] != graph.T[v]).sum(1) == 1
        has_room = graph.sum(0)[u] < problem.constraints.most_parents[u]
        u, v = (ends[has_room & ~has_detour & ~is_covered] for ends in (u, v))
        changed = [
            with_parent(members[u], v),
            without_parent(members[v], u),
            members[u],
            members[v],
        ]
        scores = problem.scores.families(stacked(changed)).clip(min=LOWEST_SCORE).reshape(4, -1)
        gains = (scores[0] - scores[2]) + (scores[1] - scores[3])
        for arc in np.flatnonzero(gains < 0)[np.argsort(-gains[gains < 0])[:KEPT]]:
            other = graph.copy()
            other[u[arc], v[arc]], other[v[arc], u[arc]] = False, True
            self.offer([(score + float(gains[arc]), other.view)])

    def classes(self, best: Met, problem: Problem) -> list[Alternative]:
        """The result's own, and then the best of the others."""
        table, found = problem.table, dict[frozenset[object], Alternative]()
        for score, graph in [(best[0], best[1]()), *sorted(self._graphs.items(), reverse=True)]:
            edges = table.edges(graph := np.asarray(graph))
            undirected = table.edges(reversible_arcs(table, graph, problem.constraints.one_way))
            found.setdefault(
                class_marks(edges, set(undirected)), Alternative(score, edges, undirected)
            )
            if len(found) == CLASSES:
                break
        return list(found.values())
