"""Mutations. A mutated locus takes one of its other allowed alleles, with equal chance."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jaxbn_kernels.draws import draw_below, node_draws, odds, pair_draws
from jaxbn_kernels.genotypes import Genome
from jaxbn_kernels.types import Graph, Graphs, NodeDraws, RandomKey


@partial(jax.jit, donate_argnames="graphs")
def one_locus_mutation(key: RandomKey, graphs: Graphs, genome: Genome) -> Graphs:
    """DM-GABN's: exactly one uniformly chosen locus of each graph."""
    pick = draw_below(key, jnp.full(len(graphs), 2 * genome.size))
    tails = genome.loci[pick // 2]  # both arcs of the locus
    heads = tails[:, ::-1]
    graph = jnp.arange(len(graphs))[:, None]
    now, allowed = graphs[graph, tails, heads], genome.arcs[tails, heads]
    coin = pick[:, None] % 2 == jnp.arange(2, dtype=jnp.int32)
    new = _other_allele(now, now[:, ::-1], allowed, allowed[:, ::-1], coin)
    return graphs.at[graph, tails, heads].set(new)


def per_locus_mutation(key: RandomKey, graphs: Graphs, genome: Genome) -> Graphs:
    """MIGA's: every locus of every graph with chance 1/L."""
    return _mutate_loci(graphs, node_draws(key, *graphs.shape[:2]), genome)


@jax.jit
@partial(jax.vmap, in_axes=(0, 0, None))
def _mutate_loci(graph: Graph, draws: NodeDraws, genome: Genome) -> Graph:
    draw, direction = pair_draws(draws)
    mutated = genome.is_locus & (draw < odds(1 / genome.size.astype(jnp.float64)))
    new = _other_allele(graph, graph.T, genome.arcs, genome.reversed_arcs, direction)
    return jnp.where(mutated, new, graph)


def _other_allele(
    present: Bool[Array, "*arc"],
    reverse_present: Bool[Array, "*arc"],
    allowed: Bool[Array, "*arc"],
    reverse_allowed: Bool[Array, "*arc"],
    coin: Bool[Array, "*arc"],
) -> Bool[Array, "*arc"]:
    """Whether an arc is there after its locus mutates. Its reverse sees the opposite coin."""
    return allowed & ~present & (coin | ~(reverse_present | reverse_allowed))
