"""Whole runs from Python."""

import re
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import jaxbn
from builders import (
    BASE_BIC,
    BASE_EDGES,
    INPUTS,
    POP,
    QUICK,
    SHARED,
    text_frame,
)
from jaxbn import DMGABN, MIGA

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


def test_a_seed_gives_one_result_whatever_the_rows_order_or_the_labels():
    first = jaxbn.learn(ASIA, QUICK, seed=5)
    relabelled = ASIA.sample(frac=1, random_state=0).astype(str).replace({"yes": "a"})
    again, other = jaxbn.learn(relabelled, QUICK, seed=5), jaxbn.learn(ASIA, QUICK, seed=6)
    assert (again.edges, again.score) == (first.edges, first.score)
    assert again.history.mean_score.equals(first.history.mean_score)
    assert not other.history.mean_score.equals(first.history.mean_score)


def test_runs_in_threads_give_the_same_results():
    def run(seed):
        return jaxbn.learn(ASIA, QUICK, seed=seed).history.mean_score.tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(4))) == list(map(run, range(4)))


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


@pytest.mark.parametrize("name", ["mushroom", "plants_test"])
def test_real_tables_score_as_the_referee_says(referee, name):
    path = SHARED / "data" / f"{name}.csv.gz"
    result = jaxbn.learn(path, "dm-gabn", keep_values="?")
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert result.score == pytest.approx(referee.bic(frame, result.edges), rel=1e-12)
    assert len(result.edges) >= frame.shape[1]
