"""Tables as people have them, with default settings."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import jaxbn
from builders import INPUTS, SHARED, STORED, cells, encode, ignore_notices, written
from jaxbn.cli.main import main

pytestmark = ignore_notices

ORDINARY = INPUTS / "ordinary"


def pairs(result):
    return {"-".join(sorted(arc)) for arc in result.edges}


def as_file(folder, **columns):
    return written(folder, pd.DataFrame(columns).to_csv(index=False))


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
def test_the_graph_is_the_right_one(name, expected):
    assert pairs(jaxbn.learn(ORDINARY / name)) == set(expected.split())


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared material beside the checkout")
def test_a_health_survey():
    result = jaxbn.learn(path := SHARED / "data" / "nhefs.csv.gz")
    assert "dbp-sbp" in pairs(result)
    assert {"age", "smokeintensity", "smokeyrs", "cholesterol"} < result.cut_points.keys()
    sample = result.sample(400_000)
    for name, column in result.transform(path).items():
        shares = (own.value_counts(normalize=True, sort=False) for own in (sample[name], column))
        np.testing.assert_allclose(*shares, atol=0.01)


@pytest.mark.parametrize("ending", ["json", "bif", "xmlbif", "net", "xdsl"])
def test_pgmpy_takes_a_files_numbers_as_numbers(tmp_path, ending):
    frame = pd.read_csv(path := ORDINARY / "ratings_0_10.csv")
    jaxbn.learn(path).save(saved := tmp_path / f"a.{ending}")
    model = jaxbn.load(saved).to_pgmpy()
    assert model.get_cpds("rating").state_names["rating"] == list(range(11))
    guesses = model.predict(frame[["rating"]], n_jobs=1)
    assert (guesses.repeat == frame.repeat).mean() == pytest.approx(0.91, abs=0.01)


@pytest.mark.parametrize(
    "texts", ["10 2 -1", "1.0 1 2.50 10", "1e3 .5 +4", "TRUE FALSE", "true False", "x10 x2", "10 x"]
)
def test_a_file_has_the_states_of_its_frame(tmp_path, texts):
    path = as_file(tmp_path, x=texts.split() * 3, y="a")
    assert encode(path).fingerprint() == encode(pd.read_csv(path)).fingerprint()


@pytest.mark.parametrize("texts", ["007 10 7", "1.1 1.10 1.2", "1,2 1,3", f"{2**64} {2**64 + 1}"])
def test_what_a_number_would_lose_stays_text(tmp_path, texts):
    assert encode(as_file(tmp_path, x=texts.split() * 3, y="a")).labels[0] == texts.split()


def test_points_are_for_thousands_where_commas_are_decimal(tmp_path):
    text = "n;x\n950;1\n2.467;1\n"
    assert encode(written(tmp_path, text)).labels[0] == [2.467, 950]
    assert encode(written(tmp_path, text), decimal=",").labels[0] == [950, 2467]
    assert encode(written(tmp_path, text + "12;0,5\n")).labels[0] == [12, 950, 2467]


def test_a_frames_texts_stay_texts_in_numeric_order():
    assert encode(pd.DataFrame({"x": ["10", "2", "1"]})).labels == [["1", "2", "10"]]


def test_new_rows_and_declared_states_find_numbers_however_they_are_written(tmp_path, capsys):
    path = written(tmp_path, "x;y\n" + "0,50;TRUE\n1,25;FALSE\n" * 5)
    rows = jaxbn.learn(path).transform(path)
    assert rows[:2].to_numpy().tolist() == [[0.5, True], [1.25, False]]
    assert main(["inspect", str(path), "--states", "x", "1.25", "0.5", "2"]) == 0
    assert "1.25, 0.5, 2.0" in capsys.readouterr().out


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
def test_whole_numbers_are_cut_if_they_measure_something(name):
    column = (MEASUREMENTS | CODES)[name](rng := np.random.default_rng(0))
    frame = pd.DataFrame({name: column, "coin": rng.random(ROWS) < 0.5})
    assert (name in encode(frame).cut_points) == (name in MEASUREMENTS)
    assert name not in encode(frame, bins=0).cut_points
    assert name not in encode(frame, states={name: pd.unique(frame[name])}).cut_points
    assert encode(frame, bins={name: 3}).states[0] == 3


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("values", [15, 30, 100])
def test_other_columns_tell_codes_from_measurements(seed, values):
    x = (rng := np.random.default_rng(seed)).integers(values, size=ROWS)
    assert not encode(pd.DataFrame({"x": x, "y": effect_of(x, rng)})).cut_points
    assert encode(pd.DataFrame({"x": x, "y": rng.random(ROWS) < x / values})).cut_points


def test_row_numbers_are_an_identifier():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": range(500), "b": rng.choice(2000, 500, replace=False)})
    assert encode(frame).isolated == {"a": "identifier", "b": "identifier"}


DAYS = pd.Series(pd.date_range("2021-01-01", periods=400))
QUARTERS = ["2021-04-10", "2021-07-19", "2021-10-27"]


@pytest.mark.parametrize("copies", [1, 15])  # a long column is read without listing its labels
@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d-%m-%Y", "%m/%d/%Y", "%d.%m.%y", "%d %B %Y", "%b %d, %Y"],
        *["%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%Y-%m-%d 05:30:00+05:30"],
    ],
)
def test_dates_are_cut_however_they_are_written(tmp_path, form, copies):
    texts = [*DAYS.dt.strftime(form).repeat(copies), "NA", ""]
    table = encode(as_file(tmp_path, day=texts, y="a"))
    assert table.cut_points == {"day": QUARTERS}
    assert cells(table)[0][-3:] == ["(2021-10-27, inf]", None, None]


@pytest.mark.parametrize("copies", [1, 15])
@pytest.mark.parametrize(
    "kind",
    [
        pd.DataFrame,
        pa.table,
        lambda columns: pd.DataFrame({"day": columns["day"].dt.date}),
        lambda columns: pa.table({"day": columns["day"].dt.date}),
        lambda columns: pd.DataFrame({"day": columns["day"].dt.tz_localize("UTC")}),
    ],
)
def test_dates_of_any_type_are_cut(kind, copies):
    assert encode(kind({"day": DAYS.repeat(copies)})).cut_points == {"day": QUARTERS}


@pytest.mark.parametrize(
    "form", ["%Y %b", "%m/%Y", "%A, %B %d, %Y", "%d%b%Y:%H:%M:%S", "%d.%m.%y", "Q"]
)
def test_months_quarters_and_the_last_century(form):
    days = pd.Series(pd.date_range("1955-01-01", periods=200, freq="QS"))
    texts = days.dt.to_period("Q") if form == "Q" else days.dt.strftime(form)
    assert encode(texts.to_frame()).fingerprint() == encode(days.to_frame()).fingerprint()


def test_a_few_dates_stay_labels_that_a_file_finds(tmp_path):
    frame = pd.DataFrame({"day": DAYS[:3].repeat(4), "y": "a"})
    jaxbn.learn(frame).save(tmp_path / "a.json")
    rows = jaxbn.load(tmp_path / "a.json").transform(written(tmp_path, frame.to_csv(index=False)))
    assert rows.day.cat.codes.tolist() == frame.index.tolist()


def test_times_of_day_are_cut():
    times = [datetime.time(hour, minute) for hour in range(24) for minute in (0, 30)]
    for column in (times, [time.strftime("%I:%M %p") for time in times]):
        assert encode(pd.DataFrame({"t": column})).cut_points["t"] == ["05:30", "11:30", "17:30"]


def test_dates_that_could_be_read_both_ways():
    days = DAYS[(DAYS.dt.day <= 12) & (DAYS.dt.year == 2021)]
    frame = pd.DataFrame({"day": days.dt.strftime("%d/%m/%Y")})
    with pytest.raises(jaxbn.InputError, match=r"day or the month first.*`day_first`"):
        encode(frame)
    expected = encode(pd.DataFrame({"day": days})).fingerprint()
    assert encode(frame, day_first=True).fingerprint() == expected
    assert encode(frame, day_first=False).fingerprint() != expected
    months = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=24, freq="MS")})
    for form in ("%d/%m/%Y", "%m/%d/%Y", "%Y-%m"):
        texts = months.assign(day=months.day.dt.strftime(form))
        assert encode(texts).fingerprint() == encode(months).fingerprint()


def test_versions_are_no_dates():
    assert not encode(
        pd.DataFrame({"v": [f"1.{i % 9 + 1}.{10 + i}" for i in range(30)] * 2})
    ).cut_points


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
    with pytest.raises(jaxbn.InputError, match=r"5\.0 of 'made_on' is no date"):
        encode(path, bins={"made_on": [5]})


def markers_in(column, **others):
    return encode(pd.DataFrame({"x": column, **others})).markers.get("x", [])


@pytest.mark.parametrize(
    ("values", "markers"),
    [
        ("1 2 NA", "NA"), ("1 2 .", "."), ("1 2 missing", "missing"), ("yes no ?", "?"),
        ("yes no *", "*"), ("yes no NA", "NA"), ("yes no #N/A", "#N/A"), ("1 2 3 98 99", "98 99"),
        ("0 1 9", "9"), ("1 2 3 4 5 8 9", "8 9"), ("1 2 3 4 5 6 7 77 88", "77 88"),
        ("-1 1 2", "-1"),
        ("1 2 3 -1 -9", "-9 -1"), ("0 1 -999", "-999"), ("0.5 1.5 999.9", "999.9"),
        ("EU AS NA", ""), ("** *** *", ""), ("dead alive missing", ""), ("yes NA", ""),
        ("some None -", ""), ("-1 0 1", ""), ("-3 -2 -1 1 2 3", ""), ("1 99", ""),
        ("9 19 49 99", ""), ("1 3 9", ""), ("1 2 3 4 5 6 7 9", ""),
        ("25 50 77 99", ""), ("1 2 3 4 7", ""), ("0 1 8", ""), ("12 24 36 96", ""),
        ("9 19 29 99", ""), ("-2 1 2 3", ""), ("ns * ** .", ""), ("1 2 3 4 5 7 8 9", "7 8 9"),
        ("NY CA NA", "NA"), ("US FR NA", ""),
    ],
)  # fmt: skip
def test_a_marker_is_missing_where_that_is_plain(values, markers):
    column = values.split() * 10 + values.split()[:1]
    assert list(map(str, markers_in(column))) == markers.split()
    assert not markers_in(pd.Categorical(column))
    assert not encode(pd.DataFrame({"x": column}), keep_values=markers.split()).markers


@pytest.mark.parametrize("rows", [300, 6000])
def test_codes_among_measurements(rows):
    rng = np.random.default_rng(0)
    age, heat = rng.integers(18, 91, rows), rng.normal(0, 9, rows)
    assert markers_in([*age, 99]) == markers_in([*heat, -9]) == []
    assert markers_in([*age, 999]) == [999]
    assert markers_in([*age, *[99] * (rows // 5)]) == [99]
    assert markers_in([*heat, -999, -9999]) == [-9999, -999]
    assert markers_in([*age * 1000.5, -99, -99]) == [-99]
    assert markers_in([*rng.poisson(1, rows), 9]) == []  # the tail of a count


def test_a_lone_8_is_a_code_where_other_columns_have_it_beside_9():
    assert markers_in([1, 2, 3, 8, 1] * 9, y=[1, 2, 3, 8, 9] * 9) == [8]


def test_the_rest_of_the_table_tells_what_na_means(tmp_path):
    usual = ["NA"] * 20 + ["flat", "pitched"] * 5
    assert markers_in(usual) == []
    assert markers_in(["NA"] * 9, y="a") == ["NA"]
    assert markers_in(usual, y=["1", "2", "NA"] * 10) == ["NA"]
    from_r = "\n".join(f'"{x}","a"'.replace('"NA"', "NA") for x in ["x", *usual])
    assert encode(written(tmp_path, from_r.replace('"a"', '"y"', 1))).markers == {"x": ["NA"]}
    assert not encode(INPUTS / "na_as_state.csv").markers


def test_a_code_that_spss_labels_as_no_answer_is_missing(tmp_path):
    frame = pd.DataFrame({name: [0.0, *range(18, 91), 99] for name in "ab"})
    labels = {"a": {0: "none", 99: "refused"}, "b": {99: "91 or older"}}
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels=labels)
    assert encode(path).markers == {"a": [99]}
    assert not encode(path, keep_values=99).markers


def test_the_notice_says_how_to_keep_a_marker_and_new_rows_share_it(tmp_path, capsys):
    path, saved = str(ORDINARY / "sentinel_measure.csv"), tmp_path / "a.json"
    assert main(["learn", path, "-o", str(saved)]) == 0
    out, err = capsys.readouterr()
    assert "82 missing cells" in out
    assert "-999 in 'temp'" in err
    rows = jaxbn.load(saved).transform(pd.DataFrame({"temp": [-999, "NA", 20, 99]}))
    assert rows.temp.isna().tolist() == [True, True, False, False]
    assert main(["inspect", path, *err.splitlines()[0].split()[-2:]]) == 0
    assert "missing cells" not in capsys.readouterr().out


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


def test_a_file_and_its_frame_are_cut_alike(tmp_path):
    x = np.arange(600) / 7
    frame = pd.DataFrame(
        {"x": x, "g": np.where(x > 70, np.nan, np.select([x < 9, x < 60], [10, 2], 1))}
    )
    path = written(tmp_path, frame.to_csv(index=False, na_rep="NA"))
    assert encode(path).cut_points == encode(frame).cut_points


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


def test_a_stored_result_of_format_4_opens_whole():
    result = jaxbn.load(path := STORED / "result-v4.json")
    assert (
        json.loads(json.dumps(result.record(), default=str)).items()
        <= json.loads(path.read_text()).items()
    )
    assert result.counts[0].sum() == pytest.approx(result.data["effective_rows"])
    rows = result.transform(pd.DataFrame({"day": ["01/12/2021"], "mood": [99]}))
    assert (rows.day[0], rows.mood.isna()[0]) == (result.network().states["day"][-1], True)
