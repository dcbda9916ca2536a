"""Missing cells: the four choices, the Gibbs sampler and structural EM."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
import oracles
from builders import (
    BASE_BIC,
    BASE_EDGES,
    INPUTS,
    NODES,
    cells,
    completed_table,
    encode,
    ignore_notices,
    random_dags,
    random_key,
    rngs,
    text_frame,
)
from jaxbn._runtime.devices import Device, choose_device
from jaxbn.data.table import Table
from jaxbn.models import imputer
from jaxbn.models.imputer import Imputer
from missing_tables import MECHANISMS, with_gaps

GAPS = INPUTS / "missing_values.csv"


@pytest.mark.parametrize("read", [lambda path: path, pd.read_csv, lambda _: text_frame(GAPS.stem)])
def test_the_four_choices(read):
    data = read(GAPS)
    with pytest.warns(jaxbn.JaxbnWarning, match="'rain', 'wet'.*all 80 rows.*'drop'.*'state'"):
        result = jaxbn.learn(data)
    assert set(map(frozenset, result.edges)) == set(map(frozenset, BASE_EDGES))
    assert "80 rows, 4 columns, 8 missing cells" in result.summary()
    with pytest.raises(jaxbn.InputError, match="missing in 'rain', 'wet'"):
        encode(data, missing="error")
    with pytest.warns(jaxbn.JaxbnWarning, match="73 of 80"):
        dropped = jaxbn.learn(data, score="bic", missing="drop")
    assert (dropped.score, set(dropped.edges)) == (pytest.approx(-191.908458), BASE_EDGES)
    as_state = jaxbn.learn(data, score="bic", missing="state")
    assert (as_state.score, len(as_state.undirected)) == (pytest.approx(-248.090113), 2)


def test_named_markers_are_missing_without_a_notice():
    marked = text_frame(GAPS.stem).replace("", "?")
    clean = encode(GAPS, missing="state").fingerprint()
    for markers in ("?", {"rain": "?", "wet": ["?", "NA"]}):
        assert encode(marked, na_values=markers, missing="state").fingerprint() == clean
    numbers = pd.DataFrame({"a": [1.0, -99.0, 2.0], "b": ["-99", "099", "99"]})
    assert cells(encode(numbers, na_values=-99, missing="state")) == [[1, "", 2], ["", "099", "99"]]


@ignore_notices
def test_labels_lost_to_pandas_get_a_hint():
    with pytest.warns(jaxbn.JaxbnWarning, match="keep_default_na=False"):
        encode(pd.read_csv(INPUTS / "na_as_state.csv"))


@pytest.mark.parametrize("missing", ["em", "error", "drop", "state"])
def test_an_empty_column_costs_no_row(missing):
    with pytest.warns(jaxbn.JaxbnWarning, match="'notes'"):
        result = jaxbn.learn(INPUTS / "empty_column.csv", score="bic", missing=missing)
    assert (result.score, set(result.edges)) == (pytest.approx(BASE_BIC), BASE_EDGES)


def test_a_row_without_values_changes_nothing():
    frame = text_frame("base")
    assert encode(frame.reindex(range(-3, 80))).fingerprint() == encode(frame).fingerprint()


@ignore_notices
def test_identifiers_and_constants_with_gaps_stay_alone():
    frame = text_frame("id_column")
    frame = frame.assign(id=frame.id.where(frame.wet == "wet"), tick=frame.wet.map({"wet": "x"}))
    with pytest.warns(
        jaxbn.JaxbnWarning, match="only one value beside the missing cells in 'tick'"
    ):
        assert set(jaxbn.learn(frame, score="bic").edges) == BASE_EDGES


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


def test_the_missing_state_may_be_declared():
    table = encode(GAPS, missing="state", states={"rain": ["", "no", "yes"]})
    assert (table.labels[0], np.bincount(table.codes[0])[0]) == (["", "no", "yes"], 5)


def test_cells_that_became_a_state_are_reported_as_missing():
    assert "8 missing cells" in jaxbn.learn(GAPS, missing="state").summary()
    assert jaxbn.inspect(GAPS, missing="state").missing.tolist() == [5, 0, 3, 0]


@ignore_notices
def test_the_time_limit_cuts_em_short():
    with pytest.warns(jaxbn.JaxbnWarning, match="cut short after 0"):
        assert jaxbn.learn(HOLED, time_limit=0).stop_reason == "time_limit"


@ignore_notices
def test_too_much_to_fill_in_is_refused(monkeypatch):
    monkeypatch.setattr(imputer, "MOST_CELLS", 27)
    with pytest.raises(jaxbn.InputError, match="28 cells in all"):
        jaxbn.learn(GAPS)
