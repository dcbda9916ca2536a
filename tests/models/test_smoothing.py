"""The default probabilities."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbn
from builders import rngs
from jaxbn.models.smoothing import smoothed


@given(rngs, st.lists(st.integers(1, 3), max_size=8), st.sampled_from([1, 0.3]))
def test_rows_add_up_to_one_and_no_state_is_impossible(rng, parent_states, unit):
    shape = int(np.prod(parent_states)), rng.integers(1, 5)
    chances = smoothed(rng.poisson(rng.gamma(0.3, 5, shape)) * unit, parent_states, None)
    np.testing.assert_allclose(chances.sum(1), np.ones(shape[0]))
    assert (chances > 0).all()


@given(rngs)
def test_the_order_of_the_parents_changes_nothing(rng):
    counts = rng.poisson(rng.gamma(0.5, 5, (2, 3, 4, 2)))
    ours = smoothed(counts.reshape(-1, 2), (2, 3, 4), None).reshape(counts.shape)
    turned = smoothed(counts.transpose(2, 0, 1, 3).reshape(-1, 2), (4, 2, 3), None)
    np.testing.assert_allclose(ours.transpose(2, 0, 1, 3).reshape(-1, 2), turned)


@pytest.mark.parametrize("states", [3, 6, 20])
def test_a_rare_outcome_stays_rare_also_where_there_are_no_rows(states):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(states, size=(1500, 3)), columns=[*"abc"]).query("a + b > 0")
    frame["y"] = rng.random(len(frame)) < np.where(frame.a == 1, 0.2, 0.06)
    network = jaxbn.fit(frame.astype("category"), ["a -> y", "b -> y", "c -> y"])
    chances = network.tables["y"][:, 1].reshape((states,) * 3)
    assert chances[frame.a, frame.b, frame.c].mean() == pytest.approx(frame.y.mean(), abs=0.005)
    assert chances[0, 0].max() < 0.15
    assert chances[1].mean() > 1.3 * chances[2].mean()


def test_many_rows_speak_for_themselves():
    counts = np.array([[9000, 1000], [0, 10_000], [0, 10_000], [9000, 1000]])
    np.testing.assert_allclose(smoothed(counts, (2, 2), None), counts / 10_000, atol=1e-3)


@pytest.mark.parametrize("name", ["insurance", "hailfinder", "barley"])
@pytest.mark.filterwarnings("ignore:each of the many values")
def test_new_rows_are_likelier_than_under_an_even_prior(name):
    truth = jaxbn.load_network(name)
    old, new = truth.sample(500, 1), truth.sample(3000, 2)
    ours, *even = (
        jaxbn.log_likelihood(jaxbn.fit(old, truth, rows, states=truth.states), new)
        for rows in (None, 1, 4, 16, 64)
    )
    assert ours > max(even)
