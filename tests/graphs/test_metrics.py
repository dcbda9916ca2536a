"""Equivalence classes, and the metrics that compare two graphs."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given

import jaxbn
import oracles
from builders import densities, random_dags, rngs
from jaxbn.graphs.equivalence import compelled_arcs


def random_edges(rng, density, nodes):
    return list(map(tuple, np.argwhere(random_dags(rng, density, 1, nodes)[0]).tolist()))


@given(rngs, densities)
def test_compelled_arcs_are_those_that_all_equivalent_dags_share(rng, density):
    edges = random_edges(rng, max(density, 0.4), nodes=6)[:9]
    assert compelled_arcs(edges) == oracles.compelled_arcs(edges)


def test_metrics_of_a_worked_example():
    truth = list(map(tuple, ["ac", "bc", "cd", "ef", "fg"]))
    learned = list(map(tuple, ["ac", "cb", "cd", "fe", "ag", "dg"]))
    assert dataclasses.asdict(jaxbn.compare(learned, truth)) == pytest.approx(
        {
            "correct": 2, "reversed": 2, "extra": 2, "missing": 1,
            "f1_directed": 4 / 11, "f1_skeleton": 8 / 11, "f1_lenient": 6 / 9, "f1_cpdag": 2 / 11,
            "hamming": 4, "shd": 5, "shd_cpdag": 6,
        }
    )  # fmt: skip


def test_empty_graphs():
    assert jaxbn.compare([], []).f1_lenient == jaxbn.compare([], []).f1_cpdag == 1
    assert jaxbn.compare([], jaxbn.load_network("asia")).f1_lenient == 0


@given(rngs, densities)
def test_metrics_equal_the_referees(referee, rng, density):
    learned, truth = random_edges(rng, density, 12), random_edges(rng, 0.3, 12)
    ours, theirs = jaxbn.compare(learned, truth), referee.compare(range(12), learned, truth)
    for name in ("f1_directed", "f1_skeleton", "f1_cpdag", "shd", "shd_cpdag"):
        assert getattr(ours, name) == pytest.approx(theirs[name])
