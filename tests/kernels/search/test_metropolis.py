"""The proposals of CGASA, and their acceptance."""

import math

import jax.numpy as jnp
import numpy as np
import pytest

from builders import (
    MANY,
    NODES,
    UPPER,
    assert_rates,
    genome_of,
    joined,
)
from jaxbn_kernels._runtime.draws import key_for
from jaxbn_kernels.operators.selection import Best
from jaxbn_kernels.search.annealing import Chains, accept, cross_and_mutate


def test_pairs_swap_parent_sets_and_graphs_mutate_with_their_chances(x64):
    graphs, places = np.array([UPPER, UPPER.T] * (MANY // 2)), np.arange(MANY, dtype=np.int32)

    def varied(crossing, mutating):
        chances = np.full(MANY // 2, crossing), np.full(MANY, mutating)
        given = *map(jnp.array, (graphs, places)), genome_of(), *map(jnp.array, chances)
        return np.asarray(cross_and_mutate(key_for(0, 0), *given))

    children = varied(0.4, 0.0)
    swapped = (children == graphs.mT).all(1)
    assert (swapped ^ (children == graphs).all(1)).all()
    assert np.array_equal(swapped[::2], swapped[1::2])
    assert_rates(swapped, 0.2)
    assert_rates(swapped.any(1), 0.4 * (1 - 2**-NODES))
    changed = joined(varied(0.0, 0.3) ^ graphs).sum((1, 2)) // 2
    assert_rates(np.eye(2)[changed], [0.7, 0.3])


@pytest.mark.parametrize(
    ("change", "temperature"),
    [(-1, 2), (-6, 3), (-0.1, 0.05), (0, 0), (2, 1), (-1e-9, 0), (-np.inf, 9)],
)
def test_acceptance_follows_the_metropolis_rule(x64, change, temperature):
    old, scores = np.zeros((MANY, NODES, NODES), bool), np.full(MANY, -50.0)
    chains = Chains(old, scores, Best(UPPER, np.float64(-49)), np.int32(0), np.int32(0))
    offer = np.zeros(MANY, np.int32), jnp.array(~old), scores + change
    after = accept(key_for(0, 0), chains, *offer, float(temperature))
    taken = np.asarray(after.graphs).all((1, 2))
    assert_rates(taken, 1 if change >= 0 else temperature and math.exp(change / temperature))
    assert np.array_equal(after.scores, np.where(taken, scores + change, scores))
    assert int(after.accepted) == taken.sum()
    assert float(after.best.score) == max(-49, -50 + change)
