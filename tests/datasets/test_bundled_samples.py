"""The bundled networks and their samples."""

import numpy as np
import pytest

import jaxbn
from jaxbn.data.encoding import encode
from jaxbn.datasets.networks import network_names

SIZES = {
    "alarm": (37, 46), "andes": (223, 338), "asia": (8, 8), "barley": (48, 84), "car": (12, 9),
    "hailfinder": (56, 66), "hepar2": (70, 123), "insurance": (27, 52), "link": (724, 1125),
    "munin": (1041, 1397), "pathfinder": (109, 195), "pigs": (441, 592), "sachs": (11, 17),
    "water": (32, 66), "win95pts": (76, 112),
}  # fmt: skip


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
