"""Whole runs from Python."""

import dataclasses
import json
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
import oracles
from builders import (
    BASE_BIC,
    BASE_EDGES,
    INPUTS,
    NODES,
    POP,
    QUICK,
    SHARED,
    frame_of,
    random_dags,
    random_table,
    rngs,
    text_frame,
)
from jaxbn import DMGABN, MIGA
from jaxbn import operators as op
from jaxbn._runtime.clock import Clock
from jaxbn.search.evolutionary import evolution
from jaxbn_kernels.scores.cache import store_and_total
from kernel_calls import intercepting

BASE = text_frame("base")
ASIA = jaxbn.load_network("asia").sample(900)
METHODS = [QUICK, MIGA(population=POP, generations=20)]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


@each_method
@pytest.mark.parametrize(
    ("options", "bic", "edges"),
    [
        ({}, BASE_BIC, BASE_EDGES),
        ({"required": [], "forbidden": []}, BASE_BIC, BASE_EDGES),
        ({"forbidden": [("rain", "wet")]}, -210.112664, {("wet", "rain")}),
        ({"required": [("coin", "wet")]}, -212.303677, {("coin", "wet"), ("wet", "rain")}),
        ({"max_parents": 1}, -210.112664, set()),
        ({"max_parents": 0}, -225.565859, set()),
        ({"max_parents": 10**6}, BASE_BIC, BASE_EDGES),
    ],
)
def test_the_optimum_under_constraints(method, options, bic, edges):
    result = jaxbn.learn(BASE, method, **options)
    assert result.score == pytest.approx(bic, abs=1e-6)
    assert edges <= set(result.edges)


@pytest.mark.parametrize(
    ("name", "bic", "arcs"),
    [
        ("constant_column", BASE_BIC, 2),
        ("integer_codes", BASE_BIC, 2),
        ("float_codes", BASE_BIC, 2),
        ("na_as_state", BASE_BIC, 2),
        ("non_ascii_names", BASE_BIC, 2),
        ("bif_breaking_names", BASE_BIC, 2),
        ("one_column", -52.637496, 0),
        ("identical_columns", -36.948086, 2),
        ("independent", -127.017921, 0),
    ],
)
@pytest.mark.filterwarnings("ignore:kept as a state")
def test_awkward_tables(name, bic, arcs):
    result = jaxbn.learn(INPUTS / f"{name}.csv", QUICK)
    assert (result.score, len(result.edges)) == (pytest.approx(bic, abs=1e-6), arcs)
    model = result.to_pgmpy()
    assert model.check_model()
    assert list(model.nodes) == result.nodes == list(text_frame(name))


def test_a_column_of_300_states():
    with pytest.warns(jaxbn.JaxbnWarning, match="many numbers in 'code' are read as labels"):
        result = jaxbn.learn(INPUTS / "many_states.csv", QUICK)
    assert (result.score, result.edges) == (pytest.approx(-4631.938879), [])


def test_an_identifier_stays_alone():
    with pytest.warns(jaxbn.JaxbnWarning, match="'id'"):
        result = jaxbn.learn(INPUTS / "id_column.csv", QUICK)
    assert (result.score, set(result.edges)) == (pytest.approx(-731.862356), BASE_EDGES)


def test_arrays_are_named_by_position():
    result = jaxbn.learn(BASE.to_numpy(), QUICK)
    assert {(BASE.columns[u], BASE.columns[v]) for u, v in result.edges} == BASE_EDGES
    assert result.to_pgmpy().check_model()


