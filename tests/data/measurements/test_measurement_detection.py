"""Which columns hold measurements, however their numbers are written."""

import re

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import encode, ignore_notices, written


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
    with pytest.warns(jaxbn.JaxbnWarning, match="'x' are cut into up to 4 ranges.*option `bins`"):
        table = encode(written(tmp_path, frame.to_csv(index=False, sep=separator)))
    assert table.codes[0].tolist() == pd.qcut(values, 4, labels=False).tolist()


def test_ratings_in_half_stars_are_labels():
    assert encode(pd.DataFrame({"x": np.tile(np.arange(11) / 2, 5)})).states == 11


@pytest.mark.parametrize("odd", ["<{}.5", "{}.5 kg"])
def test_measurements_among_many_texts_are_refused(odd):
    column = [f"{i}.5" for i in range(40)] + [odd.format(i) for i in range(5)]
    with pytest.raises(jaxbn.InputError, match=re.escape(f"holds '{odd.format(0)}'")):
        encode(pd.DataFrame({"x": column}))


@ignore_notices
def test_points_are_for_thousands_where_commas_are_decimal(tmp_path):
    text = "n;x\n950;1\n2.467;1\n"
    assert encode(written(tmp_path, text)).labels[0] == [2.467, 950]
    assert encode(written(tmp_path, text), decimal=",").labels[0] == [950, 2467]
    assert encode(written(tmp_path, text + "12;0,5\n")).labels[0] == [12, 950, 2467]


def effect_of(column, rng):
    """Each value has a chance of its own."""
    values, place = np.unique(column, return_inverse=True)
    return rng.random(len(column)) < rng.choice([0.1, 0.9], len(values))[place]


ROWS = 1200
MEASUREMENTS = {
    "age": lambda rng: rng.integers(18, 90, ROWS),
    "uric_acid": lambda rng: rng.integers(100, 500, ROWS),
    "Year": lambda rng: np.arange(800, 800 + ROWS),
    "pressure": lambda rng: rng.normal(125, 15, ROWS).round(),
    "visits": lambda rng: rng.poisson(7, ROWS),
    "lines_of_code": lambda rng: rng.lognormal(6, 1.5, ROWS).astype(int),
    "salary": lambda rng: rng.integers(20, 90, ROWS) * 1000,
    "revenue": lambda rng: rng.integers(10**9, size=ROWS),
    "sales": lambda rng: [f"{x:,}" for x in rng.integers(500, 4000, ROWS)],
    "year": lambda rng: rng.integers(1950, 2020, ROWS),
    "wait": lambda rng: pd.to_timedelta(rng.integers(5000, size=ROWS), "s"),
}
CODES = {
    "postcode": lambda rng: rng.integers(1000, 1060, ROWS),
    "unitid": lambda rng: rng.integers(60, size=ROWS),
    "prof_id": lambda rng: rng.integers(60, size=ROWS),
    "Subject": lambda rng: np.arange(ROWS) // 2,
    "StoreID": lambda rng: rng.integers(60, size=ROWS),
    "area": lambda rng: rng.choice(rng.integers(10_000, 99_999, 60), ROWS),
    "district": lambda rng: [f"{x:03}" for x in rng.integers(60, size=ROWS)],
    "industry": lambda rng: rng.integers(1, 16, ROWS),
    "person": lambda rng: rng.choice(5000, ROWS // 8, replace=False).repeat(8),
    "kind": lambda rng: pd.Categorical(rng.integers(60, size=ROWS)),
}


@pytest.mark.parametrize("name", [*MEASUREMENTS, *CODES])
@ignore_notices
def test_whole_numbers_are_cut_if_they_measure_something(name):
    column = (MEASUREMENTS | CODES)[name](rng := np.random.default_rng(0))
    frame = pd.DataFrame({name: column, "coin": rng.random(ROWS) < 0.5})
    assert (name in encode(frame).cut_points) == (name in MEASUREMENTS)
    assert name not in encode(frame, bins=0).cut_points
    assert name not in encode(frame, states={name: pd.unique(frame[name])}).cut_points
    assert encode(frame, bins={name: 3}).states[0] == 3


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("values", [15, 30, 100])
@ignore_notices
def test_other_columns_tell_codes_from_measurements(seed, values):
    x = (rng := np.random.default_rng(seed)).integers(values, size=ROWS)
    assert not encode(pd.DataFrame({"x": x, "y": effect_of(x, rng)})).cut_points
    assert encode(pd.DataFrame({"x": x, "y": rng.random(ROWS) < x / values})).cut_points
