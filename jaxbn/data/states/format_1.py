"""The simpler encoding of the releases that wrote checkpoints of format 1.

Such a run can only be resumed on the table that it started with. Nothing else uses these rules.
"""

from collections.abc import Hashable
from dataclasses import replace

from jaxbn.data.binning.cut_points import (
    cumulative_counts,
    equal_widths,
    finite_sorted,
    quantile_places,
    without_empty_ranges,
)
from jaxbn.data.cells import CellArray, Cells
from jaxbn.data.measurements.detection import Measurements, Notation
from jaxbn.data.options import TableOptions
from jaxbn.data.schema import Cut
from jaxbn.data.states.encoder import ColumnEncoder


def format_1_inputs(cells: Cells, options: TableOptions) -> tuple[Cells, TableOptions]:
    """A file's own markers are ignored, and all weights are counts."""
    if options.weights is not None:
        options = replace(options, weight_kind="counts")
    return cells._replace(markers={}), options


class Format1Encoder(ColumnEncoder):
    """Labels stay as written, no marker or date is detected, and cut points are not rounded."""

    def _has_fixed_labels(self, cells: CellArray) -> bool:
        return True

    def _notation(self, name: Hashable) -> Notation:
        return super()._notation(name)._replace(has_times=False)

    def _without_markers(self, name: Hashable, measurements: Measurements) -> Measurements:
        return self._markers.without_known_values(name, measurements)

    def _cut_points(self, measurements: Measurements, bins: int) -> list[Cut]:
        values, weights = finite_sorted(measurements.numbers, self._weights.either)
        if len(values) == 0 or values[0] == values[-1]:
            return []
        if self._options.binning == "width":
            return [*without_empty_ranges(equal_widths(values, bins)[0], values)]
        values, rows = cumulative_counts(values, weights)
        return values[quantile_places(rows, bins)].tolist()
