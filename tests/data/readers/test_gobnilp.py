"""The .dat files of GOBNILP and BLIP."""

import io

import numpy as np
import pytest

import jaxbn
from builders import cells, encode, ignore_notices
from data.helpers import ORDINARY, labels, read, values

DAT = (ORDINARY / "arity_row.dat").read_text()
NAMES, ARITIES, CODES = DAT.split("\n", 2)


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
