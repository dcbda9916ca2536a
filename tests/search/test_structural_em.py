"""Learning from a table with missing cells."""

import numpy as np
import pandas as pd
import pytest

import jaxbn
import oracles
from builders import (
    completed_table,
    ignore_notices,
)
from scripts.benchmarks.missing import MECHANISMS, with_gaps

ASIA = jaxbn.load_network("asia")
HOLED = with_gaps(ASIA.sample(1000), 0.2, MECHANISMS[1], 0)


@ignore_notices
def test_the_score_is_that_of_one_completed_table_for_all_methods():
    results = [
        jaxbn.learn(HOLED, "tabu", seed=4),
        jaxbn.learn(HOLED, score="bic", seed=4, max_parents=1),
    ]
    for result in results:
        assert result.score == jaxbn.score(HOLED, result.edges, seed=4)
        assert result.score == pytest.approx(
            oracles.bic(completed_table(HOLED, seed=4), result.schema.adjacency(result.edges))
        )
    assert results[0].score != jaxbn.score(HOLED, results[0].edges, seed=5)


@ignore_notices
def test_em_undoes_the_bias_of_gaps_that_depend_on_another_column():
    rng = np.random.default_rng(0)
    cause = rng.random(1000) < 0.5
    effect = cause ^ (rng.random(1000) < 0.1)
    frame = pd.DataFrame(
        {"cause": cause, "effect": np.where(cause & (rng.random(1000) < 0.7), np.nan, effect)}
    )
    model = jaxbn.learn(frame, required=[("effect", "cause")]).to_pgmpy()
    assert frame.effect.mean() < 0.33
    assert model.get_cpds("effect").values[1] == pytest.approx(effect.mean(), abs=0.04)


@ignore_notices
def test_gaps_in_independent_columns_make_hardly_an_arc():
    arcs = []
    for seed, states in enumerate((3, 3, 3, 2, 2, 2)):
        noise = pd.DataFrame(np.random.default_rng(seed).integers(states, size=(900, 8)))
        arcs += jaxbn.learn(with_gaps(noise, 0.4, MECHANISMS[1], seed)).edges
    assert len(arcs) <= 2  # of 168 pairs


@ignore_notices
@pytest.mark.parametrize("weights", [None, "w"])
def test_the_order_of_the_rows_changes_nothing(weights):
    frame = HOLED.assign(w=np.linspace(0.5, 2, len(HOLED))) if weights else HOLED
    first, other = (
        jaxbn.learn(rows, weights=weights, bootstrap=2)
        for rows in (frame, frame.sample(frac=1, random_state=0))
    )
    assert (first.edges, first.score) == (other.edges, other.score)
    assert first.confidence.votes == other.confidence.votes


@ignore_notices
def test_the_time_limit_cuts_em_short():
    with pytest.warns(jaxbn.JaxbnWarning, match="cut short after 0"):
        assert jaxbn.learn(HOLED, time_limit=0).stop_reason == "time_limit"
