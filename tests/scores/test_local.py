"""A score of continuous columns that is written against `LocalScores` alone."""

from dataclasses import dataclass
from itertools import combinations, pairwise, permutations
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import jaxbn
from jaxbn.graphs.families import as_lists, parent_counts
from jaxbn.scores import LocalScores, Score

pytestmark = pytest.mark.filterwarnings("ignore::jaxbn.errors.JaxbnWarning")

ROWS = 400
ARCS = [("a", "c"), ("b", "c"), ("c", "d"), ("d", "e"), ("b", "f")]


class GaussianScores(LocalScores):
    def __init__(self, table, workload):
        super().__init__(table, workload)
        # With `bins=0`, a column's labels are its numbers.
        values = [
            np.array(own, float)[codes]
            for own, codes in zip(table.labels, table.codes, strict=True)
        ]
        self.covariance = np.cov(values, bias=True)

    def families(self, members):
        fits = [self.fit(child, parents) for child, *parents in as_lists(members)]
        return np.array(fits) - self.penalty(parent_counts(members))

    def fit(self, child, parents):
        across = self.covariance[parents, child]
        explained = across @ np.linalg.solve(self.covariance[np.ix_(parents, parents)], across)
        variance = self.covariance[child, child] - explained
        return -self.table.rows / 2 * np.log(2 * np.pi * np.e * variance)

    def penalty(self, parents):
        return np.log(self.table.rows) / 2 * (parents + 2)


class BoundedScores(GaussianScores):
    def upper_bound(self, members):
        """No parents fit better than all the other columns do."""
        nodes = range(self.table.nodes)
        best = [self.fit(child, [node for node in nodes if node != child]) for child in nodes]
        return np.take(best, members[:, 0]) - self.penalty(parent_counts(members) + 1)


@dataclass(frozen=True)
class GaussianBIC(Score):
    name: ClassVar[str] = "toy"
    has_bound: bool = False

    def prepare(self, table, workload):
        return (BoundedScores if self.has_bound else GaussianScores)(table, workload)


def linear_table(seed, arcs=ARCS, names="abcdef"):
    """On so small a scale that the log-likelihood is far above 0, which no count's is."""
    rng = np.random.default_rng(seed)
    columns = {name: rng.normal(size=ROWS) for name in names}
    for parent, child in sorted(arcs):
        columns[child] += rng.choice([-1, 1]) * rng.uniform(0.7, 1) * columns[parent]
    return pd.DataFrame(columns)[list(rng.permutation(list(names)))].round(1) / 1000


def regression_bic(frame, child, parents):
    design = np.column_stack([np.ones(ROWS), *(frame[parent] for parent in parents)])
    residuals = frame[child] - design @ np.linalg.lstsq(design, frame[child])[0]
    fit = -ROWS / 2 * np.log(2 * np.pi * np.e * np.mean(residuals**2))
    return fit - np.log(ROWS) / 2 * (len(parents) + 2)


def bic_of(frame, arcs):
    return sum(regression_bic(frame, v, [u for u, own in arcs if own == v]) for v in frame)


def best_possible(frame, cap):
    scores = {child: {} for child in frame}
    for child, own in scores.items():
        for size in range(cap + 1):
            for parents in combinations(frame.columns.drop(child), size):
                own[frozenset(parents)] = regression_bic(frame, child, parents)
    return max(
        sum(
            max(score for parents, score in scores[child].items() if parents <= {*order[:place]})
            for place, child in enumerate(order)
        )
        for order in permutations(frame)
    )


@pytest.mark.parametrize(
    "method",
    ["memetic", "tabu", jaxbn.DMGABN(generations=30), jaxbn.CGASA(population=200)],
    ids=str,
)
def test_a_search_finds_the_true_class(method):
    frame = linear_table(0)
    result = jaxbn.learn(frame, method, GaussianBIC(), bins=0)
    assert jaxbn.compare(result, ARCS).shd_cpdag == 0
    assert 0 < result.score == pytest.approx(bic_of(frame, result.edges), abs=1e-6)
    assert jaxbn.score(frame, result, GaussianBIC()) == pytest.approx(result.score, abs=1e-6)


def test_memetic_finds_a_chain_too_long_for_its_dynamic_programming():
    names = [f"x{number:02}" for number in range(20)]
    arcs = list(pairwise(names))
    frame = linear_table(1, arcs, names)
    result = jaxbn.learn(frame, score=GaussianBIC(), bins=0)
    assert result.score >= bic_of(frame, arcs) - 1e-6


@pytest.mark.parametrize("has_bound", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_exact_proves_nothing_false(seed, has_bound):
    rng = np.random.default_rng(seed)
    frame = linear_table(seed, [arc for arc in combinations("abcdef", 2) if rng.random() < 0.6])
    unaided = jaxbn.Exact(search=jaxbn.Memetic(generations=0))
    result = jaxbn.learn(frame, unaided, GaussianBIC(has_bound), bins=0)
    best = best_possible(frame, cap=3)
    assert result.proof.optimal
    assert result.score == pytest.approx(best, abs=1e-5)
    assert (result.history.upper_bound >= best - 1e-5).all()
    assert np.isfinite(result.history.upper_bound[0]) == has_bound


def test_constraints_and_the_bootstrap_need_nothing_more():
    frame = linear_table(0)
    result = jaxbn.learn(frame, score=GaussianBIC(), bins=0, required=[("e", "a")], bootstrap=5)
    assert ("e", "a") in result.edges
    assert result.confidence.of("c", "d")["strength"] == 1


@pytest.mark.parametrize("method", ["sa", "mmhc", "inter-iamb", "saiyanh"])
def test_a_method_that_needs_more_of_the_score_says_so(method):
    with pytest.raises(jaxbn.InputError, match="which the score does not provide"):
        jaxbn.learn(linear_table(0), method, GaussianBIC(), bins=0)
