"""Workbooks, typed files, frames and arrays, and choosing the reader."""

import gzip
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jaxbn
from builders import INPUTS, cells, encode, ignore_notices, written
from data.helpers import BASE, CLEAN, FINGERPRINT, HEADER, LINES, ORDINARY, read
from jaxbn.data import limits


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Garden\n" + CLEAN, "above the header: 'Garden'"),
        ("Garden,,,\n,,,\n" + CLEAN, "above the header: 'Garden'"),
        ('"Garden, 2026\nsurvey"\n\n' + CLEAN, "above the header: 'Garden"),
        ("Garden\nOwner:,Ann\n" + CLEAN, "above the header: 'Garden', 'Owner: Ann'"),
        ("Garden, spring, 2026\n" + CLEAN, "above the header: 'Garden spring 2026'"),
        ("Causes,,Effects,\n" + CLEAN, "above the header: 'Causes"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "above the header: 'sep='"),
        (CLEAN + "\nSource: my diary\n* estimated,,,\n", "under the table: .*'Source: my diary'"),
        (CLEAN.replace("\n", "\nRain?,Hose?,Wet?,\nmm,l,%,side\n", 1), "'Rain.*', 'mm l % side'"),
        (CLEAN + "Total,80,80,80\n", "under the table: 'Total'"),
        ("\n".join([HEADER, *LINES[:9], "# June", *LINES[9:]]), "under the table: '# June'"),
        ("\n".join([HEADER, *LINES[:40], "\ufeff" + HEADER, *LINES[40:]]), "header is repeated"),
    ],
)
def test_what_is_not_data_is_skipped_with_a_notice(tmp_path, text, notice):
    with pytest.warns(jaxbn.JaxbnWarning, match=notice):
        assert encode(written(tmp_path, text)).fingerprint() == FINGERPRINT


def test_a_frame_with_two_columns_of_one_name():
    with pytest.raises(jaxbn.InputError, match="named 'rain'"):
        encode(BASE.set_axis(["rain", "rain", "wet", "coin"], axis=1))


def workbook(sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_gives_its_largest_sheet_as_it_is_shown(tmp_path):
    rows = [["Garden"], [], ["plot", 2026, "code"], ["a", 1, "007"], [None, 2.5, "NA"], ["b", 1, 7]]
    book = workbook({"About": [["n"], [1], [2]], "Data": rows})
    book["Data"].merge_cells("A1:C1")
    book["Data"].merge_cells("A4:A5")
    book.save(path := tmp_path / "book.xlsx")
    with pytest.warns(jaxbn.JaxbnWarning) as notices:
        table = encode(path)
    assert "'Data', which is the largest; to read 'About' instead" in str(notices[0].message)
    assert table.names == ["plot", "2026", "code"]
    assert cells(table) == [list("aab"), [1, 2.5, 1], ["007", None, "7"]]
    assert cells(encode(path, sheet="About")) == [[1, 2]]
    with pytest.raises(jaxbn.InputError, match="did you mean 'Data'"):
        encode(path, sheet="data")


TYPED = pd.DataFrame(
    {
        "text": ["b", None, "a", "007"],
        "large": pd.array([2**60, 2**60 + 1, None, 2**60], "Int64"),
        "decimal": [0.5, np.nan, 1.5, 0.5],
        "flag": [True, False, True, True],
        "level": pd.Categorical(["low", "high", None, "low"], ["low", "mid", "high"], ordered=True),
    },
    index=[7, 3, 9, 1],
)


def saved(write, name):
    def save(folder):
        write(folder / name)
        return folder / name

    return save


def in_parts(folder):
    folder.mkdir()
    for start in (0, 2):
        TYPED.iloc[start : start + 2].to_parquet(folder / f"{start}.parquet", index=False)


@pytest.mark.parametrize(
    "make",
    [
        saved(TYPED.to_parquet, "a.parquet"),
        saved(lambda path: TYPED.to_parquet(path, row_group_size=2), "a.pq"),
        saved(in_parts, "parts.parquet"),
        saved(TYPED.to_feather, "a.feather"),
        lambda _: pa.Table.from_pandas(TYPED),
        lambda _: pa.RecordBatch.from_pandas(TYPED),
        lambda _: pl.from_pandas(TYPED).with_columns(
            pl.col("level").cast(pl.Enum(["low", "high"]))
        ),
        lambda _: pl.from_pandas(TYPED).cast(
            {"text": pl.Categorical, "level": pl.Enum(["low", "high"])}
        ),
        lambda _: TYPED.convert_dtypes(dtype_backend="pyarrow"),
    ],
)
@pytest.mark.filterwarnings("ignore:4 missing")
def test_typed_tables_read_as_pandas_frames_do(tmp_path, make):
    table = encode(make(tmp_path))
    assert cells(table) == [
        ["b", None, "a", "007"],
        [2**60, 2**60 + 1, None, 2**60],
        [0.5, None, 1.5, 0.5],
        [True, False, True, True],
        ["low", "high", None, "low"],
    ]
    assert table.fingerprint() == encode(TYPED).fingerprint()


def test_arrays_keep_their_fields_and_their_mask():
    assert encode(BASE.to_records(index=False)).fingerprint() == FINGERPRINT
    masked = np.ma.masked_equal([[1, 2], [9, 1], [2, 1]], 9)
    assert cells(encode(masked, missing="state"))[0] == [1, "", 2]


@pytest.mark.parametrize(
    "data",
    [
        np.zeros(5),
        {"a": [1, 2]},
        None,
        [[1, 2], [3]],
        pl.Series([1, 2]),
        pd.DataFrame({"a": [[1], [2]]}),
        pa.table({"a": [[1], [2]]}),
    ],
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(jaxbn.InputError, match=r"data must be|cannot be states"):
        encode(data)


def test_an_option_of_another_format_is_refused():
    for data, option in ((BASE, {"separator": ";"}), (INPUTS / "base.csv", {"sheet": "a"})):
        with pytest.raises(jaxbn.InputError, match="does not apply to"):
            encode(data, **option)


FILES = ["arity_row.dat", "weka.arff", "weka_long_comment.arff", "stata.dta"]


@pytest.fixture(params=FILES)
def sample(request):
    if request.param.endswith(".dta"):
        pytest.importorskip("pyreadstat")
    return ORDINARY / request.param


@ignore_notices
def test_name_compression_and_standard_input_change_nothing(sample, tmp_path, monkeypatch):
    expected, packed = encode(sample).fingerprint(), gzip.compress(sample.read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    for source in (written(tmp_path, sample.read_bytes()), written(tmp_path, packed, "a.gz"), "-"):
        assert encode(source).fingerprint() == expected


@ignore_notices
@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_COLUMNS"])
def test_a_table_past_a_limit_is_refused(sample, limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(jaxbn.InputError, match="the limits are"):
        read(sample)


@pytest.mark.parametrize("option", [{"separator": ","}, {"header_row": 1}, {"sheet": "a"}])
@pytest.mark.parametrize("name", ["weka.arff", "stata.dta"])
def test_options_of_other_formats_are_refused(name, option):
    with pytest.raises(jaxbn.InputError, match=f"'{next(iter(option))}' does not apply"):
        read(ORDINARY / name, **option)


def test_other_files_are_read_without_pyreadstat():
    script = "import sys, jaxbn; sys.modules['pyreadstat'] = None; jaxbn.inspect(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, ORDINARY / "weka.arff"], check=True)
