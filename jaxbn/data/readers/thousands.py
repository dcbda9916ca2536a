"""Whole numbers such as 2.467, in a file whose decimal mark is the comma."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jaxbn.data.readers.cells import Cells

_GROUPED = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+$"
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.]+,(\d\d?|\d{4,})")
_LOOKED_AT = 200


def without_thousands_points(cells: Cells, decimal: str | None) -> Cells:
    """By itself, such a column looks like decimals. The option or the other columns tell."""
    if not cells.are_texts or (decimal or cells.decimal) != ",":
        return cells
    heads = {
        name: column[:_LOOKED_AT].drop_null().to_pylist()
        for name, column in cells.columns.items()
        if isinstance(column, pa.ChunkedArray)
    }
    if decimal or any(_DECIMAL_COMMA.fullmatch(cell) for head in heads.values() for cell in head):
        for name, head in heads.items():
            if any(re.match(_GROUPED, cell) for cell in head):
                cells.columns[name] = _ungrouped(cells.columns[name])
    return cells


def _ungrouped(column: Any) -> Any:
    """As it is, if a point in some cell cannot be for thousands."""
    texts = column.cast(pa.string())
    dotted = texts.filter(pc.match_substring_regex(texts, r"\d\.\d"))
    if not pc.all(pc.match_substring_regex(dotted, _GROUPED)).as_py():
        return column
    return pc.replace_substring_regex(texts, r"\.(\d{3})", r"\1")
