"""The Gibbs sampler that fills in missing cells."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
from builders import (
    INPUTS,
    NODES,
    ignore_notices,
    random_dags,
    random_key,
    rngs,
)
from jaxbn._runtime.devices import Device, choose_device
from jaxbn.data.table import Table
from jaxbn.models import imputer
from jaxbn.models.imputer import Imputer

GAPS = INPUTS / "missing_values.csv"


def posterior(table, graph, row, missing, was_set):
    """Of the row's missing cells, by enumeration, with the other rows' counts."""

    def chance(filled):
        product = 1.0
        for child in np.flatnonzero(~was_set):
            parents, weights = np.flatnonzero(graph[:, child]), table.weights_for(child)
            alike = weights * (filled[parents] == table.codes[parents].T).all(1)
            product *= (alike @ (table.codes[child] == filled[child])) / alike.sum()
        return product

    chances = []
    for states in itertools.product(*(range(table.states[node]) for node in missing)):
        filled = row.copy()
        filled[missing] = states
        chances.append(chance(filled))
    return np.array(chances) / sum(chances)


@settings(max_examples=15)
@given(rngs, st.booleans())
def test_gibbs_draws_follow_the_posterior(x64, rng, intervene):
    """Heavy complete rows fix the tables, and many copies of one open row give its posterior."""
    states, copies = rng.permutation([2, 2, 2, 2, 2, 3, 1, 6]), 1000
    whole = np.array(list(itertools.product(*map(range, states)))).T
    graph, missing = random_dags(rng, 0.4, 1)[0], rng.permutation(NODES)[:3]
    strengths = rng.normal(size=(NODES, NODES, 6, 6)) * 0.7
    logs = sum(
        strengths[u, v, whole[u], whole[v]]
        for u, v in np.argwhere(graph | np.eye(NODES, dtype=bool))
    )
    weights = 1 + (4e7 * np.exp(logs) / np.exp(logs).sum()).astype(int)
    row, was_set = whole[:, rng.integers(whole.shape[1])], (rng.random(NODES) < 0.3) & intervene
    gaps, masks = (
        np.zeros((NODES, len(weights) + 1), bool),
        np.ones((NODES, len(weights) + 1), bool),
    )
    gaps[missing, -1], masks[:, -1] = True, ~was_set
    names, labels = range(NODES), list(map(range, states))
    observed = Table(
        names, labels, np.column_stack([whole, row]), np.append(weights, copies), masks, gaps
    )
    sampler, drawn = Imputer(observed, choose_device("cpu"), rng), []
    for _ in range(5):
        sampler.redraw(random_key(rng), graph, 30)
        drawn.append(sampler.table.codes[:, -copies:])
    drawn = np.hstack(drawn)
    expected = posterior(Table(names, labels, whole, weights), graph, row, missing, was_set)
    cell = np.ravel_multi_index(drawn[missing], states[missing])
    np.testing.assert_allclose(
        np.bincount(cell, None, len(expected)) / len(cell), expected, atol=0.03
    )
    assert (np.delete(row == drawn.T, missing, axis=1)).all()
    assert (sampler.table.codes[:, :-copies] == whole).all()


def test_a_row_does_not_confirm_its_own_draw(x64):
    """Each open row is alone with its parent's state, so its draws must be independent."""
    rng, rows = np.random.default_rng(0), np.arange(900)
    gaps = np.stack([rows < 0, rows >= 2])
    observed = Table("ab", [rows, "xy"], np.stack([rows, rows == 1]), gaps=gaps)
    sampler = Imputer(observed, choose_device("cpu"), rng)
    before = sampler.table.codes[1]
    sampler.redraw(random_key(rng), np.array([[False, True], [False, False]]), 1)
    assert (sampler.table.codes[1] == before).mean() == pytest.approx(0.5, abs=0.06)


def test_the_size_of_a_block_changes_no_draw(x64, monkeypatch):
    """A GPU takes all of a column's gaps at once."""
    rng, drawn = np.random.default_rng(0), []
    codes, graph = rng.integers(2, size=(NODES, 900)), random_dags(rng, 0.3, 1)[0]
    observed = Table(range(NODES), ["xy"] * NODES, codes, gaps=rng.random(codes.shape) < 0.5)
    for lanes in (256, 1024):
        monkeypatch.setattr(Device, "lanes", lambda *_, lanes=lanes: lanes)
        sampler = Imputer(observed, choose_device("cpu"), rng := np.random.default_rng(1))
        sampler.redraw(random_key(rng), graph, 3)
        drawn.append(sampler.table.codes)
    np.testing.assert_array_equal(*drawn)


@ignore_notices
def test_too_much_to_fill_in_is_refused(monkeypatch):
    monkeypatch.setattr(imputer, "MOST_CELLS", 27)
    with pytest.raises(jaxbn.InputError, match="28 cells in all"):
        jaxbn.learn(GAPS)
