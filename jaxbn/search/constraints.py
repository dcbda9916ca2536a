"""The user's knowledge as matrices over a table's columns, checked before the search."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool, Int64

from jaxbn.data.names import Names
from jaxbn.data.table import Table
from jaxbn.errors import InputError, listed
from jaxbn.graphs.dag import check_acyclic
from jaxbn.scoring.packing import pad_nodes
from jaxbn.search.knowledge import Knowledge
from jaxbn_kernels.constraints import Constraints

Adjacency: TypeAlias = Bool[np.ndarray, "node node"]
Caps: TypeAlias = Int64[np.ndarray, "node"]


class Rules(NamedTuple):
    limits: Constraints  # on the host until the problem is built
    start: Adjacency  # with the required arcs, and without arcs that no search would make
    required: Adjacency
    one_way: Adjacency  # the arcs that the user does not let a graph reverse


def rules_for(table: Table, knowledge: Knowledge, default_max_parents: int | None = None) -> Rules:
    """The method's default cap yields to required arcs; the user's own caps do not."""
    required = table.adjacency(knowledge.required)
    bars = _bars(table, knowledge, required)
    caps = _caps(table, knowledge)
    _check_arcs(table, required, "required", bars, caps)
    if knowledge.max_parents is None and default_max_parents is not None:
        caps = caps.clip(max=default_max_parents)
    room = np.maximum(caps - required.sum(0), 0)
    barred = np.logical_or.reduce([required.T, *bars.values()])
    optional = table.joinable & ~(required | barred) & (room > 0)
    start = table.adjacency(knowledge.start or ())
    if start.any():
        _check_arcs(table, start | required, "in the start graph", bars, required.sum(0) + room)
    parts: Any = map(pad_nodes, (required, optional, room.astype(np.int32)))
    return Rules(Constraints(*parts), start & table.joinable | required, required, barred.T)


def _bars(table: Table, knowledge: Knowledge, required: Adjacency) -> dict[str, Adjacency]:
    """The arcs that each kind of knowledge rules out."""
    bars = {}
    if knowledge.forbidden:
        bars["forbidden"] = table.adjacency(knowledge.forbidden)
    if knowledge.allowed:
        bars["not among the allowed arcs"] = ~(table.adjacency(knowledge.allowed) | required)
    if knowledge.tiers:
        names, tier = Names(table.names), np.full(table.nodes, np.nan)
        for number, members in enumerate(knowledge.tiers):
            for node in map(names.place, members):
                if tier[node] < number:
                    raise InputError(f"{table.names[node]!r} is in more than one tier")
                tier[node] = number
        bars["against the order of the tiers"] = tier[:, None] > tier
    return bars


def _caps(table: Table, knowledge: Knowledge) -> Caps:
    most = table.nodes - 1
    most = most if knowledge.max_parents is None else min(most, knowledge.max_parents)
    caps, names = np.full(table.nodes, most), Names(table.names)
    for name, cap in knowledge.parent_caps.items():
        caps[names.place(name)] = min(cap, most)
    return caps


def _check_arcs(
    table: Table, graph: Adjacency, role: str, bars: dict[str, Adjacency], caps: Caps
) -> None:
    if not graph.any():
        return
    for reason, barred in bars.items():
        if both := table.edges(graph & barred):
            raise InputError(f"the arc {both[0][0]} -> {both[0][1]} is both {role} and {reason}")
    check_acyclic(table.edges(graph), f"the arcs that are {role}")
    if (crowded := graph.sum(0) > caps).any():
        child = int(crowded.argmax())
        parents = [table.names[parent] for parent in np.flatnonzero(graph[:, child]).tolist()]
        raise InputError(
            f"the parents of {table.names[child]!r} that are {role} ({listed(parents)}) "
            f"are more than max_parents, which is {caps[child]} there"
        )
