"""The rows and columns of a sheet that are not data: padding, notes and row labels."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool

from jaxbn.data.readers.layout import NUMERIC, Record, is_rare
from jaxbn.errors import InputError, listed, warn

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计) ?:?", re.IGNORECASE)
_RULE = re.compile(r":?-{3,}:?")
_REMARK = re.compile(
    r"^[*#(`\x1a]|[:\uff1a=]|\w \w|^[^\0-\x7f]{4}"
)  # unlike a lone label or number
_MOST_SUBHEADINGS, _MOST_FOOTNOTES, _ROWS_TO_COMPARE = 3, 20, 30


def without_notes(header: Record | None, columns: list[Any]) -> list[Any]:
    """Without empty rows, repeated headers, units, comments, and notes or totals at the end."""
    rows, width = len(columns[0]), sum(column.null_count < len(column) for column in columns)
    filled = np.full(rows, len(columns), np.int16)
    for column in columns:
        if column.null_count:
            filled -= column.is_null().to_numpy()
    keep = filled > 0
    if header and (repeats := _repeated_headers(header, columns)).any():
        warn("the header is repeated further down: skipped it there")
        keep &= ~repeats
    keep[:1] &= not _starts_with_rule(columns)
    comments = np.flatnonzero((filled == 1) & (width > 1))
    firsts = columns[0].take(comments).cast(pa.string())
    is_comment = pc.match_substring_regex(firsts, "^#[# ]").fill_null(False)
    keep[comments[is_comment.to_numpy()]] = False
    notes = firsts.filter(is_comment).to_pylist()
    for row in np.flatnonzero(keep[:100])[:_MOST_SUBHEADINGS].tolist():
        if not (subheading := _subheading(columns, row)):
            break
        keep[row] = False
        notes.append(subheading)
    for row in np.flatnonzero(keep)[: -_MOST_FOOTNOTES - 1 : -1].tolist():
        if not (note := _footnote(columns, row, is_short=2 * filled[row] <= width)):
            break
        keep[row] = False
        notes.append(note)
    if notes:
        warn(f"skipped the notes in or under the table: {listed(notes)}")
    return columns if keep.all() else [column.filter(keep) for column in columns]


def _equals(column: Any, label: str) -> Bool[np.ndarray, "row"]:
    return pc.is_in(column, pa.array([label])).to_numpy()


def _repeated_headers(header: Record, columns: list[Any]) -> Bool[np.ndarray, "row"]:
    """The few rows that hold every name, if some name is in no other row."""
    repeats, fewest = np.ones(len(columns[0]), bool), len(columns[0])
    for name, column in zip(header, columns, strict=False):
        if name and repeats.any():
            holds_name = _equals(column, name)
            repeats, fewest = repeats & holds_name, min(fewest, int(holds_name.sum()))
    is_clear = len(header) > 1 and repeats.sum() == fewest and is_rare(fewest, len(repeats))
    return repeats & (is_clear and not header[0].isdecimal())


def _starts_with_rule(columns: list[Any]) -> bool:
    """Markdown has a row of dashes under the names."""
    cells = (column[0].as_py() for column in columns if len(column))
    return all(_RULE.fullmatch(cell) for cell in cells if cell)


def _subheading(columns: list[Any], row: int) -> str | None:
    """The text of a row of units or questions: words that are seen nowhere else, above numbers or
    above several columns of few labels.
    """
    filled = [column for column in columns if column[row].is_valid]
    if len(filled[0]) < _ROWS_TO_COMPARE or len(columns) < 2:
        return None
    words, surprises = [], 0
    for column in filled:
        word, *below = column[row : row + _ROWS_TO_COMPARE].drop_null().to_pylist()
        if NUMERIC.fullmatch(word) or word in below or _equals(column, word).sum() > 1:
            return None
        words.append(word)
        is_numbers = all(map(NUMERIC.fullmatch, below[_MOST_SUBHEADINGS:] or [""]))
        surprises += 3 * is_numbers or 0 < 4 * len(set(below)) <= len(below)
    return " ".join(words)[:60] if surprises >= 3 else None


def _footnote(columns: list[Any], row: int, is_short: bool) -> str | None:
    """The first cell, if the row is a total or a short remark, and no other row has that cell."""
    column = next(column for column in columns if column[row].is_valid)
    first = column[row].as_py()
    is_note = _TOTAL.fullmatch(first) or (is_short and _REMARK.search(first))
    return first if is_note and _equals(column, first).sum() == 1 else None


def named_columns(header: Record | None, columns: list[Any]) -> tuple[list[str], list[Any]]:
    """Without the columns that have no name, which must be empty or hold row labels."""
    is_filled = [column.null_count < len(column) for column in columns]
    if header is None:
        columns = [column for column, filled in zip(columns, is_filled, strict=True) if filled]
        return [f"x{place}" for place in range(len(columns))], columns
    # R leaves out the name of its row labels, and pandas leaves it empty.
    is_short = len(header) == len(columns) - 1 and is_filled[-1]
    names = [""] * (is_short and _is_distinct(columns[0])) + header
    names = (names + [""] * len(columns))[: len(columns)]
    for place, (name, column) in enumerate(zip(names, columns, strict=True)):
        if not name and is_filled[place] and not (place == 0 and _is_distinct(column)):
            raise InputError(
                f"column {place + 1} has no name in the header, but holds values "
                f"such as {column.drop_null()[0].as_py()!r}"
            )
    kept = [place for place, name in enumerate(names) if name]
    return [names[place] for place in kept], [columns[place] for place in kept]


def _is_distinct(column: Any) -> bool:
    return len(column.unique()) == len(column)
