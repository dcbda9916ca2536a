"""SaiyanH."""

import itertools
from functools import cache, partial

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings

import independence_oracles as slow
import jaxbn
import oracles
from builders import NODES, frame_of, random_table, rngs
from jaxbn.data.encoding import encode
from jaxbn.search.saiyanh.skeleton import Discrepancies
from problems import problem_for, sampled

pytestmark = pytest.mark.usefixtures("x64")


@settings(max_examples=6)
@given(rngs)
def test_saiyanh_reads_pairs_and_triples_as_published(rng):
    table = encode(sampled(rng))
    found, mmd = Discrepancies(problem_for(table), 0.05, 0.5), cache(partial(slow.mmd, table))
    skeleton, inseparable = found.skeleton(rng), found.inseparable()
    for a, b in itertools.combinations(range(NODES), 2):
        others, u = sorted(set(range(NODES)) - {a, b}), mmd(a, b, ())
        given = np.array([mmd(a, b, (c,)) for c in others])
        assert skeleton[a, b] != any(min(mmd(a, c, ()), mmd(b, c, ())) > u for c in others)
        assert inseparable[a, b] == (u >= 0.05 and not any((given < 0.05) & (given < 0.5 * u)))
        dependent = found.made_dependent(np.array([(a, b, c) for c in others]))
        assert dependent.tolist() == ((given > 0.05) & (given > 1.5 * u)).tolist()


@settings(max_examples=10)
@given(rngs)
def test_saiyanh_ends_at_a_connected_graph_that_no_deletion_or_reversal_improves(rng):
    table = random_table(rng, 3)
    result = jaxbn.learn(frame_of(table), "saiyanh")
    graph, nodes = table.adjacency(result.edges), np.flatnonzero(table.is_informative)

    def is_connected_dag(graph):
        part = oracles.digraph(graph[nodes][:, nodes])
        return len(nodes) == 0 or (nx.is_weakly_connected(part) and oracles.is_dag(graph))

    assert is_connected_dag(graph)
    for (u, v), reverse in itertools.product(np.argwhere(graph), (False, True)):
        other = graph.copy()
        other[u, v], other[v, u] = False, reverse
        assert not is_connected_dag(other) or oracles.bic(table, other) <= result.score + 1e-7


def test_saiyanh_escapes_its_first_optimum():
    history = jaxbn.learn(jaxbn.load_network("alarm").sample(900), "saiyanh").history
    assert history.best_score[0] < history.best_score[1] < history.best_score.iloc[-1]
