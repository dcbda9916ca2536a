"""A result as one HTML page that works offline. Its script never treats users' text as HTML."""

import base64
import json
from collections.abc import Hashable
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxbn.data.inspection import shown
from jaxbn.graphs.graph import as_graph
from jaxbn.models.smoothing import smoothed
from jaxbn.plots.figures import rendered
from jaxbn.plots.layout import Layout, caption, layered
from jaxbn.plots.summary import facts

if TYPE_CHECKING:
    from jaxbn.result import Result

PAGE = Path(__file__).with_name("page")
MOST_ROWS, MOST_STATES = 60, 30  # of a node's table
_STRAIGHT = 8  # points
LEAST_STRENGTH = 0.1  # from which a pair is shown although the graph has no arc there


def report(result: "Result") -> str:
    graph = as_graph(result)
    layout, place = layered(graph), {node: place for place, node in enumerate(graph.nodes)}
    arcs = [
        {"ends": [place[u], place[v]], "inGraph": True, **_bends(layout, u, v), **known}
        for (u, v), known in graph.facts_of_arcs().items()
    ]
    if result.confidence:
        joined = set(map(frozenset, graph.edges))
        for u, v, strength, direction in result.confidence.pairs.itertuples(index=False):
            if strength >= LEAST_STRENGTH and frozenset((u, v)) not in joined:
                arcs.append(
                    {"ends": [place[u], place[v]], "strength": strength, "direction": direction}
                )
    parents: list[list[int]] = [[] for _ in place]
    for parent, child in graph.edges:
        parents[place[child]].append(place[parent])
    columns, blankets = result.data.get("columns", [{}] * len(place)), result.markov_blankets()
    nodes = [
        {
            "name": shown(node),
            "caption": caption(node),
            "at": [layout.centres[node][0], -layout.centres[node][1]],
            "width": layout.widths[node],
            "blanket": [place[other] for other in blankets[node]],
            "table": _table(result, own, parents[own]),
            "states": result.data["states"][own],
            **columns[own],
        }
        for node, own in place.items()
    ]
    charts = [result.plot_convergence()]
    charts += [result.plot_diversity()] if "diversity" in result.history else []
    content = {
        "title": result.data.get("file"),
        "facts": facts(result),
        "nodes": nodes,
        "arcs": arcs,
        "threshold": result.confidence and result.confidence.threshold,
        "charts": [base64.b64encode(rendered(chart, ".svg")).decode() for chart in charts],
        "leftOut": [[shown(name), why] for name, why in result.data.get("left_out", [])],
        "notices": result.data.get("notices", []),
        "code": result.code,
        "versions": result.versions,
        "sha256": result.data["sha256"],
    }
    parts = {"style": "report.css", "library": "cytoscape.min.js", "script": "report.js"}
    return Template((PAGE / "report.html").read_text("utf-8")).substitute(
        {part: (PAGE / name).read_text("utf-8") for part, name in parts.items()},
        # Without a "<", no text can end the element that holds it.
        content=json.dumps(content, allow_nan=False).replace("<", "\\u003c"),
    )


def _bends(layout: Layout, parent: Hashable, child: Hashable) -> dict[str, list[float]]:
    """The arc's way around other nodes, along and across the line between its ends."""
    start, end = (complex(*layout.centres[node]) for node in (parent, child))
    points = np.array([complex(*point) for point in layout.curves[parent, child].points[1:-1]])
    relative = (points - start) / (end - start)
    across = -relative.imag * abs(end - start)  # the page's y points down
    if np.abs(across).max() < _STRAIGHT:
        return {}
    return {"along": relative.real.round(3).tolist(), "across": across.round(1).tolist()}


def _table(result: "Result", child: int, parents: list[int]) -> dict[str, Any] | None:
    """A node's probability table. A large one keeps its commonest rows and states."""
    if (counts := result.counts[child]) is None:
        return None
    labels, parents = result.schema.labels, sorted(parents)
    rows, states = (
        np.sort(np.argsort(-counts.sum(axis), kind="stable")[:most])
        for axis, most in ((1, MOST_ROWS), (0, MOST_STATES))
    )
    parent_states = [len(labels[parent]) for parent in parents]
    codes = np.unravel_index(rows, parent_states or [1])
    given = [
        [shown(labels[parent][own[row]]) for parent, own in zip(parents, codes, strict=False)]
        for row in range(len(rows))
    ]
    return {
        "parents": parents,
        "labels": [shown(labels[child][state]) for state in states],
        "given": given,
        "chances": smoothed(counts, parent_states, None)[rows][:, states].round(3).tolist(),
        "rows": counts.sum(1)[rows].round(1).tolist(),
        "size": counts.shape,
    }
