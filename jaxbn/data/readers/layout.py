"""Finding the table in a delimited text: its separator, its header, and what is not data."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool

from jaxbn.data.cells import Content
from jaxbn.data.names import cleaned
from jaxbn.errors import InputError, listed, warn

Record: TypeAlias = list[str]

SEPARATORS = "\t;|,"  # on a tie the first wins: commas are the likeliest within cells
_HEAD_BYTES, _HEAD_RECORDS = 2**22, 200
NUMERIC = re.compile(r"[\d\s.,+-]*\d[\d\s.,+-]*([eE][+-]?\d+)?")
_DECIMAL = re.compile(r"[+-]?\d*[.,]\d+([eE][+-]?\d+)?")

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计) ?:?", re.IGNORECASE)
_RULE = re.compile(r":?-{3,}:?")
_REMARK = re.compile(
    r"^[*#(`\x1a]|[:\uff1a=]|\w \w|^[^\0-\x7f]{4}"
)  # unlike a lone label or number
_MOST_SUBHEADINGS, _MOST_FOOTNOTES, _ROWS_TO_COMPARE = 3, 20, 30


class Layout(NamedTuple):
    separator: str
    header: Record | None
    sample: list[Record]  # the first rows
    width: int
    first_byte: int  # of the rows
    first_line: int  # from 0


class _Head(NamedTuple):
    records: list[Record]  # those that are not empty
    spans: list[tuple[int, int]]  # each one's lines


def records_in(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_layout(content: Content, separator: str | None, header_row: int | None) -> Layout:
    skipped = max((header_row or 0) - 1, 0)
    lines = _first_lines(content, skipped + 5 * _HEAD_RECORDS)
    texts = [line.decode("utf-8-sig") for line in lines[skipped:]]
    separator = separator or _find_separator(texts)
    records, spans = _head(texts, separator)
    if not records:
        raise InputError("the file is empty" + f" from line {header_row} on" * bool(skipped))
    start = 0 if skipped or header_row == 1 else _first_of_table(records)
    titles, first, below = records[:start], records[start], records[start + 1 :]
    has_header = _is_header(first, below, titles) if header_row is None else header_row > 0
    if titles:
        warn(
            f"skipped the text above the header: {listed(' '.join(t).strip() for t in titles)}; "
            "if the table starts in another line, set the option `header_row`"
        )
    line = skipped + spans[start][has_header]
    header, sample = (first, below) if has_header else (None, [first, *below])
    width = max(map(len, [*sample, first[: _extent(first)]]))
    first_byte = sum(map(len, lines[:line])) or len(BOM_UTF8) * content[:3].count(BOM_UTF8)
    return Layout(separator, header, sample, width, first_byte, line)


def _first_lines(content: Content, count: int) -> list[bytes]:
    """Whole lines, with their ends."""
    for size in (_HEAD_BYTES >> 4, _HEAD_BYTES):
        lines = content[:size].splitlines(keepends=True)[: -1 if len(content) > size else None]
        if len(lines) >= count:
            break
    return lines[:count]


def _head(lines: list[str], separator: str) -> _Head:
    reader, head, line = records_in(lines, separator), _Head([], []), 0
    for record in reader:
        if any(cells := list(map(cleaned, record))):
            head.records.append(cells)
            head.spans.append((line, reader.line_num))
        if len(head.records) == _HEAD_RECORDS:
            break
        line = reader.line_num
    return head


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the most records one width. Spaces are a last resort."""
    shares = {separator: _regularity(lines, separator) for separator in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if shares[best] == 0 and _regularity([line.strip() for line in lines], " ") > 0.8:
        return " "
    return best if shares[best] else "\t"  # one column, whose labels may hold anything else


def _regularity(lines: list[str], separator: str) -> float:
    """The share of the records that have the usual width, if that is over 1."""
    try:
        records = islice(records_in(lines, separator), _HEAD_RECORDS)
        widths = Counter(len(record) for record in records if "".join(record).strip())
    except csv.Error:  # under the wrong separator, a wide record is one overlong field
        return 0
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    return count / widths.total() if width > 1 else 0


def _first_of_table(records: list[Record]) -> int:
    """The place of the first record below any titles.

    A title fills at most half of the width, or less of it than a row of names below does.
    """
    width = max(Counter(map(_extent, records)).items(), key=lambda item: item[::-1])[0]
    start = next(i for i, record in enumerate(records) if _extent(record) > width // 2)
    for place, record in enumerate(records[start + 1 : start + 20], start + 1):
        is_fuller = sum(map(bool, record[1:])) > sum(map(bool, records[start][1:]))
        if is_fuller and not any(map(NUMERIC.fullmatch, record)):
            votes = _likeness_to_data(record, records[place + 1 :])
            if 3 * sum(votes) < len(votes):
                return place
    return start


def _is_header(first: Record, below: list[Record], titles: list[Record]) -> bool:
    if len(first) < 2 or not below or first == [str(place) for place in range(len(first))]:
        return True
    others = [row for row in below if row != first]
    is_joined = is_rare(len(below) - len(others), len(below))  # files, each with its header
    votes = _likeness_to_data(first, others if is_joined else below) or [False]
    if 4 * sum(votes) <= 3 * len(votes) and not (titles and all(map(NUMERIC.fullmatch, first))):
        return True
    names = [name for name in first if name]
    decimals = [float(name.replace(",", ".")) for name in names if _DECIMAL.fullmatch(name)]
    # Rising decimals may be names, such as wavelengths.
    if not titles and all(votes) and (len(set(names)) < len(names) or decimals != sorted(decimals)):
        warn(
            "the first row looks like data, so the columns are named x0, x1, ...; "
            "if it is the header, set the option `header_row` to 1"
        )
        return False
    raise InputError(
        f"the row {listed(first, 4)} could be the header or data; set the option `header_row` to "
        "the header's line number, or to 0 if there is none"
    )


def is_rare(count: int, rows: int) -> bool:
    return 10 * count <= rows


def _likeness_to_data(record: Record, below: list[Record]) -> list[bool]:
    """A vote from each telling cell: True if it is a decimal, or occurs again in its column."""
    votes = []
    for place, cell in enumerate(record):
        column = {row[place] for row in below if place < len(row)}
        is_ticked = column == {cell, ""}  # surveys mark a choice with its column's name
        if cell and not is_ticked and (_DECIMAL.fullmatch(cell) or cell in column):
            votes.append(True)
        elif cell and not (NUMERIC.fullmatch(cell) and 2 * len(column) > len(below)):
            votes.append(False)
    return votes


def _extent(record: Record) -> int:
    """The number of cells up to the last one that is filled."""
    return next((len(record) - back for back, cell in enumerate(record[::-1]) if cell), 0)


def without_notes(header: Record | None, columns: list[Any]) -> list[Any]:
    """Drop empty rows, repeated headers, units, comments, and notes or totals at the end."""
    rows, width = len(columns[0]), sum(column.null_count < len(column) for column in columns)
    filled = np.full(rows, len(columns), np.int16)
    for column in columns:
        if column.null_count:
            filled -= column.is_null().to_numpy()
    keep = filled > 0
    if header and (repeats := _repeated_headers(header, columns)).any():
        warn("the header is repeated among the rows of data; those rows were skipped")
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
        warn(
            f"skipped rows that look like notes, units or totals, "
            f"in or under the table: {listed(notes)}"
        )
    return columns if keep.all() else [column.filter(keep) for column in columns]


def equals(column: Any, label: str) -> Bool[np.ndarray, "row"]:
    return pc.is_in(column, pa.array([label])).to_numpy()


def _repeated_headers(header: Record, columns: list[Any]) -> Bool[np.ndarray, "row"]:
    """The few rows that hold every name, if some name is in no other row."""
    repeats, fewest = np.ones(len(columns[0]), bool), len(columns[0])
    for name, column in zip(header, columns, strict=False):
        if name and repeats.any():
            holds_name = equals(column, name)
            repeats, fewest = repeats & holds_name, min(fewest, int(holds_name.sum()))
    is_clear = len(header) > 1 and repeats.sum() == fewest and is_rare(fewest, len(repeats))
    return repeats & (is_clear and not header[0].isdecimal())


def _starts_with_rule(columns: list[Any]) -> bool:
    """Markdown has a row of dashes under the names."""
    cells = (column[0].as_py() for column in columns if len(column))
    return all(_RULE.fullmatch(cell) for cell in cells if cell)


def _subheading(columns: list[Any], row: int) -> str | None:
    """The row's text, if it holds units or questions.

    Such a row has words that occur nowhere else, above numbers or several columns of few labels.
    """
    filled = [column for column in columns if column[row].is_valid]
    if len(filled[0]) < _ROWS_TO_COMPARE or len(columns) < 2:
        return None
    words, evidence = [], 0
    for column in filled:
        word, *below = column[row : row + _ROWS_TO_COMPARE].drop_null().to_pylist()
        if NUMERIC.fullmatch(word) or word in below or equals(column, word).sum() > 1:
            return None
        words.append(word)
        is_numbers = all(map(NUMERIC.fullmatch, below[_MOST_SUBHEADINGS:] or [""]))
        evidence += 3 * is_numbers or 0 < 4 * len(set(below)) <= len(below)
    return " ".join(words)[:60] if evidence >= 3 else None


def _footnote(columns: list[Any], row: int, is_short: bool) -> str | None:
    """The first cell, if the row is a total or a short remark, and no other row has that cell."""
    column = next(column for column in columns if column[row].is_valid)
    first = column[row].as_py()
    is_note = _TOTAL.fullmatch(first) or (is_short and _REMARK.search(first))
    return first if is_note and equals(column, first).sum() == 1 else None


def named_columns(header: Record | None, columns: list[Any]) -> tuple[list[str], list[Any]]:
    """Name the columns. Those without a name are dropped if empty or row labels, else refused."""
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
                f"such as {column.drop_null()[0].as_py()!r}; name it in the file, or check the "
                "options `separator` and `header_row`"
            )
    kept = [place for place, name in enumerate(names) if name]
    return [names[place] for place in kept], [columns[place] for place in kept]


def _is_distinct(column: Any) -> bool:
    return len(column.unique()) == len(column)
