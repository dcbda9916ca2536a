"""bnlearn's model strings, such as [rain][hose][wet|rain:hose]."""

import re

from jaxbn.errors import InputError, listed, repeated
from jaxbn.graphs.dag import parents_in_order
from jaxbn.graphs.graph import Graph, graph_from

BAD_NAME = r"^$|^\s|\s$|[\x00-\x1f\[\]|:]"
_FAMILY = re.compile(r"\[([^\[\]|]+)(?:\|([^\[\]|]+))?\]")
# What R puts around a string: the prompt with its command, knitr's ##, and the index of a line.
_CONSOLE = re.compile(r'^>[^\[\n]*$|^(?:##|#>)?(?: *\[\d+\] +(?="))?', re.M)
_BETWEEN = "\"', \t\xa0"
_PRINTED_NETWORK = re.compile(r"^ *model:\s(.*?)^ *nodes:", re.M | re.S)


def write(graph: Graph) -> str:
    families = parents_in_order(graph.edges, "the arcs")
    families |= {node: [] for node in graph.nodes if node not in families}
    return "".join(
        f"[{node}|{':'.join(map(str, parents))}]" if parents else f"[{node}]"
        for node, parents in families.items()
    )


def read(text: str) -> Graph:
    text = _CONSOLE.sub("", text)
    if printed := _PRINTED_NETWORK.search(text):
        text = printed[1]
        if "directed graph]" in text:
            raise InputError(
                "bnlearn printed no arcs, because some are undirected; direct them in R with "
                "cextend(), and print the network again"
            )
    text = text.replace("\n", "").strip()  # a console wraps a line anywhere
    if _FAMILY.sub("", text).strip(_BETWEEN) or not (found := _FAMILY.findall(text)):
        raise InputError("it is not a model string such as [rain][wet|rain], nor a Tetrad graph")
    families = [
        (child.strip(), [parent.strip() for parent in own.split(":") if own])
        for child, own in found
    ]
    others = [name for child, own in families[1:] for name in (child, *own)]
    if text.startswith("[1] ") and others and not any(map(str.isdigit, others)):
        del families[0]  # R's index before a string without quotes
    if twice := repeated(child for child, _ in families):
        raise InputError(
            f"it gives the parents of {listed(twice)} twice; put each model in a file of its own"
        )
    if not all(child and all(own) for child, own in families):
        raise InputError("a name in its model string is empty")
    edges = [(parent, child) for child, own in families for parent in own]
    return graph_from([child for child, _ in families], edges)