@each_method
@settings(max_examples=20)
@given(rngs, st.integers(1, 4))
def test_constraints_hold_after_every_operator(method, rng, cap):
    table, required = random_table(rng, most_states=3), random_dags(rng, 0.15, 1)[0]
    required &= required.cumsum(0) <= cap
    forbidden = (rng.random((NODES, NODES)) < 0.3) & ~required

    def check(graphs):
        graphs = np.asarray(graphs)
        assert graphs[:, required].all()
        assert not graphs[:, forbidden].any()
        assert graphs.sum(1).max() <= cap

    def mutation(key, graphs, genome):
        check(graphs)
        return method.mutation(key, graphs, genome)

    def repair(rng, arcs):
        graphs = np.zeros((arcs.graph.max() + 1, NODES, NODES), bool)
        graphs[arcs.graph, arcs.parent, arcs.child] = True
        check(graphs)
        assert not any(map(oracles.is_dag, graphs))
        return method.repair(rng, arcs)

    def callback(generation):
        check(generation.population)
        assert all(map(oracles.is_dag, generation.population))

    result = jaxbn.learn(
        frame_of(table),
        dataclasses.replace(method, generations=4, mutation=mutation, repair=repair),
        max_parents=cap,
        required=table.edges(required),
        forbidden=table.edges(forbidden),
        callback=callback,
    )
    check(table.adjacency(result.edges)[None])
    assert result.score == pytest.approx(oracles.bic(table, table.adjacency(result.edges)))


def test_a_seed_gives_one_result_whatever_the_rows_order_or_the_labels():
    first = jaxbn.learn(ASIA, QUICK, seed=5)
    relabelled = ASIA.sample(frac=1, random_state=0).astype(str).replace({"yes": "a"})
    again, other = jaxbn.learn(relabelled, QUICK, seed=5), jaxbn.learn(ASIA, QUICK, seed=6)
    assert (again.edges, again.score) == (first.edges, first.score)
    assert again.history.mean_score.equals(first.history.mean_score)
    assert not other.history.mean_score.equals(first.history.mean_score)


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


def test_a_flat_population_skips_selection():
    def always_join(key, graphs, genome):
        return graphs.at[:, 0, 1].set(True).at[:, 1, 0].set(False)

    method = dataclasses.replace(QUICK, generations=3, mutation=always_join)
    history = jaxbn.learn(BASE[["rain", "wet"]], method).history
    # Elitism takes one place in each generation; selection would have taken half.
    assert history.survivors[1] <= POP // 2
    assert history.survivors[2:].tolist() == [POP - 1] * 2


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


def test_runs_in_threads_give_the_same_results():
    def run(seed):
        return jaxbn.learn(ASIA, QUICK, seed=seed).history.mean_score.tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(4))) == list(map(run, range(4)))


def test_the_progress_bar_shows_the_best_score(capsys):
    result = jaxbn.learn(BASE, QUICK, progress=True, callback=lambda _: time.sleep(0.02))
    out, err = capsys.readouterr()
    assert out == ""
    assert f"best {result.score:.2f}" in err


def test_swapping_every_operator_turns_miga_into_dm_gabn():
    swapped = dataclasses.replace(
        METHODS[1],
        repair=op.FlipDeleteRestore(),
        selection=op.AgeCull(),
        crossover=op.RareArcCrossover(),
        mutation=op.OneLocusMutation(),
    )
    means = [jaxbn.learn(ASIA, m).history.mean_score for m in (swapped, *METHODS)]
    assert means[0].equals(means[1])
    assert not means[0].equals(means[2])


