"""A network's tables as the kernels take them: one list of cells, padded to a few sizes."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Float64, Int64, Integer

from jaxbn._runtime.padding import bucket, padded_nodes, width_for
from jaxbn.models.distribution import Family
from jaxbn.models.smoothing import Probabilities
from jaxbn_kernels.models.tables import Layout, row_log_likelihoods

_CELLS_AT_ONCE = 2**18


def layout_of(
    families: Sequence[Family], states: Int64[np.ndarray, "node"]
) -> tuple[Any, Int64[np.ndarray, "family"]]:
    """Where each family's table lies, and where it ends. Its last member varies fastest.

    An empty family has no cells, and neither have those that pad the layout to one for each node.
    """
    shape = padded_nodes(len(states)), width_for(max(map(len, families)))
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


def in_chunks(codes: Integer[np.ndarray, "node row"]) -> Iterator[tuple[slice, Any]]:
    """The rows in padded chunks of one size, each with its place among all rows."""
    nodes = padded_nodes(len(codes))
    size = min(bucket(_CELLS_AT_ONCE // nodes), bucket(codes.shape[1], least_step=1024))
    for start in range(0, codes.shape[1], size):
        part, padded = codes[:, start : start + size], np.zeros((nodes, size), np.int32)
        padded[: len(part), : part.shape[1]] = part
        yield slice(start, start + size), padded


def log_likelihoods(
    codes: Integer[np.ndarray, "node row"],
    states: Int64[np.ndarray, "node"],
    families: Sequence[Family],
    tables: Sequence[Probabilities],
) -> Float64[np.ndarray, "row"]:
    """For each row, the sum over the families of the logarithm of its cell in their tables."""
    layout, ends = layout_of(families, states)
    logs = np.zeros(room_for(ends[-1], len(codes)))
    with np.errstate(divide="ignore"):
        logs[: ends[-1]] = np.log(np.concatenate([table.ravel() for table in tables]))
    with jax.enable_x64(True):
        found = [row_log_likelihoods(logs, layout, part) for _, part in in_chunks(codes)]
    return np.concatenate(found)[: codes.shape[1]]
