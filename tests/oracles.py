"""Slow, literal versions of what the product does fast. They share no code with it."""

import math
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np


def digraph(adjacency):
    return nx.from_numpy_array(np.asarray(adjacency), create_using=nx.DiGraph)


def is_dag(adjacency):
    return nx.is_directed_acyclic_graph(digraph(adjacency))


def counts(table, child, columns):
    """The weight of each combination of `columns`, over the rows that count for `child`."""
    total = Counter()
    for row in range(table.codes.shape[1]):
        if table.masks is None or table.masks[child, row]:
            weight = 1 if table.weights is None else int(table.weights[row])
            total[tuple(table.codes[list(columns), row].tolist())] += weight
    return +total


def family_bic(table, child, parents):
    cells, configurations = counts(table, child, [*parents, child]), counts(table, child, parents)
    fit = math.fsum(n * math.log(n / configurations[cell[:-1]]) for cell, n in cells.items())
    free = math.prod(len(table.labels[p]) for p in parents) * (len(table.labels[child]) - 1)
    return fit - math.log(max(1, cells.total())) / 2 * free


def bic(table, adjacency):
    nodes = range(len(table.names))
    return math.fsum(family_bic(table, v, np.flatnonzero(adjacency[:, v])) for v in nodes)


def flip_delete_restore(arcs, nmi, threshold, required, irreversible):
    """The paper's steps, one arc at a time. `nmi` has no ties."""

    def cycle_arcs(graph):
        return [(u, v) for u, v in graph.edges if nx.has_path(graph, v, u)]

    def weakest(candidates):
        return min(
            (arc for arc in candidates if arc not in required), key=nmi.__getitem__, default=None
        )

    graph, flipped, deleted = nx.DiGraph(list(arcs)), set(), []
    budget = len(cycle_arcs(graph))
    while on_cycles := cycle_arcs(graph):
        arc = weakest(set(on_cycles) - flipped)
        if arc is None or len(flipped) == budget:
            graph, deleted = nx.DiGraph(list(arcs)), []
            while arc := weakest(cycle_arcs(graph)):
                graph.remove_edge(*arc)
                deleted.append(arc)
            break
        graph.remove_edge(*arc)
        if nmi[arc] < threshold or arc in irreversible:
            deleted.append(arc)
        else:
            graph.add_edge(*arc[::-1])
            flipped.add(arc[::-1])
    for u, v in sorted(deleted, key=nmi.__getitem__, reverse=True):
        if not nx.has_path(graph, v, u):
            graph.add_edge(u, v)
    return set(graph.edges)


def delete_from_core(arcs, mi, required):
    arcs = set(arcs)
    while True:
        core = nx.DiGraph(list(arcs))
        while loose := [v for v in core if not core.in_degree(v) or not core.out_degree(v)]:
            core.remove_nodes_from(loose)
        if not core:
            return arcs
        arcs.remove(min(set(core.edges) - required, key=mi.__getitem__))


def compelled_arcs(arcs):
    """Try every direction of every arc, and keep the DAGs with the same colliders."""

    def colliders(graph):
        return {
            (frozenset((a, b)), c)
            for c in graph
            for a, b in combinations(graph.predecessors(c), 2)
            if not graph.has_edge(a, b) and not graph.has_edge(b, a)
        }

    arcs = list(arcs)
    shared, wanted = set(arcs), colliders(nx.DiGraph(arcs))
    for choice in range(2 ** len(arcs)):
        other = nx.DiGraph([arc[::-1] if choice >> i & 1 else arc for i, arc in enumerate(arcs)])
        if colliders(other) == wanted and nx.is_directed_acyclic_graph(other):
            shared &= set(other.edges)
    return shared
