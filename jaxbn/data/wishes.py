"""The options that say how cells become states, under the table's own names."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from jaxbn.data.markers import Markers
from jaxbn.data.names import Names
from jaxbn.data.options import DEFAULT_BINS, OTHER_COLUMNS, TableOptions
from jaxbn.data.readers.cells import Cells
from jaxbn.data.schema import Cut


class Wishes(NamedTuple):
    bins: Mapping[Hashable, int | Sequence[Cut]]  # of the columns that the user named
    other_bins: int
    binning: str
    declared: Mapping[Hashable, Sequence[Hashable]]  # states, of the columns that have them
    markers: Mapping[Hashable, Sequence[Hashable]]  # of every column, as are the next two
    kept: Mapping[Hashable, Sequence[Hashable]]  # values that are no markers
    day_first: Mapping[Hashable, bool | None]
    decimal: str | None
    are_texts: bool  # whether the source wrote its numbers as text
    called_missing: Markers  # by the file itself
    finds_codes: bool = True  # such as 99 for a missing cell
    as_is: bool = False  # only decimals are cut, no marker is found, and text stays as it is


def wishes_for(cells: Cells, names: Names, options: TableOptions) -> Wishes:
    def for_each_column(given: Any) -> dict[Hashable, Any]:
        if isinstance(given, Mapping):
            return dict.fromkeys(cells.columns, ()) | names.keyed(given)
        return dict.fromkeys(cells.columns, given)

    bins = options.bins if isinstance(options.bins, Mapping) else {OTHER_COLUMNS: options.bins}
    other_bins: Any = bins.get(OTHER_COLUMNS, DEFAULT_BINS)
    own_bins = names.keyed({name: wish for name, wish in bins.items() if name != OTHER_COLUMNS})
    declared, kept = names.keyed(options.states or {}), for_each_column(options.keep_values)
    return Wishes(
        # Declared states are labels, however many decimals they are.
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
        called_missing=dict(cells.markers),
    )
