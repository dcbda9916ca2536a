"""Columns as codes and labels."""

import pandas as pd
import pytest

import jaxbn
from builders import BASE_BIC, BASE_EDGES, INPUTS, cells, encode, ignore_notices, written
from data.helpers import BASE


@pytest.mark.parametrize("name", ["integer_codes", "float_codes"])
def test_numbers_are_labels(name):
    frame = pd.read_csv(INPUTS / f"{name}.csv")
    assert cells(encode(frame)) == [frame[column].tolist() for column in frame]


@pytest.mark.parametrize("states", [126, 127, 128, 129, 255, 256, 257])
@pytest.mark.parametrize("kind", [object, "category", "file"])
@ignore_notices
def test_codes_do_not_wrap(tmp_path, states, kind):
    column = [f"s{i}" for i in range(states) for _ in range(3)] + [None]
    frame = pd.DataFrame({"a": column, "b": "x"})
    data = written(tmp_path, frame.to_csv(index=False)) if kind == "file" else frame.astype(kind)
    assert cells(encode(data, missing="state"))[0] == [*column[:-1], ""]
    assert cells(encode(data))[0] == column


def test_unused_categories_do_not_count_and_the_frame_is_unchanged():
    frame = BASE.astype("category")
    frame["rain"] = frame.rain.cat.add_categories("hail")
    before = frame.copy()
    assert jaxbn.score(frame, BASE_EDGES) == pytest.approx(BASE_BIC)
    pd.testing.assert_frame_equal(frame, before)
