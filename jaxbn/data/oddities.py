"""Warnings of what is read as written, but may not be what the user meant."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from jaxbn.data.binning import MANY_VALUES, as_numbers
from jaxbn.data.table import Table
from jaxbn.errors import listed, warn

_POINT_ZERO = re.compile(r"(?<=.)\.0*$")
_LABELS_LOOKED_AT = 1000
_MOST_PLAUSIBLE_STATES = 100
_ROWS_PER_PLAUSIBLE_STATE = 5
_ENOUGH_ROWS_TO_STAND_OUT = 20


def point_out_oddities(table: Table) -> None:
    identifiers, scattered, alike = [], [], []
    for name, labels, is_id in zip(table.names, table.labels, table.is_identifier, strict=True):
        if is_id:
            identifiers.append(name)
        elif name not in table.cut_points and _has_too_many_states(labels, table.rows):
            scattered.append(name)
        elif spellings := _spellings_of_one_label(labels):
            alike.append(f"{listed(spellings)} in {name!r}")
    if identifiers:
        warn(f"every row has another value in {listed(identifiers)}: left without arcs")
    if scattered:
        warn(
            f"each of the many values in {listed(scattered)} is a state of its own; "
            "if they are amounts, group them into a few ranges first"
        )
    if alike:
        warn(f"labels spelt almost alike are different states: {'; '.join(alike[:8])}")
    for which, row in (("first", 0), ("last", -1)):
        if _stands_out(table, row):
            warn(f"the {which} row is unlike all others; if it holds units or totals, remove it")


def _has_too_many_states(labels: Sequence[Hashable], rows: int) -> bool:
    if len(labels) <= MANY_VALUES:
        return False
    plausible = min(_MOST_PLAUSIBLE_STATES, rows / _ROWS_PER_PLAUSIBLE_STATE)
    return len(labels) > plausible or int(np.isfinite(as_numbers(labels)).sum()) > MANY_VALUES


def _spellings_of_one_label(labels: Sequence[Hashable]) -> list[Hashable]:
    """Labels that differ only in case, width, spaces, a full stop or a trailing ".0"."""
    spellings = defaultdict(list)
    for label in labels[:_LABELS_LOOKED_AT]:
        folded = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
        spellings[_POINT_ZERO.sub("", folded)].append(label)
    return next((same for same in spellings.values() if len(same) > 1), [])


def _stands_out(table: Table, row: int) -> bool:
    """Whether the row has a value of its own in every column that has few states."""
    few = np.flatnonzero(table.states * _ROWS_PER_PLAUSIBLE_STATE <= table.rows)
    if table.rows < _ENOUGH_ROWS_TO_STAND_OUT or len(few) < 2:
        return False
    return all((table.codes[node] == table.codes[node, row]).sum() == 1 for node in few)
