"""Random keys, and random draws that treat both ends of a pair of nodes alike."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float64, Int32, UInt32

from jaxbn_kernels.types import Count, Graph, RandomKey


@jax.jit
def key_of(seed: Count) -> RandomKey:
    # Philox fuses with the arithmetic around it; JAX's default generator is several times slower.
    return jax.random.key(seed, impl="philox4x32")


@partial(jax.jit, static_argnames="count")
def keys_for(key: RandomKey, step: Count, count: int) -> tuple[RandomKey, ...]:
    """`count` keys for one step, as a tuple: slicing a key array outside `jit` is slow."""
    return tuple(jax.random.split(jax.random.fold_in(key, step), count))


def pair_draws(key: RandomKey, nodes: int) -> tuple[UInt32[Array, "node node"], Graph]:
    """For each pair, 31 bits for `happens`, the same at [u, v] and [v, u], and a fair direction."""
    v = jnp.arange(nodes, dtype=jnp.uint32)
    u = v[:, None]
    pair = jnp.minimum(u, v) * nodes + jnp.maximum(u, v)
    bits = jax.vmap(jax.vmap(lambda i: jax.random.key_data(jax.random.fold_in(key, i))[0]))(pair)
    return bits >> 1, ((bits & 1) == 1) ^ (u < v)


def happens(
    draw: UInt32[Array, "*shape"], chance: Float64[Array, "*#shape"]
) -> Bool[Array, "*shape"]:
    """Compare 31 random bits with a chance, in integers: no device rounds that differently."""
    return draw < (chance * 2.0**31).astype(jnp.uint32)


def draw_below(key: RandomKey, limits: Int32[Array, "*shape"]) -> Int32[Array, "*shape"]:
    """Uniform integers in [0, limit), or 0 for limit 0. Compiles in a third of `randint`'s time."""
    fraction = jax.random.uniform(key, limits.shape, jnp.float64)
    return (fraction * limits.astype(jnp.float64)).astype(jnp.int32)
