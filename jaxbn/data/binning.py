"""Cut points for a column of measurements, and the ranges between them."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
from jaxtyping import Int64

from jaxbn.data.amounts import Amounts
from jaxbn.data.columns import Column, smallest_codes
from jaxbn.data.numbers import Numbers

Weights = Int64[np.ndarray, "row"]


def cut_points_for(
    numbers: Numbers, weights: Weights | None, bins: int, by_width: bool
) -> list[float]:
    """For ranges of equal size or equal width. There are fewer where a range would be empty."""
    if weights is None:
        values = np.sort(numbers)
    else:
        order = np.flatnonzero(weights)[numbers[weights > 0].argsort()]
        values, weights = numbers[order], weights[order]
    finite = slice(values.searchsorted(-np.inf, "right"), values.searchsorted(np.inf))
    if len(values := values[finite]) == 0 or (low := values[0]) == (high := values[-1]):
        return []
    steps = np.arange(1, bins)
    if by_width:
        cuts = np.array([float(f"{cut:.12g}") for cut in low + (high / bins - low / bins) * steps])
        has_rows = np.diff(values.searchsorted(cuts, "right"), prepend=0) > 0
        return cuts[has_rows & (cuts < high)].tolist()
    if weights is None:
        places = (steps * len(values) - 1) // bins
    else:
        places = (bins * weights[finite].cumsum()).searchsorted(steps * weights[finite].sum())
    # A cut at the largest value would leave an empty range: cut just below it instead.
    return np.unique(values[places.clip(max=values.searchsorted(high) - 1)]).tolist()


def ranges_of(cuts: Sequence[float]) -> list[Hashable]:
    return [range_label(low, high) for low, high in pairwise([-np.inf, *cuts, np.inf])]


def range_label(low: float | str, high: float | str) -> str:
    return f"({float(low)}, {float(high)}]"


def range_ends(label: object) -> tuple[float, float] | None:
    """None if the label is not one that `range_label` gives."""
    with suppress(ValueError):
        low, high = map(float, str(label)[1:-1].split(","))
        return (low, high) if range_label(low, high) == label else None
    return None


def cut_points_of(labels: Sequence[Hashable]) -> list[float]:
    """Of a column that was cut into ranges, and none for any other."""
    ends = {end for label in labels for end in range_ends(label) or ()}
    return sorted(ends - {-np.inf, np.inf})


def in_ranges(amounts: Amounts, cuts: Sequence[float]) -> Column:
    """Every range is a state, and so is each text."""
    numbers, texts = amounts
    labels = ranges_of(cuts) + (texts.labels if texts else [])
    codes = -np.isnan(numbers).astype(smallest_codes(len(labels)))
    for cut in cuts:  # for a few cuts, many times quicker than a search
        codes += numbers > cut
    if texts:
        is_text = texts.codes >= 0
        codes[is_text] = texts.codes[is_text].astype(codes.dtype) + len(cuts) + 1
    return Column(codes, labels)
