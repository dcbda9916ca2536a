"""Weights and interventions."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
from builders import (
    BASE_EDGES,
    SHARED,
    completed_table,
    encode,
    frame_of,
    ignore_notices,
    random_dags,
    random_table,
    rngs,
    text_frame,
)

BASE = text_frame("base")


@settings(max_examples=20)
@given(rngs, st.sampled_from(["bic", "bdm", "bdeu", "qnml"]))
@ignore_notices
def test_weights_give_exactly_the_score_of_repeated_rows(rng, score):
    table = random_table(rng, most_states=4, weighted=True)
    frame, edges = frame_of(table), table.edges(random_dags(rng, 0.3, 1)[0])
    frame["v0"] = rng.normal(size=table.rows) if table.rows > 20 else frame.v0
    weights = np.append(2, table.weights[1:])
    expected = jaxbn.score(frame.loc[frame.index.repeat(weights)], edges, score)
    assert jaxbn.score(frame, edges, score, weights=weights, weight_kind="counts") == expected
    assert jaxbn.score(frame.assign(n=weights.astype(str)), edges, score, weights="n") == expected


def test_a_table_of_counts_gives_the_result_of_its_rows():
    counts = BASE.value_counts().mul(100).reset_index()
    ours, theirs = jaxbn.learn(counts, weights="count"), jaxbn.learn(pd.concat([BASE] * 100))
    assert (ours.edges, ours.score) == (theirs.edges, theirs.score)
    assert ours.to_pgmpy().get_cpds("wet") == theirs.to_pgmpy().get_cpds("wet")
    assert jaxbn.score(counts, BASE_EDGES, weights="count") == pytest.approx(
        -19318.763163, abs=1e-6
    )


@ignore_notices
def test_each_copy_of_a_weighted_row_is_filled_in_by_itself():
    frame = pd.DataFrame({"a": list("xxyyx"), "b": [0, 1, 0, 1, None], "n": [90, 10, 10, 90, 300]})
    table = completed_table(frame, weights="n")
    assert table.row_weights.sum() == 500
    assert table.codes[1, 4:].mean() == pytest.approx(0.1, abs=0.08)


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
        (
            {"n": 0.5},
            {"weights": "n", "weight_kind": "counts"},
            "whole numbers from 0 on, but row 1 of the data has 0.5",
        ),
        ({}, {"weight_kind": "counts"}, "needs `weights`"),
        ({"n": np.inf}, {"weights": "n"}, "has inf"),
        ({"n": -1}, {"weights": "n"}, "has -1"),
        ({"n": None}, {"weights": "n"}, "has none"),
        ({"n": 0}, {"weights": "n"}, "at least two rows"),
        ({"n": 10**7}, {"weights": "n"}, "the limit is 50,000,000 rows"),
        ({}, {"weights": [1, 2]}, "one value for each of the 80 rows"),
        ({}, {"weights": pd.Series(1, range(1, 81))}, "index of the weights is not the table's"),
        ({"i": "rian"}, {"interventions": "i"}, "did you mean 'rain'"),
        ({"i": 9}, {"interventions": "i"}, "there are 5 columns"),
        ({"i": 6, "last": "x"}, {"interventions": "i"}, "whether 6 in 'i' counts the column 'i'"),
        ({"i": 2, "2": "x"}, {"interventions": "i"}, "a column's name or its number"),
        ({}, {"interventions": {"rain": range(80)}}, "must be True or False"),
        ({}, {"interventions": ["rain"]}, "must name a column"),
    ],
)
def test_mistakes_are_named(columns, options, message):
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
