"""The files of Weka, Stata, SPSS, GOBNILP and BLIP."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import INPUTS, cells, encode, ignore_notices, written
from jaxbn.data import limits
from jaxbn.data.options import TableOptions
from jaxbn.data.readers.sources import load

ORDINARY = INPUTS / "ordinary"
FILES = ["arity_row.dat", "weka.arff", "weka_long_comment.arff", "stata.dta"]
WEKA = (ORDINARY / "weka.arff").read_text()
DAT = (ORDINARY / "arity_row.dat").read_text()
NAMES, ARITIES, CODES = DAT.split("\n", 2)


def read(source, **options):
    """The columns as the reader hands them over, before they become states."""
    if isinstance(source, str | bytes):
        source = io.BytesIO(source.encode() if isinstance(source, str) else source)
    columns = load(source, TableOptions.of(**options)).columns
    return pd.DataFrame(
        {name: own.to_pandas() if hasattr(own, "chunks") else own for name, own in columns.items()}
    )


def values(column):
    return [None if pd.isna(value) else value for value in column]


def labels(column):
    return column.cat.categories.tolist()


@pytest.fixture
def readstat():
    return pytest.importorskip("pyreadstat")


@pytest.fixture(params=FILES)
def sample(request):
    if request.param.endswith(".dta"):
        request.getfixturevalue("readstat")
    return ORDINARY / request.param


@pytest.fixture(params=["dta", "sav", "sav in byte codes", "zsav"])
def saved(request, readstat, tmp_path):
    def save(columns, **about):
        packing = {"zsav": {"compress": True}, "sav in byte codes": {"row_compress": True}}
        write = readstat.write_dta if request.param == "dta" else readstat.write_sav
        write(pd.DataFrame(columns), tmp_path / "table", **about, **packing.get(request.param, {}))
        return tmp_path / "table"

    return save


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


@ignore_notices
@pytest.mark.parametrize("name", ["weka.arff", "weka_long_comment.arff"])
def test_arff_has_its_labels_in_their_order_and_its_gaps(name):
    table = encode(ORDINARY / name)
    assert table.names == ["sky", "air", "picnic"]
    assert table.labels == [["dull", "bright"], ["cool", "very warm"], ["no", "yes"]]
    rows = (line.replace("'", "").split(",") for line in WEKA.split("@data\n")[1].splitlines())
    expected = [[None if cell == "?" else cell for cell in own] for own in zip(*rows, strict=True)]
    assert (cells(table), len(expected[0])) == (expected, 200)


ARFF_FORMS = {
    "upper case": WEKA.replace("@attribute", "@ATTRIBUTE").replace("@data", "@DATA"),
    "windows": "\ufeff" + WEKA.replace("\n", "\r\n"),
    "old mac": WEKA.replace("\n", "\r"),
    "utf-16": WEKA.encode("utf-16"),
    "tabs": WEKA.replace("@attribute ", "@attribute\t").replace(",", "\t"),
    "spaces": WEKA.replace(",", " , ").replace("\n", " \n  "),
    "no space before the labels": WEKA.replace(" {", "{"),
    "labels on several lines": WEKA.replace("{dull,", "{dull,\n"),
    "double quotes": WEKA.replace("'", '"'),
    "comments after lines": WEKA.replace("\n", " % it's {fine\n"),
    "a comma after each row": WEKA.replace("yes\n", "yes,\n"),
}


@pytest.mark.parametrize("form", ARFF_FORMS)
def test_ways_of_writing_arff(form):
    pd.testing.assert_frame_equal(read(ARFF_FORMS[form]), read(WEKA))


KINDS = r"""@relation 'every kind'
@attribute 'größe, in m' REAL
@attribute count integer
@attribute "owner's note" string
@attribute 天气 {晴, 'l\'été', '?', '50%', 1}
@attribute seen date "dd/MM/yyyy 'at' HH:mm"
@attribute sent DATE
@data
"""


def test_each_kind_of_arff_attribute():
    frame = read(
        KINDS
        + r"""1.5,3,'a, b',晴,'02/01/2024 at 09:30',2024-03-04T05:06:07
        ?,4,007,'l\'\u00e9té',?,?
        -2e3,5,?,'?','31/12/1999 at 23:59',2024-03-05T00:00:00
        0,6,"say \"no\"",?,?,?"""
    )
    assert {name: values(column) for name, column in frame.items()} == {
        "größe, in m": [1.5, None, -2000, 0],
        "count": [3, 4, 5, 6],
        "owner's note": ["a, b", "007", None, 'say "no"'],
        "天气": ["晴", "l'été", "?", None],
        "seen": [pd.Timestamp("2024-01-02 09:30"), None, pd.Timestamp("1999-12-31 23:59"), None],
        "sent": [pd.Timestamp("2024-03-04 05:06:07"), None, pd.Timestamp("2024-03-05"), None],
    }
    assert labels(frame["天气"]) == ["晴", "l'été", "?", "50%", "1"]
    assert [frame[name].dtype.kind for name in ("größe, in m", "count", "seen")] == ["f", "i", "M"]


def test_dates_with_a_zone_are_in_utc_and_those_with_an_unknown_field_are_text():
    frame = read(
        "@relation r\n@attribute a date 'yy-MMM-dd HH Z'\n@attribute b date yyyy-ww\n@data\n"
        "'24-Feb-01 12 +0200',2024-05\n'24-Feb-01 12 UTC',2024-06\n"
    )
    assert values(frame.a) == [pd.Timestamp("2024-02-01 10:00"), pd.Timestamp("2024-02-01 12:00")]
    assert values(frame.b) == ["2024-05", "2024-06"]


def test_a_sparse_row_leaves_out_zeros_and_first_labels():
    frame = read(KINDS + "{0 2.5, 3 '50%'}\n{}\n{1 ?, 2 x, 3 ?}\n1,1,y,1,?,?\n")
    assert [values(frame[name]) for name in frame.columns[:4]] == [
        [2.5, 0, 0, 1],
        [0, 0, None, 1],
        [None, None, "x", "y"],
        ["50%", "晴", None, "1"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            KINDS + "1,2,a,晴,?,?\n\n1,2,a,rain,?,?",
            "line 11, '天气' has 'rain', which is not one of",
        ),
        (KINDS + "1,two,a,晴,?,?", "line 9, 'count' has 'two', which is not a number"),
        (KINDS + "1,2,a,晴,2024-01-02,?", "line 9, 'seen' has '2024-01-02', which is not a date"),
        (KINDS + "1,2,a", "line 9 has 3 values for 6 attributes"),
        (KINDS + "1,2,'a,晴,?,?", "line 9, a quote is never closed"),
        (KINDS + r"1,2,a,晴,?,'b\'", "line 9, a quote is never closed"),
        (KINDS + "1,2,a,晴,?,?,{3}", "line 9 ends in a weight"),
        (KINDS + "{6 1}", "line 9 is not a sparse row"),
        (KINDS + "{0 1, 1", "line 9 is not a sparse row"),
        (KINDS.replace("@data", ""), "no line @data"),
        (KINDS.replace("1}", "1"), "line 5, the list of labels is never closed"),
        (KINDS.replace("integer", "relational"), "'count' has the type 'relational'"),
        (KINDS.replace("seen", "count"), "more than one column is named 'count'"),
        ("My table\n" + WEKA, "line 1 starts with 'My'"),
        ("@relation r\n@data\n", "no columns"),
        (KINDS, "the table is empty"),
    ],
    ids=lambda value: "" if "@" in value else value,
)
def test_faults_in_arff_are_named(text, message):
    with pytest.raises(jaxbn.InputError, match=message):
        encode(io.StringIO(text))


def test_a_table_that_only_starts_like_arff_is_delimited_text():
    assert list(read("%share,@relation\n1,a\n2,b\n")) == ["%share", "@relation"]


def test_stata_has_its_value_labels(readstat):
    table, expected = encode(ORDINARY / "stata.dta"), pd.read_stata(ORDINARY / "stata.dta")
    assert expected.shape == (200, 3)
    assert (table.names, cells(table)) == (list(expected), expected.T.to_numpy().tolist())


@pytest.mark.parametrize("release", [114, 117, 118, 119])
def test_each_release_of_stata(readstat, tmp_path, release):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["groß", None, "klein"], ["klein", "groß"]),
            "share": np.array([1.1, np.nan, 0.3], np.float32),
            "day": pd.to_datetime(["1959-12-31", None, "2024-02-29"]),
            "quarter": pd.to_datetime(["1959-10-01", None, "2024-04-01"]),
        }
    )
    dates = {"day": "td", "quarter": "tq"}
    frame.to_stata(tmp_path / "a", version=release, write_index=False, convert_dates=dates)
    found = read(tmp_path / "a")
    assert labels(found["size"]) == ["klein", "groß"]
    assert values(found.share) == [1.1, None, 0.3]
    for name in ("size", "day", "quarter"):
        assert values(found[name]) == values(frame[name])


def test_numbers_text_and_dates_keep_their_kinds(saved):
    columns = {
        "whole": [3.0, 1.0, 2.0],
        "part": [0.1, np.nan, 2.0],
        "text": ["naïve", "", "007"],
        "time": pd.to_datetime(["2024-01-02 03:04:05", None, "1950-06-07 00:00:00"]),
    }
    frame = read(saved(columns))
    assert [frame[name].dtype.kind for name in ("whole", "part", "time")] == ["i", "f", "M"]
    assert [values(frame[name]) for name in frame] == [
        [3, 1, 2],
        [0.1, None, 2],
        ["naïve", None, "007"],
        values(columns["time"]),
    ]


@pytest.mark.parametrize(
    ("codes", "given", "expected"),
    [
        ([10, 2, 1], {10: "a", 1: "z", 2: "m"}, ["z", "m", "a"]),
        (range(7, 0, -1), {1: "never", 7: "always"}, ["never", *"23456", "always"]),
        (range(2, 7), {1: "never", 7: "always"}, ["never", *"23456", "always"]),
        ([1, 2, 3, 77], {1: "a", 2: "b", 3: "c"}, ["a", "b", "c", "77"]),
        ([1, 8, 9], {1: "yes", 8: "other", 9: "other"}, ["yes", "other (8)", "other (9)"]),
        ([1, 2, 3], {1: "2", 3: "x"}, ["2 (1)", "2 (2)", "x"]),
        (range(18, 100), {99: "refused"}, None),
        ([0, 1, 2, 3, 4, 99], {0: "none", 99: "refused"}, None),
        (range(101), {0: "cold", 100: "warm"}, None),
        ([0, 0.25, 0.5, 0.75, 1], {0: "none", 1: "all"}, None),
    ],
)
def test_labels_make_states_unless_they_only_annotate_a_quantity(saved, codes, given, expected):
    column = read(saved({"v": list(map(float, codes))}, variable_value_labels={"v": given})).v
    if expected is None:
        assert values(column) == list(codes)
    else:
        order = sorted({*codes, *given})
        assert labels(column) == expected
        assert values(column) == [expected[order.index(code)] for code in codes]


def test_statas_lettered_missing_values(readstat, tmp_path):
    readstat.write_dta(
        pd.DataFrame({"vote": [1, "a", 2, "z", np.nan], "age": [30, 40, "b", 50, 60]}),
        tmp_path / "a",
        variable_value_labels={"vote": {1: "no", 2: "yes", "a": "refused"}, "age": {"b": "lost"}},
        missing_user_values={"vote": ["a", "z"], "age": ["b"]},
    )
    frame = read(tmp_path / "a")
    assert values(frame.vote) == ["no", None, "yes", None, None]
    assert (values(frame.age), frame.age.dtype) == ([30, 40, None, 50, 60], float)


def test_spsss_missing_values_and_ranges(readstat, tmp_path):
    readstat.write_sav(
        pd.DataFrame({"vote": [1, 8, 2, 9], "age": [30, -1, 997, 60], "sex": [*"mxf", ""]}),
        tmp_path / "a",
        variable_value_labels={
            "vote": {1: "no", 2: "yes", 9: "refused"},
            "age": {-1: "lost", 997: "refused"},
            "sex": {"f": "female", "m": "male"},
        },
        missing_ranges={"vote": [8, 9], "age": [-1, {"lo": 990, "hi": 999}], "sex": ["x"]},
    )
    assert [values(column) for _, column in read(tmp_path / "a").items()] == [
        ["no", None, "yes", None],
        [30, None, None, 60],
        ["male", None, "female", None],
    ]


def test_an_old_stata_file_takes_the_option_encoding(readstat, tmp_path):
    as_latin = "да".encode("cp1251").decode("latin-1")
    frame = pd.DataFrame({"answer": pd.Categorical([as_latin])})
    frame.to_stata(tmp_path / "a", version=114, write_index=False)
    assert values(read(tmp_path / "a", encoding="windows_1251").answer) == ["да"]
    with pytest.raises(jaxbn.InputError, match="needs the option `encoding`"):
        read(tmp_path / "a", encoding="utf-8")


def test_a_file_that_is_cut_short_is_refused(saved):
    whole = saved({"v": [1, 2, 3] * 30}, variable_value_labels={"v": {1: "a", 2: "b"}}).read_bytes()
    for size in range(100, len(whole) - 30, len(whole) // 5):
        with pytest.raises(jaxbn.InputError, match="file is damaged or cut short"):
            read(whole[:size])


def test_an_old_stata_file_that_is_cut_in_its_labels_gets_a_notice(readstat):
    """That format has no mark at its end, and Stata lets a variable name labels that are gone."""
    whole = (ORDINARY / "stata.dta").read_bytes()
    for lost in (1, 20, 60):
        with pytest.warns(jaxbn.JaxbnWarning, match="'picnic', but lacks them"):
            read(whole[:-lost])


def test_spss_labels_of_no_variable_do_not_end_the_process(readstat, tmp_path):
    path, owners = tmp_path / "a", b"\4\0\0\0\1\0\0\0"
    readstat.write_sav(pd.DataFrame({"v": [1, 2]}), path, variable_value_labels={"v": {1: "a"}})
    with pytest.raises(jaxbn.InputError, match="SPSS file is damaged"):
        read(path.read_bytes().replace(owners + b"\1", owners + b"\x7f"))


def test_a_variable_without_a_name_is_refused(readstat):
    with pytest.raises(jaxbn.InputError, match="a variable has no name"):
        read((ORDINARY / "stata.dta").read_bytes().replace(b"sky", b"\0ky", 1))


def test_the_announced_size_is_refused_before_rows_are_read(readstat, tmp_path):
    readstat.write_sav(pd.DataFrame({"v": [1, 2]}), path := tmp_path / "a")
    content = bytearray(path.read_bytes())
    content[80:84] = (10**9).to_bytes(4, "little")
    with pytest.raises(jaxbn.InputError, match="1,000,000,000 rows"):
        read(bytes(content))
    content[80:84] = (-1).to_bytes(4, "little", signed=True)
    assert values(read(bytes(content)).v) == [1, 2]


@pytest.mark.parametrize(
    "text", [DAT, DAT.replace(" ", "\t"), DAT.replace("\n", " \r\n")], ids=["plain", "tabs", "crlf"]
)
def test_a_row_of_arities_is_not_data(text):
    with pytest.warns(jaxbn.JaxbnWarning, match="each column's number of states"):
        table = encode(io.StringIO(text))
    assert table.labels == [[0, 1], [0, 1], [0, 1, 2], [0, 1]]
    assert cells(table) == np.loadtxt(io.StringIO(CODES), int).T.tolist()
    assert len(table.codes[0]) == 400


@ignore_notices
def test_blips_numbered_columns_and_gaps():
    frame = read(f"0 1 2 3\n{ARITIES}\n? 1 2 0\n{CODES}")
    assert (list(frame), values(frame.iloc[0])) == ([*"0123"], [None, 1, 2, 0])


@ignore_notices
@pytest.mark.parametrize("name", ["asia", "barley", "link"])
def test_arities_of_small_samples_with_unseen_states(name):
    network = jaxbn.load_network(name)
    codes = network.sample(100, shuffle=False).apply(lambda column: column.cat.codes)
    arities = [len(own) for own in network.states.values()]
    header, rows = codes.to_csv(sep=" ", index=False).split("\n", 1)
    frame = read(f"{header}\n{' '.join(map(str, arities))}\n{rows}")
    assert [len(labels(column)) for _, column in frame.items()] == arities


@pytest.mark.parametrize(
    "text",
    [
        DAT.replace(" ", ","),
        DAT + "0 0 3 0\n",
        DAT + "0 0 -1 0\n",
        DAT + "0 0 0.5 0\n",
        f"{NAMES}\n200 180 390 210\n{CODES}",
        f"{NAMES}\n9 7 8 9\n{CODES}",
        "rank score\n" + "".join(f"{rank} {rank}\n" for rank in range(30, -1, -1)),
        "count\n2\n" + "0\n1\n" * 20,
    ],
    ids=["commas", "as large", "negative", "decimal", "totals", "outlier", "sorted", "one column"],
)
def test_a_first_row_that_only_could_be_arities_is_data(text):
    assert len(read(text)) == text.count("\n") - 1


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (f"4\n{NAMES}\n{ARITIES}\n400\n", [*"ABCD"]),
        (f"# a note\r\n4\r\n{ARITIES}\r\n# rows\r\n400\r\n", ["x0", "x1", "x2", "x3"]),
    ],
)
def test_gobnilps_header_with_counts(header, names):
    frame = read(header + CODES)
    assert list(frame) == names
    assert frame.to_numpy().tolist() == np.loadtxt(io.StringIO(CODES), int).tolist()
    with pytest.raises(jaxbn.InputError, match="announces 400 rows, but it has 399"):
        read(header + CODES[8:])
    with pytest.raises(jaxbn.InputError, match="has 3 states, but a value other than 0 to 2"):
        read(header + "0 0 3 0\n" + CODES[8:])
