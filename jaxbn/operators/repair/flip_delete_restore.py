"""DM-GABN's repair.

Neither a deletion nor a flip within a strongly connected component puts another arc on a
cycle. So the paper's loop visits arcs once, weakest first, and splits into steps that batch well.
"""

import numpy as np

from jaxbn.operators.repair.arcs import (
    Arcs,
    Fate,
    Fates,
    Flags,
    Indices,
    cyclic_components,
    renumbered,
    strongest_first,
)
from jaxbn.operators.repair.insertion import closes_cycle


def flip_delete_restore(rng: np.random.Generator, arcs: Arcs, flip_threshold: float) -> Fates:
    fates = np.zeros(len(arcs.graph), np.int8)
    tail, head = arcs.ends()
    component = cyclic_components(tail, head)
    ranked = np.flatnonzero(component >= 0)
    if len(ranked) == 0:
        return fates
    ranked = ranked[strongest_first(rng, arcs.nmi[ranked], arcs.required[ranked])]
    arcs, component = Arcs(*(column[ranked] for column in arcs)), component[ranked]
    tail, head = renumbered(tail[ranked], head[ranked])

    # The weakest arc of a cycle is still on it when its turn comes.
    weakest_of_a_cycle = closes_cycle(component, tail, head, insert_closers=True)
    strong = arcs.required | (arcs.nmi >= flip_threshold)
    fate, stuck = _flip_strong_arcs(arcs, tail, head, strong, weakest_of_a_cycle)
    # Where flipping fails, the graph starts again as it came in, and only deletes.
    deleted = weakest_of_a_cycle & (~strong | stuck[arcs.graph])
    fate[stuck[arcs.graph]] = Fate.KEEP
    fate[deleted] = Fate.DELETE
    fate[_restorable(component, tail, head, fate)] = Fate.KEEP
    fates[ranked] = fate
    return fates


def _restorable(component: Indices, tail: Indices, head: Indices, fate: Fates) -> Indices:
    """The deleted arcs that close no cycle when they go back in, strongest first."""
    flipped, deleted = fate == Fate.FLIP, fate == Fate.DELETE
    tail, head = np.where(flipped, head, tail), np.where(flipped, tail, head)
    # A deleted arc can only return if another change in its component broke the same cycles.
    hopeful = (np.bincount(component, deleted) > 0) & (
        np.bincount(component, deleted | flipped) > 1
    )
    order = np.concatenate(
        [np.flatnonzero(hopeful[component] & part) for part in (~deleted, deleted)]
    )
    blocked = closes_cycle(component[order], tail[order], head[order], insert_closers=False)
    return order[deleted[order] & ~blocked]


def _flip_strong_arcs(
    arcs: Arcs, tail: Indices, head: Indices, strong: Flags, weakest_of_a_cycle: Flags
) -> tuple[Fates, Flags]:
    """Each round takes every component's weakest untried arc. Also tells which graphs are stuck."""
    fate = np.zeros(len(tail), np.int8)
    stuck = np.zeros(arcs.graph.max() + 1, bool)
    # These are sure to be flipped, and for good: a cycle among them spares us the rounds.
    sure = np.flatnonzero(weakest_of_a_cycle & strong & arcs.reversible)
    stuck[arcs.graph[sure[cyclic_components(tail[sure], head[sure]) >= 0]]] = True

    tail, head = tail.copy(), head.copy()
    live = np.flatnonzero(strong)
    while len(live := live[~stuck[arcs.graph[live]] & (fate[live] != Fate.DELETE)]):
        component = cyclic_components(tail[live], head[live])
        live, component = live[component >= 0], component[component >= 0]
        untried = (fate[live] == Fate.KEEP) & ~arcs.required[live]
        weakest = np.full(component.max(initial=0) + 1, -1)
        np.maximum.at(weakest, component[untried], live[untried])
        stuck[arcs.graph[live[weakest[component] < 0]]] = True
        chosen = weakest[weakest >= 0]
        fate[chosen] = np.where(arcs.reversible[chosen], Fate.FLIP, Fate.DELETE)
        tail[chosen], head[chosen] = head[chosen], tail[chosen]
    return fate, stuck
