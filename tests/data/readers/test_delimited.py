"""Delimited text, however it was saved, compressed or encoded."""

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbn
from builders import INPUTS, cells, encode, rngs, written
from data.helpers import BASE, CLEAN, FINGERPRINT, HEADER, LINES

RULE = "---,:---,---:,---"
NUMBERED = [f'"{number}" ' + row.replace(",", " ") for number, row in enumerate(LINES, 1)]
SAVED_FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": re.sub(r"(\w+),?", lambda cell: cell[1].rjust(7), CLEAN),
    "R's write.table": "\n".join([HEADER.replace(",", " "), *NUMBERED]),
    "markdown": "".join(f"| {row.replace(',', ' | ')} |\n" for row in [HEADER, RULE, *LINES]),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "spaces": CLEAN.replace(",", " , "),
    "hard spaces": CLEAN.replace(",", "\xa0,"),
    "quotes": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + " \n",
    "empty rows": ",,,\n" + CLEAN.replace("\n", "\n,,,\n", 5) + " , , , \n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty first column": re.sub(r"(?m)^(?=.)", ",", CLEAN),
    "separator after each row": HEADER + "\n" + ",\n".join(LINES) + ",\n",
    "separator after some rows": CLEAN.replace("\n", ",\n", 9),
    "row labels": BASE.to_csv(),
    "no last newline": CLEAN.rstrip(),
}  # fmt: skip


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_ways_of_saving_give_the_clean_table(tmp_path, form):
    assert encode(written(tmp_path, SAVED_FORMS[form])).fingerprint() == FINGERPRINT


@pytest.mark.parametrize("last", ["yes", "hail", "yes,on"])
def test_a_last_row_with_few_values_is_data(tmp_path, last):
    with pytest.warns(jaxbn.JaxbnWarning, match="all 81 rows are used"):
        assert cells(encode(written(tmp_path, CLEAN + last)))[0][-1] == last.split(",")[0]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("0,1\n0,1\n1,0\n1,1\n", {"0": [0, 1, 1], "1": [1, 0, 1]}),
        ("2026\n007\n7\n", {"2026": ["007", "7"]}),
        ("2025,2026\n1,2\n2,1\n1,1\n", {"2025": [1, 2, 1], "2026": [2, 1, 1]}),
        ("a, cm;b, kg\n1,5;2,5\n2,5;2,5\n", {"a, cm": [1.5, 2.5], "b, kg": [2.5] * 2}),
        ("town\nNew York\nRome, Italy\nRome\n", {"town": ["New York", "Rome, Italy", "Rome"]}),
        ("a,b\na,b\n,b\na,\n", {"a": ["a", "", "a"], "b": ["b", "b", ""]}),
        ('size,n\n5" x,1\n6",2\n', {"size": ['5" x', '6"'], "n": [1, 2]}),
        ("x\n\u00e9\ne\u0301\n", {"x": "\u00e9\u00e9"}),
    ],
)
def test_tables_that_only_look_odd(tmp_path, text, columns):
    table = encode(written(tmp_path, text), missing="state")
    assert dict(zip(table.names, cells(table), strict=True)) == {
        name: list(labels) for name, labels in columns.items()
    }


@pytest.mark.parametrize("rows", [["0,0,1", "0,1,1", "1,0,0"] * 9, ["5.1,3.5,a", "4.9,3.0,a"] * 9])
def test_a_file_that_plainly_has_no_header_loses_no_row(tmp_path, rows):
    with pytest.warns(jaxbn.JaxbnWarning, match="named x0, x1"):
        table = encode(written(tmp_path, "\n".join(rows)))
    assert (table.names, table.rows) == (["x0", "x1", "x2"], len(rows))


def test_the_user_can_settle_the_layout(tmp_path):
    assert cells(encode(written(tmp_path, "\n".join(LINES)), header_row=0)) == cells(encode(BASE))
    path = written(tmp_path, ("a,b,c,d\n\n" + CLEAN).replace(",", ":"))
    assert encode(path, header_row=3, separator=":").fingerprint() == FINGERPRINT


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ("Größe", "año", "été", "18\u201324 €")),
        ("cp1251", ("дождь", "шланг", "влажная", "пыльная")),
        ("gbk", ("下雨", "洒水", "是", "否")),
        ("big5", ("溫度", "天氣", "晴天", "下雨")),
        ("cp932", ("性別", "天気", "はい", "いいえ")),
    ],
)
def test_encodings_are_found(tmp_path, encoding, words):
    text = CLEAN
    for plain, word in zip(("rain", "hose", "heads", "tails"), words, strict=True):
        text = text.replace(plain, word)
    with pytest.warns(jaxbn.JaxbnWarning, match=f"which spells a word as '{words[0]}'"):
        table = encode(written(tmp_path, text.encode(encoding)))
    assert table.fingerprint() == encode(written(tmp_path, text)).fingerprint()


