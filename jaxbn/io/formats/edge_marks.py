"""A DAG from edges whose ends are marked, as in `->`, `<--`, `---` and `o->`."""

import re
from collections.abc import Iterable, Sequence

from jaxbn.errors import InputError
from jaxbn.graphs.graph import Graph, graph_from
from jaxbn.io.formats.extension import arcs_for

MARK = re.compile(r"(?P<tail>[<o]?)-+(?P<head>[>o]?)|[→←↔]|(?:un|bi)?directed", re.I)
_SYNONYMS = {
    "→": "->", "←": "<-", "↔": "<->", "directed": "->", "undirected": "-", "bidirected": "<->",
}  # fmt: skip


def graph_of_marks(nodes: Sequence[str], edges: Iterable[tuple[str, str, str]]) -> Graph:
    """With undirected edges, a member of their class, in which those arcs are not `directed`."""
    arcs: dict[tuple[str, str], bool] = {}  # whether each is directed
    for first, mark, second in edges:
        ends = MARK.fullmatch(_SYNONYMS.get(mark.lower(), mark).lower())
        edge = repr(f"{first} {mark} {second}")
        if not ends:
            raise InputError(f"{edge} is no kind of edge that is known, such as -> or -")
        if "o" in ends.groups():
            raise InputError(f"{edge} has a circle, which allows a hidden cause; a DAG has none")
        if all(ends.groups()):
            raise InputError(f"{edge} is bidirected, which means a hidden cause; a DAG has none")
        arc = (second, first) if ends["tail"] else (first, second)
        arcs[arc] = arcs.get(arc, False) or any(ends.groups())
    # An undirected edge may be listed from both ends, or beside an arc that settles it.
    for arc in list(arcs):
        if not arcs[arc] and arc[::-1] in arcs and arc[0] != arc[1]:
            del arcs[arc]
    undirected = [arc for arc, is_directed in arcs.items() if not is_directed]
    if not undirected:
        return graph_from(nodes, list(arcs))
    chosen = arcs_for([arc for arc in arcs if arcs[arc]], undirected)
    facts = {chosen.get(arc, arc): {"directed": is_directed} for arc, is_directed in arcs.items()}
    return Graph(graph_from(nodes, list(facts)).nodes, list(facts), facts)
