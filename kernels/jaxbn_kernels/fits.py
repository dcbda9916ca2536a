"""The fits that are not a penalised log-likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Float64, Int32

from jaxbn_kernels.counts import FamilyCounts
from jaxbn_kernels.scores import SetFit, rounded
from jaxbn_kernels.types import TRUSTED, Quantum
from jaxbn_kernels.worklist import for_chunks, is_filler, worklists

Index: TypeAlias = Int32[Array, "item"]
Terms: TypeAlias = Float64[Array, "item _part"]

_CELLS_AT_ONCE = 128
_FEW = 8  # above this count, Stirling's series is exact to 1e-11
_MIXTURE_STEP = 2.0**-16  # far coarser than the devices' differences in `log`


class DirichletFit(NamedTuple):
    """The evidence under a prior of `per_cell` rows in each cell and `spread` rows over them all.

    K2 has one row in each cell. BDeu spreads rows over all cells, and BDs over the cells of the
    parent configurations that occur.
    """

    per_cell: Float64[Array, ""]
    spread: Float64[Array, ""]
    only_seen: Bool[Array, ""]

    def __call__(self, counts: FamilyCounts, quantum: Quantum) -> Float64[Array, "family"]:
        seen = (counts.configurations > 0).sum(1).astype(jnp.float64)
        r, q = counts.child_states, jnp.where(self.only_seen, seen, counts.parent_states)
        in_cell = jnp.maximum(self.per_cell + self.spread / (q * r), 1e-300)
        in_row = jnp.maximum(self.per_cell * r + self.spread / q, 1e-300)

        priors = jnp.stack([in_cell, in_row], axis=1)
        log_gammas = lax.lgamma(priors)

        def evidence(family: Index, state: Index, n: Terms) -> Terms:
            at = family, (state < 0).astype(jnp.int32), None
            return _rising_and_left_out(priors[at], log_gammas[at], n)[0]

        return _cells_less_rows(counts, evidence, 1, quantum)[:, 0]


class MixtureFit(NamedTuple):
    """ln sum_m weight_m exp(E_m + relief * max(0, L_m - E_m - allowance)), over Dirichlet priors m.

    E is the evidence and L the leave-one-out log-likelihood, so L - E is what the evidence charges
    for learning the family's table.
    """

    priors: Float64[Array, "entry part"]  # for each node: the sum over its states, then each state
    log_gammas: Float64[Array, "entry part"]  # of the priors
    first_state: Int32[Array, "node"]
    log_weights: Float64[Array, "part"]
    allowance: Float64[Array, ""]
    relief: Float64[Array, ""]

    def __call__(self, counts: FamilyCounts, quantum: Quantum) -> Float64[Array, "family"]:
        def both(family: Index, state: Index, n: Terms) -> Terms:
            entry = self.first_state[counts.child[family]] + state
            return jnp.hstack(_rising_and_left_out(self.priors[entry], self.log_gammas[entry], n))

        sums = _cells_less_rows(counts, both, 2 * len(self.log_weights), quantum)
        evidence, left_out = jnp.split(sums, 2, axis=1)
        parts = evidence + self.relief * jnp.maximum(left_out - evidence - self.allowance, 0)
        total = jax.nn.logsumexp(parts + self.log_weights, axis=1)
        return rounded(total, jnp.maximum(quantum, _MIXTURE_STEP))


class FactorisedFit(NamedTuple):
    """fNML: the log-likelihood less sum regret(r, N_j)."""

    likelihood: SetFit
    regrets: Float64[Array, "kind count"]  # for each number of states
    kind: Int32[Array, "node"]

    def __call__(self, counts: FamilyCounts, quantum: Quantum) -> Float64[Array, "family"]:
        regrets = self.regrets[self.kind[counts.child, None], counts.configurations]
        return self.likelihood(counts, quantum) - regrets.sum(1)


@jax.tree_util.register_static
@dataclass(frozen=True)
class FunctionFit:
    """A user's function of the counts. NaN counts as the lowest score."""

    function: Callable[[FamilyCounts], Float[Array, "family"]]

    def __call__(self, counts: FamilyCounts, quantum: Quantum) -> Float64[Array, "family"]:
        values = jnp.asarray(self.function(counts), jnp.float64)
        values = jnp.where(values < jnp.inf, rounded(values, quantum), -jnp.inf)
        return jnp.where(counts.cells.any(1), values, 0.0)  # the padding nodes have no rows


def _cells_less_rows(
    counts: FamilyCounts, term: Callable[[Index, Index, Terms], Terms], parts: int, quantum: Quantum
) -> Float64[Array, "family part"]:
    """sum term(family, k, N_jk) - sum term(family, -1, N_j).

    Only counts above zero are visited. Terms are rounded, so their order makes no difference.
    """
    families, size = counts.cells.shape
    both = jnp.concatenate([counts.cells, counts.configurations], axis=1).ravel()

    def add_terms(chunk: Index, totals: Array) -> Array:
        family, place = lax.div(chunk, jnp.int32(2 * size)), lax.rem(chunk, jnp.int32(2 * size))
        state = counts.cell_states.at[family, place].get(mode="fill", fill_value=-1)
        terms = term(family, state, both[chunk, None].astype(jnp.float64))
        sign = jnp.where(is_filler(chunk), 0.0, jnp.where(state < 0, -1.0, 1.0))
        return totals.at[family].add(sign[:, None] * rounded(terms, quantum), **TRUSTED)

    (work,) = worklists((both > 0)[None])
    at_once = max(_CELLS_AT_ONCE, len(both) // 256)
    return for_chunks(work, at_once, add_terms, jnp.zeros((families, parts), jnp.float64))


def _rising_and_left_out(a: Terms, log_gamma: Terms, n: Terms) -> tuple[Terms, Terms]:
    """ln Gamma(a + n) - ln Gamma(a), and n ln(a + n - 1), in a third of `lgamma`'s time."""
    last = a + (n - 1)
    log_last, w = jnp.log(last), 1 / (last * last)
    series = (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w / 1680))) / last
    stirling = (last + 0.5) * log_last - last + (series + math.log(2 * math.pi) / 2 - log_gamma)
    product = a
    for step in range(1, _FEW):
        product *= jnp.where(step < n, a + step, 1.0)
    return jnp.where(n > _FEW, stirling, jnp.log(product)), n * log_last
