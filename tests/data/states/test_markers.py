"""Values that mark a missing cell."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import jaxbn
from builders import INPUTS, cells, encode, ignore_notices, written
from data.helpers import ORDINARY
from jaxbn.cli.main import main


@pytest.mark.parametrize("copies", [1, 150])
@ignore_notices
def test_gaps_and_markers_among_measurements(tmp_path, copies):
    column = ([f"{i}.5" for i in range(150)] + ["<1", "inf", "", "NaN", "?", "-999.0"]) * copies
    path = written(tmp_path, pd.DataFrame({"x": column, "y": "a"}).to_csv(index=False))
    with pytest.warns(jaxbn.JaxbnWarning, match="'<1' among the measurements in 'x'"):
        table = encode(path, bins=2, na_values=["?", -999])
    low, high = "(-inf, 74.5]", "(74.5, inf]"
    assert cells(table)[0] == ([low] * 75 + [high] * 75 + ["<1", high, *[None] * 4]) * copies


def markers_in(column, **others):
    return encode(pd.DataFrame({"x": column, **others})).markers.get("x", [])


@pytest.mark.parametrize(
    ("values", "markers"),
    [
        ("1 2 NA", "NA"), ("1 2 .", "."), ("1 2 missing", "missing"), ("yes no ?", "?"),
        ("yes no *", "*"), ("yes no NA", "NA"), ("yes no #N/A", "#N/A"), ("1 2 3 98 99", "98 99"),
        ("0 1 9", "9"), ("1 2 3 4 5 8 9", "8 9"), ("1 2 3 4 5 6 7 77 88", "77 88"),
        ("-1 1 2", "-1"),
        ("1 2 3 -1 -9", "-9 -1"), ("0 1 -999", "-999"), ("0.5 1.5 999.9", "999.9"),
        ("EU AS NA", ""), ("** *** *", ""), ("dead alive missing", ""), ("yes NA", ""),
        ("some None -", ""), ("-1 0 1", ""), ("-3 -2 -1 1 2 3", ""), ("1 99", ""),
        ("9 19 49 99", ""), ("1 3 9", ""), ("1 2 3 4 5 6 7 9", ""),
        ("25 50 77 99", ""), ("1 2 3 4 7", ""), ("0 1 8", ""), ("12 24 36 96", ""),
        ("9 19 29 99", ""), ("-2 1 2 3", ""), ("ns * ** .", ""), ("1 2 3 4 5 7 8 9", "7 8 9"),
        ("NY CA NA", "NA"), ("US FR NA", ""),
    ],
)  # fmt: skip
@ignore_notices
def test_a_marker_is_missing_where_that_is_plain(values, markers):
    column = values.split() * 10 + values.split()[:1]
    assert list(map(str, markers_in(column))) == markers.split()
    assert not markers_in(pd.Categorical(column))
    assert not encode(pd.DataFrame({"x": column}), keep_values=markers.split()).markers


@pytest.mark.parametrize("rows", [300, 6000])
@ignore_notices
def test_codes_among_measurements(rows):
    rng = np.random.default_rng(0)
    age, heat = rng.integers(18, 91, rows), rng.normal(0, 9, rows)
    assert markers_in([*age, 99]) == markers_in([*heat, -9]) == []
    assert markers_in([*age, 999]) == [999]
    assert markers_in([*age, *[99] * (rows // 5)]) == [99]
    assert markers_in([*heat, -999, -9999]) == [-9999, -999]
    assert markers_in([*age * 1000.5, -99, -99]) == [-99]
    assert markers_in([*rng.poisson(1, rows), 9]) == []  # the tail of a count


@ignore_notices
def test_a_lone_8_is_a_code_where_other_columns_have_it_beside_9():
    assert markers_in([1, 2, 3, 8, 1] * 9, y=[1, 2, 3, 8, 9] * 9) == [8]


@ignore_notices
def test_the_rest_of_the_table_tells_what_na_means(tmp_path):
    usual = ["NA"] * 20 + ["flat", "pitched"] * 5
    assert markers_in(usual) == []
    assert markers_in(["NA"] * 9, y="a") == ["NA"]
    assert markers_in(usual, y=["1", "2", "NA"] * 10) == ["NA"]
    from_r = "\n".join(f'"{x}","a"'.replace('"NA"', "NA") for x in ["x", *usual])
    assert encode(written(tmp_path, from_r.replace('"a"', '"y"', 1))).markers == {"x": ["NA"]}
    assert not encode(INPUTS / "na_as_state.csv").markers


@ignore_notices
def test_a_code_that_spss_labels_as_no_answer_is_missing(tmp_path):
    frame = pd.DataFrame({name: [0.0, *range(18, 91), 99] for name in "ab"})
    labels = {"a": {0: "none", 99: "refused"}, "b": {99: "91 or older"}}
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels=labels)
    assert encode(path).markers == {"a": [99]}
    assert not encode(path, keep_values=99).markers


@ignore_notices
def test_the_notice_says_how_to_keep_a_marker_and_new_rows_share_it(tmp_path, capsys):
    path, saved = str(ORDINARY / "sentinel_measure.csv"), tmp_path / "a.json"
    assert main(["learn", path, "-o", str(saved)]) == 0
    out, err = capsys.readouterr()
    assert "82 missing cells" in out
    assert "-999 in 'temp'" in err
    rows = jaxbn.load(saved).transform(pd.DataFrame({"temp": [-999, "NA", 20, 99]}))
    assert rows.temp.isna().tolist() == [True, True, False, False]
    assert main(["inspect", path, *err.splitlines()[0].split()[-2:]]) == 0
    assert "missing cells" not in capsys.readouterr().out
