"""Choosing round cut points for a column of measurements, and applying them."""

import math
from collections.abc import Hashable, Iterator, Sequence
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

import numpy as np

from jaxbn.data.columns import Column, Weights, smallest_codes
from jaxbn.data.measurements import times
from jaxbn.data.measurements.detection import Measurements
from jaxbn.data.measurements.numbers import NUMBER, Numbers
from jaxbn.data.ranges import position_of, ranges_of
from jaxbn.data.schema import Cut
from jaxbn.errors import InputError

_READABLE_DIGITS = 4
_ROWS_MOVED = 0.002  # the share that rounding a cut may put into the next range


def cut_points_for(
    measurements: Measurements, weights: Weights | None, bins: int, by_width: bool
) -> list[Cut]:
    """Round cut points for ranges of equal size or width; fewer where a range would be empty."""
    (values, weights), scale = finite_sorted(measurements.numbers, weights), measurements.scale
    if len(values) == 0 or values[0] == values[-1]:
        return []
    if by_width:
        cuts, width = equal_widths(values, bins)
        points = without_empty_ranges(_on_a_round_grid(cuts, width, scale), values)
    else:
        values, rows = cumulative_counts(values, weights)
        points = _rounded(values, rows, _even_shares(rows, bins), scale)
    return [as_cut(point, scale) for point in points]


def finite_sorted(numbers: Numbers, weights: Weights | None) -> tuple[Numbers, Weights | None]:
    """The finite numbers in rising order, with their weights."""
    if weights is None:
        values = np.sort(numbers)
    else:
        values, weights = numbers[order := numbers.argsort()], weights[order]
    finite = slice(values.searchsorted(-np.inf, "right"), values.searchsorted(np.inf))
    return values[finite], None if weights is None else weights[finite]


def cumulative_counts(values: Numbers, weights: Weights | None) -> tuple[Numbers, Numbers]:
    """The distinct ones of the sorted values, and the rows up to and including each."""
    last = np.flatnonzero(np.append(values[1:] > values[:-1], True))
    rows: Any = last + 1 if weights is None else weights.cumsum()[last]
    return values[last], rows


def equal_widths(values: Numbers, bins: int) -> tuple[Numbers, float]:
    """Evenly spaced cut points over the sorted values, and the distance between them."""
    width = values[-1] / bins - values[0] / bins
    cuts = values[0] + width * np.arange(1, bins)
    return np.array([float(f"{cut:.12g}") for cut in cuts]), width


def without_empty_ranges(cuts: Numbers, values: Numbers) -> list[float]:
    has_rows = np.diff(values.searchsorted(cuts, "right"), prepend=0) > 0
    return cuts[has_rows & (cuts < values[-1])].tolist()


def as_cut(point: float, scale: str) -> Cut:
    return point if scale == NUMBER else times.time_text(point, scale)


def roundest_between(value: float, following: float, scale: str) -> float:
    """The roundest cut point that separates two neighbouring values."""
    return next(point for point, _ in _roundings(float(value), scale) if value <= point < following)


def quantile_places(rows: Numbers, bins: int) -> list[int]:
    places = (bins * rows).searchsorted(np.arange(1, bins) * rows[-1])
    # A cut at the largest value would leave an empty range: cut just below it instead.
    return np.unique(places.clip(max=len(rows) - 2)).tolist()


def _even_shares(rows: Numbers, bins: int) -> list[int]:
    """The places of the values to cut after, for ranges of about equal size.

    A value with more rows than one range, as zero often has, gets a range of its own. The other
    values share the remaining ranges.
    """
    if len(rows) <= bins or bins < 2:
        return list(range(len(rows) - 1)) if bins > 1 else []
    if len(places := quantile_places(rows, bins)) == bins - 1:
        return places
    tie = int(np.diff(rows, prepend=0).argmax())
    below, above = rows[:tie], rows[tie + 1 :] - rows[tie]
    if len(below) == 0 or len(above) == 0:
        lower = (bins - 1) * (len(above) == 0)
    elif bins == 2:
        return places
    else:
        lower = min(max(round((bins - 1) * below[-1] / (below[-1] + above[-1])), 1), bins - 2)
    before = [*_even_shares(below, lower), tie - 1] if len(below) else []
    after = [-1, *_even_shares(above, bins - 1 - lower)] if len(above) else []
    return before + [tie + 1 + place for place in after]


def _rounded(values: Numbers, rows: Numbers, places: list[int], scale: str) -> list[float]:
    """Round each cut point as far as leaves the rows divided alike.

    A cut point that would have many digits may move a few rows to the next range.
    """
    points = []
    for place, following in zip(places, [*places[1:], len(values) - 1], strict=False):
        for point, may_move in _roundings(float(values[place]), scale):
            reached = int(values.searchsorted(point, "right")) - 1
            is_near = may_move and rows[reached] - rows[place] <= _ROWS_MOVED * rows[-1]
            if reached == place or (is_near and place < reached < following):
                points.append(point)
                break
    return points


def _roundings(value: float, scale: str) -> Iterator[tuple[float, bool]]:
    """The value rounded up, from coarsest to exact, each with whether it may move a few rows."""
    if scale != NUMBER:
        yield from ((math.ceil(value / step) * float(step), True) for step in times.STEPS)
    elif not value.is_integer() or abs(value) >= 10**_READABLE_DIGITS:
        exact = Decimal(repr(value)).normalize()
        digits = len(exact.as_tuple().digits)
        for kept in range(1, digits) if digits > _READABLE_DIGITS else ():
            yield float(Context(kept, ROUND_CEILING).plus(exact)), kept > _READABLE_DIGITS
    yield value, False


def _on_a_round_grid(cuts: Numbers, width: float, scale: str) -> Numbers:
    """Round the cut points, moving each by at most a hundredth of the width."""
    if scale == NUMBER:
        digits = 2 - math.floor(math.log10(width)) if width > 0 else 300
        return np.array([round(cut, digits) for cut in cuts.tolist()])
    step = next((step for step in times.STEPS if 50 * step <= width), times.STEPS[-1])
    return np.rint(cuts / step) * step


def in_ranges(name: Hashable, measurements: Measurements, cuts: Sequence[Cut]) -> Column:
    """Encode the measurements, with a state for each range and for each text among them."""
    numbers, texts = measurements.numbers, measurements.texts
    labels = ranges_of(cuts) + (texts.labels if texts else [])
    codes = -np.isnan(numbers).astype(smallest_codes(len(labels)))
    for cut in cuts:  # for a few cuts, many times quicker than a search
        position, scale = position_of(cut)
        if scale != measurements.scale and codes.max() >= 0:
            raise InputError(
                f"the cut point {cut} of {name!r} is not a {measurements.scale}, but the column's "
                "values are; correct it in the option `bins`"
            )
        codes += numbers > position
    if texts:
        is_text = texts.codes >= 0
        codes[is_text] = texts.codes[is_text].astype(codes.dtype) + len(cuts) + 1
    return Column(codes, labels)
