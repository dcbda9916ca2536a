"""A node's probabilities from its counts."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float64, Real

from jaxbn.errors import check_number

# A row for each configuration of the parents, the last parent varying fastest.
Probabilities: TypeAlias = Float64[np.ndarray, "configuration state"]
Counts: TypeAlias = Real[np.ndarray, "*parent state"]  # a parent that is summed out has length 1
Parents: TypeAlias = tuple[int, ...]  # their axes

# The rows that a prior may be worth in each configuration. The least suits a deterministic node.
_PRIOR_ROWS = 2.0 ** np.array([-5, *range(-2, 11)])[:, None, None]
_TYPICAL_SHARES = np.array([0, 0.5, 1])[:, None]  # of the prior; the rest is fewer parents'
_FEW_ROWS = 2.0  # a configuration with so many counts half toward the typical one
# Each pair of rows enters the leave-one-out likelihood twice, so it weighs as its root.
_TEMPERATURE = 2.0
_ROWS_UNTILTED = 4.0  # so that a handful of rows does not bend a prior
_MOST_PARENTS_AVERAGED, _MOST_CELLS_AVERAGED, _MOST_CELLS_LEFT_OUT = 6, 2**18, 2000


def smoothed(
    counts: Real[np.ndarray, "configuration state"],
    parent_states: Sequence[int],
    prior_rows: float | None,
) -> Probabilities:
    """Toward what fewer parents say, or under a prior of so many rows spread evenly."""
    if prior_rows is None and counts.any():
        family = _BackOff(counts.reshape(*parent_states, -1))
        return family.given(tuple(range(len(parent_states)))).probabilities.reshape(counts.shape)
    check_number("prior_rows", prior_rows := prior_rows or 0, 0, 10**12)
    rows = counts + prior_rows / counts.size
    rows[rows.sum(1) == 0] = 1
    return rows / rows.sum(1, keepdims=True)


class _Estimate(NamedTuple):
    probabilities: Float64[np.ndarray, "*parent state"]
    left_out: Float64[np.ndarray, "cell"]  # of a row in each judging cell, from the other rows


class _BackOff:
    """P(x | u) = (N(x, u) + a prior(x | u)) / (N(u) + a).

    The prior mixes the mean of the tables that have one parent less, smoothed in the same way, with
    the frequencies of a typical configuration. How well each row is predicted from the others
    chooses the mixture and its weight a.
    """

    def __init__(self, counts: Counts) -> None:
        self._counts, self._known = counts, dict[Parents, _Estimate]()
        cells = np.flatnonzero(counts)
        self._weights = counts.ravel()[cells]
        if len(cells) > _MOST_CELLS_LEFT_OUT:  # evenly spaced rows then stand for all
            ends, step = self._weights.cumsum(), self._weights.sum() / _MOST_CELLS_LEFT_OUT
            cells = cells[ends.searchsorted(step * (np.arange(_MOST_CELLS_LEFT_OUT) + 0.5))]
            self._weights = np.full(len(cells), step)
        self._cells = np.unravel_index(cells, counts.shape)
        self._one_row = counts[self._cells].clip(max=1)  # less, under sampling weights

    def given(self, parents: Parents) -> _Estimate:
        if parents not in self._known:
            others = tuple(axis for axis in range(self._counts.ndim - 1) if axis not in parents)
            counts = self._counts.sum(others, keepdims=True)
            self._known[parents] = (
                self._smoothed(counts, parents) if parents else self._alone(counts)
            )
        return self._known[parents]

    def _at_cells(self, values: Counts) -> Float64[np.ndarray, "cell"]:
        return np.broadcast_to(values, self._counts.shape)[self._cells]

    def _alone(self, counts: Counts) -> _Estimate:
        """With the best of 1, 2, 4, ... rows spread evenly, up to one for each state."""
        states, total = counts.size, counts.sum()
        rows = 2.0 ** np.arange(states.bit_length())[:, None]
        others = self._at_cells(counts) - self._one_row
        left_out = (others + rows / states) / (total - self._one_row + rows)
        best = (np.log(left_out) @ self._weights).round(6).argmax()
        return _Estimate((counts + rows[best] / states) / (total + rows[best]), left_out[best])

    def _smoothed(self, counts: Counts, parents: Parents) -> _Estimate:
        totals = counts.sum(-1, keepdims=True)
        cell, total = self._at_cells(counts), self._at_cells(totals)
        fewer, typical = self._fewer(parents, counts), self._typical(counts, totals, cell, total)

        def left_out(rows: np.ndarray, share: np.ndarray) -> np.ndarray:
            prior = fewer.left_out + share * (typical.left_out - fewer.left_out)
            return (cell - self._one_row + rows * prior) / (total - self._one_row + rows)

        fits = np.log(left_out(_PRIOR_ROWS, _TYPICAL_SHARES)) @ self._weights
        belief = _belief(fits)
        rows = np.exp(np.average(np.log(_PRIOR_ROWS.ravel()), weights=belief.sum(1)))
        share = np.average(_TYPICAL_SHARES.ravel(), weights=belief.sum(0))
        prior = (1 - share) * fewer.probabilities + share * typical.probabilities
        probabilities = counts + rows * _unbiased(prior, counts, rows / (totals + rows))
        probabilities /= totals + rows
        return _Estimate(probabilities, left_out(rows, share))

    def _fewer(self, parents: Parents, counts: Counts) -> _Estimate:
        """Half of the mean goes by how well each table predicts, and half evenly.

        Of a large table, only the parent with the most states is left out.
        """
        is_small = len(parents) <= _MOST_PARENTS_AVERAGED and counts.size <= _MOST_CELLS_AVERAGED
        gone = parents if is_small else [max(parents, key=counts.shape.__getitem__)]
        tables = [self.given(tuple(axis for axis in parents if axis != one)) for one in gone]
        fits = np.array([np.log(table.left_out) @ self._weights for table in tables])
        belief = _belief(fits)
        shares = (belief / belief.sum() + 1 / len(gone)) / 2
        means: Any = (sum(map(operator.mul, shares, parts)) for parts in zip(*tables, strict=True))
        return _Estimate(*means)

    def _typical(self, counts: Counts, totals: Counts, cell: Counts, total: Counts) -> _Estimate:
        """The mean of the configurations' frequencies, whether they are common or rare."""
        states = counts.shape[-1]
        sums = (1 / (totals.ravel() + _FEW_ROWS)) @ counts.reshape(-1, states) + _FEW_ROWS / states

        def change(own: Counts) -> Counts:
            fewer_rows = (own - self._one_row) / (total - self._one_row + _FEW_ROWS)
            return fewer_rows - own / (total + _FEW_ROWS)

        left_out = (sums[self._cells[-1]] + change(cell)) / (sums.sum() + change(total))
        return _Estimate(sums / sums.sum(), left_out)


def _belief(fits: Float64[np.ndarray, "*choice"]) -> Float64[np.ndarray, "*choice"]:
    return np.exp((fits - fits.max()) / _TEMPERATURE)


def _unbiased(prior: Counts, counts: Counts, pull: Counts) -> Counts:
    """Tilted, so that it gives each state as many rows as it takes away.

    `pull` is the share of each configuration's rows that the prior deals out anew.
    """
    parents = tuple(range(counts.ndim - 1))
    taken = (pull * counts).sum(parents)
    given = (pull * counts.sum(-1, keepdims=True) * prior).sum(parents)
    tilted = prior * ((taken + _ROWS_UNTILTED) / (given + _ROWS_UNTILTED))
    return tilted / tilted.sum(-1, keepdims=True)
