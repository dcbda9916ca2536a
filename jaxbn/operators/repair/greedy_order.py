"""The feedback arc heuristic of Eades, Lin and Smyth (1993), in all graphs at once.

Sources and sinks are set aside. Of the rest, the node with the most outgoing less incoming arcs
comes next in the order, so its incoming arcs point backward.
"""

import math
from itertools import count

import numpy as np
from jaxtyping import Float64

from jaxbn.operators.repair.arcs import Arcs, Fate, Fates, Indices, stable_order

_STAYS = np.iinfo(np.int64).max


class _Remainder:
    """The nodes that have no place yet, and their degrees among themselves."""

    def __init__(self, tail: Indices, head: Indices, lots: Float64[np.ndarray, "node"]) -> None:
        # Place 2v counts the arcs that leave v, and 2v + 1 those that arrive.
        far_ends = np.concatenate([2 * head + 1, 2 * tail])
        self._far_ends = far_ends[stable_order(np.concatenate([tail, head]))]
        self._degrees, self._lots = np.bincount(far_ends, minlength=2 * len(lots)), lots
        leaving, arriving = self._degrees.reshape(-1, 2).T
        self._sizes = leaving + arriving
        self._stops = self._sizes.cumsum()
        self.placed_in = np.where((leaving > 0) & (arriving > 0), _STAYS, 0)  # which round
        self.merit = np.where(self.placed_in > 0, leaving - arriving + lots, -np.inf)
        self.loose = np.flatnonzero((self._sizes > 0) & (self.placed_in == 0))

    def place(self, chosen: Indices, round_: int) -> None:
        """Take out these nodes and the loose ones. The new sources and sinks become loose."""
        self.placed_in[chosen], self.merit[chosen] = round_, -np.inf
        nodes = np.concatenate([self.loose, chosen])
        sizes = self._sizes[nodes]
        totals = sizes.cumsum()
        ends = self._far_ends[(self._stops[nodes] - totals).repeat(sizes) + np.arange(totals[-1])]
        ends = ends[self.placed_in[ends >> 1] == _STAYS]
        np.subtract.at(self._degrees, ends, 1)
        near = ends >> 1
        self.merit[near] = self._degrees[2 * near] - self._degrees[2 * near + 1] + self._lots[near]
        loose = near[self._degrees[ends] == 0]
        self.merit[loose] = turn = np.arange(len(loose))  # a node listed twice keeps one turn
        self.loose = loose[self.merit[loose] == turn]
        self.placed_in[self.loose], self.merit[self.loose] = round_, -np.inf


def delete_backward_arcs(rng: np.random.Generator, arcs: Arcs) -> Fates:
    graphs, nodes = 1 + int(arcs.graph.max()), 1 + int(max(arcs.parent.max(), arcs.child.max()))
    tail, head = arcs.ends()
    inner = _without_the_fringe(tail, head, graphs * nodes)
    tail, head = tail[inner], head[inner]
    left = _Remainder(tail, head, rng.random(graphs * nodes))  # lots settle ties
    was_chosen, required = np.zeros(graphs * nodes, bool), np.flatnonzero(arcs.required[inner])
    for round_ in count(1):
        merit = left.merit
        if len(required):
            merit = merit.copy()
            merit[head[required[left.placed_in[tail[required]] == _STAYS]]] = -np.inf
        idle = (np.bincount(left.loose // nodes, minlength=graphs) == 0).nonzero()[0]
        chosen = merit.reshape(graphs, nodes)[idle].argmax(1) + nodes * idle
        chosen = chosen[left.placed_in[chosen] == _STAYS]
        if len(chosen) + len(left.loose) == 0:
            break
        was_chosen[chosen] = True
        left.place(chosen, round_)
    fates = np.zeros(len(arcs.graph), np.int8)
    fates[inner[was_chosen[head] & (left.placed_in[head] <= left.placed_in[tail])]] = Fate.DELETE
    return fates


def _without_the_fringe(tail: Indices, head: Indices, nodes: int) -> Indices:
    """Most arcs hang on sources and sinks, and whole passes drop those more quickly."""
    arcs, before = np.arange(len(tail)), math.inf
    while len(arcs) < 0.85 * before:
        leaves, arrives = np.zeros((2, nodes), bool)
        leaves[tail] = arrives[head] = True
        stay, before = (arrives.take(tail) & leaves.take(head)).nonzero()[0], len(arcs)
        arcs, tail, head = arcs.take(stay), tail.take(stay), head.take(stay)
    return arcs
