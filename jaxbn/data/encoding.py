"""A frame, an array or a file becomes a `Table`, or is refused with the reason."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from jaxbn.data.binning import bin_measurements
from jaxbn.data.columns import factorize
from jaxbn.data.missing import MISSING_CHOICES, settle_missing
from jaxbn.data.oddities import point_out_oddities
from jaxbn.data.reading import read_csv
from jaxbn.data.table import Table
from jaxbn.errors import InputError, check_whole, listed, unknown

Data: TypeAlias = pd.DataFrame | np.ndarray[Any, Any] | str | os.PathLike[str]

MOST_COLUMNS = 10_000
MOST_ROWS = 50_000_000


def encode(data: Data, missing: str = "error", bins: int = 4) -> Table:
    """A column's states are the values that occur in it."""
    if missing not in MISSING_CHOICES:
        raise unknown("way to treat missing cells", missing, MISSING_CHOICES)
    check_whole("bins", bins, 0, 1000)
    if bins == 1:
        raise InputError("bins must be 2 or more, or 0 to keep every value as a state")
    frame = _as_frame(data)
    _check_shape(frame)
    columns = factorize(frame)
    cut_points = bin_measurements(columns, bins) if bins else {}
    settle_missing(columns, missing, from_file=isinstance(data, str | os.PathLike))
    labels = [labels for _, labels in columns.values()]
    dtype = np.min_scalar_type(max(map(len, labels)))
    codes = np.stack([codes for codes, _ in columns.values()], dtype=dtype, casting="unsafe")
    table = Table(list(columns), labels, codes, cut_points=cut_points)
    point_out_oddities(table)
    return table


def _as_frame(data: Data) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return read_csv(Path(data).expanduser())
    # Other libraries' frames also convert to arrays, but would lose their names on the way.
    if getattr(data, "ndim", None) != 2 or hasattr(data, "columns"):
        raise InputError(
            "data must be a pandas DataFrame, a two-dimensional array or the path of a CSV file, "
            f"not this {type(data).__name__}"
        )
    return pd.DataFrame(np.asanyarray(data))


def _check_shape(frame: pd.DataFrame) -> None:
    rows, columns = frame.shape
    if columns == 0:
        raise InputError("the table is empty: it has no columns")
    if rows < 2:
        state = "has one row" if rows else "is empty"
        raise InputError(f"the table {state}: at least two rows of data are needed")
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"the table has {rows:,} rows and {columns:,} columns; "
            f"the limits are {MOST_ROWS:,} and {MOST_COLUMNS:,}"
        )
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise InputError(f"more than one column is named {listed(repeated)}")
