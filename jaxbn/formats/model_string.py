"""bnlearn's model strings, such as [rain][hose][wet|rain:hose]."""

import re

from jaxbn.errors import InputError
from jaxbn.graphs.dag import parents_in_order
from jaxbn.graphs.graph import Graph, graph_from

BAD_NAME = r"^$|[\x00-\x1f\[\]|:]"
_FAMILY = re.compile(r"\[([^\[\]|]+)(?:\|([^\[\]|]+))?\]")


def write(graph: Graph) -> str:
    families = parents_in_order(graph.edges, "the arcs")
    families |= {node: [] for node in graph.nodes if node not in families}
    return "".join(
        f"[{node}|{':'.join(map(str, parents))}]" if parents else f"[{node}]"
        for node, parents in families.items()
    )


def read(text: str) -> Graph:
    if _FAMILY.sub("", text).strip("\"' \t\r\n") or not (families := _FAMILY.findall(text)):
        raise InputError("it is not a model string such as [rain][wet|rain]")
    edges = [(parent, child) for child, own in families for parent in own.split(":") if own]
    return graph_from([child for child, _ in families], edges)
