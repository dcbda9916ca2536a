"""Counting rows into tables, and looking rows up in them."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE

import jaxbn
from builders import (
    INPUTS,
    densities,
    random_dags,
    random_table,
    rngs,
)
from jaxbn.models import flat_tables
from jaxbn.models.counts import counts_for
from jaxbn.models.probability_table import ProbabilityTable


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
    np.testing.assert_allclose(
        flat_tables.log_likelihoods(table.codes, table.states, families, chances), expected
    )


@pytest.mark.parametrize("prior_rows", [0, 1, 10])
def test_fitted_tables_equal_pgmpys(monkeypatch, prior_rows):
    monkeypatch.setattr(flat_tables, "_CELLS_AT_ONCE", 2**13)  # so that the rows come in chunks
    alarm = jaxbn.load_network("alarm")
    frame = alarm.sample(1000).astype(object)
    bayesian = DiscreteBayesianEstimator(prior_type="BDeu", equivalent_sample_size=prior_rows)
    theirs = DiscreteBayesianNetwork(alarm.edges).fit(
        frame, bayesian if prior_rows else DiscreteMLE()
    )
    ours = jaxbn.fit(frame, alarm, prior_rows).to_pgmpy()
    for node in alarm.nodes:
        assert ours.get_cpds(node).to_factor().__eq__(theirs.get_cpds(node).to_factor(), atol=1e-12)


@pytest.mark.parametrize("prior_rows", [0, 1])
def test_unseen_configurations_are_uniform(prior_rows):
    network = jaxbn.fit(INPUTS / "unseen_combinations.csv", ["a -> c", "b -> c"], prior_rows)
    assert np.isclose(network.tables["c"], 1 / network.tables["c"].shape[1]).all(1).sum() >= 5


@given(rngs)
def test_some_nodes_are_fitted_as_they_are_among_all(x64, rng):
    table = random_table(rng, 3, weighted=True, masked=True)
    families = [[0], [0, 1], [0, 1, 2], *([node] for node in range(3, table.nodes))]
    whole, some = (ProbabilityTable.fit(table, own) for own in (families, families[2:0:-1]))
    for ours, theirs in zip(some, whole[2:0:-1], strict=True):
        assert (ours.node, ours.parents) == (theirs.node, theirs.parents)
        np.testing.assert_array_equal(ours.probabilities, theirs.probabilities)


def test_the_tables_one_by_one_give_the_networks_likelihood():
    asia = jaxbn.load_network("asia")
    data = asia.sample(50)
    values = {node: column.array for node, column in data.items()}
    one_by_one = sum(own.log_probability(values) for own in asia.distributions.values())
    np.testing.assert_allclose(one_by_one, jaxbn.log_likelihood(asia, data, True), rtol=1e-14)
