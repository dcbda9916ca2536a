"""The rows in which an experiment set each variable."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Bool

from jaxbn.data.cells import Cells
from jaxbn.data.columns import factorize
from jaxbn.data.names import Names, spelling
from jaxbn.data.rows.weights import for_each_row
from jaxbn.errors import InputError, listed, unknown, warn

Interventions: TypeAlias = dict[Hashable, Bool[np.ndarray, "row"]]

_NONE = {"0", "none", "na", "-", "obs", "observational", "control"}


def given_interventions(given: Any, table: Cells) -> Interventions:
    """Read a mapping or a frame that has a boolean for each variable and row."""
    if not hasattr(given, "items") or (getattr(given, "ndim", 2) != 2):
        raise InputError(
            "interventions must name a column, or map each variable to a boolean for each row"
        )
    intervened = {}
    for name, values in Names(table.columns).keyed(given).items():
        flags = for_each_row(f"the interventions on {name!r}", values, table)
        if not flags.isin([0, 1]).all():
            raise InputError(f"the interventions on {name!r} must be True or False in each row")
        intervened[name] = flags.to_numpy(bool)
    return intervened


def listed_interventions(
    column: Hashable, table: Cells, others: Sequence[Hashable]
) -> Interventions:
    """Read a column whose cells name variables, or give their column numbers from 1.

    `others` are the columns that are not variables.
    """
    ((codes, labels),) = factorize({column: table.columns[column]}).values()
    names, intervened, numbered = Names(table.columns), Interventions(), {}
    for code, label in enumerate(labels):
        whole = spelling(label)
        for part in [whole] if names.find(whole) is not None else re.split(r"\s*[,;+|]\s*", whole):
            if part.isdecimal() and names.find(part) is not None:
                raise InputError(
                    f"{part} in {column!r} could be a column's name or its number; "
                    "rename the columns, or map each variable to a boolean for each row"
                )
            if names.find(part) is None and part.casefold() in _NONE:
                continue
            if part.isdecimal():
                name = numbered[int(part)] = _numbered(int(part), column, table.columns, others)
            elif names.find(part) is None:
                raise unknown(f"variable in the interventions of {column!r}:", part, table.columns)
            else:
                name = names.own(part)
            intervened[name] = intervened.get(name, False) | (codes == code)
    if numbered:
        meant = ", ".join(f"{number} is {name!r}" for number, name in sorted(numbered.items()))
        warn(f"read the numbers in {column!r} as positions of columns, counted from 1: {meant}")
    return intervened


def _numbered(
    number: int, column: Hashable, columns: Mapping[Hashable, Any], others: Sequence[Hashable]
) -> Hashable:
    before = list(columns)[:number]
    if not 1 <= number <= len(columns):
        raise InputError(
            f"the interventions in {column!r} name column number {number}, "
            f"but there are {len(columns)} columns"
        )
    if in_the_way := [name for name in before if name in others]:
        raise InputError(
            f"it is not clear whether {number} in {column!r} counts the column "
            f"{listed(in_the_way)}; move that column to the end of the table, "
            "or write the variables' names instead of numbers"
        )
    return before[-1]
