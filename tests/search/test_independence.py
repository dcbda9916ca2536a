"""G-tests, MMHC, Inter-IAMB and SaiyanH."""

import itertools
import math
from functools import cache, partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp

import independence_oracles as slow
import jaxbn
import oracles
from builders import NODES, densities, frame_of, random_dags, random_table, rngs, scorer_for
from jaxbn._runtime.clock import Clock
from jaxbn._runtime.devices import choose_device
from jaxbn.data.encoding import encode
from jaxbn.graphs.closure import Closure
from jaxbn.graphs.constraints import constraints_for
from jaxbn.graphs.equivalence import compelled_arcs
from jaxbn.graphs.knowledge import Knowledge
from jaxbn.graphs.orientation import Orientation
from jaxbn.scores import Workload
from jaxbn.scores.dependence import log_tail
from jaxbn.scores.discrete.independence import three_way
from jaxbn.scores.discrete.named import BIC
from jaxbn.search.independence.batching import BatchedTests
from jaxbn.search.independence.inter_iamb import find_blankets, find_colliders, find_skeleton
from jaxbn.search.independence.mmhc import max_min_skeleton
from jaxbn.search.problem import Problem
from jaxbn.search.saiyanh.skeleton import Discrepancies
from jaxbn_kernels.scores.three_way import Discrepancy
from jaxbn_kernels.types import NOBODY

pytestmark = pytest.mark.usefixtures("x64")
LEVEL = math.log(0.05)
EMPTY = np.zeros((NODES, NODES), bool)


def random_lists(rng, table, most_members):
    nodes = np.flatnonzero(table.states > 1)
    lists = np.full((30 * (len(nodes) > 1), NODES), NOBODY, np.int32)
    for row in lists:
        members = rng.permutation(nodes)[: rng.integers(2, most_members + 1)]
        row[: len(members)] = members
    return lists, [(y, x, [z for z in given if z != NOBODY]) for y, x, *given in lists.tolist()]


def sampled(rng, rows=500):
    """From a random network, with no two tests that tie."""
    columns = []
    for _ in range(NODES):
        parents = [column for column in columns if rng.random() < 0.35][:3]
        states = int(rng.integers(2, 4))
        logits = sum(rng.normal(0, 1.3, (3, states))[parent] for parent in parents)
        columns.append((logits + rng.gumbel(size=(rows, states))).argmax(1))
    return pd.DataFrame(rng.permutation(columns).T)


def problem_for(table, forbidden=EMPTY):
    constraints = constraints_for(table, Knowledge(forbidden=table.edges(forbidden)))
    return Problem.build(table, BIC(), Workload(constraints, choose_device("cpu")), Clock(None))


def pairs_of(matrix):
    return set(map(frozenset, np.argwhere(matrix).tolist()))


@pytest.mark.parametrize("freedom", [2, 10, 400, 20_000])
def test_log_p_is_right_where_p_underflows(freedom):
    statistics = freedom + np.geomspace(1, 10**7, 60)
    k = np.arange(freedom // 2)[:, None]  # for even freedom, p is a sum of Poisson terms
    expected = logsumexp(k * np.log(statistics / 2) - gammaln(k + 1), axis=0) - statistics / 2
    np.testing.assert_allclose(log_tail(statistics, np.full(60, freedom)), expected, rtol=1e-8)
    assert expected.min() < -1000


@settings(max_examples=20)
@given(rngs, st.booleans(), st.booleans(), st.sampled_from([0, 5]))
def test_g_tests_equal_their_definition(rng, adjusted, weighted, rows_per_cell):
    table = random_table(rng, 4, weighted)
    lists, tests = random_lists(rng, table, 5 if adjusted else NODES)
    expected = [slow.log_p(table, *test, adjusted, rows_per_cell) for test in tests]
    found = scorer_for(table).independence_tests(adjusted, rows_per_cell)(lists)
    assert np.exp(found) == pytest.approx(np.exp(expected), rel=1e-6, abs=1e-200)


@settings(max_examples=15)
@given(rngs, st.booleans())
def test_discrepancies_equal_their_definition(rng, weighted):
    table = random_table(rng, 7, weighted)
    lists, tests = random_lists(rng, table, 3)
    (found,) = three_way(scorer_for(table).counter, Discrepancy(), lists, lambda: None)
    assert found == pytest.approx([slow.mmd(table, *test) for test in tests], abs=1e-8)


def test_a_table_too_large_to_hold_is_not_tested():
    table = encode(np.random.default_rng(0).integers(9, size=(200, NODES)))
    assert (
        scorer_for(table).independence_tests(adjusted=True)(np.arange(7, dtype=np.int32)[None])
        == -np.inf
    )


@settings(max_examples=10)
@given(rngs, st.booleans(), st.booleans(), st.sampled_from([1, 10]))
def test_max_min_skeletons_equal_the_literal_algorithm(rng, adjusted, shrinks, most_given):
    table, rule = encode(sampled(rng)), {"adjusted": adjusted, "rows_per_cell": 10 * adjusted}
    tests = BatchedTests(
        scorer_for(table).independence_tests(**rule), 0.05, most_given, Clock(None)
    )
    test = cache(partial(slow.log_p, table, **rule))
    expected = slow.max_min_skeleton(range(NODES), test, LEVEL, most_given, shrinks)
    assert pairs_of(max_min_skeleton(table, tests, shrinks, rng)) == expected


@settings(max_examples=10)
@given(rngs)
def test_blankets_skeletons_and_colliders_equal_the_literal_algorithm(rng):
    table = encode(frame := sampled(rng))
    tests = BatchedTests(scorer_for(table).independence_tests(), 0.05, None, Clock(None))
    test, blankets = cache(partial(slow.log_p, table)), find_blankets(table, tests, rng)
    assert pairs_of(blankets) == slow.blankets(range(NODES), test, LEVEL)

    def weakest(x, y, *fixed):
        pools = [set(np.flatnonzero(blankets[end])) - {x, y, *fixed} for end in (x, y)]
        smallest = [pool for pool in pools if len(pool) == min(map(len, pools))]
        return max(test(x, y, (*fixed, *z)) for pool in smallest for z in slow.subsets(pool))

    skeleton = find_skeleton(blankets, tests)
    assert pairs_of(skeleton) == {pair for pair in pairs_of(blankets) if weakest(*pair) <= LEVEL}
    triples = np.argwhere(skeleton[:, None] & skeleton & np.triu(~skeleton, 1)[:, :, None]).tolist()
    colliders = sorted(
        (tuple(one) for one in triples if weakest(*one) <= LEVEL), key=lambda one: weakest(*one)
    )
    assert find_colliders(skeleton, blankets, tests, rng) == colliders
    for mode, pairs in (("graph", skeleton), ("blanket", blankets)):
        edges = jaxbn.learn(frame, jaxbn.InterIAMB(mode=mode)).edges
        assert set(map(frozenset, edges)) == pairs_of(pairs)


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


@pytest.mark.parametrize("method", ["mmhc", "inter-iamb", "saiyanh"])
def test_a_collider_and_its_child_are_found(method):
    a, b, noise, more = np.random.default_rng(0).random((4, 900)) < [[0.5], [0.5], [0.1], [0.1]]
    frame = pd.DataFrame({"d": (a & b) ^ noise ^ more, "a": a, "c": (a & b) ^ noise, "b": b})
    assert set(jaxbn.learn(frame, method).edges) == {("a", "c"), ("b", "c"), ("c", "d")}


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
