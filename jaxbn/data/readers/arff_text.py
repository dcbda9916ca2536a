"""The syntax of Weka's ARFF: a header of attributes, and rows that are dense or sparse.

SciPy's reader takes no text, sparse row or accented label, and liac-arff no date and no tab.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from jaxbn.data.names import cleaned
from jaxbn.data.readers.cells import Content
from jaxbn.errors import InputError, listed

Line: TypeAlias = tuple[int, list[str]]  # its number, and its words with their quotes

OMITTED = ""  # from a sparse row
_START = re.compile(rb"(?:\xef\xbb\xbf|\s|%[^\r\n]*)*+@(?:relation|attribute)[ \t]", re.IGNORECASE)
_UNDER_OTHER_TEXT = re.compile(rb"\n@attribute[ \t].*\s+@data\s*\n", re.IGNORECASE)
_HEAD_BYTES = 2**16
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+["]""")
# Commas only part words, as spaces do.
_WORD = re.compile(_QUOTED.pattern + r"|[{}]|%.*|[^\0- ,{}%]+")
_QUOTE_OR_COMMENT = re.compile(r"""['"%]""")
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)")  # half a pair is no character
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    "numeric": "numeric", "integer": "numeric", "real": "numeric", "string": "string",
    "date": "date", "{": "nominal",
}  # fmt: skip


class Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]  # a nominal attribute's labels, or a date's pattern


def is_arff(content: Content) -> bool:
    return bool(_START.match(content) or _UNDER_OTHER_TEXT.search(content, 0, _HEAD_BYTES))


def words_in(lines: Iterable[str]) -> Iterator[Line]:
    """Without comments and empty lines."""
    for number, line in enumerate(lines, 1):
        words = _WORD.findall(line)
        if _QUOTE_OR_COMMENT.search(line):
            words = [word for word in words if word[0] != "%"]
            if any(word[0] in "'\"" and not _QUOTED.fullmatch(word) for word in words):
                raise InputError(f"in line {number}, a quote is never closed")
        if words:
            yield number, words


def unquoted(word: str) -> str:
    def meant(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if code[1:] else _CONTROLS.get(code, code)

    return cleaned(_ESCAPE.sub(meant, word[1:-1]) if word.startswith(("'", '"')) else word)


def attributes_in(lines: Iterator[Line]) -> list[Attribute]:
    """This takes the lines up to the rows."""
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
            f"in line {number}, the attribute {unquoted(name)!r} has the type {kind!r}; the types "
            "are numeric, string, date and {a list of labels}, and a name with spaces needs quotes"
        )
    if kind == "{":
        while details[-1:] != ["}"]:  # a long list may go on in the next lines
            more = next(lines, (0, ["@"]))[1]
            if more[0].startswith("@"):
                raise InputError(f"in line {number}, the list of labels is never closed")
            details += more
        details.pop()
    return Attribute(unquoted(name), _KINDS[kind.lower()], list(map(unquoted, details)))


def row_in(line: Line, width: int) -> list[str]:
    """A word for each attribute."""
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
    row, places, values = [OMITTED] * width, words[1:-1:2], words[2:-1:2]
    are_places = all(re.fullmatch(r"\d{1,9}", place) and int(place) < width for place in places)
    if words[-1] != "}" or len(words) % 2 or not are_places:
        raise InputError(
            f"line {number} is not a sparse row such as {{0 yes, 2 1.5}}, with places under {width}"
        )
    for place, value in zip(places, values, strict=True):
        row[int(place)] = value
    return row
