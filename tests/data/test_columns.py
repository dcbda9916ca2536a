"""Cells become states: labels, declared states and ranges."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import jaxbn
from builders import (
    BASE_BIC,
    BASE_EDGES,
    INPUTS,
    QUICK,
    cells,
    encode,
    ignore_notices,
    rngs,
    text_frame,
    written,
)

BASE = text_frame("base")
LITRES = pd.read_csv(INPUTS / "continuous_column.csv")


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


def test_a_declared_state_counts():
    result = jaxbn.learn(BASE, score="bic", states={"rain": ["yes", "no", "hail"]})
    assert result.score == pytest.approx(-214.494691, abs=1e-6)
    assert set(map(frozenset, result.undirected)) == set(map(frozenset, BASE_EDGES))
    assert result.to_pgmpy().get_cpds("rain").state_names["rain"] == ["yes", "no", "hail"]


def test_declared_states_match_text_and_numbers_alike():
    table = encode(INPUTS / "float_codes.csv", states={"rain": [2, 1, 0]})
    assert cells(table)[0] == pd.read_csv(INPUTS / "float_codes.csv").rain.tolist()
    assert encode(np.eye(2), states={"0": ["1", "0"]}).codes[0].tolist() == [0, 1]


def test_more_declared_states_than_rows():
    states = {"wet": [*range(5000), "dry", "wet"]}
    shuffled = {"wet": ["dry", "wet", *range(5000)]}
    assert jaxbn.score(BASE, BASE_EDGES, "bdm", states=states) == pytest.approx(
        jaxbn.score(BASE, BASE_EDGES, "bdm", states=shuffled), abs=1e-3
    )


def test_a_constant_stays_alone_whatever_its_declared_states():
    table = encode(
        INPUTS / "constant_column.csv",
        states={"site": [*set(text_frame("constant_column").site), "b"]},
    )
    assert table.is_informative.tolist() == [name != "site" for name in table.names]


def test_columns_are_chosen_before_they_are_read():
    frame = BASE.assign(id=range(80), lists=[[1]] * 80)
    clean = encode(BASE).fingerprint()
    assert encode(frame, drop=["id", "lists"]).fingerprint() == clean
    assert encode(frame, columns=[*reversed(BASE.columns), "id"], drop="id").fingerprint() == clean


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": {"rain": ["yes", "hail"]}}, "column 'rain' holds 'no'"),
        ({"states": {"rain": ["yes", "no", "no"]}}, "must be distinct"),
        ({"states": ["yes", "no"]}, "states must map"),
        ({"states": {"rian": ["yes"]}}, "did you mean 'rain'"),
        ({"drop": ["Rain"]}, "did you mean 'rain'"),
        ({"columns": ["rain"], "drop": "rain"}, "no column is left"),
        ({"bins": 1}, "bins must be 2 or more"),
        ({"bins": [1.5, 2.5]}, "bins must be a whole number"),
        ({"bins": {"rain": 3}}, "'rain' cannot be cut into ranges, as it holds 'no', 'yes'"),
        ({"bins": {"rain": [2, 1]}}, "must rise"),
        ({"bins": {"rain": [float("nan")]}}, "a cut point of 'rain'"),
        ({"binning": "quantiles"}, "did you mean 'quantile'"),
        ({"missing": "impute"}, "choose from 'em'"),
        ({"encoding": "rot13"}, "unknown encoding"),
        ({"na_value": "?"}, "did you mean 'na_values'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(jaxbn.InputError, match=re.escape(message)):
        jaxbn.learn(BASE, **options)


def in_german(text):
    return text.translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize("rows", [200, 6000])  # a long column is read without listing its labels
@pytest.mark.parametrize(
    ("form", "separator"),
    [
        ("{:.2f}".format, ","),
        ("{:.6e}".format, ","),
        ("{:,.2f}".format, ","),
        ("${:,.2f}".format, "\t"),
        ("{:.2f}%".format, ","),
        (lambda x: f"(${900 - x:.2f})" if x < 900 else f"${x - 900:,.2f}", ","),
        (lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","), ";"),
        (lambda x: in_german(f"{x:.2f}"), ";"),
        (lambda x: in_german(f"{x:.2f}"), ","),
        (lambda x: in_german(f"{x:,.2f} €"), ";"),
        (lambda x: in_german(f"{x / 10:.3f}"), ";"),
    ],
)
def test_measurements_are_cut_into_quartiles(tmp_path, rows, form, separator):
    values = np.random.default_rng(0).uniform(10, 3000, rows).round(2)
    frame = pd.DataFrame({"x": map(form, values), "y": "a"})
    with pytest.warns(jaxbn.JaxbnWarning, match="'x' into up to 4 ranges.*option `bins`"):
        table = encode(written(tmp_path, frame.to_csv(index=False, sep=separator)))
    assert table.codes[0].tolist() == pd.qcut(values, 4, labels=False).tolist()


@pytest.mark.parametrize("copies", [1, 150])
@ignore_notices
def test_gaps_and_markers_among_measurements(tmp_path, copies):
    column = ([f"{i}.5" for i in range(150)] + ["<1", "inf", "", "NaN", "?", "-999.0"]) * copies
    path = written(tmp_path, pd.DataFrame({"x": column, "y": "a"}).to_csv(index=False))
    with pytest.warns(jaxbn.JaxbnWarning, match="'<1' among the measurements in 'x'"):
        table = encode(path, bins=2, na_values=["?", -999])
    low, high = "(-inf, 74.5]", "(74.5, inf]"
    assert cells(table)[0] == ([low] * 75 + [high] * 75 + ["<1", high, *[None] * 4]) * copies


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


def test_ratings_in_half_stars_are_labels():
    assert encode(pd.DataFrame({"x": np.tile(np.arange(11) / 2, 5)})).states == 11


@pytest.mark.parametrize("odd", ["<{}.5", "{}.5 kg"])
def test_measurements_among_many_texts_are_refused(odd):
    column = [f"{i}.5" for i in range(40)] + [odd.format(i) for i in range(5)]
    with pytest.raises(jaxbn.InputError, match=re.escape(f"holds '{odd.format(0)}'")):
        encode(pd.DataFrame({"x": column}))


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
def test_cut_points_are_applied_to_new_data():
    result = jaxbn.learn(LITRES, QUICK, na_values="?")
    cuts = result.cut_points["litres"]
    new = pd.DataFrame({"litres": [cuts[0], 1e6, "?"], "rain": "no", "other": 1}, index=[5, 6, 7])
    rows = result.transform(new)
    labels = [f"({low}, {high}]" for low, high in pairwise([-np.inf, *cuts, np.inf])]
    assert (list(rows), list(rows.index), list(rows.litres.cat.categories)) == (
        ["rain", "litres"], [5, 6, 7], labels,
    )  # fmt: skip
    assert rows.litres.cat.codes.tolist() == [0, 3, -1]
    assert result.to_pgmpy().get_cpds("litres").state_names["litres"] == labels
    few = LITRES[:30]
    assert jaxbn.score(few, result) == jaxbn.score(result.transform(few), result.edges)
    assert jaxbn.score(few, result) != jaxbn.score(few, result.edges)
    with pytest.raises(jaxbn.InputError, match="'rain' holds 'hail'"):
        result.transform(new.assign(rain="hail"))


@pytest.mark.parametrize(
    "pair",
    [("Aa", "aa"), ("no", "no."), ("1", "1.0"), ("a", "\uff41"), ("AABB", "aabb"), ("ABc", "abc")],
)
def test_labels_spelt_almost_alike_stay_apart_with_a_notice(pair):
    with pytest.warns(jaxbn.JaxbnWarning, match=f"'{pair[0]}', '{pair[1]}' in 'x'"):
        assert encode(pd.DataFrame({"x": pair * 2})).states.tolist() == [2]
    assert encode(pd.DataFrame({"x": pair * 2}), states={"x": pair}).codes.tolist() == [[0, 1] * 2]


def test_a_word_is_one_state_however_it_was_typed():
    frame = pd.DataFrame(
        {"x": ["Yes", "yes", "YES ", "Yes", "no", "No", "no", "not  sure", "Not sure"]}
    )
    with pytest.warns(jaxbn.JaxbnWarning, match="in 'x', .* are one state; declare `states`"):
        result = jaxbn.learn(frame)
    assert result.transform(frame).x.tolist() == ["Yes"] * 4 + ["no"] * 3 + ["Not sure"] * 2
    assert encode(frame, states={"x": frame.x.unique()}).states == 7


def test_a_row_of_units_is_skipped_in_a_file_and_pointed_out_in_a_frame(tmp_path):
    path = written(tmp_path, LITRES.to_csv(index=False).replace("\n", "\n,,,,l\n", 1))
    with pytest.warns(jaxbn.JaxbnWarning, match="under the table: 'l'"):
        assert encode(path, bins={"litres": 2}).rows == 80
    with pytest.warns(jaxbn.JaxbnWarning, match="first row is unlike all others"):
        encode(pd.concat([pd.DataFrame([["mm", "l", "%", "side"]], columns=BASE.columns), BASE]))


@ignore_notices
def test_inspect_says_how_each_column_is_read():
    frame = LITRES.assign(
        id=range(80), site="a", notes=None, n=1, spare=0, by=["hose"] * 9 + [None] * 71
    )
    frame.loc[:2, "rain"] = None
    facts = jaxbn.inspect(frame, weights="n", drop="spare", interventions="by")
    assert facts.read_as.tolist() == [
        *["labels"] * 4, "ranges", "identifier", "constant", "empty", "left out", "weights",
        "interventions",
    ]  # fmt: skip
    assert facts.loc["rain"].tolist() == ["labels", 2, 3, 0, ["no", "yes"]]
    assert facts.set_by_hand["hose"] == 9
