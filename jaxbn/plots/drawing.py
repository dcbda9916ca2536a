"""A graph as a layered picture, by itself or against the true one."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxbn.data.schema import Edge
from jaxbn.graphs.equivalence import compelled_arcs
from jaxbn.graphs.graph import Diagram, Graph, GraphLike, as_graph
from jaxbn.plots.figures import BLUE, GREY, INK, ORANGE, RED, fonts_for, new_figure
from jaxbn.plots.layout import FONT_POINTS, HEIGHT, Curve, caption, layered

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARGIN, _LEGEND_HEIGHT, _LEGEND_WIDTH = 8, 26, 430


class _Style(NamedTuple):
    colour: str = INK
    width: float = 1.0
    dashes: str = "solid"
    has_head: bool = True


_VERDICTS = {
    "correct": _Style(),
    "other direction": _Style(ORANGE, 1.6),
    "extra": _Style(RED, 1.6),
    "missing": _Style(GREY, 1.2, "dashed"),
}


def plot(graph: GraphLike, truth: GraphLike | None = None) -> "Figure":
    """Draw a graph, with parents above their children.

    If the data leaves the direction of a result's arc open, that arc is blue and has no
    arrowhead. If the result has a bootstrap, stronger arcs are wider.

    Args:
        graph: A `Result`, a `Network`, a `Graph`, a list of (parent, child) pairs, or any object
            with `edges`, such as a NetworkX graph.
        truth: The true graph, in any of the same forms. If it is given, colours show which arcs
            are correct, point in the other direction, are extra or are missing.

    Returns:
        A matplotlib figure. A notebook displays it, and its `savefig` writes it to a file. No
        window is opened.

    Raises:
        InputError: If the arcs of either graph form a cycle, or are not pairs.

    Examples:
        >>> import jaxbn
        >>> figure = jaxbn.plot([("rain", "wet"), ("hose", "wet")])
        >>> [text.get_text() for text in figure.axes[0].texts]
        ['rain', 'wet', 'hose']

        Show how a guess differs from the true graph:

        >>> figure = jaxbn.plot([("smoke", "lung")], truth=jaxbn.load_network("asia"))
    """
    graph = dag = as_graph(graph)
    styles, legend = _own_styles(dag)
    if truth is not None:
        graph, styles = _against(dag, styles, as_graph(truth))
        legend = _VERDICTS
    layout, fonts = layered(graph), fonts_for(graph.nodes)[0]
    below = _LEGEND_HEIGHT * bool(legend)
    width = max(layout.size[0], _LEGEND_WIDTH * bool(legend)) + 2 * _MARGIN
    height = layout.size[1] + 2 * _MARGIN + below
    figure = new_figure(width / 72, height / 72)
    axes, left = figure.add_axes((0, 0, 1, 1)), (layout.size[0] - width) / 2
    axes.set(xlim=(left, left + width), ylim=(-_MARGIN - below, layout.size[1] + _MARGIN))
    axes.set_axis_off()
    _draw_arcs(axes, [(layout.curves[arc], style) for arc, style in styles.items()])
    _draw_boxes(axes, [(*layout.centres[node], layout.widths[node]) for node in graph.nodes])
    text: dict[str, Any] = {
        "size": FONT_POINTS,
        "family": fonts,
        "color": INK,
        "ha": "center",
        "va": "center",
    }
    for node, centre in layout.centres.items():
        axes.text(*centre, caption(node), parse_math=False, usetex=False, **text)
    if legend:
        for label, (colour, thickness, dashes, has_head) in legend.items():
            head: dict[str, Any] = (
                {"marker": ">", "markevery": [1], "ms": 4} if has_head and not truth else {}
            )
            axes.plot([], [], color=colour, lw=thickness, ls=dashes, label=label, **head)
        axes.legend(loc="lower center", ncols=len(legend), frameon=False, fontsize=8)
    return figure


def _own_styles(graph: Graph) -> tuple[dict[Edge, _Style], dict[str, _Style]]:
    styles, legend = {}, dict[str, _Style]()
    for arc, facts in graph.facts_of_arcs().items():
        style = _Style(has_head=facts.get("directed", True))
        if "strength" in facts:
            legend |= {
                f"strength {share:g}": _Style(width=_width(share), has_head=False)
                for share in (1, 0.5, 0.1)
            }
            style = style._replace(width=_width(facts["strength"]))
        if not style.has_head:
            style, legend["direction open"] = (
                style._replace(colour=BLUE),
                _Style(BLUE, 1.5, has_head=False),
            )
        styles[arc] = style
    return styles, legend


def _width(strength: float) -> float:
    return 0.3 + 2.2 * strength**2


def _against(
    graph: Graph, own: dict[Edge, _Style], truth: Graph
) -> tuple[Diagram, dict[Edge, _Style]]:
    """A pair is correct if the two equivalence classes mark it alike, or it points the true way."""
    fixed, true_arcs, styles = compelled_arcs(truth.edges, "the true arcs"), set(truth.edges), {}
    for arc, style in own.items():
        verdict = "correct" if arc in true_arcs else "extra"
        if arc[::-1] in true_arcs:
            verdict = "other direction" if style.has_head or arc[::-1] in fixed else "correct"
        styles[arc] = _VERDICTS[verdict]._replace(has_head=style.has_head)
    missing = [arc for arc in truth.edges if arc not in own and arc[::-1] not in own]
    styles |= dict.fromkeys(missing, _VERDICTS["missing"])
    return Diagram(list(dict.fromkeys([*graph.nodes, *truth.nodes])), list(styles)), styles


def _draw_arcs(axes: "Axes", arcs: list[tuple[Curve, _Style]]) -> None:
    from matplotlib.collections import PathCollection, PolyCollection
    from matplotlib.path import Path

    lines, heads, head_colours = [], [], []
    for (points, tip), style in arcs:
        kinds = [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1), Path.LINETO]
        lines.append(Path([*points, points[-1] if style.has_head else tip], kinds))
        if style.has_head:
            base, along = np.array(points[-1]), np.subtract(tip, points[-1])
            across = along[::-1] * (1, -1) / (np.hypot(*along) or 1) * (2 + style.width / 2)
            heads.append([tip, base + across, base - across])
            head_colours.append(style.colour)
    if arcs:
        colours, widths, dashes, _ = map(list, zip(*(style for _, style in arcs), strict=True))
        looks = {"edgecolors": colours, "linewidths": widths, "linestyles": dashes}
        axes.add_collection(PathCollection(lines, facecolors="none", **looks), autolim=False)
        axes.add_collection(PolyCollection(heads, facecolors=head_colours), autolim=False)


def _draw_boxes(axes: "Axes", boxes: list[tuple[float, float, float]]) -> None:
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import FancyBboxPatch

    shapes = [
        FancyBboxPatch(
            (x - width / 2, y - HEIGHT / 2), width, HEIGHT, "round,pad=0,rounding_size=5"
        )
        for x, y, width in boxes
    ]
    looks = {"facecolors": "#eef3f9", "edgecolors": GREY, "linewidths": 0.8}
    axes.add_collection(PatchCollection(shapes, zorder=2, **looks), autolim=False)  # type: ignore[arg-type]
