"""Which columns hold measurements, and their numbers."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxbn.data.columns import Codes, Column, factorize, without_labels
from jaxbn.data.missing import places_of_markers
from jaxbn.data.numbers import Numbers, as_numbers
from jaxbn.data.reading.cells import CellArray
from jaxbn.errors import InputError, listed

MANY_DECIMALS = 12  # more than ratings in half stars, or grades in thirds
MANY_VALUES = 20
MOST_TEXTS = 3  # such as "NA" among the measurements, each of which stays a state
_HEAD = 500
_RANGE = re.compile(r"\([^,]+, [^,]+\]")


class Amounts(NamedTuple):
    numbers: Numbers  # for each row; NaN for a missing cell or a text
    texts: Column | None  # the cells that are neither


def has_many_decimals(numbers: Numbers) -> bool:
    finite = numbers[np.isfinite(numbers)]
    return bool((finite != np.rint(finite)).any()) and len(pd.unique(finite)) > MANY_DECIMALS


def starts_with_measurements(cells: CellArray, decimal: str | None) -> bool:
    """If so, listing its labels can be spared: for a long column, that takes most of the time."""
    if len(cells) < 10 * _HEAD or isinstance(cells, pd.Categorical):
        return False
    if isinstance(cells, pa.ChunkedArray):
        is_plain = cells.type in (pa.string(), pa.float32(), pa.float64())
    else:
        is_plain = cells.dtype.kind == "f"
    if not is_plain:
        return False
    numbers, is_text = as_numbers(cells[:_HEAD], decimal)
    return has_many_decimals(numbers) and len(pd.unique(numbers[~is_text])) > MANY_VALUES + 1


def amounts_of_cells(
    name: Hashable, cells: CellArray, markers: Sequence[Hashable], decimal: str | None
) -> Amounts:
    numbers, is_text = as_numbers(cells, decimal)
    texts = None
    if is_text.any():
        (found,) = factorize({name: cells.filter(is_text)}).values()
        found = without_labels(found, places_of_markers(found.labels, markers))
        texts = Column(np.full(len(numbers), -1, found.codes.dtype), found.labels)
        texts.codes[is_text] = found.codes
    if markers:
        numbers = np.where(np.isin(numbers, as_numbers(markers, decimal)[0]), np.nan, numbers)
    return _checked(name, numbers, texts)


def amounts_of_column(
    name: Hashable, column: Column, is_asked_for: bool, decimal: str | None
) -> Amounts | None:
    """None if the column is not of measurements, and nobody asked to cut it."""
    if len(column.labels) <= MANY_DECIMALS and not is_asked_for:
        return None
    numbers, is_text = as_numbers(column.labels, decimal)
    if is_text.all() and any(_RANGE.fullmatch(str(label)) for label in column.labels[:_HEAD]):
        return None  # cut already, as samples and transformed rows are
    # A few decimals among many texts are codes, such as the sections 1.1, 1.2 and 2a.
    are_codes = is_text.sum() > MOST_TEXTS and (~is_text).sum() <= MANY_VALUES
    if not is_asked_for and (are_codes or not has_many_decimals(numbers)):
        return None
    texts = without_labels(column, np.flatnonzero(~is_text))
    return _checked(name, _for_each_row(numbers, column.codes), texts)


def _for_each_row(numbers: Numbers, codes: Codes) -> Numbers:
    return np.append(numbers, np.nan).take(codes)


def _checked(name: Hashable, numbers: Numbers, texts: Column | None) -> Amounts:
    if texts is None or not texts.labels:
        return Amounts(numbers, None)
    if len(texts.labels) > MOST_TEXTS or np.isnan(numbers).all():
        raise InputError(
            f"column {name!r} cannot be cut into ranges, as it holds {listed(texts.labels, 4)}; "
            "write them as plain numbers, name them in the option `na_values`, say with `decimal` "
            "which mark is the decimal one, or set `bins` to 0"
        )
    return Amounts(numbers, texts)
