"""Where to cut a column of measurements."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np

from jaxbn.data import times
from jaxbn.data.amounts import NUMBER, Amounts
from jaxbn.data.columns import Weights
from jaxbn.data.numbers import Numbers
from jaxbn.data.schema import Cut

_READABLE_DIGITS = 4
_ROWS_MOVED = 0.002  # the share that rounding a cut may put into the next range


def cut_points_for(
    amounts: Amounts, weights: Weights | None, bins: int, by_width: bool, as_is: bool = False
) -> list[Cut]:
    """For ranges of equal size or equal width. There are fewer where a range would be empty.

    With `as_is`, quantiles are neither moved for ties nor rounded.
    """
    if weights is None:
        values = np.sort(amounts.numbers)
    else:
        values, weights = amounts.numbers[order := amounts.numbers.argsort()], weights[order]
    finite = slice(values.searchsorted(-np.inf, "right"), values.searchsorted(np.inf))
    if len(values := values[finite]) == 0 or (low := values[0]) == (high := values[-1]):
        return []
    if by_width:
        width = high / bins - low / bins
        cuts = np.array([float(f"{cut:.12g}") for cut in low + width * np.arange(1, bins)])
        cuts = cuts if as_is else _on_a_round_grid(cuts, width, amounts.scale)
        has_rows = np.diff(values.searchsorted(cuts, "right"), prepend=0) > 0
        points = cuts[has_rows & (cuts < high)].tolist()
    else:
        # Each distinct value, and the rows up to and with it.
        last = np.flatnonzero(np.append(values[1:] > values[:-1], True))
        values, rows = values[last], last + 1 if weights is None else weights[finite].cumsum()[last]
        places = _quantiles(rows, bins) if as_is else _even_shares(rows, bins)
        points = values[places].tolist() if as_is else _rounded(values, rows, places, amounts.scale)
    return [as_cut(point, amounts.scale) for point in points]


def as_cut(point: float, scale: str) -> Cut:
    return point if scale == NUMBER else times.time_text(point, scale)


def plainest_between(value: float, following: float, scale: str) -> float:
    """A cut that has the one value below it and the other above."""
    return next(point for point, _ in _plainer(float(value), scale) if value <= point < following)


def _quantiles(rows: Numbers, bins: int) -> list[int]:
    places = (bins * rows).searchsorted(np.arange(1, bins) * rows[-1])
    # A cut at the largest value would leave an empty range: cut just below it instead.
    return np.unique(places.clip(max=len(rows) - 2)).tolist()


def _even_shares(rows: Numbers, bins: int) -> list[int]:
    """The places of the values to cut after.

    A value that would swallow a range, as zero often does, is one range. The rest share the others.
    """
    if len(rows) <= bins or bins < 2:
        return list(range(len(rows) - 1)) if bins > 1 else []
    if len(places := _quantiles(rows, bins)) == bins - 1:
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
    """Each cut as the plainest number that divides the rows alike, or nearly so if it were long."""
    points = []
    for place, following in zip(places, [*places[1:], len(values) - 1], strict=False):
        for point, may_move in _plainer(float(values[place]), scale):
            reached = int(values.searchsorted(point, "right")) - 1
            is_near = may_move and rows[reached] - rows[place] <= _ROWS_MOVED * rows[-1]
            if reached == place or (is_near and place < reached < following):
                points.append(point)
                break
    return points


def _plainer(value: float, scale: str) -> Iterator[tuple[float, bool]]:
    """The value rounded up, most coarsely at first and not at all in the end."""
    if scale != NUMBER:
        yield from ((math.ceil(value / step) * float(step), True) for step in times.STEPS)
    elif not value.is_integer() or abs(value) >= 10**_READABLE_DIGITS:
        exact = Decimal(repr(value)).normalize()
        digits = len(exact.as_tuple().digits)
        for kept in range(1, digits) if digits > _READABLE_DIGITS else ():
            yield float(Context(kept, ROUND_CEILING).plus(exact)), kept > _READABLE_DIGITS
    yield value, False


def _on_a_round_grid(cuts: Numbers, width: float, scale: str) -> Numbers:
    """Each moves by at most a hundredth of the width."""
    if scale == NUMBER:
        digits = 2 - math.floor(math.log10(width)) if width > 0 else 300
        return np.array([round(cut, digits) for cut in cuts.tolist()])
    step = next((step for step in times.STEPS if 50 * step <= width), times.STEPS[-1])
    return np.rint(cuts / step) * step
