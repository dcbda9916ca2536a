"""How each column of a table is read."""

import unicodedata
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from jaxbn.data.encoding import encode
from jaxbn.data.missing import MISSING_STATE
from jaxbn.data.options import TableOptions
from jaxbn.data.readers.sources import Data
from jaxbn.data.table import Table


def inspect(data: Data, **table_options: Any) -> pd.DataFrame:
    """A row for each column, with what `learn` would make of it under the same options."""
    return describe(encode(data, TableOptions.of(**table_options)))


def describe(table: Table) -> pd.DataFrame:
    rows = list[tuple[Any, ...]]()
    for name, labels, own in zip(table.names, table.labels, _columns(table), strict=True):
        labels = [] if own["read_as"] == "empty" else list(labels)
        rows.append((name, own["read_as"], len(labels), own["missing"], own["set_by_hand"], labels))
    rows += [(name, reason, 0, 0, 0, []) for name, reason in table.left_out.items()]
    facts = ["column", "read_as", "states", "missing", "set_by_hand", "labels"]
    return pd.DataFrame(rows, columns=facts).set_index("column")


def about(table: Table) -> dict[str, Any]:
    """As a result keeps it."""
    weights, sampled = table.repeats, table.sampling_weights
    effective = {} if sampled is None else {"effective_rows": float(table.exact_weights.sum())}
    return {
        "sha256": table.fingerprint(),
        "rows": int(weights.sum()),
        **effective,
        "rows_with_interventions": 0 if table.masks is None else int(weights @ ~table.masks.all(0)),
        "states": table.states.tolist(),
        "cut_points": [table.cut_points.get(name) for name in table.names],
        "columns": _columns(table),
        "left_out": list(map(list, table.left_out.items())),
    }


def _columns(table: Table) -> list[dict[str, Any]]:
    weights, columns = table.repeats, []
    rows = int(weights.sum())
    for node, name in enumerate(table.names):
        kind = table.isolated.get(name, "ranges" if name in table.cut_points else "labels")
        missing = 0 if table.gaps is None else weights @ table.gaps[node]
        if MISSING_STATE in (labels := table.labels[node]):
            missing = weights @ (table.codes[node] == labels.index(MISSING_STATE))
        set_by_hand = 0 if table.masks is None else rows - int(weights @ table.masks[node])
        column = {"read_as": kind, "missing": int(missing), "set_by_hand": set_by_hand}
        found: dict[str, Any] = {"markers": table.markers, "day_first": table.day_first}
        columns.append(column | {fact: own[name] for fact, own in found.items() if name in own})
    return columns


def size_in_words(data: Mapping[str, Any]) -> str:
    """From what `about` gives."""
    facts = [f"{data['rows']:,} rows", f"{len(data['states']):,} columns"]
    if "effective_rows" in data:
        facts[0] += f" (weighted, and worth {data['effective_rows']:,.0f})"
    columns = data.get("columns", ())
    if missing := sum(own["missing"] for own in columns if own["read_as"] != "empty"):
        facts.append(f"{missing:,} missing cell{'s' * (missing > 1)}")
    if data.get("rows_with_interventions"):
        facts.append(f"{data['rows_with_interventions']:,} rows with interventions")
    return ", ".join(facts)


def shown(name: Hashable) -> str:
    """A name that could move the terminal's cursor is shown with escapes."""
    return str(name) if str(name).isprintable() else repr(name)


def width_of(text: str) -> int:
    """In Latin letters."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)
