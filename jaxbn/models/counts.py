"""Whole tables of a graph: their counts, and the likelihood of rows under them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Bool, Float64, Int64, Integer, Real

from jaxbn._runtime.padding import bucket, padded_nodes, width_for
from jaxbn.data.table import Table
from jaxbn_kernels.models.tables import Layout, count_cells, row_log_likelihoods

Family: TypeAlias = Sequence[int]  # the parents, then the child: the last member varies fastest
Counts: TypeAlias = Real[np.ndarray, "configuration state"]  # fractions under sampling weights

MOST_CELLS = 10**8
_CELLS_AT_ONCE = 2**18
_FINE_UNIT = 2.0**-32  # whole numbers of this add up alike on every device


def count_tables(table: Table, families: Sequence[Family]) -> list[Counts | None]:
    """None for the largest tables, if all together would pass the limit."""
    sizes = [math.prod(table.states[list(family)].tolist()) for family in families]
    by_size = sorted(range(len(sizes)), key=sizes.__getitem__)
    total, fits = 0, [False] * len(sizes)
    for node in by_size:
        fits[node] = (total := total + sizes[node]) <= MOST_CELLS
    layout, ends = layout_of(
        [own if ok else () for own, ok in zip(families, fits, strict=True)], table.states
    )
    is_sampled = table.sampling_weights is not None
    exact = np.rint(table.exact_weights / _FINE_UNIT) if is_sampled else table.repeats
    counts: Any = np.zeros(room_for(ends[-1], table.nodes), np.int64 if is_sampled else np.int32)
    for rows, codes in _chunks(table.codes):
        weights = np.zeros(codes.shape, counts.dtype)
        own = exact[rows] * (True if table.masks is None else table.masks[:, rows])
        weights[: table.nodes, : own.shape[-1]] = own
        counts = count_cells(counts, layout, codes, weights)
    counts = np.array(counts)[: ends[-1]]
    parts = np.split(counts * _FINE_UNIT if is_sampled else counts, ends[:-1])
    return [
        part.reshape(-1, states) if len(part) else None
        for part, states in zip(parts, table.states, strict=True)
    ]


def log_likelihoods(
    codes: Integer[np.ndarray, "node row"],
    families: Sequence[Family],
    chances: Sequence[Float64[np.ndarray, "configuration state"]],
) -> Float64[np.ndarray, "row"]:
    layout, ends = layout_of(families, np.array([own.shape[1] for own in chances]))
    logs = np.zeros(room_for(ends[-1], len(codes)))
    with np.errstate(divide="ignore"):
        logs[: ends[-1]] = np.log(np.concatenate([own.ravel() for own in chances]))
    found = [row_log_likelihoods(logs, layout, part) for _, part in _chunks(codes)]
    return np.concatenate(found)[: codes.shape[1]]


def layout_of(
    families: Sequence[Family], states: Int64[np.ndarray, "node"]
) -> tuple[Any, Int64[np.ndarray, "node"]]:
    """And where each table ends. An empty family, like a node that pads, has no cells."""
    shape = padded_nodes(len(families)), width_for(max(map(len, families)))
    members, strides = np.zeros((2, *shape), np.int32)
    sizes = np.zeros(shape[0], np.int64)
    for node, family in enumerate(families):
        if family:
            backward = states[list(family)][::-1]
            members[node, : len(family)] = family[::-1]
            strides[node, : len(family)] = backward.cumprod() // backward
            sizes[node] = backward.prod()
    ends = sizes.cumsum()
    first = np.where(sizes > 0, ends - sizes, 2**31 - 1).astype(np.int32)
    return Layout(members, strides, first), ends[: len(families)]  # type: ignore[arg-type]


def room_for(cells: int, nodes: int) -> int:
    """In coarse steps, since each new size compiles and graphs differ from run to run."""
    room = 256 * padded_nodes(nodes)
    while room < cells:
        room *= 8 if room < 2**22 else 2
    return room


def _chunks(codes: Integer[np.ndarray, "node row"]) -> Iterator[tuple[slice, Any]]:
    nodes = padded_nodes(len(codes))
    size = min(bucket(_CELLS_AT_ONCE // nodes), bucket(codes.shape[1], least_step=1024))
    for start in range(0, codes.shape[1], size):
        part, padded = codes[:, start : start + size], np.zeros((nodes, size), np.int32)
        padded[: len(part), : part.shape[1]] = part
        yield slice(start, start + size), padded


def counts_for(table: Table, graph: Bool[np.ndarray, "node node"]) -> list[Counts | None]:
    parents = (np.flatnonzero(column).tolist() for column in graph.T)
    return count_tables(table, [[*own, child] for child, own in enumerate(parents)])
