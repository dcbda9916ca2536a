"""Mutual information and G-tests of all pairs of variables.

Both follow from `gain[u, v]`, the log-likelihood that v gains from having u as its only parent.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaincc
from jaxtyping import Array, Float64, Int32

from jaxbn_kernels.types import PairValues


class Association(NamedTuple):
    """Symmetric matrices with an empty diagonal."""

    mi: PairValues  # in nats
    nmi: PairValues  # MI over the largest MI of either end, whichever gives more; 0/0 = 0
    degrees_of_freedom: PairValues  # (r_u - 1)(r_v - 1)
    p_value: PairValues  # of G = 2 * rows * MI against chi-square; 1 without freedom


@jax.jit
def associate(
    gain: PairValues, states: Int32[Array, "node"], rows: Float64[Array, "node"]
) -> Association:
    """`rows[v]` counts for child v. Of a pair's two gains the larger is used, so one may be 0."""
    mi = gain / jnp.maximum(rows, 1)
    mi, gain = jnp.maximum(mi, mi.T), jnp.maximum(gain, gain.T)
    strongest = mi.max(1)
    scale = jnp.minimum(strongest[:, None], strongest)
    nmi = jnp.where(mi > 0, mi / scale, 0.0)
    free = (states - 1).astype(jnp.float64)
    freedom = jnp.where(jnp.eye(len(states), dtype=bool), 0.0, free[:, None] * free)
    p_value = jnp.where(freedom > 0, gammaincc(jnp.maximum(freedom, 1) / 2, gain), 1.0)
    return Association(mi, nmi, freedom, p_value)
