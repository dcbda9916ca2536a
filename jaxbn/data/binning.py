"""Columns of measurements, cut into states."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float64, Integer

MOST_NUMERIC_STATES = 30


class Bins(NamedTuple):
    codes: Integer[np.ndarray, "row"]
    labels: list[Hashable]
    cut_points: list[float]


def many_numbers(labels: Sequence[Hashable]) -> Float64[np.ndarray, "state"] | None:
    """The labels as numbers, if there are many and all are numbers."""
    if len(labels) <= MOST_NUMERIC_STATES:
        return None
    text = pd.Series(labels).astype(str).str.replace(",", ".")
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return None if np.isnan(numbers).any() else numbers


def quantile_bins(
    codes: Integer[np.ndarray, "row"], numbers: Float64[np.ndarray, "state"], bins: int
) -> Bins:
    """Up to `bins` ranges of about equal size. Missing cells, coded -1, stay missing."""
    values = numbers[codes[codes >= 0]]
    quantiles = np.quantile(values, np.arange(1, bins) / bins, method="inverted_cdf")
    # A cut at the largest value would leave an empty bin: cut just below it instead.
    cuts = np.unique(np.minimum(quantiles, np.unique(numbers)[-2:][0])).tolist()
    labels: list[Hashable] = [f"({low}, {high}]" for low, high in pairwise([-np.inf, *cuts, np.inf])]
    return Bins(np.append(np.searchsorted(cuts, numbers), -1)[codes], labels, cuts)
