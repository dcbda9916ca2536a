"""Cut points for a column of measurements, and the ranges between them."""

from collections.abc import Hashable, Sequence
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
    counts = np.isfinite(numbers) if weights is None else np.isfinite(numbers) & (weights > 0)
    if len(values := numbers[counts]) == 0 or (low := values.min()) == (high := values.max()):
        return []
    shares = np.arange(1, bins) / bins
    if by_width:
        cuts = np.array([float(f"{cut:.12g}") for cut in low * (1 - shares) + high * shares])
        is_used = np.bincount(np.searchsorted(cuts, values), minlength=bins) > 0
        return cuts[is_used[:-1] & (cuts < high)].tolist()
    own = None if weights is None else weights[counts]
    quantiles = np.quantile(values, shares, method="inverted_cdf", weights=own)
    # A cut at the largest value would leave an empty range: cut just below it instead.
    return np.unique(np.minimum(quantiles, values[values < high].max())).tolist()


def ranges_of(cuts: Sequence[float]) -> list[Hashable]:
    return [f"({low}, {high}]" for low, high in pairwise([-np.inf, *cuts, np.inf])]


def in_ranges(amounts: Amounts, cuts: Sequence[float]) -> Column:
    """Every range is a state, and so is each text."""
    numbers, texts = amounts
    labels = ranges_of(cuts) + (texts.labels if texts else [])
    codes = np.searchsorted(cuts, numbers).astype(smallest_codes(len(labels)))
    codes[np.isnan(numbers)] = -1
    if texts:
        is_text = texts.codes >= 0
        codes[is_text] = texts.codes[is_text].astype(codes.dtype) + len(cuts) + 1
    return Column(codes, labels)
