"""Slow, literal versions of what the product does fast. They share no code with it."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.special import gammaln, logsumexp, xlogy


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
            weight *= 1 if table.sampling_weights is None else table.sampling_weights[row]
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


def keep_forward_arcs(arcs, ties, required):
    """Eades, Lin and Smyth's order. No node is placed before a parent that it must have."""
    graph, head, tail = nx.DiGraph(list(arcs)), [], []
    while graph:
        if sinks := [v for v in graph if not graph.out_degree(v)]:
            tail.insert(0, node := sinks[0])
        elif sources := [v for v in graph if not graph.in_degree(v)]:
            head.append(node := sources[0])
        else:
            free = [v for v in graph if not required & set(graph.in_edges(v))]
            node = max(free, key=lambda v: (graph.out_degree(v) - graph.in_degree(v), ties[v]))
            head.append(node)
        graph.remove_node(node)
    order = head + tail
    return {(u, v) for u, v in arcs if order.index(u) < order.index(v)}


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


def components(adjacency):
    return [sorted(part) for part in nx.strongly_connected_components(digraph(adjacency))]


def order_score(families, position):
    """Each child takes its best ([child, *parents], score) whose parents all come earlier."""
    best = {}
    for (child, *parents), score in families:
        if all(position[parent] < position[child] for parent in parents):
            best[child] = max(score, best.get(child, -math.inf))
    return sum(best.values())


def optimum(nodes, local_score):
    """The best total over all DAGs, by dynamic programming over sets of nodes."""

    @cache
    def best_parents(child, allowed):
        fewer = (best_parents(child, allowed - {parent}) for parent in allowed)
        return max([local_score(child, allowed), *fewer])

    @cache
    def best_graph(part):
        ends = (best_graph(part - {last}) + best_parents(last, part - {last}) for last in part)
        return max(ends, default=0.0)

    return best_graph(frozenset(range(nodes)))


def regret(cells, rows):
    """ln of the sum, over every way to fill the cells, of its own maximum likelihood."""
    n = np.arange(rows + 1)
    one_cell = np.exp(xlogy(n, n) - gammaln(n + 1) - n)
    # Each row weighs less where there are many cells, or the terms of few rows would underflow.
    tilt = min(0.0, math.log(max(rows, 1) / cells))
    own, one_cell = one_cell[rows], one_cell * np.exp(tilt * n)
    total, scale = np.eye(1, rows + 1)[0], 0.0
    for bit in f"{cells:b}":
        total, scale = np.convolve(total, total)[: rows + 1], 2 * scale
        total = np.convolve(total, one_cell)[: rows + 1] if bit == "1" else total
        total, scale = total / total.max(), scale + math.log(total.max())
    return math.log(total[rows] / own) + scale - tilt * rows


def family_score(name, table, child, parents, ess=1.0):
    """From each score's definition, row by row of the family's table."""
    r, q = len(table.labels[child]), math.prod(len(table.labels[p]) for p in parents)
    rows = defaultdict(lambda: np.zeros(r))
    for (*configuration, state), n in counts(table, child, [*parents, child]).items():
        rows[tuple(configuration)][state] = n
    rows = np.reshape(list(rows.values()), (-1, r))
    total = round(rows.sum())
    likelihood = xlogy(rows, rows / rows.sum(1, keepdims=True)).sum()

    def evidence(prior):
        prior = np.broadcast_to(prior, r)
        by_cell = gammaln(prior + rows) - gammaln(prior)
        return by_cell.sum() - (gammaln(prior.sum() + rows.sum(1)) - gammaln(prior.sum())).sum()

    def regret_between(n):
        return (1 - n % 1) * regret(r, int(n)) + (n % 1 and n % 1 * regret(r, int(n) + 1))

    def mixture():
        own, parts, one, price = np.where(rows.sum(0) > 0, rows.sum(0), 0.5), [], 1, 0
        if (w := table.sampling_weights) is not None:
            groups = ([w[codes == state] for state in set(codes)] for codes in table.codes)
            effect = max(np.mean([g @ g / g.sum() for g in column]) for column in groups)
            one, price = max(w), 1.5 * max(effect - 1, 0) * max(np.count_nonzero(rows) - r, 0)
        even, leaning = np.full(r, 1 / r), own / own.sum()
        for prior in [*np.outer([0.25, 1, 4, 16], even), *np.outer([0.5, 4, 32], leaning)]:
            # Each row of the data is predicted from all the others.
            others = (rows.sum(1, keepdims=True) - one).clip(min=0)
            chances = ((rows - one).clip(min=0) + prior) / (others + prior.sum())
            charge = xlogy(rows, np.where(rows > 0, chances, 1)).sum() - evidence(prior)
            parts.append(evidence(prior) + 0.9 * max(0, charge - 40) - price)
        parts += [xlogy(rows, shares).sum() for shares in (leaning, even)]  # parents do not matter
        weights = np.repeat([1, math.exp(-4.5), 1], [4, 4, 1])
        return logsumexp(parts, b=weights / weights.sum())

    return {
        "loglik": lambda: likelihood,
        "aic": lambda: likelihood - q * (r - 1),
        "bic": lambda: family_bic(table, child, parents),
        "ebic": lambda: (
            family_bic(table, child, parents) - 2 * len(parents) * math.log(table.nodes)
        ),
        "k2": lambda: evidence(1.0),
        "bdeu": lambda: evidence(ess / (q * r)),
        "bds": lambda: evidence(ess / (max(len(rows), 1) * r)),
        "qnml": lambda: likelihood - regret(q * r, total) + regret(q, total),
        "fnml": lambda: likelihood - sum(map(regret_between, rows.sum(1))),
        "bdm": mixture,
    }[name]()
