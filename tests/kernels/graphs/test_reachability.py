import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracles
from builders import rngs
from jaxbn_kernels.graphs.reachability import (
    has_cycle,
    has_endless_walk,
    reachability,
    reaches_itself,
)

FORMS = [has_cycle, jax.jit(has_endless_walk), jax.jit(reaches_itself)]
digraphs = st.builds(
    lambda rng, nodes, degree: rng.random((6, nodes, nodes)) < degree / nodes,
    rngs,
    st.sampled_from([1, 5, 40]),
    st.floats(0, 2),
)


@given(digraphs)
def test_reachability_equals_networkx(graphs):
    for graph, found in zip(graphs, np.asarray(reachability(graphs)), strict=True):
        closure = nx.transitive_closure(oracles.digraph(graph), reflexive=False)
        assert set(oracles.digraph(found).edges) == set(closure.edges)


@pytest.mark.parametrize("form", FORMS)
@given(digraphs)
def test_cycles_are_those_that_networkx_finds(form, graphs):
    assert form(graphs).tolist() == [not oracles.is_dag(graph) for graph in graphs]


@pytest.mark.parametrize("form", FORMS)
def test_the_longest_cycle_and_the_most_paths(form):
    chain, complete = np.eye(300, k=1, dtype=bool), np.triu(np.ones((300, 300), bool), 1)
    graphs = np.stack([chain, np.roll(np.eye(300, dtype=bool), 1, 1), complete])
    assert form(graphs).tolist() == [False, True, False]
