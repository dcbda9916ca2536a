"""From a source to a table, with default settings and with mistaken ones."""

import re

import numpy as np
import pytest

import jaxbn
from builders import SHARED, encode, ignore_notices
from data.helpers import BASE, ORDINARY


def test_columns_are_chosen_before_they_are_read():
    frame = BASE.assign(id=range(80), lists=[[1]] * 80)
    clean = encode(BASE).fingerprint()
    assert encode(frame, drop=["id", "lists"]).fingerprint() == clean
    assert encode(frame, columns=[*reversed(BASE.columns), "id"], drop="id").fingerprint() == clean


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": {"rain": ["yes", "hail"]}}, "column 'rain' holds 'no'"),
        ({"states": {"rain": ["yes", "no", "no"]}}, "must be distinct"),
        ({"states": ["yes", "no"]}, "states must map"),
        ({"states": {"rian": ["yes"]}}, "did you mean 'rain'"),
        ({"drop": ["Rain"]}, "did you mean 'rain'"),
        ({"columns": ["rain"], "drop": "rain"}, "no column is left"),
        ({"bins": 1}, "bins must be 2 or more"),
        ({"bins": [1.5, 2.5]}, "bins must be a whole number"),
        ({"bins": {"rain": 3}}, "'rain' cannot be cut into ranges, as it holds 'no', 'yes'"),
        ({"bins": {"rain": [2, 1]}}, "must rise"),
        ({"bins": {"rain": [float("nan")]}}, "a cut point of 'rain'"),
        ({"binning": "quantiles"}, "did you mean 'quantile'"),
        ({"missing": "impute"}, "choose from 'em'"),
        ({"encoding": "rot13"}, "unknown encoding"),
        ({"na_value": "?"}, "did you mean 'na_values'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(jaxbn.InputError, match=re.escape(message)):
        jaxbn.learn(BASE, **options)


def pairs(result):
    return {"-".join(sorted(arc)) for arc in result.edges}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("whole_numbers.csv", "orders-visitors orders-parcels overtime-parcels"),
        ("mostly_zero.csv", "flood-rain_mm pump-rain_mm"),
        ("r_missing.csv", "rain-wet queue-sale"),
        ("tetrad_star.txt", "rain-wet queue-sale"),
        ("survey_98_99.csv", "price-value mood-sleep"),
        ("sentinel_measure.csv", "cooling-temp"),
        ("timestamps.csv", "made_at-supplier fault-made_at"),
        ("dates.csv", "made_on-supplier fault-made_on"),
    ],
)
@ignore_notices
def test_the_graph_is_the_right_one(name, expected):
    assert pairs(jaxbn.learn(ORDINARY / name)) == set(expected.split())


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared material beside the checkout")
@ignore_notices
def test_a_health_survey():
    result = jaxbn.learn(path := SHARED / "data" / "nhefs.csv.gz")
    assert "dbp-sbp" in pairs(result)
    assert {"age", "smokeintensity", "smokeyrs", "cholesterol"} < result.cut_points.keys()
    sample = result.sample(400_000)
    for name, column in result.transform(path).items():
        shares = (own.value_counts(normalize=True, sort=False) for own in (sample[name], column))
        np.testing.assert_allclose(*shares, atol=0.01)
