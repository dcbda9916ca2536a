"""Fitted tables, the likelihood of new rows, samples, and the rest of what a result tells."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE

import jaxbn
from builders import (
    BASE_EDGES,
    INPUTS,
    QUICK,
    densities,
    ignore_notices,
    random_dags,
    random_table,
    rngs,
    text_frame,
)
from jaxbn import operators as op
from jaxbn.models import counts as tables
from jaxbn.models.counts import counts_for

ASIA = jaxbn.load_network("asia")
DATA = ASIA.sample(900)


@given(rngs, densities)
def test_counts_and_likelihoods_equal_their_definitions(x64, rng, density):
    table, graph = random_table(rng, 3, weighted=True, masked=True), random_dags(rng, density, 1)[0]
    families = [[*np.flatnonzero(graph[:, child]).tolist(), child] for child in range(table.nodes)]
    chances, expected = [], np.zeros(table.rows)
    for family, counts in zip(families, counts_for(table, graph), strict=True):
        rows, tally = list(map(tuple, table.codes[family].T.tolist())), Counter()
        for row, weight, counted in zip(rows, table.weights, table.masks[family[-1]], strict=True):
            tally[row] += weight * counted
        cells = list(itertools.product(*map(range, table.states[family])))
        assert counts.ravel().tolist() == [tally[cell] for cell in cells]
        chances.append(rng.random(counts.shape))
        expected += np.log(list(map(dict(zip(cells, chances[-1].flat, strict=True)).get, rows)))
    np.testing.assert_allclose(tables.log_likelihoods(table.codes, families, chances), expected)


@pytest.mark.parametrize("prior_rows", [0, 1, 10])
def test_fitted_tables_equal_pgmpys(monkeypatch, prior_rows):
    monkeypatch.setattr(tables, "_CELLS_AT_ONCE", 2**13)  # so that the rows come in chunks
    alarm = jaxbn.load_network("alarm")
    frame = alarm.sample(1000).astype(object)
    bayesian = DiscreteBayesianEstimator(prior_type="BDeu", equivalent_sample_size=prior_rows)
    theirs = DiscreteBayesianNetwork(alarm.edges).fit(
        frame, bayesian if prior_rows else DiscreteMLE()
    )
    ours = jaxbn.fit(frame, alarm, prior_rows).to_pgmpy()
    for node in alarm.nodes:
        assert ours.get_cpds(node).to_factor().__eq__(theirs.get_cpds(node).to_factor(), atol=1e-12)


def test_the_likelihood_of_new_rows():
    result, new = jaxbn.learn(DATA), ASIA.sample(5, seed=1).set_axis(list("abcde"))
    model = result.to_pgmpy()
    expected = [np.log(model.get_state_probability(row)) for row in new.to_dict("records")]
    pd.testing.assert_series_equal(
        result.log_likelihood(new, per_row=True),
        pd.Series(expected, new.index, name="log_likelihood"),
    )
    unsmoothed = jaxbn.log_likelihood(result.network(prior_rows=0), DATA)
    assert unsmoothed == pytest.approx(jaxbn.score(DATA, result, "loglik"))
    impossible = new.assign(lung="yes", either="no")
    assert jaxbn.log_likelihood(ASIA, impossible) == -np.inf < result.log_likelihood(impossible)
    for data, options, message in (
        (new.drop(columns="tub"), {}, "no column 'tub'"),
        (new.assign(tub=None), {}, "missing in 'tub'"),
        (new.assign(tub="maybe"), {}, "'tub' holds 'maybe'"),
        (new, {"weights": "n"}, "unknown option for new rows: 'weights'"),
    ):
        with pytest.raises(jaxbn.InputError, match=message):
            result.log_likelihood(data, **options)


@ignore_notices
def test_rows_that_are_already_cut_can_be_scored():
    frame = pd.read_csv(INPUTS / "continuous_column.csv")
    result = jaxbn.learn(frame)
    assert result.log_likelihood(result.transform(frame)) == result.log_likelihood(frame)
    assert jaxbn.score(result.transform(frame), result) == result.bic


def test_samples_follow_the_fitted_network():
    result = jaxbn.learn(DATA)
    rows = result.sample(20_000, seed=1)
    assert list(rows) == list(DATA)
    for columns in (["smoke", "bronc"], ["dysp", "either"]):
        shares = [frame[columns].value_counts(normalize=True) for frame in (rows, DATA)]
        assert (shares[0] - shares[1]).abs().max() < 0.02


@ignore_notices
def test_identifiers_stay_out_of_files_and_likelihoods(tmp_path):
    frame = text_frame("id_column")
    result = jaxbn.learn(frame)
    for name in ("a.json", "a.html", "a.xmlbif"):
        result.save(tmp_path / name)
        assert frame.id[7] not in (tmp_path / name).read_text()
    assert "id" in result.to_pgmpy().nodes
    assert result.log_likelihood(frame.assign(id="new")) == jaxbn.learn(
        frame.drop(columns="id")
    ).log_likelihood(frame)


@pytest.mark.parametrize("prior_rows", [0, 1])
def test_unseen_configurations_are_uniform(prior_rows):
    network = jaxbn.fit(INPUTS / "unseen_combinations.csv", ["a -> c", "b -> c"], prior_rows)
    assert np.isclose(network.tables["c"], 1 / network.tables["c"].shape[1]).all(1).sum() >= 5


@given(rngs, densities)
def test_markov_blankets_equal_pgmpys(rng, density):
    edges = list(map(tuple, np.argwhere(random_dags(rng, density, 1)[0]).tolist()))
    ours, theirs = jaxbn.Graph(list(range(8)), edges), DAG(edges)
    for node in theirs:
        assert ours.markov_blanket(node) == sorted(theirs.get_markov_blanket(node))


def test_the_runner_up_to_a_collider_is_the_chain():
    result = jaxbn.learn(text_frame("base"), score="bic")
    assert set(result.edges) == BASE_EDGES
    assert result.alternatives[0].score == pytest.approx(-210.112664)


@pytest.mark.parametrize(
    "method", [QUICK, jaxbn.Memetic(generations=9), jaxbn.CGASA(population=40, generations=3)]
)
def test_diversity_is_the_mean_distance_of_two_graphs(method):
    expected = []

    def measure(generation):
        pairs = list(itertools.combinations(generation.population, 2))
        expected.append(np.mean([(a != b).sum() for a, b in pairs]) if pairs else 0)

    assert jaxbn.learn(DATA, method, callback=measure).history.diversity.tolist() == pytest.approx(
        expected
    )
    assert max(expected) > 0


@pytest.mark.parametrize(
    "options",
    [
        {"max_parents": np.int64(2), "tiers": [["smoke"], ["lung"]], "bootstrap": 3, "seed": 4},
        {"method": jaxbn.MIGA(population=40, generations=2, selection=op.Tournament(3))},
        {
            "method": jaxbn.CGASA(
                population=40, generations=2, schedule=op.Schedule.of("constant_schedule", 2)
            )
        },
        {"score": jaxbn.scores.BDeu(ess=4), "drop": "asia", "states": {"tub": ["yes", "no", "?"]}},
    ],
)
def test_a_results_code_repeats_its_run(options):
    result, names = jaxbn.learn(DATA, **options), {"data": DATA}
    exec(result.code, names)
    ours, theirs = result.record(), names["result"].record()
    assert {name for name in ours if ours[name] != theirs[name]} == {"seconds", "history"}
