"""What a user can say about a table."""

import inspect
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, time
from itertools import pairwise
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from jaxbn.data.ranges import cut_from, position_of
from jaxbn.data.schema import Cut
from jaxbn.errors import InputError, as_list, check_flag, check_number, check_whole, unknown

Missing: TypeAlias = Literal["em", "drop", "state", "error"]
Binning: TypeAlias = Literal["auto", "quantile", "width", "hartemink"]
WeightKind: TypeAlias = Literal["sampling", "counts"]
Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_BINS, MOST_BINS = 4, 1000
OTHER_COLUMNS = "*"
_LARGEST = float(np.finfo(float).max)


class ReadingKeywords(TypedDict, total=False):
    """The keyword arguments that say how to read the cells of a table.

    Every function that reads data takes them. None stands for an option's default.

    Attributes:
        na_values: Further values that mean a missing cell: a list for all columns, or a dict
            with a list for each of some columns.
        keep_values: Values such as "NA" or 99 that are real, and must never be read as missing.
            They are given as `na_values` are.
        encoding: The text encoding of a file, such as "cp1252". By default it is detected.
        separator: The character between the cells of a file, or "tab" or "space". By default it
            is detected.
        decimal: The decimal mark, "." or ",". By default it is detected.
        day_first: Whether 01/02/2021 is the first of February, for columns in which no other
            date settles it.
        header_row: The line of a file that holds the column names, counted from 1, or 0 if there
            is none. By default it is detected.
        sheet: The name of the sheet to read from a workbook.
    """

    na_values: Iterable[Hashable] | Mapping[Any, Any] | None
    keep_values: Iterable[Hashable] | Mapping[Any, Any] | None
    encoding: str | None
    separator: str | None
    decimal: str | None
    day_first: bool | None
    header_row: int | None
    sheet: str | None


class TableKeywords(ReadingKeywords, total=False):
    """The keyword arguments that say how to turn a table into variables.

    `learn`, `score`, `fit` and `inspect` take these and all the `ReadingKeywords`. None stands for
    an option's default.

    Attributes:
        columns: The columns to use. By default, all are used.
        drop: Columns to leave out.
        states: For some columns, the list of all their states. A state that never occurs in the
            data is kept.
        bins: The number of ranges that each column of measurements is cut into. The default is 4,
            and 0 keeps every value as a state. A dict gives a number or a list of cut points for
            each of some columns, and its key "*" stands for the other measurements.
        binning: How to choose the cut points: "auto" (the default), "quantile", "width" or
            "hartemink".
        missing: What to do with missing cells: "em" fills them in (the default), "drop" leaves
            out their rows, "state" makes them a state of their own, and "error" refuses them.
        weights: How much each row counts: the name of a column, or a number for each row.
        weight_kind: "sampling" if the weights are a survey's, or "counts" if each is a number of
            identical rows. By default it is inferred from the weights.
        interventions: The name of a column that lists the variables that were set by intervention
            in each row. Or a dict that has, for each such variable, a boolean for each row.
    """

    columns: Iterable[Hashable] | None
    drop: Iterable[Hashable] | None
    states: Mapping[Any, Iterable[Hashable]] | None
    bins: int | Mapping[Any, int | Iterable[Any]] | None
    binning: Binning | None
    missing: Missing | None
    weights: Hashable | ArrayLike | None
    weight_kind: WeightKind | None
    interventions: Hashable | Mapping[Any, ArrayLike] | None


def with_table_options(function: Function) -> Function:
    """Spell out `**table_options: Unpack[...]` for `help` and `inspect.signature`.

    Editors read the annotation. Here each of its keys becomes a parameter, and takes the place of
    `**table_options` in the docstring with the meaning that is written above.
    """
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    types = get_args(rest.annotation)[0].__annotations__
    options = [
        inspect.Parameter(own.name, rest.KEYWORD_ONLY, default=None, annotation=types[own.name])
        for own in fields(TableOptions)
        if own.name in types
    ]
    function.__signature__ = signature.replace(parameters=[*named, *options])  # type: ignore[attr-defined]
    if text := inspect.getdoc(function):  # `python -OO` leaves none
        meanings = f"{inspect.getdoc(TableKeywords)}\n{inspect.getdoc(ReadingKeywords)}"
        entries = "\n".join(_entry(option.name, meanings) for option in options)
        function.__doc__ = text.replace(_entry(f"**{rest.name}", text), entries)
    return function


def _entry(name: str, docstring: str) -> str:
    """The lines that describe one argument or attribute."""
    return re.findall(rf"(?m)^    {re.escape(name)}: .*(?:\n {{8}}.*)*", docstring)[0]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The `TableKeywords` once they are checked, with the defaults filled in."""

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
        """Check a user's options, and copy their lists. None stands for an option's default."""
        known = [option.name for option in fields(cls)]
        if strangers := [name for name in given if name not in known]:
            raise unknown("option", strangers[0], known)
        given = {name: value for name, value in given.items() if value is not None}
        return cls(**{name: _checked(name, value) for name, value in given.items()})

    def record(self) -> TableKeywords:
        """The options as a result stores them. Values for each row are only mentioned."""
        record = dict(vars(self))
        for name in ("weights", "interventions"):
            if not is_name(record[name]):
                record[name] = "(given for each row)"
        return cast(TableKeywords, record)


def is_name(value: object) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable)


def _checked(option: str, value: Any) -> Any:
    choices = {
        "missing": get_args(Missing),
        "binning": get_args(Binning),
        "decimal": (".", ","),
        "weight_kind": get_args(WeightKind),
    }
    if option in choices and value not in choices[option]:
        raise unknown(f"value of the option `{option}`:", value, choices[option])
    match option, value:
        case ("na_values" | "keep_values" | "states", Mapping()):
            return {name: as_list(option, labels) for name, labels in value.items()}
        case ("states", _):
            raise InputError(
                "states must map columns to lists of states, as in {'rain': ['no', 'yes']}, "
                f"not {value!r}"
            )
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
                raise InputError(
                    f"unknown encoding {value!r}; give the name of a text encoding, such as "
                    "'utf-8', 'cp1252' (Western European) or 'gb18030' (Chinese)"
                ) from None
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
        raise InputError(
            f"the cut points of {name!r} must rise from first to last, without repeats; they must "
            f"be all numbers, all dates or all times, and fewer than {MOST_BINS:,}"
        )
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
