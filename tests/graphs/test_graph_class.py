"""Graphs that users build by hand."""

import numpy as np
import pytest
from hypothesis import given
from pgmpy.base import DAG

import jaxbn
from builders import (
    densities,
    random_dags,
    rngs,
)


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (["a", "b", "c"], ["a -> b", "b -> c", "c -> a"], "form a cycle"),
        (["a"], [("a", "a")], "cycle: a -> a"),
        (["a"], [("a", "b")], "arcs at 'b', but no such node"),
        (["a", "a"], [], "nodes have 'a' more than once"),
        (["a", "b"], [("a", "b"), ["a", "b"]], r"arcs have \('a', 'b'\) more than once"),
        (["a", "b"], [("a", "b", "a")], "an arc must be"),
        (["a", "b"], None, "an arc must be"),
        ([["a"]], [], "must be names"),
    ],
)
def test_a_graph_refuses_what_is_no_dag(nodes, edges, message):
    with pytest.raises(jaxbn.InputError, match=message):
        jaxbn.Graph(nodes, edges)


def test_a_graph_has_lists_of_its_own():
    nodes = ["a", "b", "c"]
    graph = jaxbn.Graph(nodes, iter([["a", "b"], "b -> c"]))
    nodes.clear()
    assert (graph.nodes, graph.edges) == (["a", "b", "c"], [("a", "b"), ("b", "c")])


@given(rngs, densities)
def test_markov_blankets_equal_pgmpys(rng, density):
    edges = list(map(tuple, np.argwhere(random_dags(rng, density, 1)[0]).tolist()))
    ours, theirs = jaxbn.Graph(list(range(8)), edges), DAG(edges)
    for node in theirs:
        assert ours.markov_blanket(node) == sorted(theirs.get_markov_blanket(node))
