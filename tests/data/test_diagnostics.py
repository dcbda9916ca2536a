"""Columns that get no arcs, and warnings of doubtful data."""

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import INPUTS, encode, ignore_notices, text_frame, written
from data.helpers import BASE, LITRES, ORDINARY


def test_a_constant_stays_alone_whatever_its_declared_states():
    table = encode(
        INPUTS / "constant_column.csv",
        states={"site": [*set(text_frame("constant_column").site), "b"]},
    )
    assert table.is_informative.tolist() == [name != "site" for name in table.names]


@pytest.mark.parametrize(
    "pair",
    [("Aa", "aa"), ("no", "no."), ("1", "1.0"), ("a", "\uff41"), ("AABB", "aabb"), ("ABc", "abc")],
)
def test_labels_spelt_almost_alike_stay_apart_with_a_notice(pair):
    with pytest.warns(jaxbn.JaxbnWarning, match=f"'{pair[0]}', '{pair[1]}' in 'x'"):
        assert encode(pd.DataFrame({"x": pair * 2})).states.tolist() == [2]
    assert encode(pd.DataFrame({"x": pair * 2}), states={"x": pair}).codes.tolist() == [[0, 1] * 2]


def test_a_row_of_units_is_skipped_in_a_file_and_pointed_out_in_a_frame(tmp_path):
    path = written(tmp_path, LITRES.to_csv(index=False).replace("\n", "\n,,,,l\n", 1))
    with pytest.warns(jaxbn.JaxbnWarning, match="under the table: 'l'"):
        assert encode(path, bins={"litres": 2}).rows == 80
    with pytest.warns(jaxbn.JaxbnWarning, match="first row is unlike all others"):
        encode(pd.concat([pd.DataFrame([["mm", "l", "%", "side"]], columns=BASE.columns), BASE]))


@ignore_notices
def test_row_numbers_are_an_identifier():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": range(500), "b": rng.choice(2000, 500, replace=False)})
    assert encode(frame).isolated == {"a": "identifier", "b": "identifier"}


@ignore_notices
def test_dummy_columns_are_pointed_out():
    frame = pd.read_csv(ORDINARY / "one_hot.csv")

    def notices(frame):
        return jaxbn.learn(frame, max_parents=0).data["notices"]

    shuffled = frame.sample(frac=1, axis=1, random_state=0)
    for own in (
        frame,
        shuffled.astype(bool),
        frame.iloc[:, 1:],
        frame.set_axis([*"abcdefgh"], axis=1),
    ):
        (notice,) = notices(own)
        assert "look like one variable" in notice
        assert notice.count("'") == 2 * (own.shape[1] - 2)
    assert notices(pd.get_dummies(pd.DataFrame({"sex": [*"mf"] * 20})))
    assert not notices(frame.apply(np.random.default_rng(0).permutation))
