"""Required arcs, forbidden arcs and the parent cap, applied to a population."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int32

from jaxbn_kernels.types import Graph, Graphs, RandomKey
from jaxbn_kernels.worklist import for_chunks, worklists


class Constraints(NamedTuple):
    required: Graph
    optional: Graph  # the arcs that a search may add and remove; the rest are forbidden
    room: Int32[Array, "node"]  # how many optional parents each node may have


@partial(jax.jit, donate_argnames="graphs", static_argnames="scratch_bytes")
def constrain(
    key: RandomKey, graphs: Graphs, constraints: Constraints, scratch_bytes: int
) -> Graphs:
    """Drop forbidden arcs, add required ones, and take random parents from nodes over the cap."""
    nodes = graphs.shape[1]
    crowded = (graphs & constraints.optional).sum(1, dtype=jnp.int16) > constraints.room.astype(
        jnp.int16
    )

    def thin(chunk: Int32[Array, "chunk"], graphs: Graphs) -> Graphs:
        graph, child = jnp.divmod(chunk, nodes)
        keys = jax.vmap(jax.random.fold_in, (None, 0))(key, chunk)
        parents = graphs[graph, :, child] & constraints.optional[:, child].T
        kept = jax.vmap(_keep_at_random)(keys, parents, constraints.room[child])
        return graphs.at[graph, :, child].set(kept)

    (work,) = worklists(crowded.reshape(1, -1))
    graphs = for_chunks(work, scratch_bytes // (1024 * nodes), thin, graphs)
    return (graphs & constraints.optional) | constraints.required


def _keep_at_random(
    key: RandomKey, parents: Bool[Array, "node"], room: Int32[Array, ""]
) -> Bool[Array, "node"]:
    """A uniformly chosen `room` of the parents: those with the highest lots."""
    node = jnp.arange(len(parents), dtype=jnp.int64)
    # The node in the low bits only makes the lots distinct.
    lots = (jax.random.bits(key, parents.shape, jnp.uint32).astype(jnp.int64) << 16) | node
    lots = jnp.where(parents, lots, -1)
    lowest_kept = lax.fori_loop(
        jnp.int32(0), room, lambda _, bar: jnp.where(lots < bar, lots, -1).max(), jnp.int64(2**62)
    )
    return lots >= lowest_kept
