"""CGASA, GASA and SA: their temperatures and their settings."""

import json
import pickle

import numpy as np
import optax
import pytest

import jaxbn
import oracles
from builders import (
    POP,
    table_of,
    text_frame,
)
from jaxbn import CGASA, GASA, SA
from jaxbn import operators as op

BASE = text_frame("base")
ASIA = jaxbn.load_network("asia").sample(900)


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
