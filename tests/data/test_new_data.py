"""New rows are read as the first table was."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import jaxbn
from builders import QUICK, STORED, encode, ignore_notices, written
from data.helpers import DAYS, LITRES, ORDINARY
from jaxbn.cli.main import main


@ignore_notices
def test_cut_points_are_applied_to_new_data():
    result = jaxbn.learn(LITRES, QUICK, na_values="?")
    cuts = result.cut_points["litres"]
    new = pd.DataFrame({"litres": [cuts[0], 1e6, "?"], "rain": "no", "other": 1}, index=[5, 6, 7])
    rows = result.transform(new)
    labels = [f"({low}, {high}]" for low, high in pairwise([-np.inf, *cuts, np.inf])]
    assert (list(rows), list(rows.index), list(rows.litres.cat.categories)) == (
        ["rain", "litres"], [5, 6, 7], labels,
    )  # fmt: skip
    assert rows.litres.cat.codes.tolist() == [0, 3, -1]
    assert result.to_pgmpy().get_cpds("litres").state_names["litres"] == labels
    few = LITRES[:30]
    assert jaxbn.score(few, result) == jaxbn.score(result.transform(few), result.edges)
    assert jaxbn.score(few, result) != jaxbn.score(few, result.edges)
    with pytest.raises(jaxbn.InputError, match="'rain' holds 'hail'"):
        result.transform(new.assign(rain="hail"))


@ignore_notices
def test_a_few_dates_stay_labels_that_a_file_finds(tmp_path):
    frame = pd.DataFrame({"day": DAYS[:3].repeat(4), "y": "a"})
    jaxbn.learn(frame).save(tmp_path / "a.json")
    rows = jaxbn.load(tmp_path / "a.json").transform(written(tmp_path, frame.to_csv(index=False)))
    assert rows.day.cat.codes.tolist() == frame.index.tolist()


@ignore_notices
def test_ranges_of_dates_serve_new_rows_files_and_options(tmp_path, capsys):
    jaxbn.learn(path := ORDINARY / "dates.csv").save(tmp_path / "a.json")
    result = jaxbn.load(tmp_path / "a.json")
    new = result.transform(pd.DataFrame({"made_on": ["01-12-2021", "12-01-2021"]}))
    assert new.made_on.cat.codes.tolist() == [1, 0]
    result.save(tmp_path / "a.bif")
    network = jaxbn.load(tmp_path / "a.bif")
    assert jaxbn.log_likelihood(network, path) == pytest.approx(result.log_likelihood(path))
    assert jaxbn.score(path, result) == result.bic
    assert main(["inspect", str(path), "--cuts", "made_on", "2022-01-01"]) == 0
    assert "'(-inf, 2022-01-01]', '(2022-01-01, inf]'" in capsys.readouterr().out
    with pytest.raises(jaxbn.InputError, match=r"5\.0 of 'made_on' is not a date"):
        encode(path, bins={"made_on": [5]})


@ignore_notices
def test_a_result_reads_new_rows_as_it_read_its_own():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": DAYS.dt.strftime("%d/%m/%Y"),
            "age": [*rng.integers(18, 90, 399), 999],
            "k": rng.choice([1, 2, 3, 9, -5], 400),
            "w": rng.integers(100, 200, 400),
            "spare": 1,
        }
    )
    options = {"weights": "w", "weight_kind": "sampling", "drop": "spare", "missing": "state"}
    result = jaxbn.learn(frame, **options, na_values={"k": -5}, keep_values=9)
    assert jaxbn.score(frame, result) == result.bic
    assert jaxbn.fit(frame, result).states == result.network().states
    new = pd.DataFrame({"day": "03/04/2021", "age": [999, None, 85], "k": 9})
    marked, empty, known = result.log_likelihood(new, per_row=True)
    assert marked == empty < known
    assert jaxbn.fit(new, result).tables["day"].argmax() == 0


@ignore_notices
@ignore_notices
def test_a_results_decimal_mark_holds_when_its_file_is_scored(tmp_path):
    prices = np.random.default_rng(0).integers(1000, 9999, 300)
    lines = [f"{price // 1000}.{price % 1000:03};{price > 5000}" for price in prices]
    path = written(tmp_path, "\n".join(["price;dear", *lines]))
    result = jaxbn.learn(path, QUICK, decimal=",")
    assert jaxbn.score(path, result) == result.score


def test_a_stored_result_of_format_4_opens_whole():
    result = jaxbn.load(path := STORED / "result-v4.json")
    assert (
        json.loads(json.dumps(result.record(), default=str)).items()
        <= json.loads(path.read_text()).items()
    )
    assert result.counts[0].sum() == pytest.approx(result.data["effective_rows"])
    rows = result.transform(pd.DataFrame({"day": ["01/12/2021"], "mood": [99]}))
    assert (rows.day[0], rows.mood.isna()[0]) == (result.network().states["day"][-1], True)
