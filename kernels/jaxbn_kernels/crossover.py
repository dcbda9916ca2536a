"""Crossovers. Each keeps what both parents share, so a graph crossed with itself is unchanged."""

import jax
import jax.numpy as jnp

from jaxbn_kernels.draws import happens, pair_draws
from jaxbn_kernels.genotypes import Genome, arc_counts, frequencies, permitted_direction
from jaxbn_kernels.selection import ROUNDING, Mating
from jaxbn_kernels.types import Graph, Graphs, RandomKey, Rate


@jax.jit
def rare_arc_crossover(
    key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome, rare_frequency: Rate
) -> Graphs:
    """DM-GABN's. A locus where the parents differ gets an arc, in a fair direction, for certain if
    it is rare among the survivors and otherwise with chance 0.25 + 0.5 nMI.
    """
    rare = frequencies(graphs, mating.copies) < rare_frequency - ROUNDING
    chance = jnp.where(rare, 1.0, 0.25 + 0.5 * genome.nmi)

    def cross(key: RandomKey, a: Graph, b: Graph) -> Graph:
        draw, direction = pair_draws(key, len(a))
        differ = a ^ b
        kept = (differ | differ.T) & happens(draw, chance)
        return (a & b) | (kept & permitted_direction(direction, genome))

    keys = jax.random.split(key, len(graphs))
    return jax.vmap(cross)(keys, graphs[mating.first], graphs[mating.second])


@jax.jit
def support_crossover(key: RandomKey, graphs: Graphs, mating: Mating, genome: Genome) -> Graphs:
    """MIGA's. An arc of one parent is kept with chance 0.25 (1 + nMI + support), where support is
    its count among the survivors over the largest count. A coin decides between opposed arcs.
    """
    counts = jnp.where(genome.arcs, arc_counts(graphs, mating.copies), 0).astype(jnp.float64)
    chance = 0.25 * (1 + genome.nmi + counts / jnp.maximum(counts.max(), 1))

    def cross(key: RandomKey, a: Graph, b: Graph) -> Graph:
        arc_key, pair_key = jax.random.split(key)
        kept = (a ^ b) & happens(jax.random.bits(arc_key, a.shape, jnp.uint32) >> 1, chance)
        _, direction = pair_draws(pair_key, len(a))
        return (a & b) | (kept & (direction | ~kept.T))

    keys = jax.random.split(key, len(graphs))
    return jax.vmap(cross)(keys, graphs[mating.first], graphs[mating.second])
