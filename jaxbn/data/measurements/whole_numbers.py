"""Deciding whether many whole numbers are measurements, such as ages, or codes."""

import math
import re
from collections.abc import Hashable
from functools import cached_property

import numpy as np
from jaxtyping import Float32, Float64

from jaxbn.data.columns import Column, Columns, Weights, counts_of, sample_columns, sample_rows
from jaxbn.data.measurements.numbers import Numbers

FEW_VALUES = 12  # more than ratings in half stars, or grades in thirds
MANY_VALUES = 20

_LEADING_ZERO = re.compile(r"0\d+")
_ROWS_TO_KEEP_A_VALUE, _ROWS_TO_BE_A_CODE = 100, 3
_STATES_PER_COLUMN, _SHARE_OF_EFFECT_KEPT = 3, 0.7
_MOST_YEARS_OF_SCHOOL = 25
_SIGNIFICANT = 6  # standard deviations

_CODES = re.compile(r"nr|key|zip|plz|fips|sku|icd|naics|sic|isco|phone|\w*code|\w*id(num|no|nr)?")
_WORDS_IN_ID = re.compile(
    r"\w*(acid|[^e]oid|lipid|valid|paid|caid|fluid|liquid|solid|covid|humid|rapid|brid)"
    r"|aid|bid|grid|kid|mid|did|said"
)
_GROUPS = re.compile(
    r"(subj(ect)?|patient|person|participant|respondent|household|family|firm|company|school|class"
    r"|county|state|country|district|region|tract|site|store|cluster|strat(um|a)|psu|industry"
    r"|occupation|flight)( ?(no|num|number))?"
)
_QUANTITIES = re.compile(
    r"age[a-z]?|years?|yrs?|months|weeks|days|hours|minutes|seconds|time|duration|count|total|visits"
    r"|height|weight|income|salary|wage|price|cost|amount|score|pct|percent|experience"
)


class Evidence:
    """What the other columns show about a column of whole numbers.

    Rows with neighbouring values of a measurement are alike. Those with neighbouring codes are not.
    """

    def __init__(self, columns: Columns, repeats: Weights | None) -> None:
        self._columns, self.repeats = sample_columns(columns), repeats
        self._rows = sample_rows(len(next(iter(columns.values())).codes))

    @cached_property
    def _features(self) -> tuple[list[Hashable], Float32[np.ndarray, "row feature"]]:
        """Standardised indicators of each column's commonest states, or its rank if it has many."""
        owners, features = list[Hashable](), list[np.ndarray]()
        for name, column in self._columns.items():
            own = [codes := column.codes[self._rows]]
            if 0 < len(column.labels) <= FEW_VALUES:
                counts = counts_of(Column(codes, column.labels), self._weights)
                own = [codes == x for x in np.argsort(-counts, kind="stable")[:_STATES_PER_COLUMN]]
            owners, features = owners + [name] * len(own), features + own
        values = np.stack(features, 1).astype(np.float32)
        values -= np.average(values, 0, self._weights).astype(np.float32)
        values /= np.sqrt(np.average(values**2, 0, self._weights)).clip(min=1e-9)
        return owners, values

    @cached_property
    def _weights(self) -> Float32[np.ndarray, "row"] | None:
        return None if self.repeats is None else self.repeats[self._rows].astype(np.float32)

    def is_ordered(self, name: Hashable, numbers: Numbers, column: Column) -> bool | None:
        """Whether other columns change smoothly along this one; None if none depends on it.

        `numbers` has the value of each label.
        """
        owners, features = self._features
        values = np.append(numbers, np.nan)[column.codes[self._rows]]
        rows = values.argsort()[: np.isfinite(values).sum()]
        if len(starts := np.flatnonzero(np.diff(values[rows], prepend=-np.inf))) < 3:
            return None
        weights = np.ones(len(rows)) if self._weights is None else self._weights[rows]
        features = features[rows][:, [owner != name for owner in owners]]
        features -= np.average(features, 0, weights).astype(np.float32)
        # Without a dependence, each of these is standard normal.
        effects = np.add.reduceat(features * weights[:, None], starts)
        sizes = np.add.reduceat(weights, starts)
        effects /= np.sqrt(sizes)[:, None]
        if _are_smooth(effects).any():
            return True
        excess = (effects**2).sum(0) - len(starts)
        chance = np.sqrt(np.maximum((effects**2).var(0), 2) * len(starts))
        is_large = excess > _SIGNIFICANT * math.sqrt(2 * len(starts))
        if not (is_clear := is_large & (excess > 2 * chance)).any():
            return None
        # Where a few values hold most rows, neighbours tell little. Would ranges keep the effects?
        quarter = (4 * (sizes.cumsum() - sizes / 2) / sizes.sum()).astype(int)
        firsts = np.flatnonzero(np.diff(quarter, prepend=-1))
        sums = np.add.reduceat(effects[:, is_clear] * np.sqrt(sizes)[:, None], firsts)
        kept = (sums**2 / np.add.reduceat(sizes, firsts)[:, None]).sum()
        return bool(kept > _SHARE_OF_EFFECT_KEPT * excess[is_clear].sum())


