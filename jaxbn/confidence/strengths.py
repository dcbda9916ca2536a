"""How often replicates joined each pair and which way, and the DAG that they agree on."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float64

from jaxbn.data.schema import Edge
from jaxbn.errors import check_number
from jaxbn.graphs.constraints import Constraints
from jaxbn.graphs.graph import Graph
from jaxbn.graphs.orientation import Orientation

CLEAR_DIRECTION = 2 / 3


@dataclass(frozen=True)
class Confidence:
    """The outcome of a bootstrap, which a result has as `result.confidence`.

    Attributes:
        replicates: The number of graphs that were learned.
        threshold: The strength that a pair must exceed to be in the consensus.
    """

    # The last three fields give nodes by their places in this list.
    nodes: list[Hashable] = field(repr=False)
    replicates: int
    threshold: float
    votes: list[tuple[int, int, float]] = field(repr=False)  # parent, child, replicates
    required: list[Any] = field(repr=False)
    most_parents: list[int] = field(repr=False)

    @cached_property
    def _votes(self) -> Float64[np.ndarray, "node node"]:
        votes = np.zeros((len(self.nodes),) * 2)
        for parent, child, count in self.votes:
            votes[parent, child] = count
        return votes

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {node: place for place, node in enumerate(self.nodes)}

    def of(self, parent: Hashable, child: Hashable) -> dict[str, float]:
        """Return how often the replicates had an arc.

        Args:
            parent: The name of the column that the arc starts at.
            child: The name of the column that it points to.

        Returns:
            A dict. "strength" is the fraction of the replicates that join the two nodes either way,
                and "direction" is the fraction of those that point from `parent` to `child`.
        """
        u, v = self._places[parent], self._places[child]
        joined = float(self._votes[u, v] + self._votes[v, u])
        direction = float(self._votes[u, v]) / joined if joined else 0.5
        return {"strength": joined / self.replicates, "direction": direction}

    @property
    def pairs(self) -> pd.DataFrame:
        """A table of the pairs that some replicate joined, with the strongest first.

        Each pair is given in its more common direction, with its `strength` and `direction`.
        """
        arcs = [(self.nodes[u], self.nodes[v]) for u, v in self._ranked(0)]
        rows = [(*arc, *self.of(*arc).values()) for arc in arcs]
        return pd.DataFrame(rows, columns=["parent", "child", "strength", "direction"])

    @property
    def edges(self) -> list[Edge]:
        """The arcs of the consensus, as (parent, child) pairs."""
        return self.consensus().edges

    def consensus(self, threshold: float | None = None) -> Graph:
        """Return the DAG that the replicates agree on.

        It joins the pairs that are stronger than the threshold, or that every replicate joined. A
        pair with a clear direction takes it, unless that would close a cycle or break a limit on
        parents. The other pairs are directed so that they add no v-structure.

        Args:
            threshold: A strength from 0 to 1. None means the bootstrap's own threshold.

        Returns:
            The graph, with each arc's strength and direction in its `facts`.
        """
        threshold = self.threshold if threshold is None else threshold
        check_number("threshold", threshold, 0, 1)
        votes, ranked = self._votes, self._ranked(threshold)
        skeleton, required = np.zeros((2, *votes.shape), bool)
        for arcs, matrix in ((ranked, skeleton), (self.required, required)):
            for parent, child in arcs:
                matrix[parent, child] = True
        # A way that no replicate took may be forbidden.
        bounds = Constraints.of(required, (votes > 0) & ~required, np.array(self.most_parents))
        found = Orientation(skeleton | skeleton.T, bounds, np.random.default_rng(0))
        for u, v in ranked:
            if found.edges[u, v] and votes[u, v] >= CLEAR_DIRECTION * (votes[u, v] + votes[v, u]):
                found.settle(u, v)
        found.propagate()
        found.extend()
        edges = [(self.nodes[u], self.nodes[v]) for u, v in np.argwhere(found.graph).tolist()]
        return Graph(self.nodes, edges, {arc: self.of(*arc) for arc in edges})

    def _ranked(self, threshold: float) -> list[list[int]]:
        votes = self._votes
        strength = (votes + votes.T) / self.replicates
        leads = (votes > votes.T) | np.triu(votes == votes.T)
        arcs = np.argwhere(leads & ((strength > threshold) | (strength == 1)))
        return arcs[np.lexsort((-votes[*arcs.T], -strength[*arcs.T]))].tolist()
