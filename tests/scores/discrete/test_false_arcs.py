"""Independent columns get no arcs."""

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import ignore_notices
from scripts.benchmarks.noise import independent

pytestmark = ignore_notices


@pytest.mark.parametrize(("rows", "labels"), [(1_000_000, 200), (100_000, 500), (20_000, 10_000)])
def test_no_parent_helps_a_column_of_many_labels(rows, labels):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((rows, 2)) < 0.5, columns=["a", "b"])
    frame["x"] = pd.Categorical(rng.integers(labels, size=rows))
    assert jaxbn.learn(frame).edges == []


def test_em_leaves_a_column_of_many_labels_alone():
    rng, frame = np.random.default_rng(0), jaxbn.load_network("asia").sample(20_000)
    frame["x"] = pd.Categorical(rng.integers(5000, size=len(frame)))
    result = jaxbn.learn(frame.mask(rng.random(frame.shape) < 0.1))
    assert len(result.edges) >= 7
    assert result.markov_blanket("x") == []


@pytest.mark.parametrize(
    ("states", "skew", "spread"), [(20, "even", 0.5), (2, "skewed", 1.2), (5, "skewed", 2.0)]
)
def test_sampling_weights_make_no_arc(states, skew, spread):
    frame, options = independent(900, 24, states, skew, 0, spread, seed=0)
    assert jaxbn.learn(frame, **options).edges == []


def test_a_small_stratum_of_heavy_rows_makes_no_arc():
    frame, _ = independent(900, 23, 5, "even", 0, None, seed=0)
    frame["stratum"] = np.arange(900) < 40
    assert jaxbn.learn(frame, weights=np.where(frame.stratum, 8.5, 1)).edges == []
