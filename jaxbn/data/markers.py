"""The values that plainly mark a missing cell, though the user has not named them."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from jaxbn.data.columns import Columns, Weights, counts_of
from jaxbn.data.names import spelling
from jaxbn.data.numbers import Numbers
from jaxbn.data.readers.cells import CellArray
from jaxbn.data.times import is_time
from jaxbn.data.whole_numbers import FEW_VALUES
from jaxbn.errors import listed, warn

Markers: TypeAlias = dict[Hashable, list[Hashable]]  # for each column


def _in_any_case(*words: str) -> frozenset[str]:
    return frozenset(spell(word) for word in words for spell in (str, str.upper, str.title))


# Not "None" or "-", which are real states more often than not.
_SYMBOLS = frozenset({"?", "*", ".", "\\N", "#N/A", "<NA>", "#NULL!", "#DIV/0!", "#VALUE!"})
_WORDS = _in_any_case("na", "n/a", "n.a.", "nan", "null") | {"NaN", "NaT"}
_ONLY_AMONG_NUMBERS = _in_any_case("missing") | {"..", "0000-00-00"}
USUAL_MARKERS = _SYMBOLS | _WORDS | _ONLY_AMONG_NUMBERS

# Nines, and what surveys put beside them: 98 for "don't know", 77 for "refused", and so on.
_LONG_CODES = {
    code for digits in range(3, 10) for code in (10**digits - 3, *(int(d * digits) for d in "78"))
}
_NINES = {10**digits - less for digits in range(2, 10) for less in (1, 2)} | {
    9,
    99.9,
    999.9,
    9999.9,
    99.99,
    999.99,
    999.25,
}
# These need no other code beside them, in their column or in another.
_USUAL_CODES = frozenset({-1} | {sign * code for code in _NINES | _LONG_CODES for sign in (1, -1)})
_CODES = _USUAL_CODES | {7, 8, -2, -3, -7, -8, 77, 88, 96, 97, 996, 9996, -77, -88, -97}
_FAR = 1.5  # times the span of the other values
_VERY_FAR = 10
_FEW_ROWS = 5
_NUMERIC = re.compile(r"[-+(\u2212]?[$€£¥]? ?[\d.,\s]*\d([eE][+-]?\d+)?\)? ?[$€£¥%]?")
# Beside these, NA is North America or Namibia.
_REGIONS, _COUNTRIES = {"EU", "APAC", "EMEA", "LATAM"}, {"BR", "CN", "FR", "GB", "JP", "US", "ZA"}
_LOOKED_AT, _FIRST_ROWS = 40, 2000


def text_markers(
    columns: Columns,
    kept: Mapping[Hashable, Sequence[Hashable]],
    weights: Weights | None,
    known: Iterable[Hashable],
) -> Markers:
    """The labels such as NA and ? that are no states. `known` has those that are plain elsewhere.

    A table has one way of writing a gap, so a marker that is plain in one column holds in all.
    """
    plain = set(known)
    holders: dict[str, list[Hashable]] = defaultdict(list)
    is_rare: dict[Hashable, list[bool]] = defaultdict(list)
    for name, column in columns.items():
        if not (usual := USUAL_MARKERS.intersection(column.labels)):
            continue
        others = [label for label in column.labels[:_LOOKED_AT] if label not in usual]
        are_numbers = _mostly([bool(_NUMERIC.fullmatch(str(x))) or is_time(x) for x in others])
        counts = counts_of(column, weights)
        for marker in sorted(usual.difference(kept[name])):
            if not are_numbers and (
                marker in _ONLY_AMONG_NUMBERS or _is_one_of(marker, column.labels)
            ):
                continue
            holders[marker].append(name)
            if len(column.labels) == 1 or (len(others) > 1 and (are_numbers or marker in _SYMBOLS)):
                plain.add(marker)
            # Where NA is the usual answer or the only other one, it says "not applicable".
            is_usual = counts[column.labels.index(marker)] == counts.max()
            is_rare[marker].append(len(others) > 1 and not is_usual)
    found = Markers()
    for marker, names in holders.items():
        for name in names if marker in plain or _mostly(is_rare[marker]) else ():
            found.setdefault(name, []).append(marker)
    return found


def markers_at_start(cells: CellArray) -> frozenset[str]:
    """Of a long column of measurements."""
    is_text = isinstance(cells, pa.ChunkedArray) and cells.type == pa.string()
    return USUAL_MARKERS.intersection(cells[:_FIRST_ROWS].to_pylist() if is_text else ())


def _is_one_of(marker: str, labels: list[Hashable]) -> bool:
    """Whether other labels are like it, as ** is like *."""
    if marker == "NA":
        return not _REGIONS.isdisjoint(labels) or len(_COUNTRIES.intersection(labels)) > 1
    others = (str(label) for label in labels[:_LOOKED_AT] if label not in USUAL_MARKERS)
    return len(marker) == 1 and any(not any(map(str.isalnum, text)) for text in others)


def _mostly(answers: list[bool]) -> bool:
    return 4 * sum(answers) >= 3 * len(answers) > 0


def may_end_in_code(numbers: Numbers) -> bool:
    """A quick look, which spares counting the values."""
    ends = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    return not _CODES.isdisjoint(ends)


def code_markers(
    values: Numbers, counts: Numbers, kept: Sequence[Hashable], known: Collection[Hashable] = ()
) -> list[Hashable]:
    """Codes such as 99 and -999 that stand apart from a column's other values, which rise.

    `known` has the codes of other columns.
    """
    spared, listing = set(map(spelling, kept)), values.tolist()
    if listing == [-value for value in reversed(listing)]:
        return []  # a scale with two poles

    def sizes(ordered: list[float]) -> list[int]:
        """How many of the first values may be codes."""
        most = next((i for i, value in enumerate(ordered) if value not in _CODES), len(ordered))
        usual = [value in _USUAL_CODES or value in known for value in ordered[:most]]
        is_pair = most > 1 and abs(ordered[1]) > 9  # such as 77 and 88
        return [n for n in range(most + 1) if n == 0 or any(usual[:n]) or (n > 1 and is_pair)]

    # The most codes that leave the rest plainly apart, as 7 is one of the rest on a scale to 7.
    for low, high in sorted(product(sizes(listing), sizes(listing[::-1])), key=sum, reverse=True):
        if (end := len(values) - high) - low < 2:
            continue
        below, rest, above = (_Part(values[own], counts[own]) for own in np.s_[:low, low:end, end:])
        if (not low or _is_below(below, rest)) and (not high or _is_above(above, rest)):
            codes = (int(x) if x.is_integer() else x for x in listing[:low] + listing[end:])
            return [code for code in codes if spelling(code) not in spared]
    return []


class _Part(NamedTuple):
    values: Numbers
    counts: Numbers


def _is_below(codes: _Part, rest: _Part) -> bool:
    code, least = codes.values[-1], rest.values[0]
    if code < -9 and _is_far(least - code, rest):
        return True
    # A negative number among amounts that have none. Beside 0, -1 may be the next on a scale.
    is_apart = code < 0 <= least and (code < -3 or least > 0)
    return bool(is_apart and codes.counts.sum() > 1)


def _is_above(codes: _Part, rest: _Part) -> bool:
    (values, counts), rows = rest, codes.counts.sum()
    gap = codes.values[0] - values[-1]
    if codes.values[0] > 9:
        # Many rows at one value, well past where the others thin out.
        is_spike = rows >= _FEW_ROWS * counts[-5:].max() and gap > 4 * np.median(
            np.diff(values[-9:])
        )
        return _is_far(gap, rest) or bool(len(values) > FEW_VALUES and is_spike)
    # 9 on a scale of 1 to 5, but not in the thin tail of a count.
    is_scale = values[0] in (0, 1) and (np.diff(values) == 1).all() and counts[-1] >= _FEW_ROWS
    return bool(
        codes.values[0] > 0 and is_scale and gap >= 3 - (len(codes.values) > 2) and rows > 1
    )


def _is_far(gap: float, rest: _Part) -> bool:
    """A few scattered values, such as doses or prices, may well have one more far from them."""
    values = rest.values
    is_filled = len(values) > FEW_VALUES or np.median(np.diff(values)) == 1
    return bool(gap > (_FAR if is_filled else _VERY_FAR) * (values[-1] - values[0]))


def announce(found: Markers) -> None:
    holders: dict[Hashable, list[Hashable]] = defaultdict(list)
    for name, markers in found.items():
        for marker in markers:
            holders[marker].append(name)
    if holders:
        warn(
            f"read as missing cells: {where_in_words(holders)}. If one is a real value, name it in "
            f"the option `keep_values`: --keep-values {next(iter(holders))!r}"
        )


def where_in_words(holders: Mapping[Any, Sequence[Hashable]]) -> str:
    return "; ".join(f"{label!r} in {listed(names, 4)}" for label, names in holders.items())
