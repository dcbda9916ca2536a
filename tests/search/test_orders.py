"""The pieces of the search over orders."""

import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracles
from builders import NODES, densities, random_dags, random_table, rngs, scorer_for
from jaxbn.data.table import Table
from jaxbn.graphs.families import graph_of, members_of, widened
from jaxbn.search.memetic.candidates import candidate_sets, count_wins
from jaxbn.search.memetic.dynamic_programming import best_of_all_orders
from jaxbn.search.memetic.pool import Pool
from jaxbn.search.memetic.probes import Probes
from jaxbn.search.memetic.recombination import absorb, orders_for, recombine
from jaxbn_kernels.search.orders import GAP, MOST_SETS, climb, move
from jaxbn_kernels.types import NOBODY

ROOM = 6


def random_pool(rng, density, graphs=20, required=None):
    """Whole-number scores that tend to rise with the parents, and the graphs they came from."""
    required = np.zeros((NODES, NODES), bool) if required is None else required
    pool, dags = Pool(members_of(required), rng), random_dags(rng, density, graphs) | required
    ids = np.array([pool.enlist(members_of(dag)) for dag in dags])
    sizes = (pool.members != NOBODY).sum(1)
    pool.set_scores(np.arange(len(pool)), rng.integers(1000, size=len(pool)) + 100.0 * sizes)
    return pool, ids


def listed(pool, ids=None):
    ids = range(len(pool)) if ids is None else ids
    return [([*pool.members[i][pool.members[i] != NOBODY].tolist()], pool.scores[i]) for i in ids]


def random_orders(rng):
    return GAP * rng.random((ROOM, NODES)).argsort(1).astype(np.int32)


def all_sets(pool):
    return candidate_sets(pool, np.ones(len(pool), np.int64), NODES)


@given(rngs, densities, st.integers(0, 40))
def test_each_node_chooses_its_best_family_under_the_final_order(x64, rng, density, steps):
    pool, _ = random_pool(rng, density)
    (sets, ids), temperatures = all_sets(pool), np.full((ROOM, NODES), 300, np.float32)
    seeds = rng.integers(2**32, size=ROOM, dtype=np.uint32)
    orders, choices = climb(sets, random_orders(rng), temperatures, seeds, ROOM, steps, 1)
    for order, choice in zip(np.asarray(orders), np.asarray(choices), strict=True):
        graph = ids[np.arange(NODES), choice]
        assert pool.totals(graph) == oracles.order_score(listed(pool), order)
        assert oracles.is_dag(graph_of(pool.members[graph], NODES))


@given(rngs, densities)
def test_one_search_at_a_time_equals_all_side_by_side(x64, rng, density):
    sets, _ = all_sets(random_pool(rng, density)[0])
    temperatures = (500 * rng.random((ROOM, NODES))).astype(np.float32)
    arguments = sets, random_orders(rng), temperatures, np.arange(ROOM, dtype=np.uint32), 5, 20
    for cpu_form, gpu_form in zip(climb(*arguments, 1), climb(*arguments, ROOM), strict=True):
        assert np.array_equal(cpu_form, gpu_form)


def test_cold_moves_climb_to_where_no_single_node_can_gain(x64):
    step, falls, optima = jax.jit(move), 0, 0
    for rng in map(np.random.default_rng, range(30)):
        pool, _ = random_pool(rng, 0.3)
        sets, families, order = all_sets(pool)[0], listed(pool), random_orders(rng)[0]
        scores = []
        for seed in rng.integers(2**32, size=60, dtype=np.uint32):
            order = np.asarray(step(sets, order, np.full(NODES, 2.0**-30), seed))
            scores.append(oracles.order_score(families, order))
        falls += (np.diff(scores) < 0).sum()
        optima += scores[-1] >= max(
            oracles.order_score(families, np.where(np.arange(NODES) == node, place, order))
            for node, place in itertools.product(range(NODES), [*(order - 0.5), *(order + 0.5)])
        )
    # Moves that are made together are checked for the usual ways of spoiling one another only.
    assert falls <= 18
    assert optima >= 29


@given(rngs, densities)
def test_no_temperature_turns_a_required_arc(x64, rng, density):
    required = random_dags(rng, 0.3, pop=1)[0]
    pool, _ = random_pool(rng, 0, required=required)
    for dag in random_dags(rng, density, 10) & ~required.T:
        ids = pool.enlist(members_of(dag | required))
        pool.set_scores(ids, 1000 * rng.random(NODES))
    orders = orders_for(pool, np.tile(pool.simplest, (ROOM, 1)), random_orders(rng))
    temperatures, seeds = np.full((ROOM, NODES), 1e12, np.float32), np.arange(ROOM, dtype=np.uint32)
    orders, _ = climb(all_sets(pool)[0], orders, temperatures, seeds, ROOM, 30, 1)
    parent, child = required.nonzero()
    assert (np.asarray(orders)[:, parent] < np.asarray(orders)[:, child]).all()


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
def test_recombination_takes_the_better_side_of_each_knot(rng, density):
    pool, ids = random_pool(rng, density / 2, graphs=8)
    mixed = recombine(pool, ids[:4], ids[4:])
    for child, own, other in zip(mixed, ids[:4], ids[4:], strict=True):
        union = graph_of(pool.members[np.append(own, other)], NODES)
        for knot in oracles.knots(union):
            better = other if pool.totals(other[knot]) > pool.totals(own[knot]) else own
            assert np.array_equal(child[knot], better[knot])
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
