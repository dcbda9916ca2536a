"""The loop that drives every method: its history, and the ways to stop it."""

import dataclasses
import itertools
import signal
import time

import jax
import numpy as np
import pytest

import jaxbn
from builders import (
    POP,
    QUICK,
    text_frame,
)
from jaxbn_kernels.scores.cache import store_and_total
from scripts.kernel_calls import intercepting

BASE = text_frame("base")
ASIA = jaxbn.load_network("asia").sample(900)


def test_the_history_and_the_score_agree():
    result = jaxbn.learn(ASIA, QUICK)
    history = result.history
    assert result.stop_reason == "generations"
    assert history.generation.tolist() == list(range(21))
    assert history.evaluations.tolist() == [POP * (1 + g) for g in range(21)]
    assert history.best_score.is_monotonic_increasing
    assert history.seconds.is_monotonic_increasing
    assert history.survivors[1:].between(1, POP // 2).all()
    assert history.best_score.iloc[-1] == result.score == jaxbn.score(ASIA, result.edges)


def test_a_callback_sees_each_generation_and_can_stop():
    seen = []

    def callback(generation):
        assert not jax.enable_x64.value
        seen.append(generation)
        return generation.number == 3

    result = jaxbn.learn(ASIA, QUICK, callback=callback)
    assert (result.stop_reason, len(result.history)) == ("callback", 4)
    assert (seen[-1].edges, seen[-1].best_score) == (result.edges, result.score)
    assert seen[0].population.shape == (POP, 8, 8)


def test_a_time_limit_ends_the_run():
    result = jaxbn.learn(ASIA, dataclasses.replace(QUICK, generations=10**9), time_limit=0.3)
    assert result.stop_reason == "time_limit"
    assert (result.history.seconds >= 0.3).tolist() == [False] * (len(result.history) - 1) + [True]


@pytest.mark.parametrize("calls_before", [0, 1, 12])
def test_ctrl_c_gives_the_best_graph_so_far(calls_before):
    calls = iter(range(100))

    def interrupt(_, program, *arguments):
        outcome = program(*arguments)
        if next(calls) == calls_before:
            raise KeyboardInterrupt
        return outcome

    with intercepting({"store_and_total": store_and_total}, interrupt):
        result = jaxbn.learn(ASIA, QUICK, required=[("asia", "tub")])
    assert (result.stop_reason, len(result.history)) == ("interrupted", max(1, calls_before))
    assert ("asia", "tub") in result.edges
    assert result.score == jaxbn.score(ASIA, result.edges) == result.history.best_score.max()


@pytest.mark.parametrize(("presses", "finished"), [(1, 4), (2, 3)])
def test_ctrl_c_waits_for_the_generation_unless_it_is_repeated(presses, finished):
    generation = iter(range(1, 100))

    def mutation(*arguments):
        for _ in range(presses if next(generation) == 3 else 0):
            signal.raise_signal(signal.SIGINT)
        return QUICK.mutation(*arguments)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    result = jaxbn.learn(ASIA, dataclasses.replace(QUICK, mutation=mutation))
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert (result.stop_reason, len(result.history)) == ("interrupted", finished)


def test_the_progress_bar_shows_the_best_score(capsys):
    result = jaxbn.learn(BASE, QUICK, progress=True, callback=lambda _: time.sleep(0.02))
    out, err = capsys.readouterr()
    assert out == ""
    assert f"best {result.score:.2f}" in err


@pytest.mark.parametrize(
    "method", [QUICK, jaxbn.Memetic(generations=9), jaxbn.CGASA(population=40, generations=3)]
)
def test_diversity_is_the_mean_distance_of_two_graphs(method):
    expected = []

    def measure(generation):
        pairs = list(itertools.combinations(generation.population, 2))
        expected.append(np.mean([(a != b).sum() for a, b in pairs]) if pairs else 0)

    assert jaxbn.learn(ASIA, method, callback=measure).history.diversity.tolist() == pytest.approx(
        expected
    )
    assert max(expected) > 0
