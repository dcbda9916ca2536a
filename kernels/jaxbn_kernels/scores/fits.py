"""The fits that are not a penalised log-likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Float64, Int32

from jaxbn_kernels._runtime.worklist import for_chunks, is_filler, worklists
from jaxbn_kernels.scores.counts import FamilyCounts
from jaxbn_kernels.scores.family_score import SetFit, rounded
from jaxbn_kernels.types import TRUSTED, Quantum, Rate, WeightUnit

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
    weight_unit: WeightUnit

    def __call__(self, counts: FamilyCounts, quantum: Quantum) -> Float64[Array, "family"]:
        seen = (counts.configurations > 0).sum(1).astype(jnp.float64)
        r, q = counts.child_states, jnp.where(self.only_seen, seen, counts.parent_states)
        in_cell = jnp.maximum(self.per_cell + self.spread / (q * r), 1e-300)
        in_row = jnp.maximum(self.per_cell * r + self.spread / q, 1e-300)

        priors = jnp.stack([in_cell, in_row], axis=1)
        log_gammas = lax.lgamma(priors)

        def evidence(family: Index, state: Index, n: Terms) -> Terms:
            at = family, (state < 0).astype(jnp.int32), None
            return _rising_and_left_out(priors[at], log_gammas[at], n, self.weight_unit)[0]

        return _cells_less_rows(counts, evidence, 1, quantum)[:, 0]


class MixtureFit(NamedTuple):
    """ln sum_m weight_m exp(E_m + relief * max(0, L_m - E_m - allowance)), over Dirichlet priors m.

    E is the evidence and L the leave-one-out log-likelihood, so L - E is what the evidence charges
    for learning the family's table. One more part of the sum, the same for all of a child's
    families, says that the parents make no difference.
    """

    priors: Float64[Array, "entry part"]  # for each node: the sum over its states, then each state
    log_gammas: Float64[Array, "entry part"]  # of the priors
    first_state: Int32[Array, "node"]
    log_weights: Float64[Array, "part"]
    unrelated: Float64[Array, "node"]  # the last part, with the logarithm of its weight
    allowance: Float64[Array, ""]
    relief: Float64[Array, ""]
    weight_unit: WeightUnit
    heaviest: Float64[Array, ""]  # what L leaves out: counts do not say which rows made them
    cell_price: Float64[Array, ""]  # under sampling weights, for each further cell that has rows

    def __call__(self, counts: FamilyCounts, quantum: Quantum) -> Float64[Array, "family"]:
        def both(family: Index, state: Index, n: Terms) -> Terms:
            entry = self.first_state[counts.child[family]] + state
            prior = self.priors[entry], self.log_gammas[entry]
            return jnp.hstack(_rising_and_left_out(*prior, n, self.weight_unit, self.heaviest))

        sums = _cells_less_rows(counts, both, 2 * len(self.log_weights), quantum)
        evidence, left_out = jnp.split(sums, 2, axis=1)
        parts = evidence + self.relief * jnp.maximum(left_out - evidence - self.allowance, 0)
        if self.weight_unit is not None:
            cells = (counts.cells > 0).sum(1).astype(jnp.float64) - counts.child_states
            parts -= self.cell_price * jnp.maximum(cells, 0)[:, None]
        parts = jnp.hstack([parts + self.log_weights, self.unrelated[counts.child, None]])
        total = jax.nn.logsumexp(parts, axis=1)
        return rounded(total, jnp.maximum(quantum, _MIXTURE_STEP))


class FactorisedFit(NamedTuple):
    """fNML: the log-likelihood less sum regret(r, N_j)."""

    likelihood: SetFit
    regrets: Float64[Array, "kind count"]  # for each number of states
    kind: Int32[Array, "node"]
    weight_unit: WeightUnit

    def __call__(self, counts: FamilyCounts, quantum: Quantum) -> Float64[Array, "family"]:
        kind, rows = self.kind[counts.child, None], counts.configurations
        if self.weight_unit is None:
            regrets = self.regrets[kind, rows]
        else:  # a line between the two nearest whole numbers of rows
            rows, part = jnp.divmod(_in_rows(rows, self.weight_unit), 1.0)
            low, high = (self.regrets[kind, rows.astype(jnp.int32) + step] for step in (0, 1))
            regrets = rounded(low + part * (high - low), quantum)
        return self.likelihood(counts, quantum) - regrets.sum(1)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Function:
    call: Callable[[FamilyCounts], Float[Array, "family"]]


class FunctionFit(NamedTuple):
    """A user's function of the counts. NaN counts as the lowest score."""

    function: Function
    weight_unit: WeightUnit

    def __call__(self, counts: FamilyCounts, quantum: Quantum) -> Float64[Array, "family"]:
        if (unit := self.weight_unit) is not None:
            cells, rows = _in_rows(counts.cells, unit), _in_rows(counts.configurations, unit)
            counts = counts._replace(cells=cells, configurations=rows)
        values = jnp.asarray(self.function.call(counts), jnp.float64)
        values = jnp.where(values < jnp.inf, rounded(values, quantum), -jnp.inf)
        return jnp.where(counts.cells.any(1), values, 0.0)  # the padding nodes have no rows


def _in_rows(counts: Int32[Array, "*shape"], unit: Float64[Array, ""]) -> Float64[Array, "*shape"]:
    return counts.astype(jnp.float64) * unit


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


def _rising_and_left_out(
    a: Terms, log_gamma: Terms, n: Terms, unit: WeightUnit, heaviest: Rate = 1.0
) -> tuple[Terms, Terms]:
    """ln Gamma(a + n) - ln Gamma(a), and n ln(a + n - 1), in a third of `lgamma`'s time."""
    if unit is None:
        last, product = a + (n - 1), a
        for step in range(1, _FEW):
            product *= jnp.where(step < n, a + step, 1.0)
        log_last = jnp.log(last)
        stirling = _log_factorial(last, log_last, log_gamma)
        return jnp.where(n > _FEW, stirling, jnp.log(product)), n * log_last
    # Gamma(x + 9) = Gamma(x) x (x + 1) ... (x + 8) takes any x to where the series holds.
    n = n * unit
    last, product = a + n + _FEW, a + n
    for step in range(1, _FEW + 1):
        product *= a + n + step
    rising = _log_factorial(last, jnp.log(last), log_gamma) - jnp.log(product)
    return rising, n * jnp.log(a + jnp.maximum(n - heaviest, 0))


def _log_factorial(x: Terms, log_x: Terms, less: Terms) -> Terms:
    w = 1 / (x * x)
    series = (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w / 1680))) / x
    return (x + 0.5) * log_x - x + (series + math.log(2 * math.pi) / 2 - less)
