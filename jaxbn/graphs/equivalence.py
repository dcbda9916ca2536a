"""Which directions all the DAGs of an equivalence class share."""

from collections.abc import Container, Hashable, Iterable
from typing import TypeAlias

import numpy as np
from jaxtyping import Bool

from jaxbn.data.schema import Edge, Schema
from jaxbn.data.table import Table
from jaxbn.graphs.dag import parents_in_order

Pairs: TypeAlias = Bool[np.ndarray, "node node"]


def compelled_arcs(edges: Iterable[Edge], what: str = "the arcs") -> set[Edge]:
    """The arcs that no equivalent DAG reverses, by Chickering's (1995) labelling."""
    parents = parents_in_order(edges, what)
    position = {node: place for place, node in enumerate(parents)}
    compelled: dict[Hashable, set[Hashable]] = {}
    for child, listed in parents.items():
        own = compelled[child] = set(listed)
        if not own:
            continue
        latest = max(own, key=position.__getitem__)
        has_collider = not own <= {latest, *parents[latest]}
        continues_a_chain = not compelled[latest] <= own
        if not (has_collider or continues_a_chain):
            compelled[child] = compelled[latest]
    return {(parent, child) for child, own in compelled.items() for parent in own}


def class_marks(edges: Iterable[Edge], undirected: Container[Edge]) -> frozenset[object]:
    """What all the DAGs of a class share: a directed arc as a pair, and any other as a set."""
    return frozenset(frozenset(arc) if arc in undirected else arc for arc in edges)


def reversible_arcs(table: Schema, graph: Pairs, one_way: Pairs) -> Pairs:
    """The arcs that point the other way in some DAG that fits the data as well, and reverses no
    arc in `one_way`. An arc is also fixed if some row has exactly one of its ends set by hand
    (Hauser and Bühlmann, 2012).
    """
    graph = graph[: table.nodes, : table.nodes]
    compelled = table.adjacency(compelled_arcs(table.edges(graph)))
    directed = compelled | graph & one_way
    if isinstance(table, Table) and table.masks is not None:
        for tail, head in np.argwhere(graph & ~directed).tolist():
            directed[tail, head] = (table.masks[tail] != table.masks[head]).any()
    if not (changed := (directed != compelled).any()):
        return graph & ~directed
    joined = graph | graph.T
    edges = joined & ~(directed | directed.T)
    while changed:
        changed = False
        for tail, head in np.argwhere(graph & edges).tolist():
            if is_implied(directed, edges, joined, tail, head):
                directed[tail, head] = changed = True
                edges[tail, head] = edges[head, tail] = False
    return graph & edges


def is_implied(directed: Pairs, edges: Pairs, joined: Pairs, tail: int, head: int) -> bool:
    """Whether one of Meek's (1995) four rules points an undirected edge from tail to head."""
    into_head = directed[:, head]
    if (directed[:, tail] & ~joined[head]).any() or (directed[tail] & into_head).any():
        return True
    sides = np.flatnonzero(edges[tail] & into_head)
    if joined[sides][:, sides].sum() < len(sides) * (len(sides) - 1):
        return True
    far = edges[tail] & ~joined[head]
    far[head] = False
    return bool((directed[far] & into_head & joined[tail]).any())
