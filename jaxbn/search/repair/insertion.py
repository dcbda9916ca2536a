"""Insert arcs one at a time and see which close a cycle, in many separate knots at once."""

import numpy as np

from jaxbn.search.repair.arcs import Flags, Indices

_WORD = 64


def closes_cycle(knot: Indices, tail: Indices, head: Indices, insert_closers: bool) -> Flags:
    """Whether each arc's head already reaches its tail through the arcs listed before it.

    An arc that does is left out of later paths unless `insert_closers`. Knots share no node.
    """
    knot_of_node = np.full(1 + max(tail.max(), head.max()), knot.max() + 1)
    knot_of_node[tail] = knot_of_node[head] = knot
    number = _place_in_group(knot_of_node)
    # Knots of like size go together, so that many small ones are not padded to one large.
    size_class = np.frexp((np.bincount(knot_of_node) - 1) // _WORD)[1][knot]
    closes = np.empty(len(knot), bool)
    for size in np.flatnonzero(np.bincount(size_class)):
        part = np.flatnonzero(size_class == size)
        closes[part] = _in_lockstep(knot[part], number[tail[part]], number[head[part]], insert_closers)
    return closes


def _in_lockstep(knot: Indices, tail: Indices, head: Indices, insert_closers: bool) -> Flags:
    """Step k inserts the k-th arc of every knot into that knot's packed transitive closure."""
    step = _place_in_group(knot)
    order = np.argsort(step, kind="stable")
    _, knot = np.unique(knot[order], return_inverse=True)
    tail, head = tail[order], head[order]
    nodes = 1 + max(tail.max(), head.max())
    node = np.arange(nodes)
    word, bit = node // _WORD, np.uint64(1) << (node % _WORD).astype(np.uint64)
    # reach[k, :, x] is the set of nodes that x reaches in knot k, itself included.
    reach = np.zeros((knot.max() + 1, word[-1] + 1, nodes), np.uint64)
    reach[:, word, node] = bit

    closes = np.empty(len(knot), bool)
    stops = np.cumsum(np.bincount(step)).tolist()
    for now in map(slice, [0, *stops], stops):
        k, u, v = knot[now], tail[now], head[now]
        reaches_tail = reach[k, word[u]] & bit[u, None] != 0
        reaches_head = reach[k, word[v]] & bit[v, None] != 0
        closes[now] = closing = reaches_tail[np.arange(len(k)), v]
        gains = reaches_tail > reaches_head
        if not insert_closers:
            gains[closing] = False
        arc, x = np.divmod(np.flatnonzero(gains), nodes)
        k = k[arc]
        reach[k, :, x] |= reach[k, :, v[arc]]
    in_given_order = np.empty_like(closes)
    in_given_order[order] = closes
    return in_given_order


def _place_in_group(group: Indices) -> Indices:
    """For each item, how many before it are in its group."""
    order = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    place = np.empty(len(group), np.int64)
    place[order] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place
