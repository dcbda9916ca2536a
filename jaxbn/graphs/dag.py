"""Directed acyclic graphs as lists of named arcs."""

import graphlib
from collections.abc import Hashable, Iterable

from jaxbn.data.schema import Edge
from jaxbn.errors import InputError


def parents_in_order(edges: Iterable[Edge], what: str) -> dict[Hashable, list[Hashable]]:
    """Each node's parents, with every node listed after them. `what` names the arcs in an error."""
    parents: dict[Hashable, list[Hashable]] = {}
    for parent, child in edges:
        parents.setdefault(child, []).append(parent)
    try:
        order = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        raise InputError(f"{what} form a cycle: {' -> '.join(map(str, error.args[1]))}") from None
    return {node: parents.get(node, []) for node in order}


def check_acyclic(edges: Iterable[Edge], what: str) -> None:
    parents_in_order(edges, what)