def test_required_parents_may_pass_the_methods_own_cap():
    frame = text_frame("wide").iloc[:, :12]
    required = [(parent, "v0") for parent in frame.columns[1:10]]
    result = jaxbn.learn(frame, QUICK, required=required)
    assert {edge for edge in result.edges if edge[1] == "v0"} == set(required)
    assert result.score == jaxbn.score(frame, result.edges)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("rain", "wet"), ("wet", "rain")]}, "required form a cycle"),
        ({"required": [("wet", "wet")]}, "cycle: wet -> wet"),
        ({"forbidden": [("rian", "wet")]}, "unknown column 'rian'; did you mean 'rain'"),
        ({"required": [("rain", "wet")], "forbidden": [("rain", "wet")]}, "rain -> wet is both"),
        ({"required": BASE_EDGES, "max_parents": 1}, "parents of 'wet' that are required"),
        ({"required": ("rain", "wet")}, "must be a (parent, child) pair"),
        ({"max_parents": -1}, "max_parents must be at least 0"),
        ({"max_parents": 1.5}, "max_parents must be a whole number"),
        ({"time_limit": float("nan")}, "time_limit must be at least 0"),
        ({"seed": -1}, "seed must be"),
        ({"method": "dmgabn"}, "did you mean 'dm-gabn'"),
        ({"method": DMGABN}, "settings such as DMGABN()"),
        ({"score": "mdl"}, "unknown score 'mdl'"),
        ({"device": "tpu"}, "unknown device"),
        ({"callback": 3}, "callback must be a function"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(jaxbn.InputError, match=re.escape(message)):
        jaxbn.learn(BASE, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: DMGABN(population=7),
        lambda: DMGABN(generations=-1),
        lambda: DMGABN(test_level=2),
        lambda: DMGABN(repair="flip"),
        lambda: MIGA(selection=op.AgeCull),
        lambda: op.AgeCull(min_lifespan=4, max_lifespan=3),
        lambda: op.Tournament(0),
        lambda: DMGABN(selection=op.OrderRepair()),
        lambda: DMGABN(repair_children="no"),
        lambda: jaxbn.MMHC(most_given=-1),
        lambda: jaxbn.Exact(search="memetic"),
    ],
)
def test_settings_are_checked_when_they_are_made(make):
    with pytest.raises(jaxbn.InputError, match="must be"):
        make()


def test_a_population_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(evolution, "MOST_POPULATION_BYTES", 1000)
    with pytest.raises(jaxbn.InputError, match="smaller population"):
        jaxbn.learn(BASE, "dm-gabn")


def test_fitted_tables_equal_pgmpys():
    from pgmpy.models import DiscreteBayesianNetwork

    result = jaxbn.learn(BASE, QUICK)
    theirs = DiscreteBayesianNetwork(result.edges).fit(BASE.astype(object))
    for node in theirs.nodes:
        assert result.to_pgmpy(prior_rows=0).get_cpds(node) == theirs.get_cpds(node)
    counts = BASE.rain.value_counts().sort_index().to_numpy()
    np.testing.assert_allclose(result.to_pgmpy().get_cpds("rain").values, (counts + 0.5) / 81)


def test_a_table_too_large_to_fit_is_refused():
    frame = text_frame("wide").iloc[:, :32]
    required = [(parent, "v0") for parent in frame.columns[1:]]
    result = jaxbn.learn(frame, QUICK, required=required, max_parents=31, time_limit=0)
    with pytest.raises(jaxbn.InputError, match="'v0' would have 4,294,967,296 cells"):
        result.to_pgmpy()


def test_a_saved_result_repeats_its_run(tmp_path):
    options = {"max_parents": np.int64(2), "forbidden": [("smoke", "lung")]}
    jaxbn.learn(ASIA, QUICK, seed=np.int64(3), **options).save(tmp_path / "result.json")
    saved = json.loads((tmp_path / "result.json").read_text())
    rebuilt = {
        role: getattr(op, value.pop("name"))(**value) if isinstance(value, dict) else value
        for role, value in saved["settings"].items()
    }
    again = jaxbn.learn(
        ASIA, DMGABN(**rebuilt), saved["score_name"], saved["seed"], **saved["options"]
    )
    assert (saved["edges"], saved["score"]) == ([list(edge) for edge in again.edges], again.score)
    assert saved["data"]["sha256"] == again.data["sha256"]
    assert pd.DataFrame(saved["history"]).mean_score.equals(again.history.mean_score)


@pytest.mark.parametrize("name", ["mushroom", "plants_test"])
def test_real_tables_score_as_the_referee_says(referee, name):
    path = SHARED / "data" / f"{name}.csv.gz"
    result = jaxbn.learn(path, "dm-gabn", keep_values="?")
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert result.score == pytest.approx(referee.bic(frame, result.edges), rel=1e-12)
    assert len(result.edges) >= frame.shape[1]


def test_compiling_in_several_threads_counts_once():
    clock = Clock(None)
    for span in ((2, 3), (1, 4), (6, 8), (3.5, 5), (7, 7.5)):
        clock._note(*span)
    assert clock.without_compiling(np.array([0.5, 2, 5.5, 10])).tolist() == [0.5, 1, 1.5, 4]
