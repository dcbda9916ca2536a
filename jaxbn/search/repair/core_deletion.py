"""MIGA's repair: delete the core's arc of lowest MI until no core is left.

The core is what stays after stripping sources and sinks. An arc is in it at its turn exactly when
endless walks over arcs no weaker than itself arrive at its tail and leave from its head.
"""

import numpy as np
from jaxtyping import Integer

from jaxbn.search.repair.arcs import Arcs, Fate, Fates, Indices, strongest_first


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
