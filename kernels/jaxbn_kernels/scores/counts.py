"""Exact, weighted counts of a family's cells, in three forms for three sizes of family.

A column of r states is stored as ceil(log2 r) bit planes. The planes of a family, the child's
first, spell each row's cell number. Cells that spell no state stay at zero.
"""

from typing import NamedTuple, TypeAlias

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float64, Int32, UInt, UInt32

from jaxbn_kernels._runtime.bits import WORD, unpack
from jaxbn_kernels.types import NOBODY, TRUSTED, Count, Families

PLANES_PER_REFINEMENT = 4

# Each row's label, and room for the leading row of each group.
_Groups: TypeAlias = tuple[Int32[Array, "family row"], Int32[Array, "group"]]


class PackedTable(NamedTuple):
    """A table as bit planes over its rows. The 32 rows of a word share one weight."""

    planes: UInt32[Array, "plane word"]  # the last plane is all zeros
    first_plane: Int32[Array, "node"]
    states: Int32[Array, "node"]
    weights: UInt32[Array, "word"]
    masks: UInt32[Array, "node word"]  # the rows that count when this node is the child


class FamilyCounts(NamedTuple):
    """All that a score sees of each family. Counts come in no set order, among zeros."""

    cells: Int32[Array, "family cell"]  # N_jk
    configurations: Int32[Array, "family cell"]  # N_j
    child: Int32[Array, "family"]
    child_states: Float64[Array, "family"]  # r
    parent_states: Float64[Array, "family"]  # q, a float because it may pass 2**64
    parents: Int32[Array, "family"]  # how many
    cell_states: Int32[Array, "family cell"]  # k, the child's state in each cell that has rows


def member_states(table: PackedTable, families: Families) -> Int32[Array, "family member"]:
    return table.states.at[families].get(mode="fill", fill_value=1)


def member_planes(table: PackedTable, families: Families) -> Int32[Array, "family member"]:
    """How many bit planes each member has: ceil(log2 r)."""
    return WORD - lax.clz(member_states(table, families) - 1)


