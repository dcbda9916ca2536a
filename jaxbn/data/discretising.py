"""Each column's cells become states: its labels, or the ranges of its measurements."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from jaxbn.data.amounts import (
    Amounts,
    amounts_of_cells,
    amounts_of_column,
    starts_with_measurements,
)
from jaxbn.data.binning import Weights, cut_points_for, in_ranges
from jaxbn.data.columns import Column, Columns, factorize, without_labels, without_unused
from jaxbn.data.hartemink import fine_bins, merge_ranges
from jaxbn.data.missing import places_of_markers
from jaxbn.data.reading.cells import CellArray
from jaxbn.data.threads import each
from jaxbn.errors import listed, warn

_HOW = {
    "quantile": "ranges of equal size",
    "width": "ranges of equal width",
    "hartemink": "ranges by Hartemink's method",
}


class Wishes(NamedTuple):
    """The options that say how cells become states, under the table's own names."""

    bins: Mapping[Hashable, int | Sequence[float]]  # of the columns that the user named
    other_bins: int
    binning: str
    markers: Mapping[Hashable, Sequence[Hashable]]  # of every column
    decimal: str | None


def discretise(
    arrays: dict[Hashable, CellArray], wishes: Wishes, weights: Weights | None
) -> tuple[Columns, dict[Hashable, list[float]]]:
    """The columns, and the cut points of those that were cut. This uses up `arrays`."""
    names, rows = list(arrays), max(map(len, arrays.values()))
    bins = {name: wishes.bins.get(name, wishes.other_bins) for name in names}
    is_merged, markers, decimal = wishes.binning == "hartemink", wishes.markers, wishes.decimal
    cuts: dict[Hashable, list[float]] = {}

    def cut(name: Hashable, amounts: Amounts) -> Column:
        if isinstance(wish := bins[name], int):
            number = fine_bins(wish) if is_merged else wish
            wish = cut_points_for(amounts.numbers, weights, number, wishes.binning == "width")
        cuts[name] = list(wish)
        return in_ranges(amounts, wish)

    def cut_cells(name: Hashable) -> Column:
        return cut(name, amounts_of_cells(name, arrays.pop(name), markers[name], decimal))

    plain = [
        name
        for name in names
        if bins[name] != 0 and starts_with_measurements(arrays[name], decimal)
    ]
    columns = dict(zip(plain, each(cut_cells, plain, rows), strict=True))
    for name, column in factorize(arrays).items():
        column = without_labels(column, places_of_markers(column.labels, markers[name]))
        amounts = bins[name] != 0 and amounts_of_column(name, column, name in wishes.bins, decimal)
        columns[name] = cut(name, amounts) if amounts else column
    columns = {name: columns[name] for name in names}
    cuts = {name: cuts[name] for name in names if name in cuts}
    to_merge = {name: wish for name in cuts if is_merged and isinstance(wish := bins[name], int)}
    if to_merge:
        merge_ranges(columns, cuts, to_merge, weights)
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
    return columns, cuts
