"""The graphs in a pool that come closest to its best one."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csgraph, csr_array

from jaxbn.scoring.members import arcs_of, graph_of
from jaxbn.search.orders.pool import LOWEST, Ids, Pool
from jaxbn.search.runners_up import KEPT, Met


def one_family_away(pool: Pool, best: Ids) -> Iterator[Met]:
    """The DAGs that lose least by giving one node another of its scored families."""
    child, graph = pool.members[:, 0], csr_array(graph_of(pool.members[best], pool.nodes))
    is_below = np.isfinite(csgraph.shortest_path(graph, "D", unweighted=True))
    family, parent = arcs_of(pool.members)
    losses = pool.scores[best][child] - pool.scores
    losses[family[is_below[child[family], parent]]] = 0
    ids = np.flatnonzero((losses > 0) & (pool.scores > LOWEST))
    for other in ids[losses[ids].argsort(kind="stable")[:KEPT]]:
        changed = np.where(np.arange(pool.nodes) == child[other], other, best)
        yield float(pool.totals(changed)), graph_of(pool.members[changed], pool.nodes).view
