"""Dates and times of day."""

import datetime

import pandas as pd
import pyarrow as pa
import pytest

import jaxbn
from builders import cells, encode, ignore_notices
from data.helpers import DAYS, as_file

QUARTERS = ["2021-04-10", "2021-07-19", "2021-10-27"]


@pytest.mark.parametrize("copies", [1, 15])  # a long column is read without listing its labels
@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d-%m-%Y", "%m/%d/%Y", "%d.%m.%y", "%d %B %Y", "%b %d, %Y"],
        *["%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%Y-%m-%d 05:30:00+05:30"],
    ],
)
@ignore_notices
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
@ignore_notices
def test_dates_of_any_type_are_cut(kind, copies):
    assert encode(kind({"day": DAYS.repeat(copies)})).cut_points == {"day": QUARTERS}


@pytest.mark.parametrize(
    "form", ["%Y %b", "%m/%Y", "%A, %B %d, %Y", "%d%b%Y:%H:%M:%S", "%d.%m.%y", "Q"]
)
@ignore_notices
def test_months_quarters_and_the_last_century(form):
    days = pd.Series(pd.date_range("1955-01-01", periods=200, freq="QS"))
    texts = days.dt.to_period("Q") if form == "Q" else days.dt.strftime(form)
    assert encode(texts.to_frame()).fingerprint() == encode(days.to_frame()).fingerprint()


@ignore_notices
def test_times_of_day_are_cut():
    times = [datetime.time(hour, minute) for hour in range(24) for minute in (0, 30)]
    for column in (times, [time.strftime("%I:%M %p") for time in times]):
        assert encode(pd.DataFrame({"t": column})).cut_points["t"] == ["05:30", "11:30", "17:30"]


@ignore_notices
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


@ignore_notices
def test_versions_are_no_dates():
    assert not encode(
        pd.DataFrame({"v": [f"1.{i % 9 + 1}.{10 + i}" for i in range(30)] * 2})
    ).cut_points
