"""Each column's cells become states: its labels, or the ranges of its measurements."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import pandas as pd

from jaxbn.data.amounts import (
    NUMBER,
    Amounts,
    Notation,
    Values,
    amounts_of_cells,
    amounts_of_labels,
    checked,
    starts_with_measurements,
    values_of_labels,
)
from jaxbn.data.columns import Column, Columns, factorize, without_unused
from jaxbn.data.cut_points import cut_points_for
from jaxbn.data.hartemink import fine_bins, merge_ranges
from jaxbn.data.labels import in_numeric_order
from jaxbn.data.markers import Markers, announce, markers_at_start
from jaxbn.data.ranges import in_ranges
from jaxbn.data.readers.cells import CellArray
from jaxbn.data.schema import Cut
from jaxbn.data.spellings import with_one_spelling
from jaxbn.data.threads import each
from jaxbn.data.thresholds import Thresholds
from jaxbn.data.unmarking import Unmarker
from jaxbn.data.weights import RowWeights
from jaxbn.data.whole_numbers import Evidence, are_measurements
from jaxbn.data.wishes import Wishes
from jaxbn.errors import listed, warn

_HOW = {
    "auto": "ranges",
    "quantile": "ranges of equal size",
    "width": "ranges of equal width",
    "hartemink": "ranges by Hartemink's method",
}


class Discretised(NamedTuple):
    columns: Columns
    cut_points: dict[Hashable, list[Cut]]
    markers: Markers  # those that were found
    day_first: dict[Hashable, bool]


def discretise(
    arrays: dict[Hashable, CellArray], wishes: Wishes, weights: RowWeights
) -> Discretised:
    """This uses up `arrays`."""
    names, work = list(arrays), _Discretiser(arrays, wishes, weights)
    work.cut_plain_measurements()
    work.cut_labels()
    columns = {name: work.columns[name] for name in names}
    cuts = {name: work.cuts[name] for name in names if name in work.cuts}
    markers = {name: own for name in names if (own := work.unmarker.found.get(name))}
    if wishes.binning == "hartemink":
        bins = {name: wish for name in cuts if isinstance(wish := work.bins(name), int)}
        if bins:
            merge_ranges(columns, cuts, bins, weights.either)
    announce(markers)
    for name, points in cuts.items():
        if texts := columns[name].labels[len(points) + 1 :]:
            warn(
                f"{listed(texts)} among the measurements in {name!r}: kept as states; "
                "the option `na_values` makes them missing cells"
            )
        if columns[name].codes.max() < 0:
            columns[name] = without_unused(columns[name])
    if unasked := [name for name in cuts if name not in wishes.bins]:
        warn(
            f"cut the measurements in {listed(unasked)} into up to {wishes.other_bins} "
            f"{_HOW[wishes.binning]}; the option `bins` changes this, and 0 keeps every value"
        )
    return Discretised(columns, cuts, markers, work.day_first)


class _Discretiser:
    def __init__(
        self, arrays: dict[Hashable, CellArray], wishes: Wishes, weights: RowWeights
    ) -> None:
        self._wishes, self._weights = wishes, weights
        self.columns, self.unmarker = Columns(), Unmarker(wishes, weights.repeats)
        self.cuts, self.day_first = dict[Hashable, list[Cut]](), dict[Hashable, bool]()
        # A categorical's labels are declared: they are neither markers nor counts of anything.
        self._final = {name for name, own in arrays.items() if wishes.as_is or _is_categorical(own)}
        # Long columns whose first rows leave no doubt.
        self._plain = {
            name: arrays.pop(name)
            for name in list(arrays)
            if self.bins(name) != 0
            and starts_with_measurements(name, arrays[name], self._notation(name))
        }
        self._labels = self._settled(factorize(arrays))
        arrays.clear()
        is_moving = wishes.binning == "auto" and not wishes.as_is
        self._thresholds = Thresholds(self._labels if is_moving else {}, weights.in_rows)

    def bins(self, name: Hashable) -> int | Sequence[Cut]:
        return self._wishes.bins.get(name, self._wishes.other_bins)

    def _notation(self, name: Hashable) -> Notation:
        return Notation(self._wishes.decimal, self._wishes.day_first[name], not self._wishes.as_is)

    def _settled(self, columns: Columns) -> Columns:
        """Without their markers, with one spelling of each word, and with numbers in order."""
        wishes, unmarker = self._wishes, self.unmarker
        columns = {name: unmarker.without_known(name, own) for name, own in columns.items()}
        plain = (marker for cells in self._plain.values() for marker in markers_at_start(cells))
        doubtful = {name: own for name, own in columns.items() if name not in self._final}
        doubtful = unmarker.without_texts(doubtful, plain)
        for name, own in doubtful.items():
            if is_open := name not in wishes.declared:
                own = with_one_spelling(name, own, self._weights.repeats)
            doubtful[name] = in_numeric_order(own, wishes.decimal, wishes.are_texts and is_open)
        return columns | unmarker.without_codes(doubtful)

    def cut_plain_measurements(self) -> None:
        def cut(name: Hashable) -> None:
            self._cut(name, amounts_of_cells(name, self._plain.pop(name), self._notation(name)))

        list(each(cut, list(self._plain), max(map(len, self._plain.values()), default=0)))

    def cut_labels(self) -> None:
        """Those of the other columns that turn out to be measurements."""
        evidence = Evidence(self.columns | self._labels, self._weights.repeats)
        for name, column in self._labels.items():
            if values := self._as_measurements(name, column, evidence):
                self._cut(name, amounts_of_labels(column, values))
            else:
                self.columns[name] = column

    def _as_measurements(self, name: Hashable, column: Column, evidence: Evidence) -> Values | None:
        if self.bins(name) == 0:
            return None
        is_asked_for = name in self._wishes.bins
        values = values_of_labels(name, column, is_asked_for, self._notation(name))
        if values is None or is_asked_for or values.are_fine:
            return values
        are_whole = values.scale == NUMBER and name not in self._final
        return (
            values
            if are_whole and are_measurements(name, values.numbers, column, evidence)
            else None
        )

    def _cut(self, name: Hashable, amounts: Amounts) -> None:
        wishes = self._wishes
        amounts = checked(name, self.unmarker.among_measurements(name, amounts))
        if isinstance(wish := self.bins(name), int):
            number = fine_bins(wish) if wishes.binning == "hartemink" else wish
            by_width = wishes.binning == "width"
            wish = cut_points_for(amounts, self._weights.either, number, by_width, wishes.as_is)
            wish = self._thresholds.moved(amounts, wish)
        if amounts.day_first is not None:
            self.day_first[name] = amounts.day_first
        self.cuts[name], self.columns[name] = list(wish), in_ranges(name, amounts, wish)


def _is_categorical(cells: CellArray) -> bool:
    return isinstance(cells, pd.Categorical) or getattr(getattr(cells, "type", 0), "ordered", False)
