"""Missing cells: refused, dropped with their rows, or made a state."""

from collections.abc import Hashable

import numpy as np

from jaxbn.data.columns import Column, without_unused
from jaxbn.errors import InputError, listed, warn

MISSING_CHOICES = ("error", "drop", "state")


def settle_missing(columns: dict[Hashable, Column], missing: str, from_file: bool) -> None:
    empty = [name for name, (_, labels) in columns.items() if not labels]
    if len(empty) == len(columns):
        raise InputError("the table is empty: no cell holds a value")
    gaps = {
        name: gap
        for name, (codes, labels) in columns.items()
        if labels and (gap := codes < 0).any()
    }
    if gaps and missing == "error":
        hint = "" if from_file else (
            ". If pandas turned labels such as 'NA' or 'None' into NaN, "
            "read the file with keep_default_na=False"
        )  # fmt: skip
        first = 1 + min(gap.argmax() for gap in gaps.values())
        raise InputError(
            f"cells are missing in {listed(gaps)}, first in row {first} of the data; set the "
            "option `missing` to 'drop' to leave out those rows, or to 'state' to make being "
            f"missing a state{hint}"
        )
    if gaps and missing == "drop":
        complete = ~np.logical_or.reduce(list(gaps.values()))
        if complete.sum() < 2:
            raise InputError(f"fewer than two rows are complete; see {listed(gaps)}")
        warn(f"left out the rows with missing cells: {complete.sum()} of {len(complete)} are used")
        for name, (codes, labels) in columns.items():
            columns[name] = without_unused(codes[complete], labels)
    if empty:
        warn(f"no values in {listed(empty)}: left without arcs")
    for name, (codes, labels) in columns.items():
        if (codes < 0).any():
            columns[name] = np.where(codes < 0, len(labels), codes), [*labels, ""]
