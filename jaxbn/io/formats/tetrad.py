"""The text in which Tetrad and causal-learn print a graph. It is only read."""

import re

from jaxbn.errors import InputError
from jaxbn.graphs.graph import Graph
from jaxbn.io.formats._edges import graph_of_marks
from jaxbn.io.formats._syntax import excerpt

START = re.compile(r"^[ \t]*Graph Nodes:", re.M | re.I)
_EDGES = re.compile(r"^[ \t]*Graph Edges:", re.M | re.I)
_EDGE = re.compile(r"(?:\d+\. )?(.+?) ([<o-]-[>o-]) (.+)")


def read(text: str) -> Graph:
    _, graph, *others = START.split(text)
    if others:
        raise InputError(f"it holds {len(others) + 1} graphs; put each in a file of its own")
    names, *edges = _EDGES.split(graph, 1)
    if not edges:
        raise InputError("it has no line 'Graph Edges:'")
    separator = next((mark for mark in ";," if mark in names), None)
    spaced = (" ".join(name.split()) for name in names.split(separator))
    # Parentheses mark a latent node.
    nodes = dict.fromkeys(re.sub(r"^\((.+)\)$", r"\1", name) for name in spaced if name)
    found = []
    for line in (" ".join(line.split()) for line in edges[0].splitlines() if line.strip()):
        if line.endswith(":"):  # attributes and triples follow
            break
        edge = _EDGE.fullmatch(line)
        if not edge or edge[1] not in nodes or not (second := _first_name(edge[3], nodes)):
            raise InputError(f"{excerpt(line)} is not an edge between two of its nodes")
        found.append((edge[1], edge[2], second))
    return graph_of_marks(list(nodes), found)


def _first_name(text: str, nodes: dict[str, None]) -> str:
    """An edge's properties, or its shares in a bootstrap, may follow the name."""
    while text and text not in nodes:
        text = text.rpartition(" ")[0]
    return text
