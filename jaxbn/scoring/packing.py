"""A `Table` as bit planes on the device.

Sizes are rounded up to a few buckets, so that tables of about one size share compiled programs.
"""

import jax
import numpy as np
import pandas as pd
from jaxtyping import Bool, Int64, Shaped, UInt32

from jaxbn.data.table import Table
from jaxbn_kernels.bits import WORD
from jaxbn_kernels.counts import PackedTable


def bucket(size: int, per_doubling: int = 1, least_step: int = 1) -> int:
    """Round up to one of `per_doubling` evenly spaced sizes between two powers of two."""
    step = max(least_step, (1 << size.bit_length() >> 1) // per_doubling)
    return -(-size // step) * step


def padded_nodes(nodes: int) -> int:
    """The side of the population tensor. The added nodes have one state and never an arc."""
    return bucket(nodes, per_doubling=16, least_step=8)


def pad_nodes(
    values: Shaped[np.ndarray, "*node"], fill: float = 0
) -> Shaped[np.ndarray, "*padded"]:
    return np.pad(values, (0, padded_nodes(len(values)) - len(values)), constant_values=fill)


def pack_table(table: Table) -> PackedTable:
    row, weights = _lay_out_rows(table)
    counted, nodes = row >= 0, padded_nodes(table.nodes)
    depths = [int(states - 1).bit_length() for states in table.states]
    first_plane = np.cumsum([0, *depths[:-1]])
    planes = np.zeros((bucket(max(sum(depths) + 1, 4 * nodes)), len(weights)), np.uint32)
    masks = np.zeros((nodes, len(weights)), np.uint32)
    masks[: table.nodes] = _pack(counted)
    for node, (first, depth) in enumerate(zip(first_plane, depths, strict=True)):
        codes = table.codes[node].take(row)
        for bit in range(depth):
            planes[first + bit] = _pack(codes & (1 << bit) != 0)
        if table.masks is not None:
            masks[node] &= _pack(table.masks[node].take(row))
    first_plane, states = pad_nodes(first_plane), pad_nodes(table.states, 1)
    return jax.device_put(
        PackedTable(planes, first_plane.astype(np.int32), states.astype(np.int32), weights, masks)  # type: ignore[arg-type]
    )


def _pack(bits: Bool[np.ndarray, "row"]) -> UInt32[np.ndarray, "word"]:
    return np.packbits(bits, bitorder="little").view("<u4")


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
    groups = [np.pad(group, (0, -len(group) % WORD), constant_values=-1) for group in groups]
    weight = np.repeat(1 << np.arange(len(groups)), [len(group) // WORD for group in groups])
    # The number of distinct rows changes from sample to sample, so its buckets are coarser.
    spare = bucket(len(weight), per_doubling=1 if merge else 4, least_step=32) - len(weight)
    row = np.pad(np.concatenate(groups), (0, spare * WORD), constant_values=-1)
    return row, np.pad(weight, (0, spare)).astype(np.uint32)


def _merge_equal_rows(table: Table) -> tuple[Int64[np.ndarray, "kind"], Int64[np.ndarray, "kind"]]:
    """One row of each kind, and the kind's total weight."""
    columns = list(zip(table.codes, table.states.tolist(), strict=True))
    columns += [] if table.masks is None else [(mask, 2) for mask in table.masks]
    kind, kinds = np.zeros(table.rows, np.int64), 1
    for codes, states in columns:
        if kinds * states >= 2**63:
            kind, seen = pd.factorize(kind)
            if (kinds := len(seen)) == table.rows:
                break
        kind *= states
        kind += codes
        kinds *= states
    kind, seen = pd.factorize(kind)
    example = np.empty(len(seen), np.int64)
    example[kind] = np.arange(table.rows)
    return example, np.bincount(kind, table.row_weights).astype(np.int64)
