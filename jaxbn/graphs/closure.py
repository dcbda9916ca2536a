"""A DAG that knows which nodes each node reaches, as arcs come and go."""

import numpy as np
from jaxtyping import Bool
from scipy.sparse import csgraph, csr_array


class Closure:
    def __init__(self, graph: Bool[np.ndarray, "node node"]) -> None:
        self.graph, self.reach = np.zeros((2, *graph.shape), bool)
        for parent, child in np.argwhere(graph).tolist():
            self.add(parent, child)

    def add(self, parent: int, child: int) -> None:
        """The child does not reach the parent."""
        self.graph[parent, child] = True
        below = self.reach[child].copy()
        below[child] = True
        self.reach[self.reach[:, parent].nonzero()] |= below
        self.reach[parent] |= below

    def remove(self, parent: int, child: int) -> None:
        self.graph[parent, child] = False
        above = np.append(np.flatnonzero(self.reach[:, parent]), parent)
        # A node reached more than any node below it did, so those come first.
        for node in above[np.count_nonzero(self.reach[above], axis=1).argsort()].tolist():
            children = self.graph[node]
            self.reach[node] = children | self.reach[children.nonzero()].any(0)


def descendants(graph: Bool[np.ndarray, "node node"]) -> Bool[np.ndarray, "node node"]:
    """For each node, itself and all that it reaches: the quicker way for a graph that stays."""
    return np.isfinite(csgraph.shortest_path(csr_array(graph), "D", unweighted=True))
