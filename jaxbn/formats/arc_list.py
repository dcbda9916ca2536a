"""A CSV file with a row for each arc, and one without a child for each node that has no arc."""

import csv
import io
import re
from typing import Any

from jaxbn.data.reading.layout import find_layout, records_in
from jaxbn.errors import InputError
from jaxbn.graphs.graph import Graph, graph_from

BAD_NAME = r"^$|^\s|\s$|[\x00\ufeff]"
_HEADERS = (("parent", "child"), ("from", "to"), ("source", "target"))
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
    return with_mark(text.getvalue())


def with_mark(text: str) -> str:
    """Without it, Excel reads UTF-8 as the local encoding."""
    return "\ufeff" * (not text.isascii()) + text


def read(text: str) -> Graph:
    separator = find_layout(text.encode(), None, 1).separator
    rows = (
        [*(cell.strip() for cell in row), ""]
        for row in records_in(io.StringIO(text, newline=""), separator)
    )
    for header in ([name.lower() for name in row] for row in rows):
        if found := [pair for pair in _HEADERS if set(pair) <= set(header)]:
            places = list(map(header.index, found[0]))
            break
    else:
        raise InputError("it needs the columns parent and child, from and to, or source and target")
    pairs = [[_as_name(row[min(place, len(row) - 1)]) for place in places] for row in rows]
    nodes = [name for pair in pairs for name in pair if name]
    return graph_from(nodes, [(parent, child) for parent, child in pairs if parent and child])


def as_csv_cell(name: Any) -> str:
    return "'" * bool(_FORMULA.match(name)) + name


def _as_name(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
