"""The ranges between cut points, as states."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from jaxbn.data.amounts import NUMBER, Amounts
from jaxbn.data.columns import Column, smallest_codes
from jaxbn.data.schema import Cut
from jaxbn.data.times import time_of, time_text
from jaxbn.errors import InputError


def ranges_of(cuts: Sequence[Cut]) -> list[Hashable]:
    return [f"({low}, {high}]" for low, high in pairwise([-np.inf, *cuts, np.inf])]


def position_of(cut: Cut) -> tuple[float, str]:
    """As a number, with its scale."""
    return time_of(cut) if isinstance(cut, str) else (cut, NUMBER)


def cut_from(text: str) -> Cut:
    """Or a ValueError."""
    try:
        return float(text)
    except ValueError:
        return time_text(*time_of(text))


def cut_points_of(labels: Sequence[Hashable]) -> list[Cut]:
    """Of a column that was cut into ranges, and none for any other."""
    cuts = set[Cut]()
    for label in labels:
        with suppress(ValueError):
            low, high = map(cut_from, str(label)[1:-1].split(", "))
            cuts |= {low, high} if f"({low}, {high}]" == label else set()
    return sorted(cuts - {-np.inf, np.inf}, key=position_of)


def in_ranges(name: Hashable, amounts: Amounts, cuts: Sequence[Cut]) -> Column:
    """Every range is a state, and so is each text."""
    numbers, texts = amounts.numbers, amounts.texts
    labels = ranges_of(cuts) + (texts.labels if texts else [])
    codes = -np.isnan(numbers).astype(smallest_codes(len(labels)))
    for cut in cuts:  # for a few cuts, many times quicker than a search
        position, scale = position_of(cut)
        if scale != amounts.scale and codes.max() >= 0:
            raise InputError(
                f"the cut point {cut} of {name!r} is no {amounts.scale}, as its cells are"
            )
        codes += numbers > position
    if texts:
        is_text = texts.codes >= 0
        codes[is_text] = texts.codes[is_text].astype(codes.dtype) + len(cuts) + 1
    return Column(codes, labels)
