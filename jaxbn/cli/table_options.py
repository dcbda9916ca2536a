"""The table, and the options on how to read it, for every command that takes one."""

import argparse
from pathlib import Path
from typing import Any

from jaxbn.errors import InputError

_AS_THEY_ARE = (
    "columns", "drop", "binning", "missing", "na_values", "keep_values", "weights", "weight_kind",
    "interventions", "encoding", "separator", "decimal", "day_first", "header_row", "sheet",
)  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA",
        help="CSV or TSV (maybe compressed), Parquet, Excel, ARFF, Stata or SPSS; "
        "- for standard input")  # fmt: skip
    add = parser.add_argument_group("columns").add_argument
    add("--columns", nargs="+", action="extend", metavar="COLUMN", help="use only these")
    add("--drop", nargs="+", action="extend", metavar="COLUMN", help="leave these out")
    add("--states", nargs="+", action="append", default=[], metavar=("COLUMN", "STATE"),
        help="all the states of a column, even those that never occur")  # fmt: skip
    add("--bins", action="append", default=[], metavar="[COLUMN=]N",
        help="ranges for all measurements (default 4) or one column; 0 is none")  # fmt: skip
    add("--binning", metavar="HOW", help="auto (the default), quantile, width or hartemink")
    add("--cuts", nargs="+", action="append", default=[], metavar=("COLUMN", "POINT"),
        help="cut a column at these numbers or dates")  # fmt: skip
    add("--cuts-from", type=Path, metavar="FILE", help="cut as this saved result did")
    add = parser.add_argument_group("rows").add_argument
    add("--missing", metavar="HOW",
        help="for missing cells: em (the default), drop (the rows), state or error")  # fmt: skip
    add("--na-values", nargs="+", action="extend", metavar="LABEL",
        help="labels that mark a missing cell, beside those that plainly do")  # fmt: skip
    add("--keep-values", nargs="+", action="extend", metavar="LABEL",
        help="values such as NA or 99 that are real, and mark no missing cell")  # fmt: skip
    add("--weights", metavar="COLUMN", help="a column of how much each row counts")
    add("--weight-kind", metavar="KIND",
        help="sampling (a survey's weights) or counts (of equal rows)")  # fmt: skip
    add("--interventions", metavar="COLUMN",
        help="a column that names, or numbers from 1, the variables set by hand")  # fmt: skip
    add = parser.add_argument_group(
        "file", "These are found by themselves if they can be."
    ).add_argument
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--header-row", type=int, metavar="N", help="the line of the names; 0 if there is none")
    add("--encoding", metavar="NAME", help="such as cp1250")
    add("--separator", metavar="C", help="one character, tab or space")
    add("--decimal", metavar="C", help="the decimal mark, where 1,234 could be read both ways")
    add("--day-first", action=argparse.BooleanOptionalAction,
        help="whether 01/02/2021 is in February, where no other date tells")  # fmt: skip


def given(arguments: argparse.Namespace) -> dict[str, Any]:
    """As `learn` takes them."""
    from jaxbn.data.labels import as_values
    from jaxbn.data.options import OTHER_COLUMNS
    from jaxbn.io.result_file import read_cut_points

    bins: dict[Any, Any] = {}
    if arguments.cuts_from:
        bins = {OTHER_COLUMNS: 0} | read_cut_points(arguments.cuts_from)
    for wish in arguments.bins:
        name, _, count = wish.rpartition("=")
        bins[name or OTHER_COLUMNS] = number(count, "--bins")
    for name, *points in arguments.cuts:
        if not points:
            raise InputError("--cuts takes a column and its cut points, such as --cuts age 18 65")
        bins[name] = points
    return {name: getattr(arguments, name) for name in _AS_THEY_ARE} | {
        "states": {name: as_values(states) for name, *states in arguments.states} or None,
        "bins": bins if bins.keys() - {OTHER_COLUMNS} else bins.get(OTHER_COLUMNS),
    }


def number(text: str, flag: str) -> Any:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise InputError(f"{flag} takes a number, not {text!r}") from None
