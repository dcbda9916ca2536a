"""A graph with its conditional probability tables, as a pgmpy model."""

import math
from typing import Any

import numpy as np
from jaxtyping import Float64

from jaxbn.data.table import Edge, Table
from jaxbn.errors import InputError, check_number

MOST_CELLS = 10**8


def fit_pgmpy(table: Table, edges: list[Edge], prior_rows: float) -> Any:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    check_number("prior_rows", prior_rows, 0, 10**12)
    graph = table.adjacency(edges)
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(table.names)
    model.add_edges_from(edges)
    for child, name in enumerate(table.names):
        parents = np.flatnonzero(graph[:, child]).tolist()
        cpd = TabularCPD(
            name,
            len(table.labels[child]),
            _probabilities(table, [child, *parents], prior_rows),
            evidence=[table.names[parent] for parent in parents],
            evidence_card=table.states[parents].tolist(),
            state_names={table.names[node]: list(table.labels[node]) for node in (child, *parents)},
        )
        model.add_cpds(cpd)
    return model


def _probabilities(
    table: Table, family: list[int], prior_rows: float
) -> Float64[np.ndarray, "state configuration"]:
    """The prior's rows are spread evenly over the cells. An unseen configuration is uniform."""
    child, shape = family[0], table.states[family].tolist()
    size = math.prod(shape)
    if size > MOST_CELLS:
        raise InputError(
            f"the table of {table.names[child]!r} would have {size:,} cells; "
            f"the limit is {MOST_CELLS:,}"
        )
    cell = np.ravel_multi_index(tuple(table.codes[family]), shape)
    counts = (
        np.bincount(cell, table.weights_for(child), size).reshape(shape[0], -1) + prior_rows / size
    )
    counts[:, counts.sum(0) == 0] = 1
    return counts / counts.sum(0)
