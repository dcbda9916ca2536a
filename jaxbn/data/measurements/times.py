"""Parsing dates, timestamps and times of day into seconds, and writing them back as text."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool

from jaxbn.data.cells import CellArray
from jaxbn.data.measurements.numbers import Numbers
from jaxbn.errors import InputError

DATE, TIME_OF_DAY = "date", "time of day"
STEPS = (86400, 3600, 60, 1, 1e-3, 1e-6)  # in seconds; cut points are rounded to these

_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[AaPp][Mm])?"
    r"(?: ?(?:Z|UTC|GMT|(?P<zone_hour>[+-]\d\d):?(?P<zone_minute>\d\d)?))?"
)
_MONTH = r"[A-Za-z]{3,9}\.?"
_DATE = "|".join(
    (
        r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}",
        r"\d{4}[-/]\d\d|\d\d?[-/]\d{4}|\d{4}[- ]?Q[1-4]",
        rf"(?:\d\d?[- ]?)?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}|\d{{4}}[- ]{_MONTH}",
    )
)
_WEEKDAY, _END_OF_WEEK = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ", r"/\d{4}-\d\d-\d\d"
_MOMENT = rf"^(?:{_WEEKDAY})?(?P<date>{_DATE})?(?:{_END_OF_WEEK}|(?:^|[T:]|,? )(?:{_TIME}))?$"
# For dates whose separators were replaced by hyphens. A pair is (day first, month first).
_FORMATS = (
    ("%Y-%m-%d",), ("%d-%m-%Y", "%m-%d-%Y"), ("%d-%m-%y", "%m-%d-%y"), ("%d-%b-%Y",), ("%b-%d-%Y",),
    ("%d-%b-%y",), ("%Y-%m",), ("%m-%Y",), ("%b-%Y",), ("%Y-%b",),
)  # fmt: skip
_LAST_SHORT_YEAR = 2034  # strptime would put those born in the 1960s in the future
_SAMPLE_SIZE = 20


class Times(NamedTuple):
    seconds: Numbers  # since 1970 in UTC, or since midnight; NaN for a missing cell or a text
    is_text: Bool[np.ndarray, "cell"]
    scale: str
    day_first: bool | None = None  # None unless the dates' format allows both orders


def is_time(label: object) -> bool:
    return bool(re.match(_MOMENT, str(label)))


def as_times(
    name: Hashable, cells: CellArray | Sequence[Hashable], day_first: bool | None
) -> Times | None:
    """Parse the cells, or return None unless most are times.

    `day_first` decides how to read 01/02/2021, where no other cell does.
    """
    if isinstance(cells, pd.arrays.DatetimeArray):
        cells = pa.chunked_array([pa.array(cells)])
    if not isinstance(cells, pa.ChunkedArray):
        cells = pa.chunked_array([map(str, cells)], pa.string())
    first = cells[:_SAMPLE_SIZE].drop_null().to_pylist()
    if 2 * sum(map(is_time, first)) < max(len(first), 1):
        return None
    zone = getattr(cells.type, "tz", None)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        moments = cells.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
        return Times(_floats(moments, np.nan) / 1e6, np.zeros(len(cells), bool), DATE)
    return _parsed(name, cells.cast(pa.string()).combine_chunks(), day_first)


def _parsed(name: Hashable, texts: Any, day_first: bool | None) -> Times | None:
    found = pc.extract_regex(texts, _MOMENT)
    parts = {
        field.name: pc.if_else(pc.equal(part, ""), None, part)
        for field, part in zip(found.type, found.flatten(), strict=True)
    }
    hour, half = _floats(parts["hour"], 0), pc.utf8_lower(parts["half"]).fill_null("")
    is_am, is_pm = (np.asarray(pc.equal(half, word)) for word in ("am", "pm"))
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    zone = _floats(parts["zone_hour"], 0)
    zone += np.copysign(_floats(parts["zone_minute"], 0) / 60, zone)
    seconds = 3600 * (hour - zone) + 60 * _floats(parts["minute"], 0) + _floats(parts["second"], 0)
    if parts["date"].null_count == len(texts):
        scale, day_first, days = TIME_OF_DAY, None, np.where(found.is_valid(), 0, np.nan)
    else:
        dates = parts["date"].dictionary_encode()
        days, day_first = _days(name, pd.Series(dates.dictionary.to_pylist()), day_first)
        scale, days = DATE, np.append(days, np.nan)[np.asarray(dates.indices.fill_null(-1))]
    is_text = np.isnan(days) & np.asarray(texts.is_valid())
    return None if np.isnan(days).all() else Times(days + seconds, is_text, scale, day_first)


def _days(name: Hashable, dates: pd.Series, day_first: bool | None) -> tuple[Numbers, bool | None]:
    """The dates in seconds, under the format that fits most of them, and whether days are first."""
    plain = dates.str.replace(r"([A-Za-z]{3})[A-Za-z]*", r"-\1-", regex=True)
    plain = plain.str.replace(r"Q(\d)", lambda found: f"-{3 * int(found[1]) - 2}", regex=True)
    plain = plain.str.replace(r"[-/., ]+", "-", regex=True).str.strip("-")
    plain = plain.mask(dates.str.fullmatch(r"(\d\.\d+|\d+\.\d)\.\d\d?"))  # versions, such as 1.2.10

    def read(form: str) -> Numbers:
        moments = pd.to_datetime(plain, format=form, errors="coerce")
        if "%y" in form:
            moments = moments.mask(
                moments.dt.year > _LAST_SHORT_YEAR, moments - pd.DateOffset(years=100)
            )
        return (moments.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")

    def fitting(seconds: Numbers) -> int:
        return int(np.isfinite(seconds).sum())

    parses = max(
        ([*map(read, forms)] for forms in _FORMATS), key=lambda own: max(map(fitting, own))
    )
    if len(parses) == 1:
        return parses[0], None
    if lead := fitting(parses[0]) - fitting(parses[1]):
        day_first = lead > 0
    elif day_first is None:
        day_first = _tells_day_first(name, dates[np.isfinite(parses[0])])
    return parses[not day_first], day_first


def _tells_day_first(name: Hashable, dates: pd.Series) -> bool:
    """Guess the order: dates with points have the day first, and monthly dates keep their day."""
    first, second = (
        dates.str.split(r"\D", regex=True).str[place].nunique() == 1 for place in (0, 1)
    )
    if dates.str.contains(".", regex=False).all():
        return True
    if first == second:
        raise InputError(
            f"in column {name!r}, {dates.iloc[-1]!r} could have the day or the month first, and "
            "no other date decides it; set the option `day_first` to True or False "
            "(--day-first or --no-day-first)"
        )
    return bool(first)


def _floats(cells: Any, fill: float) -> Numbers:
    return np.array(cells.cast(pa.float64(), safe=False).fill_null(fill))


def time_text(seconds: float, scale: str) -> str:
    """Write a time in ISO 8601, without trailing parts that are zero."""
    day, _, time = str(np.datetime64(round(seconds * 1e6), "us")).partition("T")
    time = time.rstrip("0").removesuffix(".").removesuffix(":00")
    if scale == TIME_OF_DAY:
        return f"{int(seconds // 3600):02}{time[2:]}"
    return day if time == "00:00" else f"{day} {time}"


def time_of(text: str) -> tuple[float, str]:
    """Parse what `time_text` writes into seconds and a scale, or raise a ValueError."""
    if clock := re.fullmatch(r"(-?\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?", text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3] or 0), TIME_OF_DAY
    if not re.match(r"\d{4}-\d\d", text):
        raise ValueError(text)
    return int(pd.Timestamp(text).to_datetime64().astype("datetime64[us]").astype(int)) / 1e6, DATE
