"""MMHC and Inter-IAMB, against their literal algorithms."""

import math
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import independence_oracles as slow
import jaxbn
from builders import NODES, rngs, scorer_for
from jaxbn._runtime.clock import Clock
from jaxbn.data.encoding import encode
from jaxbn.search.independence.batching import BatchedTests
from jaxbn.search.independence.inter_iamb import find_blankets, find_colliders, find_skeleton
from jaxbn.search.independence.mmhc import max_min_skeleton
from problems import pairs_of, sampled

pytestmark = pytest.mark.usefixtures("x64")
LEVEL = math.log(0.05)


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


@pytest.mark.parametrize("method", ["mmhc", "inter-iamb", "saiyanh"])
def test_a_collider_and_its_child_are_found(method):
    a, b, noise, more = np.random.default_rng(0).random((4, 900)) < [[0.5], [0.5], [0.1], [0.1]]
    frame = pd.DataFrame({"d": (a & b) ^ noise ^ more, "a": a, "c": (a & b) ^ noise, "b": b})
    assert set(jaxbn.learn(frame, method).edges) == {("a", "c"), ("b", "c"), ("c", "d")}
