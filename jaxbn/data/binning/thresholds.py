"""Moving a cut point to a threshold at which another column clearly changes.

If a range straddled the threshold, its effects would stay dependent within that range, and would be
joined by false arcs.
"""

import math
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Bool, Float64, Real

from jaxbn.data.binning.cut_points import as_cut, roundest_between
from jaxbn.data.columns import Columns, Weights, sample_columns, sample_rows
from jaxbn.data.measurements.detection import Measurements
from jaxbn.data.measurements.numbers import Numbers
from jaxbn.data.ranges import position_of
from jaxbn.data.schema import Cut

# Up to each place along a column: the weight of all rows, and then that of each state's rows.
Totals: TypeAlias = Real[np.ndarray, "*place part"]

_PLACES = 128  # candidate positions, on the sample of rows
_BEYOND_CHANCE = 14.0  # nats
_WORTHWHILE = 0.15  # share of the ranges' information; along a steady trend a move gains less
_LEAST_SHARE = 0.02  # of the rows, in a range
_MOST_LABELS = 4


class Thresholds:
    """Looks for thresholds in how the columns with few labels depend on a measurement."""

    def __init__(self, columns: Columns, weights: Weights | None) -> None:
        few = {name: own for name, own in columns.items() if 1 < len(own.labels) <= _MOST_LABELS}
        self._columns, self._weights = sample_columns(few).values(), weights

    @cached_property
    def _states(self) -> list[tuple[np.ndarray, int]]:
        """The column and code of each state to test. One of a binary column's two is enough."""
        states = ((own, range(len(own.labels) == 2, len(own.labels))) for own in self._columns)
        return [(own.codes, state) for own, some in states for state in some]

    def _flags(self, rows: Any, which: slice) -> Bool[np.ndarray, "row part"]:
        flags = [codes[rows] == state for codes, state in self._states[which]]
        return np.stack([np.ones_like(flags[0]), *flags], 1)

    @cached_property
    def _sample(self) -> tuple[Any, Bool[np.ndarray, "row part"]]:
        rows = sample_rows(len(self._states[0][0]))
        return rows, self._flags(rows, slice(None))

    def moved(self, measurements: Measurements, cuts: list[Cut]) -> list[Cut]:
        if not self._columns or not cuts:
            return cuts
        numbers, cuts, every = measurements.numbers, list(cuts), slice(None)
        points = np.array([position_of(cut)[0] for cut in cuts])
        values, totals = self._totals(numbers, *self._sample)
        # A value that fills a range by itself keeps it.
        is_single = np.diff(values.searchsorted([-np.inf, *points, np.inf], "right")) <= 1
        movable = set(np.flatnonzero(~is_single[1:] & ~is_single[:-1]).tolist())
        while movable:
            moves = {
                cut: _best_move(values, totals, points, cut, _PLACES) for cut in sorted(movable)
            }
            gain, state, _ = moves[cut := max(moves, key=lambda cut: moves[cut][0])]
            if gain < _BEYOND_CHANCE + math.log(len(self._states)):
                break
            movable.remove(cut)
            fine, own = self._totals(numbers, every, self._flags(every, slice(state, state + 1)))
            gain, _, place = _best_move(fine, own, points, cut, len(fine))
            if gain > 0:
                points[cut] = roundest_between(fine[place - 1], fine[place], measurements.scale)
                cuts[cut] = as_cut(float(points[cut]), measurements.scale)
        return cuts

    def _totals(
        self, numbers: Numbers, rows: Any, flags: Bool[np.ndarray, "row part"]
    ) -> tuple[Numbers, Totals]:
        """The distinct values in these rows, and the totals before each and after the last."""
        order = np.flatnonzero(np.isfinite(numbers := numbers[rows]))
        numbers = numbers[order := order[numbers[order].argsort()]]
        starts = np.flatnonzero(np.diff(numbers, prepend=-np.inf))
        kind = np.int32 if self._weights is None else np.float64
        totals = np.zeros((len(order) + 1, flags.shape[1]), kind)
        totals[1:] = flags[order]
        if self._weights is not None:
            totals[1:] *= self._weights[rows][order, None]
        return numbers[starts], totals.cumsum(0, kind, totals)[np.append(starts, len(order))]


def _best_move(
    values: Numbers, totals: Totals, points: Numbers, cut: int, most_places: int
) -> tuple[float, int, int]:
    """The best place for one cut between its neighbours.

    Returns the gain in log-likelihood, the state that gains, and the number of values below.
    """
    bounds = values.searchsorted([-np.inf, *points, np.inf], "right")
    low, high = totals[bounds[cut]], totals[bounds[cut + 2]]
    places = np.arange(bounds[cut] + 1, bounds[cut + 2])
    # Other measurements are related to this one too, so no range may swallow the rest.
    shares = np.array([totals[places, 0] - low[0], high[0] - totals[places, 0]]) / totals[-1, 0]
    places = places[(shares.min(0) >= _LEAST_SHARE) & (shares.max(0) <= 2 / (len(points) + 1))]
    if len(places := places[:: 1 + len(places) // most_places]) == 0:
        return 0.0, 0, 0
    fits = _log_likelihood(np.diff(totals[bounds], axis=0))
    gains = _log_likelihood(totals[places] - low) + _log_likelihood(high - totals[places])
    gains -= fits[cut : cut + 2].sum(0)
    is_worthwhile = gains > _WORTHWHILE * (fits.sum(0) - _log_likelihood(totals[-1]))
    gains *= is_worthwhile & (2 * gains.sum(1, keepdims=True) > gains)  # or other states lose it
    place, state = np.unravel_index(gains.argmax(), gains.shape)
    return float(gains[place, state]), int(state), int(places[place])


def _log_likelihood(totals: Totals) -> Float64[np.ndarray, "*place state"]:
    rows, hits = totals[..., :1], totals[..., 1:]
    terms = [n * np.log(n.clip(min=1e-300)) for n in (hits, (rows - hits).clip(min=0), rows)]
    return terms[0] + terms[1] - terms[2]
