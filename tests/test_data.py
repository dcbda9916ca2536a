"""Files and frames in."""

import csv
import gzip
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbn
from builders import BASE_BIC, BASE_EDGES, INPUTS, text_frame
from jaxbn.data import encoding, reading
from jaxbn.data.encoding import encode

CLEAN = (INPUTS / "base.csv").read_text()
HEADER, *ROWS = CLEAN.splitlines()
BASE = encode(text_frame("base"))


def written(folder, text, name="table.csv"):
    path = folder / name
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def cells(table):
    return [
        [labels[code] for code in codes]
        for labels, codes in zip(table.labels, table.codes, strict=True)
    ]


SAVED_FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": ",,,\n" + CLEAN.replace("\n", "\n,,,\n", 5) + " , , , \n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty first column": re.sub(r"(?m)^(?=.)", ",", CLEAN),
    "separator after each row": HEADER + "\n" + ",\n".join(ROWS) + ",\n",
    "row labels": text_frame("base").to_csv(),
    "no last newline": CLEAN.rstrip(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_ways_of_saving_give_the_clean_table(tmp_path, form):
    assert encode(written(tmp_path, SAVED_FORMS[form])).fingerprint() == BASE.fingerprint()


@pytest.mark.parametrize(
    "title", ["Garden\n", "Garden,,,\n,,,\n", '"Garden, 2026\nsurvey"\n\n', "Garden\nOwner:,Ann\n"]
)
def test_a_title_above_the_header_is_skipped_with_a_notice(tmp_path, title):
    with pytest.warns(jaxbn.JaxbnWarning, match="above the header: 'Garden"):
        assert encode(written(tmp_path, title + CLEAN)).fingerprint() == BASE.fingerprint()


def test_a_header_of_column_numbers_is_a_header(tmp_path):
    text = pd.DataFrame([[0, 1], [1, 0], [1, 1]]).to_csv(index=False)
    assert cells(encode(written(tmp_path, text))) == [list("011"), list("101")]


def test_labels_under_a_number_as_a_name_stay_text(tmp_path):
    assert cells(encode(written(tmp_path, "2026\n007\n7\n"))) == [["007", "7"]]


def test_gzip(tmp_path):
    path = written(tmp_path, gzip.compress(CLEAN.encode()), "TABLE.CSV.GZ")
    assert encode(str(path)).fingerprint() == BASE.fingerprint()


labels = st.sampled_from(["NA", "None", "007", "7", "a,b", "a;b", 'a"b', "a\nb", "温", "?"])


@given(
    st.lists(st.tuples(labels, labels, labels), min_size=2, max_size=9),
    st.sampled_from(reading.SEPARATORS),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_labels_come_back_as_written(tmp_path, rows, separator, quoting):
    with (tmp_path / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([("x", "y", "9"), *rows])
    assert list(zip(*cells(encode(tmp_path / "table.csv")), strict=True)) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("\n \n", "the file is empty"),
        (HEADER, "at least two rows"),
        (f"{HEADER}\n{ROWS[0]}", "at least two rows"),
        (CLEAN.replace("hose", "rain"), "more than one column is named 'rain'"),
        (CLEAN.replace("hose", ""), "column 2 has no name"),
        (CLEAN + "a,b,c,d,e\n", "column 5 has no name"),
        (CLEAN * 3 + "a,b,c,d,e\n", "line 244"),
        (CLEAN + "a,b\n", "cells are missing in 'wet', 'coin', first in row 81"),
        (CLEAN + CLEAN, "one header row"),
        ("\n".join(ROWS), "header"),
        (CLEAN.removeprefix("rain,"), "column 4 has no name"),
        (CLEAN.replace(",", " "), "separated by"),
        (CLEAN + '"a,b,c,d\n', "EOF inside string"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        ((CLEAN + "é,é,é,é").encode("cp1252"), "not UTF-8"),
    ],
)
def test_unusable_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(jaxbn.InputError, match=message):
        encode(written(tmp_path, content))


@pytest.mark.parametrize("content", [CLEAN.encode(), gzip.compress(CLEAN.encode())[:-20]])
def test_broken_gzip(tmp_path, content):
    with pytest.raises(jaxbn.InputError, match=r"cannot read .*table.csv.gz"):
        encode(written(tmp_path, content, "table.csv.gz"))


@pytest.mark.parametrize(
    "data", [np.zeros(5), {"a": [1, 2]}, None, [[1, 2], [3]], pd.DataFrame({"a": [[1], [2]]})]
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(jaxbn.InputError, match=r"data must be|cannot be states"):
        encode(data)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(encoding, "MOST_ROWS"), (encoding, "MOST_COLUMNS"), (reading, "MOST_BYTES")],
)
def test_limits(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(jaxbn.InputError, match=r"limits are|more than"):
        encode(INPUTS / "base.csv")


@pytest.mark.parametrize("name", ["integer_codes", "float_codes"])
def test_numbers_are_labels(name):
    frame = pd.read_csv(INPUTS / f"{name}.csv")
    assert cells(encode(frame)) == [frame[column].tolist() for column in frame]


@pytest.mark.parametrize("states", [127, 128, 129, 255, 256, 257])
@pytest.mark.filterwarnings("ignore:each of the many values")
def test_codes_do_not_wrap(states):
    column = [f"s{i}" for i in range(states)] * 2 + [None]
    assert cells(encode(pd.DataFrame({"a": column}), missing="state")) == [[*column[:-1], ""]]


def test_unused_categories_do_not_count_and_the_frame_is_unchanged():
    frame = text_frame("base").astype("category")
    frame["rain"] = frame.rain.cat.add_categories("hail")
    before = frame.copy()
    assert jaxbn.score(frame, BASE_EDGES) == pytest.approx(BASE_BIC)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    "read", [lambda path: path, pd.read_csv, lambda _: text_frame("missing_values")]
)
def test_missing_cells(read):
    data = read(INPUTS / "missing_values.csv")
    with pytest.raises(jaxbn.InputError, match="missing in 'rain', 'wet'"):
        encode(data)
    with pytest.warns(jaxbn.JaxbnWarning, match="73 of 80"):
        assert jaxbn.score(data, BASE_EDGES, missing="drop") == pytest.approx(-191.908458)
    chain = [("rain", "wet"), ("wet", "hose")]
    assert jaxbn.score(data, chain, missing="state") == pytest.approx(-248.090113)


def test_labels_lost_to_pandas_get_a_hint():
    with pytest.raises(jaxbn.InputError, match="keep_default_na=False"):
        encode(pd.read_csv(INPUTS / "na_as_state.csv"))


@pytest.mark.parametrize("missing", ["error", "drop", "state"])
def test_an_empty_column_costs_no_row(missing):
    with pytest.warns(jaxbn.JaxbnWarning, match="'notes'"):
        score = jaxbn.score(INPUTS / "empty_column.csv", BASE_EDGES, missing=missing)
    assert score == pytest.approx(BASE_BIC)


@pytest.mark.parametrize("separator", [",", ";"])
def test_measurements_are_cut_into_ranges(tmp_path, separator):
    frame = pd.read_csv(INPUTS / "continuous_column.csv")
    text = frame.to_csv(index=False, sep=separator, decimal="." if separator == "," else ",")
    with pytest.warns(jaxbn.JaxbnWarning, match="'litres' into up to 4"):
        table = encode(written(tmp_path, text))
    assert (
        table.codes[table.names.index("litres")].tolist()
        == pd.qcut(frame.litres, 4, labels=False).tolist()
    )


def test_measurements_that_are_mostly_one_value_still_vary():
    values = np.linspace(0.1, 0.9, 40)
    with pytest.warns(jaxbn.JaxbnWarning, match="measurements"):
        table = encode(pd.DataFrame({"low": [0] * 500 + [*values], "high": [1] * 500 + [*values]}))
    assert table.states.tolist() == [2, 2]


def test_a_marker_among_measurements_stays_a_state():
    column = [f"{i}.5" for i in range(40)] + ["NA", "NA", "inf"]
    with pytest.warns(jaxbn.JaxbnWarning) as notices:
        table = encode(pd.DataFrame({"x": column}), bins=2)
    assert "'NA' among the measurements in 'x'" in str(notices[0].message)
    low, high = "(-inf, 19.5]", "(19.5, inf]"
    assert cells(table) == [[low] * 20 + [high] * 20 + ["NA", "NA", high]]


@pytest.mark.parametrize("odd", ["({}.5)", "{}.5 kg", "1,00{}"])
def test_measurements_in_an_ambiguous_form_are_refused(odd):
    column = [f"{i}.5" for i in range(40)] + [odd.format(i) for i in range(5)]
    with pytest.raises(jaxbn.InputError, match=re.escape(f"measurements with '{odd.format(0)}'")):
        encode(pd.DataFrame({"x": column}))


@pytest.mark.parametrize("form", ["{}", "${}.50", "1,{:03}"])
def test_amounts_that_are_not_cut_get_a_notice(form):
    with pytest.warns(jaxbn.JaxbnWarning, match="many values in 'x'"):
        assert encode(pd.DataFrame({"x": [form.format(i % 50) for i in range(100)]})).states == 50


@pytest.mark.parametrize("pair", [("Aa", "aa"), ("no", "no."), ("1", "1.0"), ("a", "\uff41")])
def test_labels_spelt_almost_alike_stay_apart_with_a_notice(pair):
    with pytest.warns(jaxbn.JaxbnWarning, match=f"'{pair[0]}', '{pair[1]}' in 'x'"):
        assert encode(pd.DataFrame({"x": pair * 2})).states.tolist() == [2]


def test_both_encodings_of_an_accent_are_one_label(tmp_path):
    assert cells(encode(written(tmp_path, "x\n\u00e9\ne\u0301\n"))) == [["\u00e9"] * 2]


def test_a_row_of_units_gets_a_notice(tmp_path):
    with pytest.warns(jaxbn.JaxbnWarning, match="first row is unlike all others"):
        encode(written(tmp_path, "\n".join([HEADER, "mm,l,%,side", *ROWS])))
