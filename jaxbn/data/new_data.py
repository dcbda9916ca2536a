"""Further rows, in the states of a table that was learned from."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from jaxbn.data.columns import categories, without_unused
from jaxbn.data.discretising import discretise
from jaxbn.data.encoding import encode_cells
from jaxbn.data.missing import MISSING_STATE, with_missing_state
from jaxbn.data.names import Names
from jaxbn.data.options import OTHER_COLUMNS, TableOptions
from jaxbn.data.readers.sources import Data, load
from jaxbn.data.schema import Schema
from jaxbn.data.states import with_states
from jaxbn.data.table import Table
from jaxbn.data.weights import RowWeights
from jaxbn.data.wishes import wishes_for
from jaxbn.errors import InputError, listed, unknown

_READING_OPTIONS = (
    "na_values",
    "keep_values",
    "encoding",
    "separator",
    "decimal",
    "day_first",
    "header_row",
    "sheet",
)


def in_states_of(table: Schema, data: Data, reading: Mapping[str, Any]) -> pd.DataFrame:
    """The table's columns that the data has, as categories. Missing cells stay missing."""
    if others := reading.keys() - set(_READING_OPTIONS):
        raise unknown("option for new rows:", min(others), _READING_OPTIONS)
    earlier = {name: table.options.get(name) for name in ("na_values", "keep_values", "decimal")}
    cells = load(data, options := TableOptions.of(**earlier | dict(reading)))
    theirs = Names(cells.columns)
    # New rows have new identifiers, and those have no arcs.
    nodes = [
        node
        for node, name in enumerate(table.names)
        if theirs.find(name) is not None and table.isolated.get(name) not in ("identifier", "empty")
    ]
    if not nodes or not cells.rows:
        raise InputError(f"the data has no values of {listed(table.names)}")
    arrays = {table.names[node]: cells.columns[theirs.own(table.names[node])] for node in nodes}
    options = replace(options, bins={**table.cut_points, OTHER_COLUMNS: 0})
    ours = Names([*table.left_out, *table.names])
    wishes = wishes_for(cells._replace(columns=arrays), ours, options)
    states = {table.names[node]: table.labels[node] for node in nodes}
    # A few rows cannot tell a code from a value or a day from a month, so what was found holds.
    wishes = wishes._replace(
        declared=states,
        markers={name: [*wishes.markers[name], *table.markers.get(name, ())] for name in states},
        kept={name: [*wishes.kept[name], *map(str, own)] for name, own in states.items()},
        day_first={**wishes.day_first, **(table.day_first if options.day_first is None else {})},
        finds_codes=False,
    )
    columns = discretise(arrays, wishes, RowWeights()).columns
    frame = {}
    for node, (name, column) in zip(nodes, columns.items(), strict=True):
        labels, column = table.labels[node], without_unused(column)
        column = with_missing_state(column) if MISSING_STATE in labels else column
        kind = categories(labels)
        codes = with_states(name, column, labels, wishes.decimal).codes
        frame[name] = pd.Categorical.from_codes(codes, dtype=kind)
    return pd.DataFrame(frame, index=cells.index)


def encode_like(table: Schema, data: Data, given: Mapping[str, Any]) -> Table:
    """Read as the table was, but for the options that are given."""
    earlier = table.options
    cells = load(data, TableOptions.of(**given))
    theirs, ours = Names(cells.columns), Names([*table.left_out, *table.names])
    nodes = [node for node, name in enumerate(table.names) if theirs.find(name) is not None]
    roles = {name: role for name, role in table.left_out.items() if theirs.find(name) is not None}

    def with_earlier(option: str, found: Callable[[int], Iterable[Hashable]]) -> dict[Any, Any]:
        named = earlier.get(option) or []
        named = ours.keyed(named) if isinstance(named, Mapping) else dict.fromkeys(ours, named)
        names = ((node, table.names[node]) for node in nodes)
        return {name: [*named.get(name, ()), *found(node)] for node, name in names}

    options = {option: earlier.get(option) for option in ("missing", "decimal")} | {
        "bins": {**table.cut_points, OTHER_COLUMNS: 0},
        "na_values": with_earlier("na_values", lambda x: table.markers.get(table.names[x], ())),
        "keep_values": with_earlier("keep_values", table.labels.__getitem__),
        "day_first": next(iter(table.day_first.values()), None),
        "drop": list(roles),
        **{role: name for name, role in roles.items() if role != "left out"},
    }
    if "weights" in options and given.get("weights") is None:
        options["weight_kind"] = earlier["weight_kind"]
    options |= {option: value for option, value in given.items() if value is not None}
    return encode_cells(cells, TableOptions.of(**options))
