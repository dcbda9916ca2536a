"""The labels of ranges, such as (1.5, 4.0], and the cut points between them."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from jaxbn.data.measurements.numbers import NUMBER
from jaxbn.data.measurements.times import time_of, time_text
from jaxbn.data.schema import Cut


def ranges_of(cuts: Sequence[Cut]) -> list[Hashable]:
    return [f"({low}, {high}]" for low, high in pairwise([-np.inf, *cuts, np.inf])]


def position_of(cut: Cut) -> tuple[float, str]:
    """A cut point as a number, and its scale."""
    return time_of(cut) if isinstance(cut, str) else (cut, NUMBER)


def cut_from(text: str) -> Cut:
    """Parse a number or a time, or raise a ValueError."""
    try:
        return float(text)
    except ValueError:
        return time_text(*time_of(text))


def cut_points_of(labels: Sequence[Hashable]) -> list[Cut]:
    """Recover the cut points from a column's labels. Empty if the labels are not ranges."""
    cuts = set[Cut]()
    for label in labels:
        with suppress(ValueError):
            low, high = map(cut_from, str(label)[1:-1].split(", "))
            cuts |= {low, high} if f"({low}, {high}]" == label else set()
    return sorted(cuts - {-np.inf, np.inf}, key=position_of)
