"""CGASA, GASA and SA: their rates, their acceptance and their temperature."""

import json
import math
import pickle

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given

import jaxbn
import oracles
from builders import (
    MANY,
    NODES,
    POP,
    UPPER,
    assert_rates,
    genome_of,
    joined,
    rngs,
    table_of,
    text_frame,
)
from jaxbn import CGASA, GASA, SA
from jaxbn import operators as op
from jaxbn_kernels._runtime.draws import key_for
from jaxbn_kernels.operators.rates import standings
from jaxbn_kernels.operators.selection import Best
from jaxbn_kernels.search.annealing import Chains, accept, cross_and_mutate

BASE = text_frame("base")
ASIA = jaxbn.load_network("asia").sample(900)


def rates_at(rate, fitness, centre=0.5, mean=0.5, span=1.0):
    standing = op.Standing(np.full(MANY, fitness), np.full(MANY, centre), *np.array([mean, span]))
    return np.asarray(rate(key_for(0, 0), standing))


@pytest.mark.parametrize(("rate", "top"), [(CGASA.crossover_rate, 1), (CGASA.mutation_rate, 0.6)])
def test_the_three_ranges_of_the_cloud_rates(x64, rate, top):
    assert set(rates_at(rate, 0.49)) == {top}
    assert set(rates_at(rate, 0.951)) == set(rates_at(rate, 0.96, mean=0.99)) == {0.2}
    for fitness in (0.6, 0.95):
        deviations = (fitness - 0.5) / np.sqrt(-2 * np.log(rates_at(rate, fitness) / top))
        assert deviations.mean() == pytest.approx(1 / 3, rel=0.005)
        assert deviations.std() == pytest.approx(1 / 30, rel=0.03)


def test_the_floor_can_be_switched_off(x64):
    plain = op.CloudRate(peak=0.8, unfit=0.3, floor=None, fuzz=0)
    np.testing.assert_allclose(rates_at(plain, 1.0), 0.8 * math.exp(-9 / 8))
    assert set(rates_at(plain, 0.96, mean=0.99)) == {0.3}
    assert set(rates_at(plain, 1.0, centre=1.0, mean=1.0, span=0.0)) == {0.8}


def test_linear_rates_fall_to_zero_unless_the_population_is_flat(x64):
    found = [rates_at(op.LinearRate(0.8, 0.3), fitness)[0] for fitness in (0.4, 0.5, 0.75, 1.0)]
    assert found == pytest.approx([0.3, 0.8, 0.4, 0])
    assert set(rates_at(GASA.mutation_rate, 1.0, mean=1.0, span=0.0)) == {0.6}


@given(rngs)
def test_a_pair_stands_by_its_better_graph(x64, rng):
    scores, places = rng.normal(size=POP), rng.integers(POP, size=POP, dtype=np.int32)
    fit = (scores - scores.min()) / np.ptp(scores)
    a, b = fit[places[::2]], fit[places[1::2]]
    expected = np.maximum(a, b), (a + b) / 2, fit.mean(), 1, fit[places], fit.mean(), fit.mean(), 1
    pairs, singles = standings(scores, places)
    for found, wanted in zip((*pairs, *singles), expected, strict=True):
        np.testing.assert_allclose(found, wanted)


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


def test_a_chain_at_one_temperature_visits_dags_by_their_scores():
    frame, seen = BASE[["rain", "hose", "wet"]], []
    method = SA(population=POP, generations=150, moves=10, schedule=lambda _: 6.0)
    jaxbn.learn(frame, method, callback=lambda one: seen.extend(one.population))
    graphs, visits = np.unique(seen[10 * POP :], axis=0, return_counts=True)
    weights = np.exp([oracles.bic(table_of(frame), graph) / 6 for graph in graphs])
    assert len(graphs) == 25
    np.testing.assert_allclose(visits / visits.sum(), weights / weights.sum(), atol=0.015)


@pytest.mark.parametrize("kind", [CGASA, SA])
def test_the_temperature_follows_any_optax_schedule(kind):
    schedule = optax.linear_schedule(8, -4, 3)
    method = kind(population=POP, generations=8, chain_length=2, schedule=schedule)
    temperatures = jaxbn.learn(ASIA, method).history.temperature
    assert temperatures.tolist() == pytest.approx([8, 8, 8, 4, 4, 0, 0, 0, 0], abs=1e-6)


def test_the_default_temperature_falls_geometrically_from_the_first_spread():
    first = []
    method = CGASA(population=POP, generations=30, chain_length=10)
    result = jaxbn.learn(ASIA, method, callback=lambda one: first.append(one.population))
    spread = np.ptp(
        np.quantile([oracles.bic(table_of(ASIA), graph) for graph in first[0]], [0.25, 0.75])
    )
    expected = np.geomspace(spread, 0.1, 3).repeat(10)
    assert result.history.temperature[1:].tolist() == pytest.approx(expected, rel=1e-5)


def test_sizes_that_are_left_open_follow_the_width():
    assert CGASA().sized_for(16) == CGASA(population=2000, generations=100)
    assert GASA(generations=0).sized_for(17) == GASA(population=400, generations=0)
    assert SA().sized_for(17) == SA(moves=400, generations=200)
    result = jaxbn.learn(BASE, CGASA(population=POP))
    assert result.settings["generations"] == len(result.history) - 1 == 100


def test_a_schedule_is_recorded_and_can_be_sent_to_another_process(tmp_path):
    method = CGASA(
        population=POP, generations=1, schedule=op.Schedule.of("linear_schedule", 5, 1, 9)
    )
    assert pickle.loads(pickle.dumps(method)) == method
    jaxbn.learn(BASE, method).save(tmp_path / "result.json")
    assert json.loads((tmp_path / "result.json").read_text())["settings"]["schedule"] == {
        "name": "Schedule",
        "function": "linear_schedule",
        "arguments": {"init_value": 5, "end_value": 1, "transition_steps": 9},
    }


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CGASA(schedule=20), "schedule must be a function"),
        (lambda: SA(schedule=op.Roulette()), "schedule must be a function"),
        (lambda: SA(schedule=lambda _: -1), "finite temperature"),
        (lambda: CGASA(population=3), "must be even"),
        (lambda: GASA(mutation_rate=0.1), "like CloudRate"),
        (lambda: op.CloudRate(floor=2), "floor must be"),
        (lambda: op.Schedule("liner_schedule"), "did you mean 'linear_schedule'"),
        (lambda: op.Schedule("linear_schedule", {"init_value": 1}), "end_value"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(jaxbn.InputError, match=message):
        make()
