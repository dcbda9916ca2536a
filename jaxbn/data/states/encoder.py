"""Turning each column into states: its own labels, or ranges of its measurements."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import pandas as pd

from jaxbn.data.binning.cut_points import cut_points_for, in_ranges
from jaxbn.data.binning.hartemink import fine_bins, merge_ranges
from jaxbn.data.binning.thresholds import Thresholds
from jaxbn.data.cells import CellArray
from jaxbn.data.columns import Column, Columns, factorize, without_unused
from jaxbn.data.labels import in_numeric_order, with_one_spelling
from jaxbn.data.measurements.detection import (
    Measurements,
    Notation,
    Values,
    checked_for_cutting,
    measurements_of_cells,
    measurements_of_labels,
    starts_with_measurements,
    values_of_labels,
)
from jaxbn.data.measurements.numbers import NUMBER
from jaxbn.data.measurements.whole_numbers import Evidence, are_measurements
from jaxbn.data.rows.weights import RowWeights
from jaxbn.data.schema import Cut
from jaxbn.data.states.column_options import ColumnOptions, Markers
from jaxbn.data.states.markers import MarkerFinder, markers_at_start, warn_of_markers
from jaxbn.data.threads import each
from jaxbn.errors import listed, warn

_HOW = {
    "auto": "ranges",
    "quantile": "ranges of equal size",
    "width": "ranges of equal width",
    "hartemink": "ranges by Hartemink's method",
}


class EncodedColumns(NamedTuple):
    columns: Columns
    cut_points: dict[Hashable, list[Cut]]
    markers: Markers  # those that were detected, not named by the user
    day_first: dict[Hashable, bool]


class ColumnEncoder:
    """Encodes the columns of one table."""

    def __init__(self, options: ColumnOptions, weights: RowWeights) -> None:
        self._options, self._weights = options, weights
        self._markers = MarkerFinder(options, weights.repeats)
        self._columns, self._cuts = Columns(), dict[Hashable, list[Cut]]()
        self._day_first = dict[Hashable, bool]()

    def encode(
        self, arrays: dict[Hashable, CellArray], factorized: Columns | None = None
    ) -> EncodedColumns:
        """This empties `arrays`, to free their memory. `factorized` has codes that are known."""
        names = list(arrays)
        fixed = {name for name, cells in arrays.items() if self._has_fixed_labels(cells)}
        # Long columns that clearly hold measurements are cut without listing their values.
        measured = {
            name: arrays.pop(name)
            for name in names
            if self._bins(name) != 0
            and starts_with_measurements(name, arrays[name], self._notation(name))
        }
        labelled = self._clean_labels(factorize(arrays, factorized), fixed, measured)
        arrays.clear()
        is_auto = self._options.binning == "auto"
        self._thresholds = Thresholds(labelled if is_auto else {}, self._weights.in_rows)
        self._cut_measured(measured)
        self._cut_labelled(labelled, fixed)

        columns = {name: self._columns[name] for name in names}
        cuts = {name: self._cuts[name] for name in names if name in self._cuts}
        markers = {name: own for name in names if (own := self._markers.found.get(name))}
        if self._options.binning == "hartemink":
            bins = {name: n for name in cuts if isinstance(n := self._bins(name), int)}
            if bins:
                merge_ranges(columns, cuts, bins, self._weights.either)
        warn_of_markers(markers)
        self._warn_of_cuts(columns, cuts)
        for name in cuts:
            if columns[name].codes.max() < 0:
                columns[name] = without_unused(columns[name])
        return EncodedColumns(columns, cuts, markers, self._day_first)

    def _bins(self, name: Hashable) -> int | Sequence[Cut]:
        return self._options.bins.get(name, self._options.other_bins)

    def _notation(self, name: Hashable) -> Notation:
        return Notation(self._options.decimal, self._options.day_first[name])

    def _has_fixed_labels(self, cells: CellArray) -> bool:
        """A categorical's labels are declared, so they are neither markers nor quantities."""
        is_ordered = getattr(getattr(cells, "type", None), "ordered", False)
        return isinstance(cells, pd.Categorical) or is_ordered

    def _clean_labels(
        self, columns: Columns, fixed: set[Hashable], measured: dict[Hashable, CellArray]
    ) -> Columns:
        """Remove markers, merge the spellings of a word, and sort numbers by value."""
        options, markers = self._options, self._markers
        columns = {name: markers.without_known(name, own) for name, own in columns.items()}
        certain = (marker for cells in measured.values() for marker in markers_at_start(cells))
        others = {name: own for name, own in columns.items() if name not in fixed}
        others = markers.without_texts(others, certain)
        for name, own in others.items():
            if is_undeclared := name not in options.declared:
                own = with_one_spelling(name, own, self._weights.repeats)
            as_numbers = options.are_texts and is_undeclared
            others[name] = in_numeric_order(own, options.decimal, as_numbers)
        return columns | markers.without_codes(others)

    def _cut_measured(self, arrays: dict[Hashable, CellArray]) -> None:
        def cut(name: Hashable) -> None:
            self._cut(name, measurements_of_cells(name, arrays.pop(name), self._notation(name)))

        list(each(cut, list(arrays), max(map(len, arrays.values()), default=0)))

    def _cut_labelled(self, columns: Columns, fixed: set[Hashable]) -> None:
        """Cut the columns whose labels turn out to be measurements, and keep the others."""
        evidence = Evidence(self._columns | columns, self._weights.repeats)
        for name, column in columns.items():
            if values := self._as_measurements(name, column, name in fixed, evidence):
                self._cut(name, measurements_of_labels(column, values))
            else:
                self._columns[name] = column

    def _as_measurements(
        self, name: Hashable, column: Column, is_fixed: bool, evidence: Evidence
    ) -> Values | None:
        if self._bins(name) == 0:
            return None
        is_asked_for = name in self._options.bins
        values = values_of_labels(name, column, is_asked_for, self._notation(name))
        if values is None or is_asked_for or values.are_continuous:
            return values
        if values.scale != NUMBER or is_fixed:
            return None
        return values if are_measurements(name, values.numbers, column, evidence) else None

    def _cut(self, name: Hashable, measurements: Measurements) -> None:
        measurements = checked_for_cutting(name, self._without_markers(name, measurements))
        if isinstance(cuts := self._bins(name), int):
            is_hartemink = self._options.binning == "hartemink"
            cuts = self._cut_points(measurements, fine_bins(cuts) if is_hartemink else cuts)
        if measurements.day_first is not None:
            self._day_first[name] = measurements.day_first
        self._cuts[name], self._columns[name] = list(cuts), in_ranges(name, measurements, cuts)

    def _without_markers(self, name: Hashable, measurements: Measurements) -> Measurements:
        return self._markers.among_measurements(name, measurements)

    def _cut_points(self, measurements: Measurements, bins: int) -> list[Cut]:
        by_width = self._options.binning == "width"
        cuts = cut_points_for(measurements, self._weights.either, bins, by_width)
        return self._thresholds.moved(measurements, cuts)

    def _warn_of_cuts(self, columns: Columns, cuts: dict[Hashable, list[Cut]]) -> None:
        options = self._options
        for name, points in cuts.items():
            if texts := columns[name].labels[len(points) + 1 :]:
                warn(
                    f"found {listed(texts)} among the measurements in {name!r}, and kept each as "
                    "a state beside the ranges; to read one as missing, name it in the option "
                    "`na_values`"
                )
        if unasked := [name for name in cuts if name not in options.bins]:
            warn(
                f"the measurements in {listed(unasked)} are cut into up to {options.other_bins} "
                f"{_HOW[options.binning]}; the option `bins` changes this, and 0 keeps every value"
            )
