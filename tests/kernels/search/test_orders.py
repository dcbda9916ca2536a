"""The kernel that anneals node orders."""

import itertools

import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import oracles
from builders import NODES, densities, random_dags, rngs
from jaxbn.graphs.families import graph_of, members_of
from jaxbn.search.memetic.candidates import candidate_sets
from jaxbn.search.memetic.recombination import orders_for
from jaxbn_kernels.search.orders import climb, move
from pools import ROOM, listed, random_orders, random_pool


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