def _are_smooth(effects: Float64[np.ndarray, "value feature"]) -> np.ndarray:
    """Whether neighbours are more alike than chance allows, by von Neumann's ratio."""
    size, squares = len(effects), (effects**2).sum(0)
    shared = squares - (np.diff(effects, axis=0) ** 2).sum(0) / 2
    return (shared > 4 * math.sqrt(size)) & (shared > min(3.5 / math.sqrt(size), 0.7) * squares)


def are_measurements(name: Hashable, numbers: Numbers, column: Column, evidence: Evidence) -> bool:
    """Decide from the column's name, the spread of its values, and the other columns.

    `numbers` has the value of each label, and NaN for a text.
    """
    order = numbers.argsort()[: np.isfinite(numbers).sum()]
    if len(order) <= FEW_VALUES or _names_a_code(name) or _has_leading_zeros(column):
        return False
    if _names_a_group(name) and len(order) > _MOST_YEARS_OF_SCHOOL:
        return False
    values, counts = numbers[order], counts_of(column, evidence.repeats)[order]
    rows, span, is_few = counts.sum(), values[-1] - values[0] + 1, len(values) <= MANY_VALUES
    if is_few and rows >= _ROWS_TO_KEEP_A_VALUE * len(values):
        return False  # there are rows enough for each value, and cutting would only lose
    if _names_a_quantity(name):
        return True
    if rows == len(values) and (span == rows or rows**2 > 10 * span):
        return False  # an identifier: so many measurements would have had ties
    if counts.min() == counts.max() > 1 and _is_scattered(values):
        return False  # the subjects of a panel
    # Labels that were numbered by their frequency are smooth too, but have no holes.
    is_smooth = _are_smooth(2 * (np.sqrt(counts) - np.sqrt(counts).mean())[:, None])[0]
    is_numbering = values[0] in (0, 1) and span == len(values)
    if _is_heaped(values, counts) or (is_smooth and not is_numbering):
        return True
    if (is_ordered := evidence.is_ordered(name, numbers, column)) is not None:
        return is_ordered
    if is_smooth or rows < _ROWS_TO_BE_A_CODE * len(values):
        return True
    return not (is_few or _look_like_codes(values))


def _has_leading_zeros(column: Column) -> bool:
    return any(isinstance(x, str) and _LEADING_ZERO.fullmatch(x) for x in column.labels[:100])


def _is_heaped(values: Numbers, counts: Numbers) -> bool:
    """Whether multiples of 5 stand out. People round what they recall, as to 20 cigarettes."""
    is_round = values % 5 == 0
    if min(is_round.sum(), (~is_round).sum()) < 5:
        return False
    return bool(np.median(counts[is_round]) > 4 * np.median(counts[~is_round]))


def _is_scattered(values: Numbers) -> bool:
    steps = np.diff(values).astype(np.int64)
    return bool(np.gcd.reduce(steps) == 1 and np.median(steps) > 2)


def _look_like_codes(values: Numbers) -> bool:
    """Whether all have as many digits, and are either scattered or long and not round."""
    digits = len(str(int(values[0])))
    is_even = values[0] > 0 and digits == len(str(int(values[-1])))
    return bool(is_even and (_is_scattered(values) or (digits > 4 and (values % 10).any())))


def _words(name: Hashable) -> list[str]:
    """Split a name in snake_case, camelCase or plain words, and drop its digits."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))]


def _names_a_code(name: Hashable) -> bool:
    """True for `postcode`, `StoreID` and `id_str`, but not `lines_of_code` or `uric_acid`."""
    *others, last = _words(name) or [""]
    if others[:1] == ["id"]:
        return True
    return bool(_CODES.fullmatch(last)) and not (_WORDS_IN_ID.fullmatch(last) or "of" in others)


def _names_a_group(name: Hashable) -> bool:
    return bool(_GROUPS.fullmatch(" ".join(_words(name))))


def _names_a_quantity(name: Hashable) -> bool:
    return any(map(_QUANTITIES.fullmatch, _words(name)))
