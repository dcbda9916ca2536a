"""Strongly connected components. Every cycle of a graph lies within one."""

import numpy as np
from jaxtyping import Integer
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components


def component_labels(
    tail: Integer[np.ndarray, "arc"], head: Integer[np.ndarray, "arc"], nodes: int
) -> Integer[np.ndarray, "node"]:
    # Sorted into rows by hand: SciPy's own conversion takes longer than the search.
    arcs = np.sort(tail << 32 | head)
    arcs = arcs[np.concatenate(([True], arcs[1:] != arcs[:-1]))]
    row_starts = np.cumsum(np.bincount((arcs >> 32) + 1, minlength=nodes + 1), dtype=np.int32)
    graph = csr_array((np.ones(len(arcs)), arcs.astype(np.int32), row_starts), (nodes, nodes))
    return connected_components(graph, connection="strong")[1]
