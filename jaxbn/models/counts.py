"""Counting a table's rows into the contingency tables of whole families."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Bool, Real

from jaxbn.data.table import Table
from jaxbn.models.distribution import Family
from jaxbn.models.flat_tables import in_chunks, layout_of, room_for
from jaxbn.models.probability_table import MOST_CELLS
from jaxbn_kernels.models.tables import count_cells

Counts: TypeAlias = Real[np.ndarray, "configuration state"]  # fractions under sampling weights

_FINE_UNIT = 2.0**-32  # whole numbers of this add up alike on every device


def count_tables(table: Table, families: Sequence[Family]) -> list[Counts | None]:
    """The counts of each family, or None for the largest if together they would pass the limit."""
    children = [family[-1] for family in families]
    sizes = [math.prod(table.states[list(family)].tolist()) for family in families]
    total, fits = 0, [False] * len(sizes)
    for place in sorted(range(len(sizes)), key=sizes.__getitem__):
        fits[place] = (total := total + sizes[place]) <= MOST_CELLS
    layout, ends = layout_of(
        [own if ok else () for own, ok in zip(families, fits, strict=True)], table.states
    )
    is_sampled = table.sampling_weights is not None
    exact = np.rint(table.exact_weights / _FINE_UNIT) if is_sampled else table.repeats
    counts: Any = np.zeros(room_for(ends[-1], table.nodes), np.int64 if is_sampled else np.int32)
    for rows, codes in in_chunks(table.codes):
        weights = np.zeros(codes.shape, counts.dtype)
        own = exact[rows] * (True if table.masks is None else table.masks[children, rows])
        weights[: len(children), : own.shape[-1]] = own
        counts = count_cells(counts, layout, codes, weights)
    counts = np.array(counts)[: ends[-1]]
    parts = np.split(counts * _FINE_UNIT if is_sampled else counts, ends[:-1])
    return [
        part.reshape(-1, states) if len(part) else None
        for part, states in zip(parts, table.states[children], strict=True)
    ]


def counts_for(table: Table, graph: Bool[np.ndarray, "node node"]) -> list[Counts | None]:
    """The counts of every node's family."""
    return count_tables(table, families_of(graph))


def families_of(graph: Bool[np.ndarray, "parent child"]) -> list[Family]:
    return [[*np.flatnonzero(parents).tolist(), child] for child, parents in enumerate(graph.T)]
