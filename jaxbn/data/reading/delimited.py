"""Delimited text, read as it was written: every cell is a label, and an empty one is missing."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxbn.data.limits import check_size
from jaxbn.data.reading.cells import Cells
from jaxbn.data.reading.layout import Layout, Record, find_layout, records_in
from jaxbn.data.reading.tidying import named_columns, without_notes
from jaxbn.errors import InputError

_BLOCK_BYTES = 2**23
_MOST_LINES_IN_A_CELL = 50


def read_delimited(content: bytes, separator: str | None, header_row: int | None) -> Cells:
    """`content` is UTF-8."""
    try:
        layout = find_layout(content, separator, header_row)
    except csv.Error as error:
        raise InputError(f"a quote is never closed, or a cell is too long ({error})") from None
    check_size(content.count(b"\n", layout.first_byte), layout.width)
    columns = _parse(content, layout).columns
    for place, column in enumerate(columns):
        columns[place] = _cleaned(column, layout)
    names, columns = named_columns(layout.header, without_notes(layout.header, columns))
    return Cells.of(names, columns, decimal="," if layout.separator == ";" else None)


def _parse(content: bytes, layout: Layout) -> pa.Table:
    """Arrow is many times quicker than other parsers, but takes only rows of one length, with no
    space before a quote. Any other text is first written out in that form.
    """
    if layout.separator != " " and b' "' not in content:
        try:
            return _parse_regular(pa.py_buffer(content)[layout.first_byte :], layout)
        except pa.ArrowInvalid:
            pass
    regular = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    csv.writer(regular).writerows(_even_records(content, layout))
    regular.write("\n")  # Arrow refuses a text without a line
    return _parse_regular(regular.detach().getbuffer(), layout._replace(separator=","))


def _parse_regular(text: Any, layout: Layout) -> pa.Table:
    types = {}
    for place in range(layout.width):
        labels = {row[place] for row in layout.sample if place < len(row)}
        repeats = 2 * len(labels) < len(layout.sample) or len(layout.sample) < 100
        types[str(place)] = pa.dictionary(pa.int32(), pa.string()) if repeats else pa.string()
    return pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
    )


def _even_records(content: bytes, layout: Layout) -> Iterator[Record]:
    stream = io.BytesIO(content)
    stream.seek(layout.first_byte)
    reader = records_in(io.TextIOWrapper(stream, "utf-8", newline=""), layout.separator)
    width, padding, done = layout.width, [""] * layout.width, 0
    try:
        for record in reader:
            if len(record) > width and "".join(record[width:]).strip():
                raise csv.Error(f"it has {len(record)} cells, and the table {width} columns")
            done = reader.line_num
            yield record if len(record) == width else (record + padding)[:width]
    except csv.Error as error:
        reason = "a quote is never closed" if "field limit" in str(error) else error
        raise InputError(f"in line {layout.first_line + done + 1}, {reason}") from None


def _cleaned(column: Any, layout: Layout) -> Any:
    """Trimmed, and null where it is empty."""
    if not pa.types.is_dictionary(column.type):
        return _cleaned_labels(column, layout)
    column = column.combine_chunks()
    labels = _cleaned_labels(column.dictionary, layout).dictionary_encode()
    codes = labels.indices.cast(pa.int8()) if len(labels) < 128 else labels.indices
    column = pa.DictionaryArray.from_arrays(
        codes.take(column.indices), labels.dictionary, safe=False
    )
    return pa.chunked_array([column])


def _cleaned_labels(labels: Any, layout: Layout) -> Any:
    if not pc.all(pc.ascii_is_printable(labels), min_count=0).as_py():
        _check_quotes(labels, layout)
        labels = pc.utf8_normalize(labels, "NFC")
    labels = pc.utf8_trim_whitespace(labels)
    is_empty = pc.equal(labels, "")
    return pc.if_else(is_empty, None, labels) if pc.any(is_empty).as_py() else labels


def _check_quotes(labels: Any, layout: Layout) -> None:
    """A stray quote swallows the rows up to the next one, and parsers do not notice."""
    for label in labels.filter(pc.match_substring_regex(labels, "[\r\n]")).to_pylist():
        first, *lines = label.splitlines()
        rows = [line for line in lines if line.count(layout.separator) == layout.width - 1]
        is_cut = layout.separator != " " and layout.width > 2 and rows == lines
        if is_cut or len(rows) > _MOST_LINES_IN_A_CELL:
            raise InputError(f"the quote before {first[:40]!r} is not closed in its row")
