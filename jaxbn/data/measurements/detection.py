"""Deciding whether a column holds measurements, and extracting their values."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxbn.data.cells import CellArray
from jaxbn.data.columns import Column, factorize, without_labels
from jaxbn.data.measurements.numbers import NUMBER, Numbers, as_numbers
from jaxbn.data.measurements.times import as_times
from jaxbn.data.measurements.whole_numbers import FEW_VALUES, MANY_VALUES
from jaxbn.errors import InputError, listed

MOST_TEXTS = 3  # such as "<5" among the measurements, each of which stays a state
_HEAD = 500
_RANGE = re.compile(r"\([^,]+, [^,]+\]")


class Notation(NamedTuple):
    """How to read 1,234 and 01/02/2021, where no other cell decides it."""

    decimal: str | None
    day_first: bool | None
    has_times: bool = True


class Values(NamedTuple):
    """Cells or labels, parsed as numbers or times."""

    numbers: Numbers  # NaN for a missing cell or a text; for times, seconds
    is_text: Any
    scale: str = NUMBER
    day_first: bool | None = None

    @property
    def are_continuous(self) -> bool:
        """Whether there are many values, with decimals or as times. Codes never look so."""
        finite = self.numbers[np.isfinite(self.numbers)]
        is_continuous = self.scale != NUMBER or bool((finite != np.rint(finite)).any())
        return is_continuous and len(pd.unique(finite)) > FEW_VALUES


class Measurements(NamedTuple):
    """A column of measurements, row by row."""

    numbers: Numbers  # for each row; NaN for a missing cell or a text
    texts: Column | None  # the cells that are neither
    scale: str
    day_first: bool | None


def read_values(name: Hashable, cells: CellArray | Sequence[Hashable], how: Notation) -> Values:
    """Parse as numbers, or as times if too many are not numbers."""
    if _holds_times(cells):
        values = Values(np.full(len(cells), np.nan), np.ones(len(cells), bool))
    elif (
        2 * (values := Values(*as_numbers(cells, how.decimal))).is_text.sum()
        <= np.isfinite(values.numbers).sum()
    ):
        return values
    times = how.has_times and as_times(name, cells, how.day_first)
    return Values(*times) if times else values


def _holds_times(cells: Any) -> bool:
    if isinstance(cells, pa.ChunkedArray):
        return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))
    return isinstance(cells, pd.arrays.DatetimeArray)


def starts_with_measurements(name: Hashable, cells: CellArray, how: Notation) -> bool:
    """Whether the first rows of a long column clearly are measurements.

    If so, it need not be factorized, which would take most of the time.
    """
    if len(cells) < 10 * _HEAD or isinstance(cells, pd.Categorical):
        return False
    if isinstance(cells, pa.ChunkedArray):
        is_plain = cells.type in (pa.string(), pa.float32(), pa.float64())
    else:
        is_plain = cells.dtype.kind == "f"
    if not (is_plain or _holds_times(cells)):
        return False
    # The first rows may not decide the order of day and month, and it does not matter yet.
    head = read_values(name, cells[:_HEAD], how._replace(day_first=True))
    if head.scale != NUMBER and head.is_text.any():
        return False
    return head.are_continuous and len(pd.unique(head.numbers[~head.is_text])) > MANY_VALUES + 1


def measurements_of_cells(name: Hashable, cells: CellArray, how: Notation) -> Measurements:
    values, texts = read_values(name, cells, how), None
    if values.is_text.any():
        (found,) = factorize({name: cells.filter(values.is_text)}).values()
        texts = Column(np.full(len(cells), -1, found.codes.dtype), found.labels)
        texts.codes[values.is_text] = found.codes
    return Measurements(values.numbers, texts, values.scale, values.day_first)


def values_of_labels(
    name: Hashable, column: Column, is_asked_for: bool, how: Notation
) -> Values | None:
    """Parse the labels. None if they clearly are not measurements and `bins` does not name them."""
    if len(column.labels) <= FEW_VALUES and not is_asked_for:
        return None
    if column.labels and _RANGE.fullmatch(str(column.labels[0])):
        return None  # cut already, as samples and transformed rows are
    values = read_values(name, column.labels, how)
    texts = values.is_text.sum()
    # A few decimals among many texts are codes, such as the sections 1.1, 1.2 and 2a.
    is_sure = (
        values.scale == NUMBER
        and values.are_continuous
        and len(column.labels) - texts > MANY_VALUES
    )
    return values if is_asked_for or is_sure or texts <= MOST_TEXTS else None


def measurements_of_labels(column: Column, values: Values) -> Measurements:
    numbers = np.append(values.numbers, np.nan).take(column.codes)
    texts = without_labels(column, np.flatnonzero(~values.is_text))
    return Measurements(numbers, texts, values.scale, values.day_first)


def checked_for_cutting(name: Hashable, measurements: Measurements) -> Measurements:
    """Refuse a column that has too many texts among its numbers."""
    if (texts := measurements.texts) is None or not texts.labels:
        return measurements._replace(texts=None)
    if len(texts.labels) > MOST_TEXTS or np.isnan(measurements.numbers).all():
        raise InputError(
            f"column {name!r} cannot be cut into ranges, as it holds {listed(texts.labels, 4)}; "
            "these are not numbers. Correct them, name them in the option `na_values` if they "
            "mean missing, set `decimal` if the decimal mark was misread, or set `bins` to 0 to "
            "keep every value as a state"
        )
    return measurements
