"""Counts of equal rows, a survey's weights, and telling them apart."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
import oracles
from builders import (
    BASE_EDGES,
    INPUTS,
    NODES,
    completed_table,
    densities,
    encode,
    frame_of,
    ignore_notices,
    random_dags,
    random_table,
    rngs,
    scorer_for,
)
from data.helpers import BASE
from jaxbn.data.rows.weights import at_effective_size
from jaxbn.graphs.families import members_of, with_parent
from jaxbn.scores.registry import SCORES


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


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (
            {"n": 0.5},
            {"weights": "n", "weight_kind": "counts"},
            "whole numbers of 0 or more, but row 1 of the data has 0.5",
        ),
        ({}, {"weight_kind": "counts"}, "needs `weights`"),
        ({"n": np.inf}, {"weights": "n"}, "has inf"),
        ({"n": -1}, {"weights": "n"}, "has -1"),
        ({"n": None}, {"weights": "n"}, "has no weight"),
        ({"n": 0}, {"weights": "n"}, "at least two rows"),
        ({"n": 10**7}, {"weights": "n"}, "the limit is 50,000,000 rows"),
        ({}, {"weights": [1, 2]}, "one value for each of the 80 rows"),
        ({}, {"weights": pd.Series(1, range(1, 81))}, "index of the weights is not the table's"),
    ],
)
def test_mistaken_weights_are_named(columns, options, message):
    with pytest.raises(jaxbn.InputError, match=re.escape(message)):
        jaxbn.learn(BASE.assign(**columns), **options)


SURVEY = INPUTS / "ordinary" / "survey_weights.csv"


def sampled_table(rng):
    """Its weights are multiples of the least, so they are counted without rounding."""
    table = random_table(rng, most_states=6, masked=True)
    weights = rng.permutation(np.append(1.0, rng.integers(1, 9, table.rows - 1)))
    return replace(table, sampling_weights=at_effective_size(weights))


@pytest.mark.parametrize("name", ["bic", "bdm", "bdeu", "qnml", "fnml"])
@settings(max_examples=10)
@given(rngs, densities)
def test_scores_equal_their_definitions_on_fractional_counts(x64, name, rng, density):
    table, graph = sampled_table(rng), random_dags(rng, min(density, 0.3), pop=1)[0]
    found = scorer_for(table, SCORES[name](sparsity=0), graph).families(members_of(graph))
    expected = [
        oracles.family_score(name, table, child, np.flatnonzero(graph[:, child]))
        for child in range(NODES)
    ]
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-4 if name == "bdm" else 1e-6)


@settings(max_examples=5)
@given(rngs)
def test_extensions_equal_the_families_that_they_stand_for(x64, rng):
    scorer = scorer_for(sampled_table(rng))
    extender = scorer.extender(~np.eye(NODES, dtype=bool))
    for batch, found in extender(members_of(random_dags(rng, 0.15, pop=1)[0])):
        family, parent = np.nonzero(np.isfinite(found[:, :-1]))
        assert (
            found[family, parent].tolist()
            == scorer.families(with_parent(batch[family], parent)).tolist()
        )


def test_the_scale_of_the_weights_is_no_matter_and_equal_ones_are_none():
    weights, edges = np.random.default_rng(0).lognormal(size=80), ["rain -> wet"]
    table = encode(BASE, weights=weights)
    assert table.sampling_weights.sum() == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    expected = pytest.approx(oracles.bic(table, table.adjacency([("rain", "wet")])), rel=1e-3)
    assert [jaxbn.score(BASE, edges, weights=weights * x) for x in (1e-200, 1, 1e9)] == [
        expected
    ] * 3
    assert encode(BASE, weights=[2.5] * 80).fingerprint() == encode(BASE).fingerprint()


def test_a_function_sees_weighted_rows():
    weights = np.arange(80) % 2 + 0.5
    rows = jaxbn.score(BASE[["wet"]], [], lambda counts: counts.cells.sum(1), weights=weights)
    assert rows == pytest.approx(64)


def test_whole_numbers_of_a_survey_need_their_kind():
    with pytest.raises(jaxbn.InputError, match="`weight_kind`"):
        jaxbn.learn(SURVEY, weights="w")
    result = jaxbn.learn(SURVEY, weights="w", weight_kind="sampling", bootstrap=10)
    assert result.edges == result.confidence.edges == []
    assert "1,000 rows (weighted, and worth" in result.summary()


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.integers(500, 5000, 2000), lambda rng: rng.choice([1, 1, 1, 4], 2000)]
)
def test_a_survey_whose_rows_all_differ_is_no_table_of_counts(draw):
    rng = np.random.default_rng(0)
    for frame in (
        pd.DataFrame(rng.integers(4, size=(2000, 30))),
        pd.DataFrame({"id": range(2000), "x": 1}),
    ):
        with pytest.raises(jaxbn.InputError, match="`weight_kind`"):
            encode(frame, weights=draw(rng))


@pytest.mark.parametrize("name", ["asia", "sachs", "alarm", "hepar2"])
def test_a_table_of_counts_is_known_by_its_rows(name):
    counts = (
        jaxbn.load_network(name).sample(3000).astype(str).value_counts().rename("w").reset_index()
    )
    assert encode(counts, weights="w").repeats.sum() == 3000
    assert encode(counts, weights="w", drop=counts.columns[0]).repeats.sum() == 3000


def oversampled(rng, rows=4000):
    """In the population a and b are independent, at 0.3 each. Rows with both were sought out."""
    a, b = rng.random((2, 10 * rows)) < 0.3
    chance = np.where(a & b, 0.4, 0.07)
    frame = pd.DataFrame({"a": a, "b": b, "w": 1 / chance})
    return frame[rng.random(len(a)) < chance]


@ignore_notices
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_weights_undo_the_design_in_the_graph_the_tables_and_the_replicates(gaps):
    frame = oversampled(rng := np.random.default_rng(0))
    frame["b"] = frame.b.astype(float).mask(rng.random(len(frame)) < gaps)
    assert jaxbn.learn(frame, drop="w").edges
    result = jaxbn.learn(frame, weights="w", bootstrap=6)
    assert result.edges == result.confidence.edges == []
    assert [table[0, 1] for table in result.network().tables.values()] == pytest.approx(
        [0.3] * 2, abs=0.025
    )


def test_unsmoothed_tables_are_the_weighted_frequencies():
    weights = np.random.default_rng(0).lognormal(size=80)
    network = jaxbn.fit(BASE, ["rain -> wet"], 0, weights=weights)
    expected = pd.crosstab(BASE.rain, BASE.wet, weights, aggfunc="sum", normalize="index")
    np.testing.assert_allclose(network.tables["wet"], expected, rtol=1e-7)
