"""Reading CSV and other delimited text. Every cell stays text, and an empty one is missing."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxbn.data.cells import BLOCK_BYTES, Cells, Content, check_lines
from jaxbn.data.limits import check_size, is_within_limits
from jaxbn.data.names import cleaned
from jaxbn.data.readers.gobnilp import without_arities
from jaxbn.data.readers.layout import (
    Layout,
    Record,
    equals,
    find_layout,
    named_columns,
    records_in,
    without_notes,
)
from jaxbn.data.threads import each
from jaxbn.errors import InputError

_MOST_LINES_IN_A_CELL = 50
_HEAD_BYTES, _BARE_IN_R = 2**20, {"NA", "NaN", "Inf", "TRUE", "FALSE"}


class _SpaceBeforeQuote(Exception):
    pass


def read_delimited(
    content: Content, separator: str | None, header_row: int | None, may_have_arities: bool = True
) -> Cells:
    """`content` must be UTF-8."""
    try:
        layout = find_layout(content, separator, header_row)
    except csv.Error as error:
        raise InputError(f"a quote is never closed, or a cell is too long ({error})") from None
    # Arrow is many times quicker than other parsers, but takes only rows of one length, with no
    # space before a quote. Any other text is first written out in that form.
    columns = _parse_regular(content, layout) or _parse_rewritten(content, layout)
    check_size(len(columns[0]), layout.width)
    names, columns = named_columns(layout.header, without_notes(layout.header, columns))
    if may_have_arities and layout.separator in " \t":
        columns = without_arities(columns)
    cells = Cells.of(names, columns, decimal="," if layout.separator == ";" else None)
    texts = {name: own for name, own in cells.columns.items() if isinstance(own, pa.ChunkedArray)}
    holders = (name for name, own in texts.items() if equals(own, "NA").any())
    markers = {name: ["NA"] for name in holders} if _is_from_r(content, layout) else {}
    return cells._replace(are_texts=True, markers=markers)


def _is_from_r(content: Content, layout: Layout) -> bool:
    """Whether R wrote the file. R quotes every text, so an unquoted NA is a missing cell."""
    if content[:1] != b'"':
        return False
    head = content[: layout.first_byte + _HEAD_BYTES]
    texts = {cell for row in layout.sample for cell in row if cell[:1].isalpha()}
    quoted = [f'"{text}"'.encode() in head for text in sorted(texts - _BARE_IN_R)[:20]]
    return bool(quoted) and all(quoted) and content.find(b'"NA"') < 0


def _parse_regular(content: Content, layout: Layout) -> list[Any] | None:
    """Parse the text directly, or return None if Arrow cannot."""
    if layout.separator == " ":
        return None
    if not is_within_limits(len(content) // layout.width, layout.width):
        check_lines(content, layout.first_byte, layout.width)
    has_breaks = any(re.search("[\r\n]", "".join(row)) for row in layout.sample)
    try:
        return _parse(
            pa.py_buffer(content)[layout.first_byte :], layout, layout.separator, has_breaks
        )
    except (pa.ArrowInvalid, _SpaceBeforeQuote):
        return None


def _parse_rewritten(content: Content, layout: Layout) -> list[Any]:
    check_lines(content, layout.first_byte, layout.width)
    rewritten = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    csv.writer(rewritten).writerows(_padded_records(content, layout))
    rewritten.write("\n")  # Arrow refuses a text without a line
    return _parse(rewritten.detach().getbuffer(), layout, None, has_breaks=True)


def _parse(text: Any, layout: Layout, separator: str | None, has_breaks: bool) -> list[Any]:
    """`separator` is None for text that `_parse_rewritten` wrote."""
    types = {}
    for place in range(layout.width):
        labels = {row[place] for row in layout.sample if place < len(row)}
        repeats = 2 * len(labels) < len(layout.sample) or len(layout.sample) < 100
        types[str(place)] = pa.dictionary(pa.int32(), pa.string()) if repeats else pa.string()
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=BLOCK_BYTES),
        pyarrow.csv.ParseOptions(delimiter=separator or ",", newlines_in_values=has_breaks),
        pyarrow.csv.ConvertOptions(
            column_types=types, check_utf8=False, null_values=[""], strings_can_be_null=True
        ),
    )
    clean = partial(_cleaned, layout=layout, is_rewritten=separator is None)
    return list(each(clean, table.columns, table.num_rows))


def _padded_records(content: Content, layout: Layout) -> Iterator[Record]:
    stream = pa.BufferReader(pa.py_buffer(content)[layout.first_byte :])
    reader = records_in(io.TextIOWrapper(stream, "utf-8", newline=""), layout.separator)
    width, padding, done = layout.width, [""] * layout.width, 0
    try:
        for record in reader:
            if len(record) > width and "".join(record[width:]).strip():
                raise csv.Error(f"it has {len(record)} cells, but the table has {width} columns")
            done = reader.line_num
            yield record if len(record) == width else (record + padding)[:width]
    except csv.Error as error:
        reason = "a quote is never closed" if "field limit" in str(error) else error
        raise InputError(f"in line {layout.first_line + done + 1}, {reason}") from None


def _cleaned(column: Any, layout: Layout, is_rewritten: bool) -> Any:
    """Trim the cells, and make empty ones null."""
    if pa.types.is_dictionary(column.type):
        column = column.combine_chunks()
        labels = _cleaned(
            pa.chunked_array([column.dictionary]), layout, is_rewritten
        ).combine_chunks()
        if not labels.equals(column.dictionary):
            column = labels.dictionary_encode().take(column.indices)
        return pa.chunked_array([column])
    texts = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in column.chunks)
    if all(text.min(initial=127) > ord(" ") for text in texts):  # plain ASCII, as numbers are
        return column
    if not is_rewritten and pc.any(pc.match_substring_regex(column, '^ +"')).as_py():
        raise _SpaceBeforeQuote
    if not pc.all(pc.ascii_is_printable(column), min_count=0).as_py():
        _check_quotes(column, layout)
        # Joined files have several byte-order marks. Some releases of Arrow get NFC wrong.
        labels = pc.replace_substring(column, "\ufeff", "").to_pylist()
        column = pa.chunked_array([[label and cleaned(label) for label in labels]], pa.string())
    column = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(column, ""), None, column)


def _check_quotes(labels: Any, layout: Layout) -> None:
    """A stray quote swallows the rows up to the next one, and parsers do not notice."""
    for label in labels.filter(pc.match_substring_regex(labels, "[\r\n]")).to_pylist():
        first, *lines = label.splitlines()
        rows = [line for line in lines if line.count(layout.separator) == layout.width - 1]
        is_cut = layout.separator != " " and layout.width > 2 and rows == lines
        if is_cut or len(rows) > _MOST_LINES_IN_A_CELL:
            raise InputError(f"the quote before {first[:40]!r} is not closed in its row")
