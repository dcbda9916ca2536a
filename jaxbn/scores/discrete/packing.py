"""A `Table` as bit planes on the device."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Int32, Int64, Shaped, UInt32

from jaxbn._runtime.padding import bucket, pad_nodes, padded_nodes
from jaxbn.data.columns import kinds_of_rows
from jaxbn.data.table import Table
from jaxbn_kernels._runtime.bits import WORD
from jaxbn_kernels._runtime.spreading import to_device
from jaxbn_kernels.scores.counts import PackedTable
from jaxbn_kernels.scores.extension import StateRows

_CELLS_AT_ONCE = 2**22


def planes_for(states: Int64[np.ndarray, "node"]) -> Int32[np.ndarray, "node"]:
    return np.frexp(states - 1)[1]


def pack_table(table: Table) -> PackedTable:
    row, weights = _lay_out_rows(table)
    nodes, depths = padded_nodes(table.nodes), planes_for(table.states)
    first_plane = depths.cumsum() - depths
    planes = np.zeros((bucket(max(int(depths.sum()) + 1, 4 * nodes)), len(weights)), np.uint32)
    masks = np.zeros((nodes, len(weights)), np.uint32)
    masks[: table.nodes] = _pack(row >= 0)
    at_once = 1 + _CELLS_AT_ONCE // len(row)
    for start in range(0, table.nodes, at_once):
        part = slice(start, min(start + at_once, table.nodes))
        codes = table.codes[part].take(row, axis=1)
        for bit in range(depths[part].max()):
            deep = depths[part] > bit
            planes[first_plane[part][deep] + bit] = _pack(codes[deep] & (1 << bit))
        if table.masks is not None:
            masks[part] &= _pack(table.masks[part].take(row, axis=1))
    first_plane, states = pad_nodes(first_plane), pad_nodes(table.states, 1)
    return to_device(
        PackedTable(planes, first_plane.astype(np.int32), states.astype(np.int32), weights, masks)  # type: ignore[arg-type]
    )


def rows_by_state(packed: PackedTable, states: Int32[np.ndarray, "node"]) -> StateRows:
    """`states` is padded, and is 1 for a column that should be left out."""
    planes, first_plane, _, weights, masks = jax.device_get(packed)
    nodes, first_state = len(states), states.cumsum(dtype=np.int32) - states
    owner = np.arange(nodes, dtype=np.int32).repeat(states)
    state, depth = (
        (np.arange(len(owner)) - first_state[owner]).astype(np.uint32),
        planes_for(states)[owner],
    )
    is_free = state < states[owner] - 1
    free = bucket(int(is_free.sum()), 4, 16) or 16
    rows = np.full((free + nodes + 1, len(weights)), 2**32 - 1, np.uint32)
    for bit in range(depth.max()):
        deep = np.flatnonzero(depth > bit)
        rows[deep] &= (
            planes[first_plane[owner[deep]] + bit] ^ ((state[deep] >> bit & 1) - 1)[:, None]
        )
    places, owners = np.zeros(free, np.intp), np.full(free, nodes + 1, np.int32)
    places[: is_free.sum()], owners[: is_free.sum()] = np.flatnonzero(is_free), owner[is_free]
    doublings = (np.frexp(weights[::2] | 1)[1] - 1).astype(np.uint64)
    rows, masks = rows.view(np.uint64), masks.view(np.uint64)
    parts: Any = rows, first_state, states, rows[places], owners, doublings, masks
    return to_device(StateRows(*parts))


def _pack(bits: Shaped[np.ndarray, "*node row"]) -> UInt32[np.ndarray, "*node word"]:
    return np.packbits(bits != 0, axis=-1, bitorder="little").view("<u4")


def _lay_out_rows(table: Table) -> tuple[Int64[np.ndarray, "place"], UInt32[np.ndarray, "word"]]:
    """The row at each bit (-1 for none) and each word's weight.

    A row stands once for each set bit of its weight: weight 5 puts it in a word of weight 1 and in
    one of weight 4. Equal rows are merged first if that at least halves the work.
    """
    distinct, total = _merge_equal_rows(table)
    plain = np.bitwise_count(table.row_weights).sum(dtype=np.int64)
    merge = 2 * np.bitwise_count(total).sum(dtype=np.int64) <= plain
    rows, weights = (distinct, total) if merge else (np.arange(table.rows), table.row_weights)
    groups = [rows[weights >> bit & 1 == 1] for bit in range(int(weights.max()).bit_length())]
    # Two words at a time have one weight, so that a kernel may read them as one long word.
    sizes = [-(-len(group) // (2 * WORD)) * 2 for group in groups]
    # The number of distinct rows changes from sample to sample, so its buckets are coarser.
    # Kernels rely on having as many rows as any column has states, which a user may declare.
    needed = max(sum(sizes), -(-int(table.states.max()) // WORD))
    words = bucket(needed, per_doubling=1 if merge else 4, least_step=32)
    row, weight, start = np.full(words * WORD, -1), np.zeros(words, np.uint32), 0
    for bit, (group, size) in enumerate(zip(groups, sizes, strict=True)):
        row[start * WORD : start * WORD + len(group)] = group
        weight[start : start + size] = 1 << bit
        start += size
    return row, weight


def _merge_equal_rows(table: Table) -> tuple[Int64[np.ndarray, "kind"], Int64[np.ndarray, "kind"]]:
    """One row of each kind, and the kind's total weight."""
    columns = list(zip(table.codes, table.states.tolist(), strict=True))
    columns += [] if table.masks is None else [(mask, 2) for mask in table.masks]
    example, kind = kinds_of_rows(columns, table.rows)
    return example, np.bincount(kind, table.row_weights).astype(np.int64)
