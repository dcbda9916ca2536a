"""Where the table is in a delimited text: its separator, and its header under any title."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from jaxbn.data.names import cleaned
from jaxbn.data.readers.cells import Content
from jaxbn.errors import InputError, listed, warn

Record: TypeAlias = list[str]

SEPARATORS = "\t;|,"  # on a tie the first wins: commas are the likeliest within cells
_HEAD_BYTES, _HEAD_RECORDS = 2**22, 200
NUMERIC = re.compile(r"[\d\s.,+-]*\d[\d\s.,+-]*([eE][+-]?\d+)?")
_DECIMAL = re.compile(r"[+-]?\d*[.,]\d+([eE][+-]?\d+)?")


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
        warn(f"skipped the text above the header: {listed(' '.join(t).strip() for t in titles)}")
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
    """The one that cuts the most records alike. Spaces are a last resort."""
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
    """A title fills at most half of the width, or less of it than a row of names below does."""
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
        warn("the first row is like the others, so the columns are named x0, x1, ...")
        return False
    raise InputError(
        f"the row {listed(first, 4)} could be the header or data; set the option `header_row` to "
        "the header's line, or to 0 if there is none"
    )


def is_rare(count: int, rows: int) -> bool:
    return 10 * count <= rows


def _likeness_to_data(record: Record, below: list[Record]) -> list[bool]:
    """For the cells that can tell: whether each is a decimal, or comes again in its column."""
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
