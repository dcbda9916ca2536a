"""The files of Stata and SPSS."""

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import cells, encode
from data.helpers import ORDINARY, labels, read, values


@pytest.fixture
def readstat():
    return pytest.importorskip("pyreadstat")


@pytest.fixture(params=["dta", "sav", "sav in byte codes", "zsav"])
def saved(request, readstat, tmp_path):
    def save(columns, **about):
        packing = {"zsav": {"compress": True}, "sav in byte codes": {"row_compress": True}}
        write = readstat.write_dta if request.param == "dta" else readstat.write_sav
        write(pd.DataFrame(columns), tmp_path / "table", **about, **packing.get(request.param, {}))
        return tmp_path / "table"

    return save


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
