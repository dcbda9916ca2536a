"""Reading the .dat files of GOBNILP and BLIP.

Cells are codes from 0, under a row of arities: each column's number of states. The header of
GOBNILP's C version also counts the columns and the rows.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxbn.data.cells import CellArray, Cells, Content
from jaxbn.data.limits import check_size
from jaxbn.errors import InputError, warn

_COMMENTS = rb"(?:\xef\xbb\xbf|\s|#[^\r\n]*)*+"
_COUNT = _COMMENTS + rb"(\d{1,12})[ \t]*(?:\r\n?|\n)"
_WORDS = _COMMENTS + rb"(\S++[ \t]++\S[^\r\n]*+)"
_HEADER = re.compile(_COUNT + _WORDS + rb"(?:" + _WORDS + rb")?" + _COUNT)

_WHOLE = re.compile(r"[0-9]{1,6}")
_MISSING = "?"


class Header(NamedTuple):
    names: list[str]
    arities: list[int] | None
    rows: int
    text: bytes


def counted_header(content: Content) -> Header | None:
    """Parse the C version's header, which has names, arities or both between its two counts."""
    if (found := _HEADER.match(content)) is None:
        return None
    width, lines = int(found[1]), [line.decode().split() for line in found.group(2, 3) if line]
    if any(len(line) != width for line in lines):
        return None
    arities = list(map(int, lines.pop())) if _are_arities(lines[-1]) else None
    if len(lines) > 1:
        return None
    names = lines[0] if lines else [f"x{place}" for place in range(width)]
    return Header(names, arities, int(found[4]), found[0])


def under_plain_header(content: Content, header: Header) -> bytes:
    """The file as space-separated text with only the names for a header."""
    check_size(header.rows, len(header.names))
    # Keep the number of lines, so that an error names the right one.
    start = " ".join(header.names).encode() + b"\n" * len(header.text.splitlines())
    return start + content[len(header.text) :].replace(b"\t", b" ")


def with_announced_states(cells: Cells, header: Header) -> Cells:
    """Check the cells against the header, and give each column the states that it announces."""
    if cells.rows != header.rows:
        raise InputError(f"its header announces {header.rows:,} rows, but it has {cells.rows:,}")
    for name, arity in zip(list(cells.columns), header.arities or (), strict=False):
        if (states := _as_states(cells.columns[name], arity)) is None:
            raise InputError(
                f"{name!r} has {arity} states, but a value other than 0 to {arity - 1}"
            )
        cells.columns[name] = states
    return cells


def without_arities(columns: list[Any]) -> list[Any]:
    """If the first row clearly holds arities, drop it and give each column that many states.

    A table that is sorted downward may also start with its largest numbers. So the other rows must
    use most of the codes, and be enough to repeat them.
    """
    firsts = [column[0].as_py() if len(column) else "" for column in columns]
    if len(columns) < 2 or not _are_arities(firsts):
        return columns
    arities, coded = list(map(int, firsts)), []
    if 2 * sum(arities) > len(columns) * len(columns[0]):
        return columns
    for column, arity in zip(columns, arities, strict=True):
        if (states := _as_states(column[1:], arity)) is None:
            return columns
        coded.append(states)
    if 2 * sum(len(states.dropna().unique()) for states in coded) <= sum(arities):
        return columns
    warn(
        "read the row under the names as each column's number of states, as in the files of "
        "GOBNILP and BLIP; if that row is data, save the file with commas between the cells"
    )
    return coded


def _are_arities(cells: Sequence[str | None]) -> bool:
    return all(cell and _WHOLE.fullmatch(cell) and int(cell) > 0 for cell in cells)


def _as_states(column: Any, arity: int) -> CellArray | None:
    """The column as a categorical; None if some cell is not a whole number below the arity."""
    column = column.cast(pa.string())
    texts = [text for text in column.unique().to_pylist() if text not in (None, _MISSING)]
    if not all(_WHOLE.fullmatch(text) and int(text) < arity for text in texts):
        return None
    places = pc.index_in(column, pa.array(texts, pa.string()))
    codes = pa.array(map(int, texts), pa.int32()).take(places).fill_null(-1)
    return pd.Categorical.from_codes(codes.to_numpy(), pd.RangeIndex(arity))
