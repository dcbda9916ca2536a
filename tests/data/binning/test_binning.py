"""Cutting measurements into ranges."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import jaxbn
from builders import encode, ignore_notices, rngs, written
from data.helpers import LITRES


@pytest.mark.parametrize(
    ("tie", "sizes"), [(0, [500, 6, 6, 6]), (1, [6, 6, 6, 500]), (0.33, [6, 500, 6, 6])]
)
def test_a_value_that_most_rows_have_is_one_range_and_the_rest_share_the_others(tie, sizes):
    with pytest.warns(jaxbn.JaxbnWarning, match="measurements"):
        table = encode(pd.DataFrame({"x": [tie] * 500 + [*np.arange(1, 19) / 20]}))
    assert np.bincount(table.codes[0]).tolist() == sizes


@given(rngs, st.integers(2, 9), st.sampled_from(["auto", "quantile", "width"]))
@ignore_notices
def test_no_range_is_empty_and_each_holds_its_own_values(rng, bins, binning):
    values = rng.normal(size=(rows := rng.integers(3, 400))).round(rng.choice([0, 1, 12]))
    values = np.where(rng.random(rows) < rng.random(), rng.choice(values), values)
    frame = pd.DataFrame({"x": values * 10.0 ** rng.integers(-9, 9), "y": values > rng.normal()})
    table = encode(frame, bins={"x": bins}, binning=binning)
    assert table.codes[0].tolist() == np.searchsorted(table.cut_points["x"], frame.x).tolist()
    assert len(set(table.codes[0])) == len(table.cut_points["x"]) + 1 <= bins


@pytest.mark.parametrize("binning", ["auto", "width", "hartemink"])
@pytest.mark.parametrize("rows", [40, 100_000])
@ignore_notices
def test_cut_points_are_short(rows, binning):
    values = np.random.default_rng(0).normal(70, 10, rows)
    table = encode(pd.DataFrame({"x": values}), binning=binning)
    assert max(len(str(cut)) for cut in table.cut_points["x"]) <= len("63.256")
    if binning == "auto":
        assert np.bincount(table.codes[0]) / rows == pytest.approx([0.25] * 4, abs=0.003)


@pytest.mark.parametrize("rows", [1500, 50_000])
@ignore_notices
def test_a_cut_moves_to_a_threshold_but_not_along_a_trend(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    effects = {name: (x > 1.1) ^ (rng.random(rows) < 0.05) for name in "ab"}
    result = jaxbn.learn(pd.DataFrame({"x": x, **effects}))
    assert result.cut_points["x"][-1] == pytest.approx(1.1, abs=0.01)
    assert set(map(frozenset, result.edges)) == {frozenset("xa"), frozenset("xb")}
    trend = pd.DataFrame({"x": x, "a": x + rng.normal(size=rows) > 0, "b": rng.random(rows) < 0.1})
    assert encode(trend).cut_points == encode(trend, binning="quantile").cut_points


def test_equal_widths_leave_no_range_empty():
    frame = pd.DataFrame({"x": [0, 0.5, 1, 1.5, 3.5, 5]})
    assert encode(frame, bins={"x": 5}, binning="width").cut_points == {"x": [1, 2, 4]}


def test_the_users_cut_points_are_kept_even_where_no_row_falls():
    table = encode(LITRES, bins={"litres": [-np.inf, 3, 1000, np.inf]})
    assert table.labels[-1] == ["(-inf, 3.0]", "(3.0, 1000.0]", "(1000.0, inf]"]
    assert table.codes[-1].tolist() == (LITRES.litres > 3).tolist()


def merged_slowly(frame, cuts, bins):
    """Hartemink's rule, with each merge tried in turn."""

    def codes(name, points):
        return np.searchsorted(points, frame[name]) if name in cuts else frame[name]

    def information(name, points):
        others = (codes(other, cuts.get(other)) for other in frame if other != name)
        return sum(mutual_info_score(codes(name, points), other) for other in others)

    while turns := [name for name in cuts if len(cuts[name]) >= bins]:
        for name in turns:
            fewer = (cuts[name][:i] + cuts[name][i + 1 :] for i in range(len(cuts[name])))
            cuts[name] = max(fewer, key=lambda points, name=name: information(name, points))
    return cuts


@settings(max_examples=3)
@given(rngs, st.integers(2, 5))
@ignore_notices
def test_harteminks_binning_merges_what_tells_least(rng, bins):
    x = rng.normal(size=600)
    frame = pd.DataFrame(
        {"x": x, "kind": x + rng.normal(size=600) > 1, "y": x**2 + rng.normal(size=600)}
    )
    expected = merged_slowly(frame, dict(encode(frame, bins=20).cut_points), bins)
    table = encode(frame, bins=bins, binning="hartemink")
    assert table.cut_points == expected
    assert table.fingerprint() == encode(frame, bins=expected).fingerprint()


@ignore_notices
def test_a_file_and_its_frame_are_cut_alike(tmp_path):
    x = np.arange(600) / 7
    frame = pd.DataFrame(
        {"x": x, "g": np.where(x > 70, np.nan, np.select([x < 9, x < 60], [10, 2], 1))}
    )
    path = written(tmp_path, frame.to_csv(index=False, na_rep="NA"))
    assert encode(path).cut_points == encode(frame).cut_points
