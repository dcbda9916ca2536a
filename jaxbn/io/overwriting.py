"""Graphs and tables share the endings .csv and .txt, and a graph must not replace a table."""

import csv
import io
import re
from itertools import compress
from pathlib import Path

from jaxbn.data.readers.layout import find_layout, records_in
from jaxbn.data.readers.unpacking import as_utf8
from jaxbn.errors import InputError, noting_warnings
from jaxbn.io.registry import read_structure

_LARGEST_GRAPH_BYTES = 2**24
# The columns in lists of arcs: ours, bnlearn's, Bayesys's and Tetrad's.
_END = re.compile(r"parent|child|from|to|source|target|(variable|node)[\s._]*[12]")
_FACTS = {"", "id", "dependency", "interaction", "directed", "score_loss", "strength", "direction"}


def check_holds_no_table(path: Path) -> None:
    """Whatever is neither empty nor a graph counts as a table."""
    if path.suffix.lower() in (".csv", ".txt") and path.is_file() and not _is_replaceable(path):
        raise InputError(
            f"cannot write {path}: it holds a table or other text, which the graph would replace; "
            "choose another name, or delete the file"
        )


def _is_replaceable(path: Path) -> bool:
    if path.stat().st_size > _LARGEST_GRAPH_BYTES:
        return False
    try:
        with noting_warnings(quiet=True):
            text = bytes(as_utf8(path.read_bytes(), None)).decode("utf-8-sig")
            if text.strip():
                if path.suffix.lower() == ".csv" and not _lists_only_arcs(text):
                    return False
                read_structure(path)
    except (InputError, csv.Error):
        return False
    return True


def _lists_only_arcs(text: str) -> bool:
    """A table of journeys also has `from` and `to`, but other columns too, or some pair twice."""
    separator = find_layout(text.encode(), None, 1).separator
    rows = (row for row in records_in(io.StringIO(text, newline=""), separator) if any(row))
    names = [name.strip().lower() for name in next(rows, [])]
    if not all(name in _FACTS or _END.fullmatch(name) for name in names):
        return False
    is_end, seen = [name not in _FACTS for name in names], set()
    for arc in (tuple(compress(row, is_end)) for row in rows):
        if arc in seen:
            return False
        seen.add(arc)
    return True