def count_by_popcount(table: PackedTable, families: Families, depth: int) -> FamilyCounts:
    """For at most `depth` planes. A cell is an AND of planes; time is 2**depth * rows / 32."""
    planes = _planes(table, families, 0, depth)
    low = _conjunctions(planes[:, : depth // 2]) & table.masks[families[:, 0], None]
    high = _conjunctions(planes[:, depth // 2 :])
    terms = lax.population_count(high[:, :, None] & low[:, None]) * table.weights
    cells = sum_over_words(terms, halved=1).reshape(len(families), -1)
    return _from_cells(table, families, cells.astype(jnp.int32))


def sum_over_words(terms: UInt[Array, "*cell word"], halved: int = 0) -> UInt[Array, "*cell"]:
    """The sum over the last axis. The length of the axis `halved` is even."""
    # XLA's CPU backend cuts a plain sum into a slow tree, but leaves a sum of two operands alone.
    zero = jnp.zeros((), terms.dtype)
    halves = lax.reduce(
        tuple(jnp.split(terms, 2, axis=halved)),
        (zero, zero),
        lambda a, b: (a[0] + b[0], a[1] + b[1]),
        dimensions=(terms.ndim - 1,),
    )
    return jnp.concatenate(halves, axis=halved)


def count_by_histogram(table: PackedTable, families: Families, depth: int) -> FamilyCounts:
    """For at most `depth` planes. Each row adds to its cell; time is rows + 2**depth."""
    cell = _numbers(_planes(table, families, 0, depth))
    return _from_cells(table, families, histogram(cell, _weights(table, families), 2**depth))


def count_by_refinement(table: PackedTable, families: Families) -> FamilyCounts:
    """For any family. Time and memory follow the rows, never the product of the states.

    Rows that agree so far share a label below the number of rows. A few planes at a time split
    the groups, and each new group takes the index of one of its rows as its label.
    """
    weights = _weights(table, families)
    rows = weights.shape[1]
    room = rows << PLANES_PER_REFINEMENT
    first_group = room * jnp.arange(len(families), dtype=jnp.int32)[:, None]
    row = jnp.tile(jnp.arange(rows, dtype=jnp.int32), len(families))

    def refine(carry: _Groups, work: tuple[Families, Array]) -> tuple[_Groups, Array]:
        members, done = work

        def split(step: Int32[Array, ""], carry: _Groups) -> _Groups:
            labels, leaders = carry
            start = done + step * PLANES_PER_REFINEMENT
            digits = _numbers(_planes(table, members, start, PLANES_PER_REFINEMENT))
            group = (first_group + (labels << PLANES_PER_REFINEMENT) + digits).ravel()
            # Whichever row wins the write will do, and stale entries are never read.
            leaders = leaders.at[group].set(row, **TRUSTED)
            return leaders.at[group].get(**TRUSTED).reshape(labels.shape), leaders

        left = member_planes(table, members).sum(1, dtype=jnp.int32).max() - done
        carry = lax.fori_loop(jnp.int32(0), -(-left // PLANES_PER_REFINEMENT), split, carry)
        return carry, histogram(carry[0], weights, rows)

    is_child = jnp.arange(families.shape[1]) == 0
    parents_then_child = jnp.where(jnp.stack([~is_child, is_child])[:, None], families, NOBODY)
    head_start = rows.bit_length() - 1  # these planes spell a number below the rows as they are
    labels = _numbers(_planes(table, parents_then_child[0], 0, head_start))
    _, counts = lax.scan(
        refine,
        (labels, jnp.zeros(len(families) * room, jnp.int32)),
        (parents_then_child, jnp.array([head_start, 0], jnp.int32)),
    )
    most_planes = rows.bit_length()  # a column has no more states than rows
    states = _numbers(_planes(table, families[:, :1], 0, most_planes))
    return _describe(table, families, counts[1], counts[0], states)


def _planes(
    table: PackedTable, families: Families, start: Count, depth: int
) -> UInt32[Array, "family depth word"]:
    """`depth` of each family's planes from `start` on; zeros past its last."""
    sizes = member_planes(table, families)
    starts = jnp.cumsum(sizes, axis=1, dtype=jnp.int32) - sizes
    offset = start + jnp.arange(depth, dtype=jnp.int32)[:, None] - starts[:, None]
    inside = (offset >= 0) & (offset < sizes[:, None])
    first = table.first_plane.at[families].get(mode="clip")
    plane = jnp.where(inside, first[:, None] + offset, len(table.planes) - 1).min(2)
    return table.planes.at[plane].get(**TRUSTED)


def _conjunctions(planes: UInt32[Array, "family depth word"]) -> UInt32[Array, "family cell word"]:
    """For each number of `depth` bits, the rows whose planes spell it."""
    depth = planes.shape[1]
    number = jnp.arange(2**depth, dtype=jnp.uint32)[:, None]
    rows = ~jnp.uint32(0)
    for bit in range(depth):
        rows &= planes[:, bit, None] ^ (((number >> bit) & 1) - 1)
    return rows


def _numbers(planes: UInt32[Array, "family depth word"]) -> Int32[Array, "family row"]:
    """The number that the planes spell in each row."""
    number = jnp.uint32(0)
    for bit in range(planes.shape[1]):
        number |= unpack(planes[:, bit]) << bit
    return number.astype(jnp.int32).reshape(len(planes), -1)


def _weights(table: PackedTable, families: Families) -> Int32[Array, "family row"]:
    weights = unpack(table.masks[families[:, 0]]) * table.weights[:, None]
    return weights.astype(jnp.int32).reshape(len(families), -1)


def histogram(
    bins: Int32[Array, "family item"], weights: Int32[Array, "family item"], size: int
) -> Int32[Array, "family cell"]:
    flat = bins + size * jnp.arange(len(bins), dtype=jnp.int32)[:, None]
    totals = jnp.zeros(len(bins) * size, jnp.int32).at[flat.ravel()]
    return totals.add(weights.ravel(), **TRUSTED).reshape(-1, size)


def _from_cells(
    table: PackedTable, families: Families, cells: Int32[Array, "family cell"]
) -> FamilyCounts:
    size = cells.shape[1]
    cell, planes = jnp.arange(size, dtype=jnp.int32), member_planes(table, families)[:, :1]
    configurations = histogram(cell >> planes, cells, size)
    return _describe(table, families, cells, configurations, cell & ((1 << planes) - 1))


def _describe(
    table: PackedTable,
    families: Families,
    cells: Int32[Array, "family cell"],
    configurations: Int32[Array, "family cell"],
    cell_states: Int32[Array, "family cell"],
) -> FamilyCounts:
    states = member_states(table, families).astype(jnp.float64)
    r, q = states[:, 0], states[:, 1:].prod(1)
    parents = (families[:, 1:] != NOBODY).sum(1, dtype=jnp.int32)
    return FamilyCounts(cells, configurations, families[:, 0], r, q, parents, cell_states)
