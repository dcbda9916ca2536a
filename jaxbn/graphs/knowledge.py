"""What a user knows of the graph, by the names of the columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jaxbn.data.names import Names
from jaxbn.data.schema import Edge
from jaxbn.data.table import Table

ARC_LISTS = ("required", "forbidden", "allowed")


@dataclass(frozen=True)
class Knowledge:
    required: Sequence[Edge] = ()
    forbidden: Sequence[Edge] = ()
    allowed: Sequence[Edge] = ()  # none means all
    tiers: Sequence[Sequence[Hashable]] = ()
    max_parents: int | None = None
    parent_caps: Mapping[Any, int] = field(default_factory=dict)
    start: Sequence[Edge] | None = None


def record_of(known: Knowledge, table: Table) -> dict[str, Any]:
    """For a result: under the table's own names, and with arcs in the order of its columns."""
    names, record = Names(table.names), dict(vars(known))
    for role in (*ARC_LISTS, "start"):
        if record[role] is not None:
            record[role] = table.edges(table.adjacency(record[role])) if record[role] else []
    record["tiers"] = [list(map(names.own, tier)) for tier in known.tiers]
    return record | {"parent_caps": names.keyed(known.parent_caps)}
