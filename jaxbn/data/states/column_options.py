"""The table options that decide states, resolved for each column."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from jaxbn.data.cells import Cells
from jaxbn.data.names import Names
from jaxbn.data.options import DEFAULT_BINS, OTHER_COLUMNS, TableOptions
from jaxbn.data.schema import Cut

Markers: TypeAlias = dict[Hashable, list[Hashable]]  # for each column


class ColumnOptions(NamedTuple):
    bins: Mapping[Hashable, int | Sequence[Cut]]  # of the columns that the user named
    other_bins: int
    binning: str
    declared: Mapping[Hashable, Sequence[Hashable]]  # states, of the columns that have them
    markers: Mapping[Hashable, Sequence[Hashable]]  # `na_values`, for every column
    kept: Mapping[Hashable, Sequence[Hashable]]  # `keep_values` and declared states, as text
    day_first: Mapping[Hashable, bool | None]
    decimal: str | None
    are_texts: bool  # whether the source wrote its numbers as text
    file_markers: Markers  # values that the file marks as missing
    finds_codes: bool = True  # whether to look for markers such as 99


def column_options(cells: Cells, names: Names, options: TableOptions) -> ColumnOptions:
    def for_each_column(given: Any) -> dict[Hashable, Any]:
        if isinstance(given, Mapping):
            return dict.fromkeys(cells.columns, ()) | names.keyed(given)
        return dict.fromkeys(cells.columns, given)

    bins = options.bins if isinstance(options.bins, Mapping) else {OTHER_COLUMNS: options.bins}
    other_bins: Any = bins.get(OTHER_COLUMNS, DEFAULT_BINS)
    own_bins = names.keyed({name: own for name, own in bins.items() if name != OTHER_COLUMNS})
    declared, kept = names.keyed(options.states or {}), for_each_column(options.keep_values)
    return ColumnOptions(
        # A column with declared states is not cut, unless `bins` names it.
        bins=dict.fromkeys(declared, 0) | own_bins,
        other_bins=other_bins,
        binning=options.binning,
        declared=declared,
        markers=for_each_column(options.na_values),
        kept={
            name: [*map(str, own), *map(str, declared.get(name, ()))] for name, own in kept.items()
        },
        day_first=for_each_column(options.day_first),
        decimal=options.decimal or cells.decimal,
        are_texts=cells.are_texts,
        file_markers=dict(cells.markers),
    )
