"""A CSV file with a row for each arc, and one without a child for each node that has no arc."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import compress
from typing import Any

from jaxbn.data.readers.layout import find_layout, records_in
from jaxbn.errors import InputError
from jaxbn.graphs.graph import Graph
from jaxbn.io.formats._edges import MARK, graph_of_marks

BAD_NAME = r"^$|^\s|\s$|[\x00\ufeff]"
_HEADERS = (("parent", "child"), ("from", "to"), ("source", "target"))
# Bayesys's and Tetrad's, with a third column for the kind of edge.
_MARKED_HEADERS = (("variable 1", "variable 2", "dependency"), ("node 1", "node 2", "interaction"))
_END_COLUMNS = {name for header in (*_HEADERS, *_MARKED_HEADERS) for name in header[:2]}
# What else a list of arcs may have: row numbers, the kind of edge, and the rest of `Result.arcs`.
_OTHER_COLUMNS = {
    "", "id", *(header[2] for header in _MARKED_HEADERS),
    "directed", "score_loss", "strength", "direction",
}  # fmt: skip
# A spreadsheet would run such a cell as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+@-]")


def write(graph: Graph) -> str:
    arcs, text = graph.facts_of_arcs(), io.StringIO()
    facts = list(dict.fromkeys(name for own in arcs.values() for name in own))
    writer = csv.writer(text)
    writer.writerow([*_HEADERS[0], *facts])
    writer.writerows([*map(as_csv_cell, arc), *map(own.get, facts)] for arc, own in arcs.items())
    joined = {node for arc in arcs for node in arc}
    alone = (node for node in graph.nodes if node not in joined)
    writer.writerows([as_csv_cell(node), "", *[""] * len(facts)] for node in alone)
    return with_bom(text.getvalue())


def with_bom(text: str) -> str:
    """Without a byte order mark, Excel reads UTF-8 as the local encoding."""
    return "\ufeff" * (not text.isascii()) + text


def read(text: str) -> Graph:
    rows = ([*(cell.strip() for cell in row), ""] for row in _rows(text))
    for header in map(_as_header, rows):
        if found := [own for own in (*_HEADERS, *_MARKED_HEADERS) if set(own) <= set(header)]:
            places = list(map(header.index, found[0]))
            break
    else:
        raise InputError(
            "it needs the columns parent and child, from and to, source and target, "
            "or Variable 1, Dependency and Variable 2"
        )
    table = [[_as_name(row[min(i, len(row) - 1)]) for i in range(len(header))] for row in rows]
    first, second, *marks = places
    nodes = [name for row in table for name in (row[first], row[second]) if name]
    joined = [row for row in table if row[first] and row[second]]
    marks = marks or [
        place
        for place in range(len(header))
        if place not in places and _are_marks({row[place] for row in joined})
    ]
    edges = [(row[first], row[marks[0]] if marks else "->", row[second]) for row in joined]
    return graph_of_marks(nodes, edges)


def lists_only_arcs(text: str) -> bool:
    """A table of journeys also has `from` and `to`, but other columns too, or some pair twice."""
    rows = filter(any, _rows(text))
    header = _as_header(next(rows, []))
    if not set(header) <= _END_COLUMNS | _OTHER_COLUMNS:
        return False
    is_end, seen = [name in _END_COLUMNS for name in header], set()
    for arc in (tuple(compress(row, is_end)) for row in rows):
        if arc in seen:
            return False
        seen.add(arc)
    return True


def _rows(text: str) -> Iterator[list[str]]:
    separator = find_layout(text.encode(), None, 1).separator
    return records_in(io.StringIO(text, newline=""), separator)


def _as_header(row: list[str]) -> list[str]:
    """`Variable1`, `variable_1` and `Variable 1` are the same column."""
    return [re.sub(r"[\s._]*(\d)", r" \1", name.strip().lower()) for name in row]


def _are_marks(cells: set[str]) -> bool:
    """A column of nothing but dashes is likelier to be empty."""
    return cells != {"-"} and all(map(MARK.fullmatch, cells))


def as_csv_cell(name: Any) -> str:
    return "'" * bool(_FORMULA.match(name)) + name


def _as_name(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
