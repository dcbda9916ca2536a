"""How many times each row counts."""

from typing import Any

import numpy as np
import pandas as pd

from jaxbn.data.binning import Weights
from jaxbn.data.columns import factorize
from jaxbn.data.limits import MOST_ROWS
from jaxbn.data.numbers import as_numbers
from jaxbn.data.reading.cells import CellArray, Cells
from jaxbn.errors import InputError


def row_weights(cells: CellArray, decimal: str | None) -> Weights:
    ((codes, labels),) = factorize({"the weights": cells}).values()
    numbers = np.append(as_numbers(labels, decimal)[0], np.nan)
    is_count = (numbers >= 0) & (numbers == np.floor(numbers))
    if not (fits := is_count[codes]).all():
        row = int(fits.argmin())
        raise InputError(
            f"weights must be whole numbers from 0 on, but row {row + 1} of the data has "
            f"{labels[codes[row]] if codes[row] >= 0 else 'none'}"
        )
    if (total := numbers[codes].sum()) > MOST_ROWS:
        raise InputError(f"the weights add up to {total:,.0f}, and the limit is {MOST_ROWS:,} rows")
    return numbers[codes].astype(np.int64)


def for_each_row(what: str, values: Any, table: Cells) -> pd.Series:
    """Values that were given beside the table, which must line up with its rows."""
    if np.ndim(values) != 1 or len(values) != table.rows:
        raise InputError(f"{what} must have one value for each of the {table.rows:,} rows")
    is_labelled = isinstance(values, pd.Series) and table.index is not None
    if is_labelled and not values.index.equals(table.index):
        raise InputError(f"the index of {what} is not the table's; align them, or pass an array")
    return pd.Series(np.asarray(values))
