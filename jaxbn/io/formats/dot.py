"""Graphviz's DOT. pygraphviz would write a name such as <b> as HTML, so only its reader is used."""

import html
import re
from typing import Any

from jaxbn.errors import InputError
from jaxbn.graphs.graph import Graph
from jaxbn.io.formats._edges import graph_of_marks
from jaxbn.io.formats._names import names_of_numbered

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
        raise InputError("its graph is undirected, and a Bayesian network needs directed arcs")
    names = names_of_numbered({str(node): _label(node) for node in graph})
    edges = [
        (names[edge[0]], _mark(edge.attr), names[edge[1]])
        for edge in graph.edges()
        if "invis" not in (edge.attr["style"] or "")  # which only steers the layout
    ]
    return graph_of_marks(list(names.values()), edges)


def _label(node: Any) -> str:
    """As it is drawn, on one line, and without the number that pyAgrum may put first."""
    escapes = {"N": str(node), "n": " ", "l": " ", "r": " "}
    label = re.sub(
        r"\\(.)", lambda found: escapes.get(found[1], found[1]), node.attr["label"] or ""
    )
    return html.unescape(label).removeprefix(f"({node}) ").strip() or str(node)


def _mark(attributes: Any) -> str:
    """The edge as it is drawn, such as `<-` or `o->`."""
    direction = attributes["dir"] or "forward"
    tail = _end(attributes["arrowtail"], direction in ("back", "both"), "<")
    head = _end(attributes["arrowhead"], direction in ("forward", "both"), ">")
    return f"{tail}-{head}"


def _end(shape: str | None, is_drawn: bool, arrow: str) -> str:
    if shape == "odot":  # which states a circle even in a file that forgets to have it drawn
        return "o"
    return arrow if is_drawn and shape != "none" else ""


def _quoted(name: object) -> str:
    return '"' + str(name).replace('"', '\\"') + '"'
