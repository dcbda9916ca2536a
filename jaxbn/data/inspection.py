"""How each column of a table is read."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from jaxbn.data.encoding import encode
from jaxbn.data.options import TableOptions
from jaxbn.data.reading.sources import Data
from jaxbn.data.table import Table


def inspect(data: Data, **table_options: Any) -> pd.DataFrame:
    """A row for each column, with what `learn` would make of it under the same options."""
    return describe(encode(data, TableOptions.of(**table_options)))


def describe(table: Table) -> pd.DataFrame:
    weights, rows = table.row_weights, list[tuple[Any, ...]]()
    for node, (name, labels) in enumerate(zip(table.names, table.labels, strict=True)):
        kind = table.isolated.get(name, "ranges" if name in table.cut_points else "labels")
        if kind == "empty":
            rows.append((name, kind, 0, weights.sum(), 0, []))
            continue
        missing = 0 if table.gaps is None else weights[table.gaps[node]].sum()
        set_by_hand = weights.sum() - table.rows_for_child[node]
        rows.append((name, kind, len(labels), missing, set_by_hand, list(labels)))
    rows += [(name, reason, 0, 0, 0, []) for name, reason in table.left_out.items()]
    facts = ["column", "read_as", "states", "missing", "set_by_hand", "labels"]
    return pd.DataFrame(rows, columns=facts).set_index("column")


def size_in_words(table: Table) -> str:
    facts = [f"{table.row_weights.sum():,} rows", f"{table.nodes:,} columns"]
    if table.missing_cells:
        facts.append(f"{table.missing_cells:,} missing cell{'s' * (table.missing_cells > 1)}")
    if table.masks is not None:
        facts.append(f"{table.row_weights[~table.masks.all(0)].sum():,} rows with interventions")
    return ", ".join(facts)


def shown(name: Hashable) -> str:
    """A name that could move the terminal's cursor is shown with escapes."""
    return str(name) if str(name).isprintable() else repr(name)
