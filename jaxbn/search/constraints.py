"""The user's required arcs, forbidden arcs and parent cap, checked before the search."""

from typing import Any

import numpy as np
from jaxtyping import Bool

from jaxbn.data.table import Table
from jaxbn.errors import InputError, check_whole, listed
from jaxbn.graphs.dag import check_acyclic
from jaxbn.scoring.packing import pad_nodes
from jaxbn_kernels.constraints import Constraints


def build_constraints(
    table: Table,
    required: Bool[np.ndarray, "node node"],
    forbidden: Bool[np.ndarray, "node node"],
    max_parents: int | None,
    default_max_parents: int,
) -> Constraints:
    """The method's default cap yields to required arcs; the user's own does not."""
    if both := table.edges(required & forbidden):
        raise InputError(f"the arc {both[0][0]} -> {both[0][1]} is both required and forbidden")
    check_acyclic(table.edges(required), "the required arcs")
    required_parents = required.sum(0)
    if max_parents is not None:
        check_whole("max_parents", max_parents, 0)
        if (required_parents > max_parents).any():
            child = table.names[int(required_parents.argmax())]
            parents = [parent for parent, other in table.edges(required) if other == child]
            raise InputError(
                f"the parents required of {child!r} ({listed(parents)}) "
                f"are more than max_parents, which is {max_parents}"
            )
    cap = min(default_max_parents if max_parents is None else max_parents, table.nodes - 1)
    room = np.maximum(cap - required_parents, 0)
    optional = ~(required | required.T | forbidden | np.eye(table.nodes, dtype=bool)) & (room > 0)
    parts: Any = map(pad_nodes, (required, optional, room.astype(np.int32)))
    return Constraints(*parts)  # on the host until the problem is built
