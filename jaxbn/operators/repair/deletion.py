"""The repairs that only delete arcs: MIGA's by mutual information, and CGASA's at random."""

import numpy as np
from jaxtyping import Integer

from jaxbn.operators.repair.arcs import (
    Arcs,
    Fate,
    Fates,
    Indices,
    cyclic_components,
    renumbered,
    strongest_first,
)
from jaxbn.operators.repair.insertion import closes_cycle


def delete_from_core(rng: np.random.Generator, arcs: Arcs) -> Fates:
    tail, head = arcs.ends()
    strength = np.empty(len(tail), np.int64)
    strength[strongest_first(rng, arcs.mi, arcs.required)] = np.arange(len(tail), 0, -1)
    arriving, leaving = _endless_walks(tail, head, strength), _endless_walks(head, tail, strength)
    deleted = (arriving[tail] >= strength) & (leaving[head] >= strength) & ~arcs.required
    return np.where(deleted, Fate.DELETE, Fate.KEEP).astype(np.int8)


def _endless_walks(tail: Indices, head: Indices, strength: Indices) -> Integer[np.ndarray, "node"]:
    """For each node, the weakest arc of the strongest endless walk that ends there, or 0."""
    bound = np.full(1 + max(tail.max(), head.max()), len(strength))
    while True:
        longer = np.zeros_like(bound)
        np.maximum.at(longer, head, np.minimum(strength, bound[tail]))
        if np.array_equal(longer, bound):
            return bound
        bound = longer


def delete_at_random(rng: np.random.Generator, arcs: Arcs) -> Fates:
    fates = np.zeros(len(arcs.graph), np.int8)
    tail, head = arcs.ends()
    component = cyclic_components(tail, head)
    tangled = np.flatnonzero(component >= 0)
    if len(tangled):
        order = tangled[strongest_first(rng, np.zeros(len(tangled)), arcs.required[tangled])]
        ends = renumbered(tail[order], head[order])
        fates[order[closes_cycle(component[order], *ends, insert_closers=True)]] = Fate.DELETE
    return fates
