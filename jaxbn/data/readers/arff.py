"""An ARFF file's attributes as columns of labels, numbers, dates or text."""

import io
import re
from array import array
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxbn.data.limits import check_size
from jaxbn.data.readers.arff_text import (
    OMITTED,
    Attribute,
    attributes_in,
    row_in,
    unquoted,
    words_in,
)
from jaxbn.data.readers.cells import CellArray, Cells, Content, check_lines, plain_numbers
from jaxbn.errors import InputError

_MISSING = "?"
_WANTED = {"nominal": "one of its labels", "numeric": "a number", "date": "a date in its pattern"}
# Java's SimpleDateFormat. A run of letters that is not listed means what its first letter does.
_DATE_FIELDS = {
    "y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j", "E": "%a",
    "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "Z": "%z",
    "X": "%z",
}  # fmt: skip


def read_arff(content: Content) -> Cells:
    """`content` is UTF-8."""
    lines = words_in(io.TextIOWrapper(pa.BufferReader(pa.py_buffer(content)), "utf-8-sig"))
    attributes = attributes_in(lines)
    check_lines(content, 0, len(attributes))
    # A cell is the place of its word, so that each word is stored and converted once.
    place_of: dict[str, int] = defaultdict(count().__next__)
    cells, line_numbers = array("I"), array("I")
    for line in lines:
        cells.extend(map(place_of.__getitem__, row_in(line, len(attributes))))
        line_numbers.append(line[0])
    check_size(len(line_numbers), len(attributes))
    words, columns = np.array(list(place_of), object), []
    places = np.asarray(cells).reshape(len(line_numbers), len(attributes))
    for attribute, own in zip(attributes, places.T, strict=True):
        codes, used = pd.factorize(own)
        columns.append(_column(attribute, words[used], codes, line_numbers))
    return Cells.of([attribute.name for attribute in attributes], columns)


def _column(attribute: Attribute, words: Any, codes: Any, line_numbers: Any) -> CellArray:
    """The rows have `words[codes]`."""
    name, kind, details = attribute
    zero = {"nominal": next(iter(details), None), "numeric": "0"}.get(kind)
    special = {_MISSING: None, OMITTED: zero}
    texts = pd.Series([special.get(word, unquoted(word)) for word in words], dtype=object)
    values: Any
    if kind == "nominal":
        labels = pd.Index(list(dict.fromkeys(details)))
        values = pd.Categorical.from_codes(labels.get_indexer(pd.Index(texts)), labels)
    elif kind == "numeric":
        texts = texts.mask(texts.isin(["NaN", "nan"]))
        values = plain_numbers(pd.to_numeric(texts, errors="coerce"))
    elif kind == "date" and (pattern := _date_pattern(details)):
        zoned = texts.replace(r"UTC$|GMT$", "Z", regex=True) if "%z" in pattern else texts
        dates = pd.to_datetime(zoned, format=pattern, errors="coerce", utc=True)
        values = dates.dt.tz_localize(None).array
    else:
        return pa.chunked_array([pa.array(texts, pa.large_string()).take(codes)])
    if (is_unfit := pd.isna(values) & texts.notna().to_numpy()).any():
        row = is_unfit[codes].argmax()
        raise InputError(
            f"in line {line_numbers[row]}, {name!r} has {texts[codes[row]]!r}, "
            f"which is not {_WANTED[kind]}"
        )
    return values.take(codes)


def _date_pattern(details: list[str]) -> str | None:
    """As pandas takes it; None if it has a field that pandas lacks, such as the week."""
    parts = []
    for whole, literal, letter in re.findall(r"('([^']*)'|([A-Za-z])\3*|.)", " ".join(details)):
        if letter and letter not in _DATE_FIELDS:
            return None
        field = letter and _DATE_FIELDS.get(whole, _DATE_FIELDS[letter])
        parts.append(field or (literal or whole).replace("%", "%%"))
    fields = [part for part in parts if part in _DATE_FIELDS.values()]
    return None if len(set(fields)) < len(fields) else "".join(parts) or "ISO8601"