def test_one_accent_at_the_end_of_a_long_file(tmp_path):
    text = CLEAN + "\n".join(LINES * 300) + "\nyes,on,wet,café"
    with pytest.warns(jaxbn.JaxbnWarning, match="Windows-1252"):
        assert "café" in encode(written(tmp_path, text.encode("cp1252"))).labels[3]


def test_a_named_encoding_is_obeyed(tmp_path):
    path = written(tmp_path, "płeć\nmąż\nżona\n".encode("cp1250"))
    assert cells(encode(path, encoding="cp1250")) == [["mąż", "żona"]]


def zipped(content, names=("data/table.csv", "__MACOSX/._table.csv")):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


PACKINGS = {
    "csv": bytes,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": zipped,
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_compressed_files_and_standard_input(tmp_path, monkeypatch, packing):
    content = PACKINGS[packing](CLEAN.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    for source in (str(written(tmp_path, content, f"TABLE.{packing}")), "-", io.BytesIO(content)):
        assert encode(source).fingerprint() == FINGERPRINT
    if packing != "csv":
        with pytest.raises(jaxbn.InputError, match=r"cannot read .*cut\.csv"):
            encode(written(tmp_path, content[:-20], "cut.csv"))


LABELS = ["NA", "None", "007", "7", "a,b", "a;b", 'a"b', "a\nb", "温度", "?", "1,5", "a b", "it's"]


@settings(max_examples=300)
@given(
    rngs,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Survey", "Survey of 2026, wave 2\n"]),
    st.sampled_from(["", " "]),
    st.sampled_from(list(PACKINGS)),
)
@pytest.mark.filterwarnings("ignore::jaxbn.errors.JaxbnWarning")
def test_random_tables_in_random_dialects_read_back(
    tmp_path, rng, separator, quoting, ending, encoding, title, padding, packing
):
    rows, width = rng.choice([3, 20, 250]), rng.integers(4, 8)
    frame = pd.DataFrame(
        {f"c {i}": rng.choice(rng.choice(LABELS, 3), rows) for i in range(width)}, dtype=object
    )
    frame.iloc[:, 3:] = frame.iloc[:, 3:].mask(rng.random((rows, width - 3)) < 0.2, "")
    lines = [title] * bool(title)
    for record in [frame.columns, *frame.to_numpy()]:
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quoting=quoting).writerow(c + padding for c in record)
        lines += [line.getvalue().removesuffix("\r\n")] + ["", separator * (width - 1)] * int(
            rng.random() < 0.1
        )
    content = PACKINGS[packing](ending.join(lines).encode(encoding))
    kept = {"keep_values": LABELS, "decimal": "."}
    ours, theirs = encode(written(tmp_path, content), **kept), encode(frame, **kept)
    assert ours.fingerprint() == theirs.fingerprint()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("\n \n", "the file is empty"),
        ((INPUTS / "header_only.csv").read_text(), "at least two rows"),
        ((INPUTS / "one_row.csv").read_text(), "at least two rows"),
        ((INPUTS / "duplicate_names.csv").read_text(), "more than one column is named 'rain'"),
        (CLEAN.replace("hose", ""), "column 2 has no name"),
        (CLEAN + "a,b,c,d,e\n", "column 5 has no name"),
        (CLEAN + "\n".join(LINES * 2) + "\na,b,c,d,e\n", "line 242, it has 5 cells"),
        ("\n".join(LINES), "could be the header or data; set the option `header_row`"),
        ("x\n1,5\n2,5\n3,7\n", "could be the header or data"),
        (CLEAN.removeprefix("rain,"), "column 4 has no name"),
        (CLEAN + '"a,b,c,d\ne,f,g,h\n', "quote before 'a,b,c,d' is not closed"),
        (CLEAN.replace(",tails", ',"tails', 2), "quote before 'tails' is not closed"),
        (HEADER + '\n"' + "\n".join(LINES * 200), "quote is never closed"),
        (bytes(range(256)), "not text"),
        (zipped(CLEAN, ["a.csv", "b.csv"]), "one file, not 'a.csv', 'b.csv'"),
        (zipped(CLEAN, ["xl/workbook.xml"]), "workbook does not open"),
        (b"PAR1\0\0\0", "Parquet"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_unusable_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(jaxbn.InputError, match=message):
        encode(written(tmp_path, content))
