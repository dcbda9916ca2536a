"""Which arcs keep their direction."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pgmpy.causal_discovery import ExpertKnowledge

from builders import (
    densities,
    random_dags,
    rngs,
    text_frame,
)
from jaxbn import StructureLearner
from jaxbn.data.table import Table
from jaxbn.graphs.equivalence import reversible_arcs


def colliders(graph):
    apart = ~(graph | graph.T | np.eye(len(graph), dtype=bool))
    return graph[:, None] & graph & apart[:, :, None]


@given(rngs, densities, st.integers(0, 2))
def test_an_arc_is_undirected_if_an_equally_good_dag_reverses_it(rng, density, regimes):
    nodes = 6
    graph, one_way = (
        random_dags(rng, max(density, 0.5), 1, nodes)[0],
        rng.random((nodes, nodes)) < 0.15,
    )
    masks = np.column_stack([np.ones(nodes, bool), rng.random((nodes, regimes)) < 0.85])
    table = Table(range(nodes), ["a"] * nodes, np.zeros(masks.shape, int), masks=masks)
    joined, expected = graph | graph.T, np.zeros_like(graph)
    for order in map(np.array, itertools.permutations(range(nodes))):
        other = joined & (order[:, None] < order)
        # An intervention cuts the arcs into the variables that it sets.
        cut = ((graph & kept, other & kept) for kept in masks.T)
        is_alike = all(((ours | ours.T) == (theirs | theirs.T)).all() for ours, theirs in cut)
        if (
            is_alike
            and other[graph & one_way].all()
            and (colliders(other) == colliders(graph)).all()
        ):
            expected |= graph & other.T
    np.testing.assert_array_equal(reversible_arcs(table, graph, one_way), expected)


def test_a_required_arc_stays_directed():
    frame, known = (
        text_frame("identical_columns"),
        ExpertKnowledge(required_edges=[("a", "a_copy")]),
    )
    assert len(StructureLearner().fit(frame).causal_graph_.undirected_edges) == 2
    graph = StructureLearner(expert_knowledge=known).fit(frame).causal_graph_
    assert graph.has_directed_edge("a", "a_copy")
