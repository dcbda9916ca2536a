"""A table's raw values, as every reader returns them."""

import mmap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Bool

from jaxbn.data.limits import check_size
from jaxbn.errors import InputError, listed, repeated

# One column: an array of pandas, or a chunked array of Arrow.
CellArray: TypeAlias = Any
Content: TypeAlias = bytes | mmap.mmap  # of a file

BLOCK_BYTES = 2**22


class Cells(NamedTuple):
    """Named columns of equal length, before any value becomes a state."""

    columns: dict[Hashable, CellArray]
    rows: int
    decimal: str | None  # the decimal mark that the file's format suggests
    index: Any  # of a pandas frame
    are_texts: bool = False  # whether numbers are written as text, as in a CSV file
    markers: Mapping[Hashable, list[Any]] = {}  # values that the file marks as missing

    @classmethod
    def of(
        cls,
        names: Sequence[Hashable],
        arrays: Sequence[CellArray],
        decimal: str | None = None,
        index: Any = None,
    ) -> "Cells":
        if not names:
            raise InputError("the table is empty: it has no columns")
        if twice := repeated(names):
            raise InputError(f"more than one column is named {listed(twice)}; rename one of them")
        return cls(dict(zip(names, arrays, strict=True)), len(arrays[0]), decimal, index)

    def only(self, keep: Bool[np.ndarray, "row"]) -> "Cells":
        columns = {
            name: cells.filter(keep) if isinstance(cells, pa.ChunkedArray) else cells[keep]
            for name, cells in self.columns.items()
        }
        index = None if self.index is None else self.index[keep]
        return self._replace(columns=columns, rows=int(keep.sum()), index=index)


def check_lines(content: Content, first_byte: int, width: int) -> None:
    """Refuse a text with too many lines, before it is parsed."""
    starts = range(first_byte, len(content), BLOCK_BYTES)
    check_size(sum(content[at : at + BLOCK_BYTES].count(b"\n") for at in starts), width)


def plain_numbers(numbers: pd.Series) -> CellArray:
    """Integers if all are whole and none is missing, as in pandas' `read_csv`; else floats."""
    is_whole = ((numbers == np.floor(numbers)) & (numbers.abs() < 2**53)).all()
    return (numbers.astype(np.int64) if is_whole else numbers).array
