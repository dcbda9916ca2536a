"""A graph's probabilities from a table, and the likelihood of new rows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool

from jaxbn._runtime.devices import advice_on_memory, choose_device
from jaxbn.data.new_data import in_states_of
from jaxbn.data.ranges import cut_points_of
from jaxbn.data.readers.sources import Data
from jaxbn.data.schema import Edge, Schema
from jaxbn.data.table import Table
from jaxbn.errors import InputError, listed
from jaxbn.models.counts import MOST_CELLS, Counts, log_likelihoods
from jaxbn.models.network import Network
from jaxbn.models.smoothing import smoothed

ANY_VALUE = "any_value"


def without_identifiers(table: Table, graph: Bool[np.ndarray, "node node"]) -> Table:
    """An identifier without arcs gets one state: its labels would put every row into the files."""
    is_joined = (graph | graph.T).sum(0) > 0
    is_hidden = [
        table.isolated.get(name) == "identifier" and not is_joined[node]
        for node, name in enumerate(table.names)
    ]
    if not any(is_hidden):
        return table
    labels = [
        [ANY_VALUE] if hide else own for hide, own in zip(is_hidden, table.labels, strict=True)
    ]
    return replace(table, labels=labels, codes=table.codes * ~np.array(is_hidden)[:, None])


def network_from(
    table: Schema, edges: list[Edge], counts: Sequence[Counts | None], prior_rows: float | None
) -> Network:
    graph, names = table.adjacency(edges), table.names
    parents, tables = {}, {}
    for child, (name, own) in enumerate(zip(names, counts, strict=True)):
        parents[name] = [names[parent] for parent in np.flatnonzero(graph[:, child]).tolist()]
        if own is None:
            size = table.states[graph[:, child]].prod(dtype=object) * int(table.states[child])
            raise InputError(
                f"the table of {name!r} would have {size:,} cells; "
                f"the limit for all tables together is {MOST_CELLS:,}"
            )
        tables[name] = smoothed(own, table.states[graph[:, child]].tolist(), prior_rows)
    return Network("learned", dict(zip(names, table.labels, strict=True)), parents, tables)


def log_likelihood(
    network: Network,
    data: Data,
    per_row: bool = False,
    *,
    device: str | None = None,
    **reading: Any,
) -> Any:
    """The natural logarithm of the rows' probability, in all or as a Series.

    A node of one state is certain, so the data need not have it. Other cells may not be missing.
    """
    return log_likelihood_like(None, network, data, per_row, device=device, **reading)


@advice_on_memory()
def log_likelihood_like(
    learned: Schema | None,
    network: Network,
    data: Data,
    per_row: bool,
    device: str | None = None,
    **reading: Any,
) -> Any:
    """The rows have the markers and the order of day and month of the table that was `learned`."""
    states: dict[Hashable, Any] = network.states
    cuts = {node: points for node, own in states.items() if (points := cut_points_of(own))}
    certain = {node: "identifier" for node, own in states.items() if len(own) == 1}
    table = replace(
        learned or Schema(network.nodes, list(states.values())), isolated=certain, cut_points=cuts
    )
    frame = in_states_of(table, data, reading)
    if lacking := [node for node in states if node not in certain and node not in frame]:
        raise InputError(f"the data has no column {listed(lacking)}")
    if gaps := [node for node, column in frame.items() if column.hasnans]:
        raise InputError(
            f"cells are missing in {listed(gaps)}; the likelihood of such rows takes inference, "
            "so leave them out, as with `result.transform(data).dropna()`"
        )
    zeros, place = np.zeros(len(frame), np.int8), {node: i for i, node in enumerate(states)}
    codes = np.stack([zeros if node in certain else frame[node].cat.codes for node in states])
    families = [[place[member] for member in (*own, node)] for node, own in network.parents.items()]
    with choose_device(device).active():
        found = log_likelihoods(codes, families, list(network.tables.values()))
    return pd.Series(found, frame.index, name="log_likelihood") if per_row else float(found.sum())
