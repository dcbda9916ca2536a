"""Weka's ARFF files."""

import io

import pandas as pd
import pytest

import jaxbn
from builders import cells, encode, ignore_notices
from data.helpers import ORDINARY, labels, read, values

WEKA = (ORDINARY / "weka.arff").read_text()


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
