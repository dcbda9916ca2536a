"""A file, a frame or an array becomes a `Table`, or is refused with the reason."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Bool

from jaxbn.data.columns import Column, Columns, without_unused
from jaxbn.data.discretising import discretise
from jaxbn.data.interventions import SetRows, given_interventions, listed_interventions
from jaxbn.data.missing import rows_to_use, with_gaps, with_missing_state
from jaxbn.data.names import Names
from jaxbn.data.oddities import find_isolated, point_out_oddities
from jaxbn.data.options import TableOptions, is_name
from jaxbn.data.readers.cells import Cells
from jaxbn.data.readers.sources import Data, load
from jaxbn.data.states import with_states
from jaxbn.data.table import Table
from jaxbn.data.weights import RowWeights, at_effective_size, row_weights
from jaxbn.data.wishes import wishes_for
from jaxbn.errors import InputError, noting_warnings


class _Rows(NamedTuple):
    columns: Columns
    weights: RowWeights
    set_rows: SetRows

    def only(self, keep: Bool[np.ndarray, "row"] | None) -> "_Rows":
        if keep is None or keep.all():
            return self
        return _Rows(
            {
                name: without_unused(Column(codes[keep], labels))
                for name, (codes, labels) in self.columns.items()
            },
            self.weights.only(keep),
            {name: rows[keep] for name, rows in self.set_rows.items()},
        )


def encode(data: Data, options: TableOptions = TableOptions(), as_is: bool = False) -> Table:  # noqa: B008
    """A column's states are the values that occur in it, unless the user says otherwise.

    `as_is` reads as the runs in checkpoints of format 1 did: see `Wishes`.
    """
    return encode_cells(load(data, options), options, as_is)


def encode_cells(cells: Cells, options: TableOptions, as_is: bool = False) -> Table:
    names = Names(cells.columns)
    left_out = _left_out(names, options)
    if as_is and options.weights is not None:
        options = replace(options, weight_kind="counts")
    weights, set_rows = row_weights(cells, options), _interventions(cells, options, left_out)
    for name in left_out:
        del cells.columns[name]
    if weights.either is not None and not (counts := weights.either > 0).all():
        cells, weights = cells.only(counts), weights.only(counts)
        set_rows = {name: rows[counts] for name, rows in set_rows.items()}
    _check_rows(cells.rows if weights.repeats is None else int(weights.repeats.sum()))
    if not cells.columns:
        raise InputError("no column is left to learn from")

    wishes = wishes_for(cells, names, options)._replace(as_is=as_is)
    columns, cuts, markers, day_first = discretise(cells.columns, wishes, weights)
    declared = dict(wishes.declared)
    for name in cuts.keys() - declared:
        if not isinstance(wishes.bins.get(name, 0), int):
            declared[name] = columns[name].labels  # the user's ranges, even those without a row
    rows = _Rows(columns, weights, set_rows)
    if not any(labels for _, labels in rows.columns.values()):
        raise InputError("the table is empty: no cell holds a value")
    rows = rows.only(rows_to_use(rows.columns, options.missing, cells.index is not None))
    about = {"cut_points": cuts, "left_out": left_out, "markers": markers, "day_first": day_first}
    table = _table(rows, declared, options.missing, wishes.decimal, **about)
    _check_rows(int(table.repeats.sum()))
    point_out_oddities(table, declared.keys() | wishes.bins.keys(), wishes.kept)
    return table


def _left_out(names: Names, options: TableOptions) -> dict[Hashable, str]:
    """The columns that are no variables, each with the reason."""
    unwanted = set(map(names.own, options.drop))
    if options.columns is not None:
        unwanted |= set(names) - set(map(names.own, options.columns))
    left_out = {name: "left out" for name in names if name in unwanted}
    for role in ("weights", "interventions"):
        if (given := getattr(options, role)) is not None and is_name(given):
            left_out[names.own(given)] = role
    return left_out


def _interventions(cells: Cells, options: TableOptions, left_out: dict[Hashable, str]) -> SetRows:
    if options.interventions is None:
        return {}
    if not is_name(options.interventions):
        return given_interventions(options.interventions, cells)
    column = Names(cells.columns).own(options.interventions)
    others = [name for name, reason in left_out.items() if reason != "left out"]
    return listed_interventions(column, cells, others)


def _check_rows(rows: int) -> None:
    if rows < 2:
        state = "has one row" if rows else "is empty"
        raise InputError(f"the table {state}: at least two rows of data are needed")


def _table(
    rows: _Rows, declared: Mapping[Hashable, Any], missing: str, decimal: str | None, **about: Any
) -> Table:
    columns, (weights, sampling), set_rows = rows
    if sampling is not None and sampling.min() < sampling.max():  # equal weights are none
        about["sampling_weights"] = at_effective_size(sampling)
    isolated = find_isolated(columns, weights, missing == "state")
    for name, column in columns.items():
        if name in declared and column.labels:
            column = with_states(name, without_unused(column), declared[name], decimal)
        is_settled = column.labels and missing != "state"
        columns[name] = column if is_settled else with_missing_state(column)
    labels = [labels for _, labels in columns.values()]
    parts, gaps, masks = [codes for codes, _ in columns.values()], None, None
    if with_gaps(columns):
        gaps = np.stack([codes < 0 for codes in parts])
        parts = [codes + own for codes, own in zip(parts, gaps, strict=True)]
    codes = np.stack(parts, dtype=np.min_scalar_type(max(map(len, labels))), casting="unsafe")
    if any(name in columns and rows.any() for name, rows in set_rows.items()):
        never = np.zeros(codes.shape[1], bool)
        masks = ~np.stack([set_rows.get(name, never) for name in columns])
    return Table(list(columns), labels, codes, weights, masks, gaps, isolated=isolated, **about)


class InputTable(NamedTuple):
    """A table, and how it was read."""

    table: Table
    options: TableOptions
    file: str | None
    notices: list[str]

    @classmethod
    def of(cls, data: Data, options: TableOptions, as_is: bool = False) -> Self:
        with noting_warnings() as notices:
            return cls(encode(data, options, as_is), options, _file_name(data), notices)


def _file_name(data: object) -> str | None:
    """Without its folder, which may tell of the user."""
    is_path = isinstance(data, str | os.PathLike) and str(data) != "-"
    return Path(data).name if is_path else None  # type: ignore[arg-type]
