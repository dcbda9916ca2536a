"""Graphs as genotypes: each locus is a pair of nodes, absent or joined in either direction."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float64, Int32

from jaxbn_kernels.draws import happens, pair_draws
from jaxbn_kernels.types import Graph, Graphs, PairValues, RandomKey


class Genome(NamedTuple):
    """The loci that a genetic search works on, and what the data says of them."""

    arcs: Graph  # the arcs that may be drawn: one or both directions of every locus
    loci: Int32[Array, "place 2"]  # each locus once, then padding
    size: Int32[Array, ""]  # the number of loci, L
    mi: PairValues
    nmi: PairValues


def permitted_direction(direction: Graph, genome: Genome) -> Graph:
    """For each locus `direction`, or its reverse where that is the only one allowed."""
    return genome.arcs & (direction | ~genome.arcs.T)


@partial(jax.jit, static_argnames="pop")
def mi_guided_start(key: RandomKey, genome: Genome, pop: int) -> Graphs:
    """Each graph draws t ~ U(0, 1), and has each locus of nMI > t with chance 1/2."""

    def one(key: RandomKey) -> Graph:
        threshold_key, pair_key = jax.random.split(key)
        strong = genome.nmi > jax.random.uniform(threshold_key, dtype=jnp.float64)
        draw, direction = pair_draws(pair_key, len(genome.arcs))
        return strong & happens(draw, jnp.float64(0.5)) & permitted_direction(direction, genome)

    return jax.vmap(one)(jax.random.split(key, pop))


def arc_counts(graphs: Graphs, copies: Int32[Array, "pop"]) -> Int32[Array, "node node"]:
    """How many graphs hold each arc, with graph g taken `copies[g]` times."""
    return jnp.where(graphs, copies[:, None, None], 0).sum(0, dtype=jnp.int32)


def frequencies(graphs: Graphs, copies: Int32[Array, "pop"]) -> PairValues:
    """F: the share of the graphs that join each pair, in either direction."""
    counts = arc_counts(graphs, copies)
    return (counts + counts.T).astype(jnp.float64) / copies.sum().astype(jnp.float64)


def frequency_variance(frequency: PairValues, genome: Genome) -> Float64[Array, ""]:
    """The variance of F over the loci, in [0, 0.25]. It peaks when all graphs agree."""
    return jnp.var(frequency, where=genome.arcs | genome.arcs.T)
