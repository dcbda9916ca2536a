"""G-tests and discrepancies, against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp

import independence_oracles as slow
from builders import NODES, random_table, rngs, scorer_for
from jaxbn.data.encoding import encode
from jaxbn.scores.dependence import log_tail
from jaxbn.scores.discrete.independence import three_way
from jaxbn_kernels.scores.three_way import Discrepancy
from jaxbn_kernels.types import NOBODY

pytestmark = pytest.mark.usefixtures("x64")


def random_lists(rng, table, most_members):
    nodes = np.flatnonzero(table.states > 1)
    lists = np.full((30 * (len(nodes) > 1), NODES), NOBODY, np.int32)
    for row in lists:
        members = rng.permutation(nodes)[: rng.integers(2, most_members + 1)]
        row[: len(members)] = members
    return lists, [(y, x, [z for z in given if z != NOBODY]) for y, x, *given in lists.tolist()]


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
