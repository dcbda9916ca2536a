"""A frame, an array or a file becomes a `Table`, or is refused with the reason."""

import os
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Integer

from jaxbn.data.binning import many_numbers, quantile_bins
from jaxbn.data.reading import read_csv
from jaxbn.data.table import Table
from jaxbn.errors import InputError, check_whole, listed, unknown, warn

Data: TypeAlias = pd.DataFrame | np.ndarray[Any, Any] | str | os.PathLike[str]
Column: TypeAlias = tuple[Integer[np.ndarray, "row"], list[Hashable]]  # codes, with -1 for missing

MOST_COLUMNS = 10_000
MOST_ROWS = 50_000_000
MISSING_CHOICES = ("error", "drop", "state")


def encode(data: Data, missing: str = "error", bins: int = 4) -> Table:
    """A column's states are the values that occur in it."""
    if missing not in MISSING_CHOICES:
        raise unknown("way to treat missing cells", missing, MISSING_CHOICES)
    check_whole("bins", bins, 0, 1000)
    if bins == 1:
        raise InputError("bins must be 2 or more, or 0 to keep every value as a state")
    frame = _as_frame(data)
    _check_shape(frame)
    names = frame.columns.tolist()
    columns = {name: _factorize(name, c) for name, (_, c) in zip(names, frame.items(), strict=True)}
    cut_points = _bin_measurements(columns, bins) if bins else {}
    _settle_missing(columns, missing, from_file=isinstance(data, str | os.PathLike))
    labels = [labels for _, labels in columns.values()]
    dtype = np.min_scalar_type(max(map(len, labels)))
    codes = np.stack([codes for codes, _ in columns.values()], dtype=dtype, casting="unsafe")
    table = Table(names, labels, codes, cut_points=cut_points)
    _point_out_oddities(table)
    return table


def _as_frame(data: Data) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return read_csv(Path(data).expanduser())
    # Other libraries' frames also convert to arrays, but would lose their names on the way.
    if hasattr(data, "columns") or np.ndim(data) != 2:
        raise InputError(
            "data must be a pandas DataFrame, a two-dimensional array or the path of a CSV file, "
            f"not this {type(data).__name__}"
        )
    return pd.DataFrame(data if isinstance(data, np.ndarray | list) else np.asarray(data))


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


def _factorize(name: Hashable, column: pd.Series) -> Column:
    try:
        codes, values = pd.factorize(column, sort=True)
    except TypeError as error:
        raise InputError(f"the cells of column {name!r} cannot be states: {error}") from None
    labels: list[Hashable] = values.tolist()
    codes = codes.astype(np.min_scalar_type(-len(labels) - 1))
    if "" in labels:
        return _without_unused(np.where(codes == labels.index(""), -1, codes), labels)
    return codes, labels


def _without_unused(codes: Integer[np.ndarray, "row"], labels: list[Hashable]) -> Column:
    used = np.bincount(codes[codes >= 0], minlength=len(labels)) > 0
    renumbered = np.append(np.cumsum(used) - 1, -1).astype(codes.dtype)
    return renumbered[codes], [label for label, keep in zip(labels, used, strict=True) if keep]


def _bin_measurements(columns: dict[Hashable, Column], bins: int) -> dict[Hashable, list[float]]:
    cut_points, integers = {}, []
    for name, (codes, labels) in columns.items():
        numbers = many_numbers(labels)
        if numbers is None:
            continue
        if (numbers != np.rint(numbers)).any():
            codes, ranges, cut_points[name] = quantile_bins(codes, numbers, bins)
            columns[name] = _without_unused(codes, ranges)
        elif len(labels) < len(codes):
            integers.append(name)
    if cut_points:
        warn(
            f"cut the measurements in {listed(cut_points)} into up to {bins} ranges of equal size; "
            "the option `bins` sets the number, and 0 keeps every value as a state"
        )
    if integers:
        warn(f"each of the many whole numbers in {listed(integers)} is a state of its own")
    return cut_points


def _settle_missing(columns: dict[Hashable, Column], missing: str, from_file: bool) -> None:
    empty = [name for name, (_, labels) in columns.items() if not labels]
    if len(empty) == len(columns):
        raise InputError("the table is empty: no cell holds a value")
    gaps = {
        name: gap for name, (codes, labels) in columns.items() if labels and (gap := codes < 0).any()
    }
    if gaps and missing == "error":
        hint = "" if from_file else (
            ". If pandas turned labels such as 'NA' or 'None' into NaN, "
            "read the file with keep_default_na=False"
        )  # fmt: skip
        raise InputError(
            f"cells are missing in {listed(gaps)}; set the option `missing` to 'drop' to leave "
            f"out those rows, or to 'state' to make being missing a state{hint}"
        )
    if gaps and missing == "drop":
        complete = ~np.logical_or.reduce(list(gaps.values()))
        if complete.sum() < 2:
            raise InputError(f"fewer than two rows are complete; see {listed(gaps)}")
        warn(f"left out the rows with missing cells: {complete.sum()} of {len(complete)} are used")
        for name, (codes, labels) in columns.items():
            columns[name] = _without_unused(codes[complete], labels)
    if empty:
        warn(f"no values in {listed(empty)}: left without arcs")
    for name, (codes, labels) in columns.items():
        if (codes < 0).any():
            columns[name] = np.where(codes < 0, len(labels), codes), [*labels, ""]


def _point_out_oddities(table: Table) -> None:
    if identifiers := [table.names[node] for node in np.flatnonzero(table.is_identifier)]:
        warn(f"every row has another value in {listed(identifiers)}: left without arcs")
    alike = []
    for name, labels in zip(table.names, table.labels, strict=True):
        spellings = defaultdict(list)
        for label in labels[:1000]:
            spellings[str(label).casefold()].append(label)
        alike += [f"{listed(same)} in {name!r}" for same in spellings.values() if len(same) > 1][:1]
    if alike:
        warn(f"labels that differ only in case are different states: {'; '.join(alike[:8])}")
