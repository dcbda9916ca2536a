"""Random networks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn


@settings(max_examples=25)
@given(st.integers(8, 60), st.floats(0, 2), st.integers(3, 5), st.integers(0, 99))
def test_random_networks_are_as_asked(nodes, density, cap, seed):
    network = jaxbn.random_network(nodes, density, [2, 5], cap, seed)
    assert (len(network.nodes), len(set(network.edges))) == (nodes, round(nodes * density))
    assert max(map(len, network.parents.values())) <= cap
    assert set(map(len, network.states.values())) <= {2, 5}
    assert network.sample(20).equals(
        jaxbn.random_network(nodes, density, [2, 5], cap, seed).sample(20)
    )


def test_the_largest_random_network_hides_its_order():
    edges = jaxbn.random_network(5000).edges
    assert np.mean([int(u[1:]) < int(v[1:]) for u, v in edges]) == pytest.approx(0.5, abs=0.03)
