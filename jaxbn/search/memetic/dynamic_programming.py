"""The best graph that a pool holds, for tables so narrow that every order can be weighed."""

import numpy as np

from jaxbn.graphs.families import arcs_of
from jaxbn.search.memetic.pool import Ids, Pool

MOST_NODES = 12


def best_of_all_orders(pool: Pool, rng: np.random.Generator) -> Ids:
    """Dynamic programming over sets of nodes, each of which is the bits of a number."""
    nodes, ranked = pool.nodes, pool.ranked()
    family, parent = arcs_of(pool.members[ranked])
    parents = np.bincount(family, 2.0**parent, len(ranked)).astype(np.int64)
    # For each child and set, the rank of its best family within the set.
    rank = np.full((nodes, 1 << nodes), len(ranked))
    rank[pool.members[ranked, 0], parents] = np.arange(len(ranked))
    for node in range(nodes):
        halves = rank.reshape(nodes, -1, 2, 1 << node)
        halves[:, :, 1] = halves.min(2)
    scores = np.append(pool.scores[ranked], -np.inf)[rank]

    sets, tried = np.arange(1 << nodes), rng.permutation(nodes)[:, None]  # ties fall at random
    total, last = np.where(sets == 0, 0.0, -np.inf), np.zeros_like(sets)
    for size in range(1, nodes + 1):
        layer = sets[np.bitwise_count(sets) == size]
        before = layer ^ (1 << tried)  # a larger set, if the node is not in this one: no total yet
        options = total[before] + scores[tried, before]
        total[layer], last[layer] = options.max(0), tried[options.argmax(0), 0]

    graph, left = np.empty(nodes, np.int64), sets[-1]
    while left:
        child = last[left]
        left ^= 1 << child
        graph[child] = ranked[rank[child, left]]
    return graph
