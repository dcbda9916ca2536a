"""Reading new rows in the same way as the table that a network was learned from."""

from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd

from jaxbn.data.columns import categories, without_unused
from jaxbn.data.encoding import encode_cells
from jaxbn.data.labels import with_states
from jaxbn.data.missing import MISSING_STATE, with_missing_state
from jaxbn.data.names import Names
from jaxbn.data.options import OTHER_COLUMNS, ReadingKeywords, TableOptions
from jaxbn.data.ranges import cut_points_of
from jaxbn.data.readers.sources import Data, load
from jaxbn.data.rows.weights import RowWeights
from jaxbn.data.schema import Schema
from jaxbn.data.states.column_options import column_options
from jaxbn.data.states.encoder import ColumnEncoder
from jaxbn.data.table import Table
from jaxbn.errors import InputError, listed, unknown

_States: TypeAlias = Mapping[Hashable, Sequence[Hashable]]  # for each column

_NEW_ROW_OPTIONS = tuple(ReadingKeywords.__annotations__)


def in_states_of(
    schema: Schema, data: Data, given: Mapping[str, Any], names: Container[Hashable] | None = None
) -> pd.DataFrame:
    """The schema's columns that the data has, as categoricals. Missing cells stay missing.

    `names` chooses the columns. By default they are all but identifiers and empty columns.
    """
    if others := given.keys() - set(_NEW_ROW_OPTIONS):
        raise unknown("option for new rows:", min(others), _NEW_ROW_OPTIONS)
    earlier = {name: schema.options.get(name) for name in ("na_values", "keep_values", "decimal")}
    cells = load(data, options := TableOptions.of(**earlier | dict(given)))
    present = Names(cells.columns)
    if names is None:  # new rows have new identifiers, and those have no arcs
        names = {x for x in schema.names if schema.isolated.get(x) not in ("identifier", "empty")}
    states = {name: own for name, own in _states_in(schema, present).items() if name in names}
    if not states or not cells.rows:
        raise InputError(f"the data has no rows, or none of the columns {listed(schema.names)}")
    arrays = {name: cells.columns[present.own(name)] for name in states}
    repeating = _repeating_options(schema, states, vars(options))
    # States such as "(1, 2]" take numbers, also where the schema's own table came already cut.
    cuts = {name: points for name, own in states.items() if (points := cut_points_of(own))}
    options = replace(options, **repeating | {"bins": cuts | repeating["bins"]})
    by_column = column_options(cells._replace(columns=arrays), _all_names(schema), options)
    day_first = {**by_column.day_first, **(schema.day_first if options.day_first is None else {})}
    by_column = by_column._replace(declared=states, day_first=day_first, finds_codes=False)
    frame = {}
    for name, column in ColumnEncoder(by_column, RowWeights()).encode(arrays).columns.items():
        labels, column = states[name], without_unused(column)
        column = with_missing_state(column) if MISSING_STATE in labels else column
        kind = categories(labels)
        codes = with_states(name, column, labels, by_column.decimal).codes
        frame[name] = pd.Categorical.from_codes(codes, dtype=kind)
    return pd.DataFrame(frame, index=cells.index)


def encode_like(schema: Schema, data: Data, given: Mapping[str, Any]) -> Table:
    """Encode the data as the schema's own table was. The options that are given take priority."""
    earlier = schema.options
    explicit = {option: value for option, value in given.items() if value is not None}
    cells = load(data, TableOptions.of(**{"decimal": earlier.get("decimal")} | explicit))
    present = Names(cells.columns)
    roles = {name: role for name, role in schema.left_out.items() if present.find(name) is not None}
    options = {
        **{option: earlier.get(option) for option in ("missing", "decimal")},
        **_repeating_options(schema, _states_in(schema, present), earlier),
        "day_first": next(iter(schema.day_first.values()), None),
        "drop": list(roles),
        **{role: name for name, role in roles.items() if role != "left out"},
    }
    if "weights" in options and given.get("weights") is None:
        options["weight_kind"] = earlier["weight_kind"]
    return encode_cells(cells, TableOptions.of(**options | explicit))


def _repeating_options(schema: Schema, states: _States, named: Mapping[str, Any]) -> dict[str, Any]:
    """Options that repeat, for the columns in `states`, what was found in the schema's table.

    A few new rows cannot tell a marker from a value, so the earlier cut points, markers and states
    hold. They are added to the user's `na_values` and `keep_values`, which are in `named`.
    """
    names = _all_names(schema)

    def extended(option: str, found: _States) -> _States:
        own = named.get(option) or []
        own = names.keyed(own) if isinstance(own, Mapping) else dict.fromkeys(names, own)
        return {name: [*own.get(name, ()), *found.get(name, ())] for name in states}

    return {
        "bins": {**schema.cut_points, OTHER_COLUMNS: 0},
        "na_values": extended("na_values", schema.markers),
        "keep_values": extended("keep_values", states),
    }


def _states_in(schema: Schema, present: Names) -> _States:
    """The states of each of the schema's columns that the new data has."""
    columns = zip(schema.names, schema.labels, strict=True)
    return {name: labels for name, labels in columns if present.find(name) is not None}


def _all_names(schema: Schema) -> Names:
    return Names([*schema.left_out, *schema.names])
