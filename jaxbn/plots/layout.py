"""Where a layered drawing puts nodes and arcs, in points. pygraphviz brings its own `dot`."""

from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

from jaxbn.data.inspection import shown, width_of
from jaxbn.data.schema import Edge
from jaxbn.graphs.graph import Diagram

Point: TypeAlias = tuple[float, float]

FONT_POINTS, HEIGHT = 10, 22
MOST_LETTERS = 40
_MANY_ARCS = 400  # past this, `dot` gets fewer passes and draws straight lines


class Curve(NamedTuple):
    points: list[Point]  # of a cubic Bézier spline
    tip: Point


class Layout(NamedTuple):
    size: Point
    centres: dict[Hashable, Point]
    widths: dict[Hashable, float]
    curves: dict[Edge, Curve]


def caption(node: Hashable) -> str:
    text = shown(node)
    return text if len(text) <= MOST_LETTERS else text[: MOST_LETTERS - 1] + "…"


def layered(graph: Diagram) -> Layout:
    """Graphviz sees only numbers and sizes, never a user's text."""
    from pygraphviz import AGraph

    widths = {node: _box_width(caption(node)) for node in graph.nodes}
    number = {node: place for place, node in enumerate(graph.nodes)}
    drawing = AGraph(directed=True, nodesep=0.2, ranksep=0.4, pack=12, packmode="graph")
    drawing.node_attr.update(shape="box", label="", fixedsize=True, height=HEIGHT / 72)
    drawing.edge_attr.update(arrowsize=0.7)
    if len(graph.edges) > _MANY_ARCS:
        # Layers grow wide, and arcs between them are easier to follow with more room.
        effort, room = _MANY_ARCS / len(graph.edges), min(len(graph.nodes) / 400, 3)
        drawing.graph_attr.update(
            splines="line", nslimit=4 * effort, mclimit=effort**2, ranksep=0.5 + room
        )
    for node, width in widths.items():
        drawing.add_node(number[node], width=width / 72)
    for arc, length in _lengths(graph).items():
        drawing.add_edge(*map(number.get, arc), minlen=length)
    drawing.layout("dot")
    width, height = _point(drawing.graph_attr["bb"].split(",", 2)[2])
    centres = {node: _point(drawing.get_node(number[node]).attr["pos"]) for node in graph.nodes}
    curves = {}
    for arc in graph.edges:
        tip, *points = (
            drawing.get_edge(*map(number.get, arc)).attr["pos"].replace("\\\n", "").split()
        )
        curves[arc] = Curve(list(map(_point, points)), _point(tip.removeprefix("e,")))
    return Layout((width, height), centres, widths, curves)


def _box_width(text: str) -> float:
    return 14 + FONT_POINTS * (0.6 * width_of(text) + 0.12 * sum(map(str.isupper, text)))


def _lengths(graph: Diagram) -> dict[Edge, int]:
    """A node's many childless children are spread over several layers, to keep those narrow."""
    parents = {parent for parent, _ in graph.edges}
    leaves: dict[Hashable, list[Edge]] = {}
    for arc in graph.edges:
        if arc[1] not in parents:
            leaves.setdefault(arc[0], []).append(arc)
    lengths = dict.fromkeys(graph.edges, 1)
    for arcs in leaves.values():
        layers = 1 + min(len(arcs) // 8, 7)
        lengths |= {arc: 1 + place % layers for place, arc in enumerate(arcs)}
    return lengths


def _point(text: str) -> Point:
    x, y = text.split(",")
    return float(x), float(y)
