"""Scores of families from their counts, and of graphs from their families.

Every family score is a multiple of a power of two, the `quantum`, chosen so that float64 adds
them without rounding. Equivalent graphs then tie exactly, on any device and in any batch.
"""

from typing import NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float64, Int32, Int64

from jaxbn_kernels.counts import FamilyCounts
from jaxbn_kernels.types import TRUSTED, Scores


@runtime_checkable
class FamilyScore(Protocol):
    """A score: a pytree of its settings and look-up tables that can be called on counts."""

    def __call__(self, counts: FamilyCounts) -> Float64[Array, "family"]: ...


class PenalisedLikelihood(NamedTuple):
    """sum N_jk ln N_jk - sum N_j ln N_j - price * q * (r - 1). BIC's price is ln(rows) / 2."""

    n_log_n: Int64[Array, "count"]  # in fixed point; a table, as `log` differs between devices
    n_log_n_unit: Float64[Array, ""]
    price: Float64[Array, "node"]
    quantum: Float64[Array, ""]

    def __call__(self, counts: FamilyCounts) -> Float64[Array, "family"]:
        # Each term depends on one set of variables and is rounded alone, so that the terms that
        # cancel between equivalent graphs cancel exactly.
        q, r, price = counts.parent_states, counts.child_states, self.price[counts.child]
        fit = self._sum_n_log_n(counts.cells) - self._sum_n_log_n(counts.configurations)
        penalty = self._round(price * (q * r)) - self._round(price * q)
        overflowed = jnp.where((r > 1) & (price > 0), jnp.inf, 0.0)
        return fit - jnp.where(jnp.isnan(penalty), overflowed, penalty)

    def _sum_n_log_n(self, counts: Int32[Array, "family cell"]) -> Float64[Array, "family"]:
        terms = self.n_log_n.at[counts].get(**TRUSTED)
        return self._round(terms.sum(1).astype(jnp.float64) * self.n_log_n_unit)

    def _round(self, value: Float64[Array, "family"]) -> Float64[Array, "family"]:
        return jnp.rint(value / self.quantum) * self.quantum


@jax.jit
def graph_scores(family_scores: Float64[Array, "pop node"]) -> Scores:
    """Add each graph's families in one fixed order.

    A graph far below the empty one is too large to add exactly; it then rounds alike everywhere.
    """
    terms = family_scores
    while terms.shape[1] > 1:
        left, right = jnp.split(jnp.pad(terms, ((0, 0), (0, terms.shape[1] % 2))), 2, axis=1)
        terms = left + right
    return terms[:, 0]
