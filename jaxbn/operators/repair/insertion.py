"""Insert arcs one at a time and see which close a cycle, in many separate components at once."""

import numpy as np

from jaxbn.operators.repair.arcs import Flags, Indices, stable_order

_WORD = 64


def closes_cycle(component: Indices, tail: Indices, head: Indices, insert_closers: bool) -> Flags:
    """Whether each arc's head already reaches its tail through the arcs listed before it.

    An arc that does is left out of later paths unless `insert_closers`. Components share no node.
    """
    if len(component) == 0:
        return np.zeros(0, bool)
    component_of_node = np.full(1 + max(tail.max(), head.max()), component.max() + 1)
    component_of_node[tail] = component_of_node[head] = component
    number = _place_in_group(component_of_node)
    # Components of like size go together, so that many small ones are not padded to one large.
    size_class = np.frexp((np.bincount(component_of_node) - 1) // _WORD)[1][component]
    closes = np.empty(len(component), bool)
    for size in np.flatnonzero(np.bincount(size_class)):
        part = np.flatnonzero(size_class == size)
        closes[part] = _in_lockstep(
            component[part], number[tail[part]], number[head[part]], insert_closers
        )
    return closes


def _in_lockstep(component: Indices, tail: Indices, head: Indices, insert_closers: bool) -> Flags:
    """Step k inserts the k-th arc of every component into its packed transitive closure."""
    step = _place_in_group(component)
    order = stable_order(step)
    component = (np.cumsum(np.bincount(component) > 0) - 1)[component[order]]
    ends = np.stack([tail, head])[:, order]
    node = np.arange(ends.max() + 1)
    word, bit = node // _WORD, np.uint64(1) << (node % _WORD).astype(np.uint64)
    # reach[k, :, x] is the set of nodes that x reaches in component k, itself included.
    reach = np.zeros((component.max() + 1, word[-1] + 1, len(node)), np.uint64)
    reach[:, word, node] = bit
    rows, row_of_end = reach.reshape(-1, len(node)), component * reach.shape[1] + word[ends]
    bit_of_end, place = bit[ends, None], np.arange(len(reach))

    closes = np.empty(len(component), bool)
    stops = np.cumsum(np.bincount(step)).tolist()
    for now in map(slice, [0, *stops], stops):
        k, v = component[now], ends[1, now]
        reaches_tail, reaches_head = rows.take(row_of_end[:, now], 0) & bit_of_end[:, now] != 0
        closes[order[now]] = closing = reaches_tail[place[: len(k)], v]
        gains = reaches_tail > reaches_head
        if not insert_closers:
            gains[closing] = False
        gainers = gains.ravel().nonzero()[0]
        arc = gainers // len(node)
        reach[k.take(arc), :, gainers - arc * len(node)] |= reach[k, :, v].take(arc, 0)
    return closes


def _place_in_group(group: Indices) -> Indices:
    """For each item, how many before it are in its group."""
    order = stable_order(group)
    sizes = np.bincount(group)
    place = np.empty(len(group), np.int64)
    place[order] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place
