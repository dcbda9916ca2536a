"""A table as the engine sees it: integer codes, with names kept at the edge."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias, cast

import numpy as np
from jaxtyping import Bool, Float64, Int64, Integer

from jaxbn.data.names import Names

Edge: TypeAlias = tuple[Hashable, Hashable]  # (parent, child)


@dataclass(frozen=True, eq=False)
class Table:
    names: Sequence[Hashable]
    labels: Sequence[Sequence[Hashable]]  # for each column, the state that each code stands for
    codes: Integer[np.ndarray, "node row"]
    weights: Integer[np.ndarray, "row"] | None = None  # how many times each row counts
    masks: Bool[np.ndarray, "node row"] | None = None  # the rows that count for each child
    gaps: Bool[np.ndarray, "node row"] | None = None  # the missing cells, whose code is 0
    isolated: Mapping[Hashable, str] = field(default_factory=dict)  # "identifier", and the like
    cut_points: Mapping[Hashable, Sequence[float]] = field(default_factory=dict)
    left_out: Mapping[Hashable, str] = field(default_factory=dict)  # other columns, and why

    @property
    def nodes(self) -> int:
        return len(self.names)

    @property
    def rows(self) -> int:
        return self.codes.shape[1]

    @cached_property
    def states(self) -> Int64[np.ndarray, "node"]:
        return np.array([len(labels) for labels in self.labels], np.int64)

    @cached_property
    def row_weights(self) -> Int64[np.ndarray, "row"]:
        return (
            np.ones(self.rows, np.int64) if self.weights is None else self.weights.astype(np.int64)
        )

    @cached_property
    def rows_for_child(self) -> Int64[np.ndarray, "node"]:
        """The total weight of the rows that count toward each node's family."""
        if self.masks is None:
            return np.full(self.nodes, self.row_weights.sum())
        return np.array([self.row_weights[mask].sum() for mask in self.masks])

    @cached_property
    def is_informative(self) -> Bool[np.ndarray, "node"]:
        return (self.states > 1) & [name not in self.isolated for name in self.names]

    @property
    def joinable(self) -> Bool[np.ndarray, "node node"]:
        """The pairs of different columns that are both informative."""
        return np.outer(self.is_informative, self.is_informative) & ~np.eye(self.nodes, dtype=bool)

    def with_rows(self, rows: Integer[np.ndarray, "kept"], weights: Any = None) -> "Table":
        """These rows, which may repeat, with new weights."""
        codes, masks, gaps = (
            None if part is None else part.take(rows, axis=1)
            for part in (self.codes, self.masks, self.gaps)
        )
        return replace(self, codes=cast(Any, codes), weights=weights, masks=masks, gaps=gaps)

    def subsample(self, size: int, rng: np.random.Generator, again: bool = False) -> "Table":
        """So many of the rows, each as likely as its weight. With `again`, with replacement."""
        if again:
            weights = rng.multinomial(size, self.row_weights / self.row_weights.sum())
        else:
            way: Any = "count" if self.weights is None else "marginals"
            weights = rng.multivariate_hypergeometric(self.row_weights, size, method=way)
        rows = np.flatnonzero(weights)
        return self.with_rows(rows, weights[rows] if weights.max() > 1 else None)

    def weights_for(self, child: int) -> Int64[np.ndarray, "row"]:
        """How many times each row counts toward a node's family."""
        return self.row_weights if self.masks is None else self.row_weights * self.masks[child]

    @cached_property
    def frequencies(self) -> list[Float64[np.ndarray, "state"]]:
        """For each node, the weight of each state over the rows that count toward its family."""
        shared = None if self.weights is None else self.weights.astype(np.float64)
        return [
            np.bincount(codes, shared if self.masks is None else self.weights_for(node), states)
            * 1.0
            for node, (codes, states) in enumerate(zip(self.codes, self.states, strict=True))
        ]

    def fingerprint(self) -> str:
        """A SHA-256 of the encoded content, the same whichever way the table was saved."""
        text = [[str(item) for item in items] for items in (self.names, *self.labels)]
        digest = hashlib.sha256(repr(text).encode())
        for part in (self.codes, self.weights, self.masks, self.gaps):
            if part is not None:
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def adjacency(self, edges: Iterable[Edge]) -> Bool[np.ndarray, "node node"]:
        names, graph = Names(self.names), np.zeros((self.nodes, self.nodes), bool)
        for parent, child in edges:
            graph[names.place(parent), names.place(child)] = True
        return graph

    def edges(self, graph: Bool[np.ndarray, "parent child"]) -> list[Edge]:
        """The arcs by name, in the order of the parents' columns and then the children's."""
        return [(self.names[u], self.names[v]) for u, v in np.argwhere(graph).tolist()]
