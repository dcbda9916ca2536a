"""The graphs in a pool that come closest to its best one."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jaxbn.graphs.closure import descendants
from jaxbn.scoring.members import arcs_of, graph_of
from jaxbn.search.orders.pool import LOWEST, Ids, Pool
from jaxbn.search.runners_up import KEPT, Met


def one_family_away(pool: Pool, best: Ids) -> Iterator[Met]:
    """The DAGs that lose least by giving one node another of its scored families."""
    child, is_below = pool.members[:, 0], descendants(graph_of(pool.members[best], pool.nodes))
    family, parent = arcs_of(pool.members)
    losses = pool.scores[best][child] - pool.scores
    losses[family[is_below[child[family], parent]]] = 0
    ids = np.flatnonzero((losses > 0) & (pool.scores > LOWEST))
    for other in ids[losses[ids].argsort(kind="stable")[:KEPT]]:
        changed = np.where(np.arange(pool.nodes) == child[other], other, best)
        yield float(pool.totals(changed)), partial(graph_of, pool.members[changed], pool.nodes)
