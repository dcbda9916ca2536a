"""What a user can say about a table."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, time
from itertools import pairwise
from typing import Any

import numpy as np

from jaxbn.data.ranges import cut_from, position_of
from jaxbn.data.schema import Cut
from jaxbn.errors import InputError, as_list, check_flag, check_number, check_whole, unknown

MISSING_CHOICES = ("em", "drop", "state", "error")
BINNINGS = ("auto", "quantile", "width", "hartemink")
WEIGHT_KINDS = ("sampling", "counts")
DEFAULT_BINS, MOST_BINS = 4, 1000
OTHER_COLUMNS = "*"
_LARGEST = float(np.finfo(float).max)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The options that `learn`, `score` and `inspect` share.

    Attributes:
        columns: the only columns to use.
        drop: columns to leave out.
        states: for some columns, all their states. One that never occurs still counts.
        bins: into how many ranges measurements are cut; 0 keeps every value. Or for each column,
            that number or a list of cut points, with "*" for the other measurements.
        binning: "auto", "quantile", "width" or "hartemink".
        missing: for missing cells: "em", "drop" their rows, make them a "state", or "error".
        na_values: labels that mark a missing cell, in all columns or as a list for each.
        keep_values: values such as "NA" or 99 that are real, and never mark a missing cell.
        weights: how much each row counts: the name of a column, or a number for each row.
        weight_kind: "sampling" for a survey's weights, or "counts" of equal rows.
        interventions: a column that names the variables that were set by hand in each row. Or
            for each such variable, a boolean for each row.
        encoding, separator, decimal: of a file, where they are not found by themselves.
        day_first: whether 01/02/2021 is in February, where no other date tells.
        header_row: the line or row of a file that has the names, from 1; 0 if there is none.
        sheet: of a workbook.
    """

    columns: Sequence[Hashable] | None = None
    drop: Sequence[Hashable] = field(default_factory=list)
    states: Mapping[Any, Sequence[Hashable]] | None = None
    bins: int | Mapping[Any, int | Sequence[Cut]] = DEFAULT_BINS
    binning: str = "auto"
    missing: str = "em"
    na_values: Sequence[Hashable] | Mapping[Any, Sequence[Hashable]] = field(default_factory=list)
    keep_values: Sequence[Hashable] | Mapping[Any, Sequence[Hashable]] = field(default_factory=list)
    weights: Any = None
    weight_kind: str | None = None
    interventions: Any = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    header_row: int | None = None
    sheet: str | None = None

    @classmethod
    def of(cls, **given: Any) -> "TableOptions":
        """Checked, and with lists of its own. None stands for an option's default."""
        known = [option.name for option in fields(cls)]
        if strangers := [name for name in given if name not in known]:
            raise unknown("option", strangers[0], known)
        given = {name: value for name, value in given.items() if value is not None}
        return cls(**{name: _checked(name, value) for name, value in given.items()})

    def record(self) -> dict[str, Any]:
        """For a result. Values for each row are data, so they are only mentioned."""
        record = dict(vars(self))
        for name in ("weights", "interventions"):
            if not is_name(record[name]):
                record[name] = "(given for each row)"
        return record


def is_name(value: object) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable)


def _checked(option: str, value: Any) -> Any:
    choices = {
        "missing": MISSING_CHOICES,
        "binning": BINNINGS,
        "decimal": (".", ","),
        "weight_kind": WEIGHT_KINDS,
    }
    if option in choices and value not in choices[option]:
        raise unknown(f"value of the option `{option}`:", value, choices[option])
    match option, value:
        case ("na_values" | "keep_values" | "states", Mapping()):
            return {name: as_list(option, labels) for name, labels in value.items()}
        case ("states", _):
            raise InputError(f"states must map columns to lists of states, not {value!r}")
        case ("columns" | "drop" | "na_values" | "keep_values", _):
            return as_list(option, value)
        case ("bins", Mapping()):
            return {
                name: _bins(item) if is_name(item) or name == OTHER_COLUMNS else _cuts(name, item)
                for name, item in value.items()
            }
        case ("bins", _):
            return _bins(value)
        case ("header_row", _):
            check_whole(option, value, 0)
        case ("day_first", _):
            check_flag(option, value)
        case ("separator", _):
            return _separator(value)
        case ("encoding", _):
            try:
                "a".encode(value)
            except (LookupError, TypeError):
                raise InputError(f"unknown encoding {value!r}; try 'cp1252' or 'gb18030'") from None
    return value


def _bins(number: Any) -> int:
    check_whole("bins", number, 0, MOST_BINS)
    if number == 1:
        raise InputError("bins must be 2 or more, or 0 to keep every value as a state")
    return int(number)


def _cuts(name: Hashable, given: Iterable[Any]) -> list[Cut]:
    # pandas.cut wants the two infinite ends, which are always there.
    cuts = [cut for cut in (_cut(name, own) for own in given) if cut not in (-np.inf, np.inf)]
    pairs = pairwise(map(position_of, cuts))
    if len(cuts) >= MOST_BINS or any(low[0] >= high[0] or low[1] != high[1] for low, high in pairs):
        raise InputError(f"the cut points of {name!r} must rise, and be fewer than {MOST_BINS:,}")
    return cuts


def _cut(name: Hashable, given: Any) -> Cut:
    if isinstance(given, str | date | time | np.datetime64):
        try:
            given = cut_from(str(given))
        except ValueError:
            raise InputError(
                f"a cut point of {name!r} must be a number, a date such as 2021-06-30 or a time "
                f"such as 18:30, not {given!r}"
            ) from None
        if isinstance(given, str):
            return given
    check_number(f"a cut point of {name!r}", given, -np.inf)
    return float(given) if abs(given) <= _LARGEST else np.inf


def _separator(given: object) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(given), str(given))
    if len(separator.encode()) != 1 or separator in '"\r\n\0':
        raise InputError(f"separator must be one character, 'tab' or 'space', not {given!r}")
    return separator
