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
from jaxbn.data.columns import Columns, factorize, without_labels, without_unused
from jaxbn.data.hartemink import fine_bins, merge_ranges
from jaxbn.data.missing import places_of_markers
from jaxbn.data.reading.cells import CellArray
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
    names, columns = list(arrays), Columns()
    cuts: dict[Hashable, list[float]] = {}
    to_merge: dict[Hashable, int] = {}

    def cut(name: Hashable, amounts: Amounts) -> None:
        wish = wishes.bins.get(name, wishes.other_bins)
        if not isinstance(wish, int):
            cuts[name] = list(wish)
        else:
            if wishes.binning == "hartemink":
                to_merge[name], wish = wish, fine_bins(wish)
            cuts[name] = cut_points_for(amounts.numbers, weights, wish, wishes.binning == "width")
        columns[name] = in_ranges(amounts, cuts[name])

    may_cut = {name: wishes.bins.get(name, wishes.other_bins) != 0 for name in names}
    for name in names:
        if may_cut[name] and starts_with_measurements(arrays[name], wishes.decimal):
            cut(
                name, amounts_of_cells(name, arrays.pop(name), wishes.markers[name], wishes.decimal)
            )
    for name, column in factorize(arrays).items():
        column = without_labels(column, places_of_markers(column.labels, wishes.markers[name]))
        columns[name], is_asked_for = column, name in wishes.bins
        if may_cut[name] and (
            found := amounts_of_column(name, column, is_asked_for, wishes.decimal)
        ):
            cut(name, found)
    columns = {name: columns[name] for name in names}
    if to_merge:
        merge_ranges(columns, cuts, to_merge, weights)
    for name in cuts:
        if (columns[name].codes < 0).all():
            columns[name] = without_unused(columns[name])
    if unasked := [name for name in names if name in cuts and name not in wishes.bins]:
        warn(
            f"cut the measurements in {listed(unasked)} into up to {wishes.other_bins} "
            f"{_HOW[wishes.binning]}; the option `bins` changes this, and 0 keeps every value"
        )
    return columns, cuts
