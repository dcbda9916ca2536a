"""Directions for the undirected edges of an equivalence class.

pgmpy picks arbitrary ones where no DAG fits, so it is not used.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TypeAlias

from jaxbn.data.schema import Edge
from jaxbn.errors import InputError, listed
from jaxbn.graphs.dag import check_acyclic

_Neighbours: TypeAlias = defaultdict[Hashable, set[Hashable]]


def arcs_for(directed: Sequence[Edge], undirected: Sequence[Edge]) -> dict[Edge, Edge]:
    """For each undirected edge an arc, with no cycle and no new collider (Dor and Tarsi, 1992).

    Edges point as they are written if that will do, so our own files keep their arcs.
    """
    check_acyclic([*directed, *((u, v) for u, v in undirected if u == v)], "its arcs")
    joined, loose = _neighbours([*directed, *undirected]), _neighbours(undirected)
    children: _Neighbours = defaultdict(set)
    for parent, child in directed:
        children[parent].add(child)
    written: _Neighbours = defaultdict(set)
    for first, second in undirected:
        written[first].add(second)
    place = {node: place for place, node in enumerate(joined)}
    # Nodes leave as sinks. One that would turn a written edge round waits until no other can.
    to_try, deferred, arcs = list(joined), list[Hashable](), set[Edge]()
    while to_try or deferred:
        may_turn = not to_try
        node = (to_try or deferred).pop()
        if node not in joined or children[node]:
            continue
        if written[node] and not may_turn:
            deferred.append(node)
        elif all(_sees_all(joined, other, node) for other in loose[node]):
            arcs.update((other, node) for other in loose[node])
            for other in sorted(joined.pop(node), key=place.__getitem__):
                for neighbours in (joined, loose, children, written):
                    neighbours[other].discard(node)
                to_try.append(other)
    if joined:
        stuck = [f"{u} - {v}" for u, v in undirected if u in joined and v in joined]
        raise InputError(
            f"it is no equivalence class: any directions for {listed(stuck, 4)} "
            "make a cycle or a new collider"
        )
    return {edge: edge if edge in arcs else (edge[1], edge[0]) for edge in undirected}


def _neighbours(edges: Sequence[Edge]) -> _Neighbours:
    found: _Neighbours = defaultdict(set)
    for first, second in edges:
        found[first].add(second)
        found[second].add(first)
    return found


def _sees_all(joined: _Neighbours, other: Hashable, node: Hashable) -> bool:
    """Whether `other` is joined to the rest of the node's neighbours. Sizes settle it for a hub."""
    return len(joined[node]) <= len(joined[other]) and joined[node] - joined[other] == {other}
