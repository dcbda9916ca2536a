"""The pool of families, and what is chosen and mixed from it."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracles
from builders import NODES, densities, random_table, rngs, scorer_for
from jaxbn.data.table import Table
from jaxbn.graphs.families import graph_of, widened
from jaxbn.search.memetic.candidates import candidate_sets, count_wins
from jaxbn.search.memetic.dynamic_programming import best_of_all_orders
from jaxbn.search.memetic.probes import Probes
from jaxbn.search.memetic.recombination import absorb, orders_for, recombine
from jaxbn_kernels.search.orders import MOST_SETS
from pools import ROOM, listed, random_orders, random_pool


@given(rngs, densities, st.integers(2, NODES))
def test_candidate_sets_describe_their_families(rng, density, width):
    pool, _ = random_pool(rng, density, graphs=300)
    merit = rng.integers(5, size=len(pool))
    merit[pool.simplest] = 9
    sets, ids = candidate_sets(pool, merit, width)
    for node in range(NODES):
        size = (sets.scores[node] >= 0).sum()
        assert 1 <= size <= MOST_SETS
        assert node in ids[node, :size]
        assert merit[ids[node, :size]].all()
        assert (np.diff(sets.scores[node]) <= 0).all()
        for place, (family, score) in enumerate(listed(pool, ids[node, :size])):
            held = sets.parents[node][sets.holders[node] >> np.uint64(place) & 1 == 1]
            assert (family, score) == ([node, *sorted(held)], sets.scores[node, place])


@given(rngs, densities)
def test_every_trial_has_one_winner_and_a_worse_superset_never_wins(rng, density):
    pool, _ = random_pool(rng, density)
    wins = count_wins(pool, random_orders(rng), rng)
    assert np.bincount(pool.members[:, 0], wins).tolist() == [64 * ROOM] * NODES
    for (family, score), won in zip(listed(pool), wins, strict=True):
        beaten = any(
            other[0] == family[0] and set(other) < set(family) and better > score
            for other, better in listed(pool)
        )
        assert not (beaten and won)


@given(rngs, densities)
def test_recombination_takes_the_better_side_of_each_component(rng, density):
    pool, ids = random_pool(rng, density / 2, graphs=8)
    mixed = recombine(pool, ids[:4], ids[4:])
    for child, own, other in zip(mixed, ids[:4], ids[4:], strict=True):
        union = graph_of(pool.members[np.append(own, other)], NODES)
        for component in oracles.components(union):
            better = other if pool.totals(other[component]) > pool.totals(own[component]) else own
            assert np.array_equal(child[component], better[component])
        assert oracles.is_dag(graph_of(pool.members[child], NODES))
    best = absorb(pool, ids[0], ids[1:])
    assert pool.totals(best) >= pool.totals(ids).max()
    assert oracles.is_dag(graph_of(pool.members[best], NODES))


@given(rngs, densities)
def test_the_best_of_all_orders_is_the_pools_optimum(rng, density):
    pool, _ = random_pool(rng, density)
    known = {(child, frozenset(parents)): score for (child, *parents), score in listed(pool)}
    graph = best_of_all_orders(pool, rng)
    assert pool.totals(graph) == oracles.optimum(NODES, lambda *key: known.get(key, -np.inf))
    assert oracles.is_dag(graph_of(pool.members[graph], NODES))


@given(rngs, densities)
def test_an_order_fits_its_graph_and_stays_if_it_did(rng, density):
    pool, ids = random_pool(rng, density, graphs=ROOM)
    orders = orders_for(pool, ids, random_orders(rng))
    for graph, order in zip(ids, orders, strict=True):
        parent, child = graph_of(pool.members[graph], NODES).nonzero()
        assert (order[parent] < order[child]).all()
    assert np.array_equal(orders_for(pool, ids, orders), orders)


@given(rngs, densities)
def test_shrinking_keeps_what_is_needed_under_new_ids(rng, density):
    pool, ids = random_pool(rng, density)
    before = listed(pool, ids[0])
    new_id = pool.shrink(2, ids[0])
    assert len(pool) <= 4 * NODES
    assert listed(pool, new_id[ids[0]]) == before
    assert np.array_equal(pool.enlist(widened(pool.members, 9)), np.arange(len(pool)))
    assert [family for family, _ in listed(pool, pool.simplest)] == [[v] for v in range(NODES)]


@pytest.mark.parametrize(("nodes", "states"), [(3, 2), (53, 3), (54, 10), (350, 2)])
def test_every_pair_is_probed_within_a_default_run(nodes, states):
    table = Table(range(nodes), [range(states)] * nodes, np.zeros((nodes, 99), int))
    batches = [
        probe.families
        for probe in iter(Probes(scorer_for(table), np.random.default_rng(0)).next, None)
    ]
    pairs = {frozenset(pair) for batch in batches for pair in batch.tolist()}
    assert len(batches) <= 12
    assert pairs == set(map(frozenset, itertools.combinations(range(nodes), 2)))


def test_a_table_of_constants_has_nothing_to_probe():
    table = random_table(np.random.default_rng(0), most_states=1)
    assert Probes(scorer_for(table), np.random.default_rng(0)).next() is None
