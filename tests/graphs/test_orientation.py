"""Directing a skeleton's edges, and which nodes reach which."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import oracles
from builders import NODES, densities, random_dags, rngs
from jaxbn.data.encoding import encode
from jaxbn.graphs.closure import Closure
from jaxbn.graphs.equivalence import compelled_arcs
from jaxbn.graphs.orientation import Orientation
from problems import pairs_of, problem_for

pytestmark = pytest.mark.usefixtures("x64")


@given(rngs, densities)
def test_colliders_and_meeks_rules_give_the_equivalence_class(rng, density):
    dag, problem = random_dags(rng, density, 1)[0], problem_for(encode(np.eye(NODES)))
    found = Orientation(dag | dag.T, problem.constraints, rng)
    for x, y, z in np.argwhere(dag[:, None] & dag & np.triu(~(dag | dag.T), 1)[:, :, None]):
        found.collide([x, y], z)
    found.propagate()
    compelled = compelled_arcs(problem.table.edges(dag))
    assert set(problem.table.edges(found.graph)) == compelled
    found.extend()
    assert pairs_of(found.graph) == pairs_of(dag)
    assert compelled_arcs(problem.table.edges(found.graph)) == compelled


@given(rngs, densities)
def test_reach_follows_arcs_that_come_and_go(rng, density):
    closure = Closure(random_dags(rng, density, 1)[0])
    for u, v in rng.integers(NODES, size=(20, 2)):
        if closure.graph[u, v]:
            closure.remove(u, v)
        elif u != v and not closure.reach[v, u]:
            closure.add(u, v)
        expected = nx.transitive_closure(oracles.digraph(closure.graph)).edges
        assert set(map(tuple, np.argwhere(closure.reach))) == set(expected)
