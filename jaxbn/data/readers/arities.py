"""The .dat files of GOBNILP and BLIP: codes from 0, under each column's number of states."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxbn.data.readers.cells import CellArray
from jaxbn.errors import warn

_WHOLE = re.compile(r"[0-9]{1,6}")
_MISSING = "?"


def without_arities(columns: list[Any]) -> list[Any]:
    """As they are, unless the first row plainly holds arities.

    A table that is sorted downward may also start with its largest numbers. So the other rows
    must use most of the codes, and be enough to repeat them.
    """
    firsts = [column[0].as_py() if len(column) else "" for column in columns]
    if len(columns) < 2 or not are_arities(firsts):
        return columns
    arities, coded = list(map(int, firsts)), []
    if 2 * sum(arities) > len(columns) * len(columns[0]):
        return columns
    for column, arity in zip(columns, arities, strict=True):
        if (states := as_states(column[1:], arity)) is None:
            return columns
        coded.append(states)
    if 2 * sum(len(states.dropna().unique()) for states in coded) <= sum(arities):
        return columns
    warn(
        "read the row under the names as each column's number of states, as in the files of "
        "GOBNILP and BLIP; in a file with commas, it would be data"
    )
    return coded


def are_arities(cells: Sequence[str | None]) -> bool:
    return all(cell and _WHOLE.fullmatch(cell) and int(cell) > 0 for cell in cells)


def as_states(column: Any, arity: int) -> CellArray | None:
    """None if some cell is not a whole number below the arity."""
    column = column.cast(pa.string())
    texts = [text for text in column.unique().to_pylist() if text not in (None, _MISSING)]
    if not all(_WHOLE.fullmatch(text) and int(text) < arity for text in texts):
        return None
    places = pc.index_in(column, pa.array(texts, pa.string()))
    codes = pa.array(map(int, texts), pa.int32()).take(places).fill_null(-1)
    return pd.Categorical.from_codes(codes.to_numpy(), pd.RangeIndex(arity))
