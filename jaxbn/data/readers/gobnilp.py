"""The .dat files of GOBNILP's C version, whose header also counts the columns and the rows."""

import re
from typing import NamedTuple

from jaxbn.data.limits import check_size
from jaxbn.data.readers.arities import are_arities, as_states
from jaxbn.data.readers.cells import Cells, Content
from jaxbn.data.readers.delimited import read_delimited
from jaxbn.errors import InputError

_COMMENTS = rb"(?:\xef\xbb\xbf|\s|#[^\r\n]*)*+"
_COUNT = _COMMENTS + rb"(\d{1,12})[ \t]*(?:\r\n?|\n)"
_WORDS = _COMMENTS + rb"(\S++[ \t]++\S[^\r\n]*+)"
_HEADER = re.compile(_COUNT + _WORDS + rb"(?:" + _WORDS + rb")?" + _COUNT)


class Header(NamedTuple):
    names: list[str]
    arities: list[int] | None
    rows: int
    text: bytes


def counted_header(content: Content) -> Header | None:
    """Between the two counts are the names, the arities, or both."""
    if (found := _HEADER.match(content)) is None:
        return None
    width, lines = int(found[1]), [line.decode().split() for line in found.group(2, 3) if line]
    if any(len(line) != width for line in lines):
        return None
    arities = list(map(int, lines.pop())) if are_arities(lines[-1]) else None
    if len(lines) > 1:
        return None
    names = lines[0] if lines else [f"x{place}" for place in range(width)]
    return Header(names, arities, int(found[4]), found[0])


def read_counted(content: Content, header: Header) -> Cells:
    check_size(header.rows, len(header.names))
    # In place of the header, as many lines, so that an error names the right one.
    start = " ".join(header.names).encode() + b"\n" * len(header.text.splitlines())
    text = start + content[len(header.text) :].replace(b"\t", b" ")
    cells = read_delimited(text, " ", 1, may_have_arities=False)
    if cells.rows != header.rows:
        raise InputError(f"its header announces {header.rows:,} rows, but it has {cells.rows:,}")
    for name, arity in zip(list(cells.columns), header.arities or (), strict=False):
        if (states := as_states(cells.columns[name], arity)) is None:
            raise InputError(
                f"{name!r} has {arity} states, but a value other than 0 to {arity - 1}"
            )
        cells.columns[name] = states
    return cells
