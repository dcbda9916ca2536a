"""A DAG from edges whose ends are marked, as in `->`, `<--`, `---` and `o->`."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

from jaxbn.data.schema import Edge
from jaxbn.errors import InputError, listed
from jaxbn.graphs.dag import check_acyclic
from jaxbn.graphs.graph import Graph, graph_from

MARK = re.compile(r"(?P<tail>[<o]?)-+(?P<head>[>o]?)|[→←↔]|(?:un|bi)?directed", re.I)
_NO_HIDDEN_CAUSES = "a Bayesian network cannot express that, so direct the edge or remove it"
_SYNONYMS = {
    "→": "->", "←": "<-", "↔": "<->", "directed": "->", "undirected": "-", "bidirected": "<->",
}  # fmt: skip
_Neighbours: TypeAlias = defaultdict[Hashable, set[Hashable]]


def graph_of_marks(nodes: Sequence[str], edges: Iterable[tuple[str, str, str]]) -> Graph:
    """Undirected edges describe an equivalence class: one of its DAGs is chosen for them."""
    arcs: dict[tuple[str, str], bool] = {}  # whether each is directed
    for first, mark, second in edges:
        ends = MARK.fullmatch(_SYNONYMS.get(mark.lower(), mark).lower())
        edge = repr(f"{first} {mark} {second}")
        if not ends:
            raise InputError(f"the edge {edge} has an unknown mark; use ->, <- or -")
        if "o" in ends.groups():
            raise InputError(
                f"the edge {edge} has a circle, which allows a hidden cause; {_NO_HIDDEN_CAUSES}"
            )
        if all(ends.groups()):
            raise InputError(
                f"the edge {edge} is bidirected, which means a hidden cause; {_NO_HIDDEN_CAUSES}"
            )
        arc = (second, first) if ends["tail"] else (first, second)
        arcs[arc] = arcs.get(arc, False) or any(ends.groups())
    # An undirected edge may be listed from both ends, or beside an arc that settles it.
    for arc in list(arcs):
        if not arcs[arc] and arc[::-1] in arcs and arc[0] != arc[1]:
            del arcs[arc]
    undirected = [arc for arc, is_directed in arcs.items() if not is_directed]
    if not undirected:
        return graph_from(nodes, list(arcs))
    chosen = _consistent_extension([arc for arc in arcs if arcs[arc]], undirected)
    facts = {chosen.get(arc, arc): {"directed": is_directed} for arc, is_directed in arcs.items()}
    return Graph(graph_from(nodes, list(facts)).nodes, list(facts), facts)


def _consistent_extension(directed: Sequence[Edge], undirected: Sequence[Edge]) -> dict[Edge, Edge]:
    """For each undirected edge an arc, with no cycle and no new collider (Dor and Tarsi, 1992).

    Edges point as they are written if that will do, so our own files keep their arcs. pgmpy is not
    used, because it picks arbitrary directions where no DAG fits.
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
        elif all(_is_adjacent_to_rest(joined, other, node) for other in loose[node]):
            arcs.update((other, node) for other in loose[node])
            for other in sorted(joined.pop(node), key=place.__getitem__):
                for neighbours in (joined, loose, children, written):
                    neighbours[other].discard(node)
                to_try.append(other)
    if joined:
        stuck = [f"{u} - {v}" for u, v in undirected if u in joined and v in joined]
        raise InputError(
            f"its undirected edges fit no Bayesian network: any directions for {listed(stuck, 4)} "
            "make a cycle or a new collider (a -> c <- b); give those edges their directions"
        )
    return {edge: edge if edge in arcs else (edge[1], edge[0]) for edge in undirected}


def _neighbours(edges: Sequence[Edge]) -> _Neighbours:
    found: _Neighbours = defaultdict(set)
    for first, second in edges:
        found[first].add(second)
        found[second].add(first)
    return found


def _is_adjacent_to_rest(joined: _Neighbours, other: Hashable, node: Hashable) -> bool:
    """Whether `other` is joined to the rest of the node's neighbours. Sizes settle it for a hub."""
    return len(joined[node]) <= len(joined[other]) and joined[node] - joined[other] == {other}
