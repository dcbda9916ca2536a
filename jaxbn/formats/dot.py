"""Graphviz's DOT. pygraphviz would write a name such as <b> as HTML, so only its reader is used."""

import html

from jaxbn.errors import InputError
from jaxbn.graphs.graph import Graph, graph_from

BAD_NAME = r'^$|[\x00-\x1f]|\\("|$)|^%'  # a quoted name cannot escape a backslash


def write(graph: Graph) -> str:
    """An arc whose direction is open has no arrowhead, and its width shows its strength."""
    lines = []
    for node in graph.nodes:
        # In a label, a backslash starts an escape and an ampersand an entity.
        label = html.escape(node, quote=False) if "&" in node else node
        label = label.replace("\\", "\\\\")
        lines.append(_quoted(node) + f" [label={_quoted(label)}]" * (label != node))
    for (parent, child), facts in graph.facts_of_arcs().items():
        styles = ["dir=none"] * (facts.get("directed") is False)
        if "strength" in facts:
            styles.append(f"penwidth={0.5 + 2.5 * facts['strength']:.2f}")
        lines.append(
            f"{_quoted(parent)} -> {_quoted(child)}" + f" [{', '.join(styles)}]" * bool(styles)
        )
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def read(text: str) -> Graph:
    from pygraphviz import AGraph

    graph = AGraph(string=text)
    if not graph.is_directed():
        raise InputError("its graph is undirected")
    return graph_from(list(map(str, graph)), [(str(u), str(v)) for u, v in graph.edges()])


def _quoted(name: object) -> str:
    return '"' + str(name).replace('"', '\\"') + '"'
