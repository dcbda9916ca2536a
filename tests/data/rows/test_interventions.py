"""Rows in which a variable was set by an experiment."""

import re

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import SHARED, encode, ignore_notices
from data.helpers import BASE


def set_by_hand(rng, rows=900):
    """a -> b -> c, with b set in a third of the rows."""
    is_set, a = np.arange(rows) % 3 == 0, rng.random(rows) < 0.5
    b = np.where(is_set, rng.random(rows) < 0.5, a ^ (rng.random(rows) < 0.1))
    return pd.DataFrame({"c": b ^ (rng.random(rows) < 0.1), "b": b, "a": a}), is_set


FRAME, IS_SET = set_by_hand(np.random.default_rng(0))
CHAIN = [("b", "c"), ("a", "b")]


@ignore_notices
def test_a_row_does_not_count_for_the_variable_that_was_set():
    seen = FRAME[~IS_SET]
    family_of_b = jaxbn.score(seen[["a", "b"]], CHAIN[1:]) - jaxbn.score(seen[["a"]], [])
    others = jaxbn.score(FRAME, CHAIN[:1]) - jaxbn.score(FRAME[["b"]], [])
    for data, interventions in (
        (FRAME, {"b": IS_SET}),
        (FRAME, pd.DataFrame({"b": IS_SET * 1})),
        (FRAME.assign(set=np.where(IS_SET, "b", "")), "set"),
        (FRAME.assign(set=np.where(IS_SET, 2, np.nan)), "set"),
        (FRAME.assign(set=np.where(IS_SET, "2", "0")), "set"),
    ):
        found = jaxbn.score(data, CHAIN, interventions=interventions)
        assert found == pytest.approx(family_of_b + others)


def test_a_cell_may_name_several_variables():
    frame = pd.DataFrame({"a+": [0, 1, 0], "b": [1, 1, 0], "c": 0, "set": ["b; c", "none", "a+"]})
    assert (~encode(frame, interventions="set").masks).tolist() == [[0, 0, 1], [1, 0, 0], [1, 0, 0]]


def test_interventions_decide_directions():
    result = jaxbn.learn(FRAME, interventions={"b": IS_SET})
    assert (result.edges, result.undirected) == (CHAIN, [])
    assert len(jaxbn.learn(FRAME[~IS_SET]).undirected) == 2
    assert result.to_pgmpy().get_cpds("b").values[1, 1] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("score", ["bdm", "bic", "qnml", "bds"])
def test_a_variable_that_is_always_set_has_no_parents(score):
    result = jaxbn.learn(FRAME[IS_SET], score=score, interventions={"b": IS_SET[IS_SET]})
    assert (result.edges, np.isfinite(result.score)) == (CHAIN[:1], True)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"i": "rian"}, {"interventions": "i"}, "did you mean 'rain'"),
        ({"i": 9}, {"interventions": "i"}, "there are 5 columns"),
        ({"i": 6, "last": "x"}, {"interventions": "i"}, "whether 6 in 'i' counts the column 'i'"),
        ({"i": 2, "2": "x"}, {"interventions": "i"}, "a column's name or its number"),
        ({}, {"interventions": {"rain": range(80)}}, "must be True or False"),
        ({}, {"interventions": ["rain"]}, "must name a column"),
    ],
)
def test_mistaken_interventions_are_named(columns, options, message):
    with pytest.raises(jaxbn.InputError, match=re.escape(message)):
        jaxbn.learn(BASE.assign(**columns), **options)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared material beside the checkout")
@ignore_notices
def test_sachs_with_its_interventions():
    path, truth = SHARED / "data" / "sachs_interventional.csv.gz", jaxbn.load_network("sachs")
    used, ignored = jaxbn.learn(path, interventions="INT"), jaxbn.learn(path, drop="INT")
    assert jaxbn.compare(used, truth).correct > jaxbn.compare(ignored, truth).correct
    bdeu = jaxbn.score(path, truth.edges, jaxbn.scores.BDeu(ess=10), interventions="INT")
    assert bdeu == pytest.approx(-34400.109971, abs=1e-6)  # R bnlearn 5.1's mbde
