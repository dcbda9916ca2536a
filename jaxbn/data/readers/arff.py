"""Reading Weka's ARFF: a header of attributes, and rows that are dense or sparse.

SciPy's reader takes no text, sparse row or accented label, and liac-arff no date and no tab.
"""

import io
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxbn.data.cells import CellArray, Cells, Content, check_lines, plain_numbers
from jaxbn.data.limits import check_size
from jaxbn.data.names import cleaned
from jaxbn.errors import InputError, listed

_MISSING = "?"
_WANTED = {"nominal": "one of its labels", "numeric": "a number", "date": "a date in its pattern"}
# Java's SimpleDateFormat. A run of letters that is not listed means what its first letter does.
_DATE_FIELDS = {
    "y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j", "E": "%a",
    "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "Z": "%z",
    "X": "%z",
}  # fmt: skip

Line: TypeAlias = tuple[int, list[str]]  # its number, and its words with their quotes
_OMITTED = ""  # from a sparse row
_START = re.compile(rb"(?:\xef\xbb\xbf|\s|%[^\r\n]*)*+@(?:relation|attribute)[ \t]", re.IGNORECASE)
_UNDER_OTHER_TEXT = re.compile(rb"\n@attribute[ \t].*\s+@data\s*\n", re.IGNORECASE)
_HEAD_BYTES = 2**16
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+["]""")
# Commas separate words, just as spaces do.
_WORD = re.compile(_QUOTED.pattern + r"|[{}]|%.*|[^\0- ,{}%]+")
_QUOTE_OR_COMMENT = re.compile(r"""['"%]""")
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)")  # not half a surrogate pair
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    "numeric": "numeric", "integer": "numeric", "real": "numeric", "string": "string",
    "date": "date", "{": "nominal",
}  # fmt: skip


class Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]


def read_arff(content: Content) -> Cells:
    """`content` must be UTF-8."""
    lines = _words_in(io.TextIOWrapper(pa.BufferReader(pa.py_buffer(content)), "utf-8-sig"))
    attributes = _attributes_in(lines)
    check_lines(content, 0, len(attributes))
    # A cell is the place of its word, so that each word is stored and converted once.
    place_of: dict[str, int] = defaultdict(count().__next__)
    cells, line_numbers = array("I"), array("I")
    for line in lines:
        cells.extend(map(place_of.__getitem__, _row_in(line, len(attributes))))
        line_numbers.append(line[0])
    check_size(len(line_numbers), len(attributes))
    words, columns = np.array(list(place_of), object), []
    places = np.asarray(cells).reshape(len(line_numbers), len(attributes))
    for attribute, own in zip(attributes, places.T, strict=True):
        codes, used = pd.factorize(own)
        columns.append(_column(attribute, words[used], codes, line_numbers))
    return Cells.of([attribute.name for attribute in attributes], columns)


def _column(attribute: Attribute, words: Any, codes: Any, line_numbers: Any) -> CellArray:
    """Convert one attribute, whose cells are `words[codes]`."""
    name, kind, details = attribute
    zero = {"nominal": next(iter(details), None), "numeric": "0"}.get(kind)
    special = {_MISSING: None, _OMITTED: zero}
    texts = pd.Series([special.get(word, _unquoted(word)) for word in words], dtype=object)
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
    if (is_invalid := pd.isna(values) & texts.notna().to_numpy()).any():
        row = is_invalid[codes].argmax()
        raise InputError(
            f"in line {line_numbers[row]}, {name!r} has {texts[codes[row]]!r}, "
            f"which is not {_WANTED[kind]}"
        )
    return values.take(codes)


def _date_pattern(details: list[str]) -> str | None:
    """Java's date pattern as a format for pandas; None if pandas lacks one of its fields."""
    parts = []
    for whole, literal, letter in re.findall(r"('([^']*)'|([A-Za-z])\3*|.)", " ".join(details)):
        if letter and letter not in _DATE_FIELDS:
            return None
        field = letter and _DATE_FIELDS.get(whole, _DATE_FIELDS[letter])
        parts.append(field or (literal or whole).replace("%", "%%"))
    fields = [part for part in parts if part in _DATE_FIELDS.values()]
    return None if len(set(fields)) < len(fields) else "".join(parts) or "ISO8601"


def is_arff(content: Content) -> bool:
    return bool(_START.match(content) or _UNDER_OTHER_TEXT.search(content, 0, _HEAD_BYTES))


def _words_in(lines: Iterable[str]) -> Iterator[Line]:
    """Split each line into words, skipping comments and empty lines."""
    for number, line in enumerate(lines, 1):
        words = _WORD.findall(line)
        if _QUOTE_OR_COMMENT.search(line):
            words = [word for word in words if word[0] != "%"]
            if any(word[0] in "'\"" and not _QUOTED.fullmatch(word) for word in words):
                raise InputError(f"in line {number}, a quote is never closed")
        if words:
            yield number, words


def _unquoted(word: str) -> str:
    def meant(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if code[1:] else _CONTROLS.get(code, code)

    return cleaned(_ESCAPE.sub(meant, word[1:-1]) if word.startswith(("'", '"')) else word)


def _attributes_in(lines: Iterator[Line]) -> list[Attribute]:
    """Parse the header, consuming `lines` up to the first row."""
    attributes: list[Attribute] = []
    for number, (keyword, *words) in lines:
        if keyword.lower() == "@data":
            return attributes
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(number, words, lines))
        elif keyword.lower() != "@relation":
            raise InputError(
                f"line {number} starts with {keyword[:40]!r}, where ARFF has @relation, "
                "@attribute, @data or a comment after %"
            )
    raise InputError("the ARFF header has no line @data")


def _attribute(number: int, words: list[str], lines: Iterator[Line]) -> Attribute:
    name, kind, *details = words + [""] * (2 - len(words))
    if kind.lower() not in _KINDS:
        raise InputError(
            f"in line {number}, the attribute {_unquoted(name)!r} has the type {kind!r}; the types "
            "are numeric, string, date and {a list of labels}, and a name with spaces needs quotes"
        )
    if kind == "{":
        while details[-1:] != ["}"]:  # a long list may go on in the next lines
            more = next(lines, (0, ["@"]))[1]
            if more[0].startswith("@"):
                raise InputError(f"in line {number}, the list of labels is never closed")
            details += more
        details.pop()
    return Attribute(_unquoted(name), _KINDS[kind.lower()], list(map(_unquoted, details)))


def _row_in(line: Line, width: int) -> list[str]:
    """One word for each attribute, from a dense or a sparse row."""
    number, words = line
    if words[-3:-2] == ["{"] and words[-1] == "}" and len(words) > 3:
        raise InputError(
            f"line {number} ends in a weight; put weights in an attribute of their own"
        )
    if words[0] != "{":
        if len(words) != width:
            raise InputError(
                f"line {number} has {len(words)} values for {width} attributes: {listed(words, 4)}"
            )
        return words
    row, places, values = [_OMITTED] * width, words[1:-1:2], words[2:-1:2]
    are_places = all(re.fullmatch(r"\d{1,9}", place) and int(place) < width for place in places)
    if words[-1] != "}" or len(words) % 2 or not are_places:
        raise InputError(
            f"line {number} is not a sparse row such as {{0 yes, 2 1.5}}, "
            f"with indices below {width}"
        )
    for place, value in zip(places, values, strict=True):
        row[int(place)] = value
    return row
