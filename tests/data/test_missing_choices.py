"""The choices for missing cells."""

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import (
    BASE_BIC,
    BASE_EDGES,
    INPUTS,
    cells,
    encode,
    ignore_notices,
    text_frame,
)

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


def test_the_missing_state_may_be_declared():
    table = encode(GAPS, missing="state", states={"rain": ["", "no", "yes"]})
    assert (table.labels[0], np.bincount(table.codes[0])[0]) == (["", "no", "yes"], 5)


def test_cells_that_became_a_state_are_reported_as_missing():
    assert "8 missing cells" in jaxbn.learn(GAPS, missing="state").summary()
    assert jaxbn.inspect(GAPS, missing="state").missing.tolist() == [5, 0, 3, 0]
