"""Benchmark networks, equivalence classes and metrics."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given

import jaxbn
import oracles
from builders import densities, random_dags, rngs
from jaxbn.data.encoding import encode
from jaxbn.datasets.networks import network_names
from jaxbn.graphs.equivalence import compelled_arcs

SIZES = {
    "alarm": (37, 46), "andes": (223, 338), "asia": (8, 8), "barley": (48, 84), "car": (12, 9),
    "hailfinder": (56, 66), "hepar2": (70, 123), "insurance": (27, 52), "link": (724, 1125),
    "munin": (1041, 1397), "pathfinder": (109, 195), "pigs": (441, 592), "sachs": (11, 17),
    "water": (32, 66), "win95pts": (76, 112),
}  # fmt: skip


def random_edges(rng, density, nodes):
    return list(map(tuple, np.argwhere(random_dags(rng, density, 1, nodes)[0]).tolist()))


@pytest.mark.parametrize("name", network_names())
@pytest.mark.filterwarnings("ignore:kept as a state")  # Pathfinder has the state NA
def test_networks_have_their_published_sizes_and_sample_cleanly(name):
    network = jaxbn.load_network(name)
    assert (len(network.nodes), len(network.edges)) == SIZES[name]
    assert sorted(encode(network.sample(500)).names) == sorted(network.nodes)


@pytest.mark.parametrize("name", sorted(SIZES.keys() - {"car"}))
def test_networks_equal_their_sources(referee, name):
    network, (states, parents, tables) = jaxbn.load_network(name), referee.read_network(name)
    assert (network.states, network.parents) == (states, parents)
    for node, table in tables.items():
        np.testing.assert_allclose(network.tables[node].ravel(), table.ravel(), rtol=1e-12)


def test_samples_follow_the_tables():
    network = jaxbn.load_network("insurance")
    frame = network.sample(100_000, seed=1)
    for node, table in network.tables.items():
        family = [*network.parents[node], node]
        counts = frame.groupby(family, observed=False).size().to_numpy().reshape(table.shape)
        expected = counts.sum(1, keepdims=True) * table
        assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 2 * (table > 0)).all()


def test_a_seed_fixes_the_sample_and_shuffles_the_columns():
    alarm = jaxbn.load_network("Alarm")
    assert alarm.sample(50, seed=3).equals(alarm.sample(50, seed=3))
    columns = [list(alarm.sample(1, seed)) for seed in range(40)]
    forward = [order.index(u) < order.index(v) for order in columns for u, v in alarm.edges]
    assert np.mean(forward) == pytest.approx(0.5, abs=0.05)


@given(rngs, densities)
def test_compelled_arcs_are_those_that_all_equivalent_dags_share(rng, density):
    edges = random_edges(rng, max(density, 0.4), nodes=6)[:9]
    assert compelled_arcs(edges) == oracles.compelled_arcs(edges)


def test_metrics_of_a_worked_example():
    truth = ["ac", "bc", "cd", "ef", "fg"]
    learned = ["ac", "cb", "cd", "fe", "ag", "dg"]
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
