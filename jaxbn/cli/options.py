"""The options that several commands share: the table, the score, the device and progress."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxbn.errors import InputError, named

if TYPE_CHECKING:
    from jaxbn.scores import Score

GRAPH_HELP = "a saved result, a graph or network file, or the name of a bundled network"

_PLAIN_TABLE_OPTIONS = (
    "columns", "drop", "binning", "missing", "na_values", "keep_values", "weights", "weight_kind",
    "interventions", "encoding", "separator", "decimal", "day_first", "header_row", "sheet",
)  # fmt: skip
_SCORE_SETTINGS = ("sparsity", "penalty_weight", "gamma", "ess")


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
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


def table_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The table options, as `jaxbn.learn` takes them."""
    from jaxbn.data.labels import as_values
    from jaxbn.data.options import OTHER_COLUMNS
    from jaxbn.io.result_file import read_cut_points

    bins: dict[Any, Any] = {}
    if arguments.cuts_from:
        bins = {OTHER_COLUMNS: 0} | read_cut_points(arguments.cuts_from)
    for option in arguments.bins:
        name, _, count = option.rpartition("=")
        bins[name or OTHER_COLUMNS] = parse_number(count, "--bins")
    for name, *points in arguments.cuts:
        if not points:
            raise InputError("--cuts takes a column and its cut points, such as --cuts age 18 65")
        bins[name] = points
    return {name: getattr(arguments, name) for name in _PLAIN_TABLE_OPTIONS} | {
        "states": {name: as_values(states) for name, *states in arguments.states} or None,
        "bins": bins if bins.keys() - {OTHER_COLUMNS} else bins.get(OTHER_COLUMNS),
    }


def parse_number(text: str, flag: str) -> Any:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise InputError(f"{flag} takes a number, not {text!r}") from None


def add_score_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("score").add_argument
    add("--score", metavar="S", help="bdm, bic, aic, ebic, loglik, bdeu, bds, k2, qnml or fnml "
        f"(default: {default})")  # fmt: skip
    add("--sparsity", type=float, metavar="W",
        help="the weight of a prior against many parents (default 1 for bdm, else 0)")  # fmt: skip
    add("--penalty-weight", type=float, metavar="W", help="for bic and ebic (default 1)")
    add("--gamma", type=float, metavar="G", help="for ebic (default 0.5)")
    add("--ess", type=float, metavar="ROWS", help="the prior's size for bdeu and bds (default 1)")


def chosen_score(arguments: argparse.Namespace, default: str) -> "Score":
    from jaxbn.scores.registry import SCORES

    settings = {
        name: own for name in _SCORE_SETTINGS if (own := getattr(arguments, name)) is not None
    }
    return named("score", arguments.score or default, SCORES, **settings)


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        metavar="D",
        help="cpu, gpu, gpu:N, or several for one run: gpu:0,1 or gpu:all (default: a GPU if any)",
    )


def add_progress_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--progress", action=argparse.BooleanOptionalAction,
        help="show or hide the progress bar (default: shown on a terminal)")  # fmt: skip


def configure_jax(device: str | None) -> None:
    """Call this before JAX is imported, so that a run on the CPU starts no GPU."""
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
