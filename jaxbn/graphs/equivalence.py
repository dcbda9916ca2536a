"""Which directions all the DAGs of an equivalence class share."""

from collections.abc import Hashable, Iterable

from jaxbn.data.table import Edge
from jaxbn.graphs.dag import parents_in_order


def compelled_arcs(edges: Iterable[Edge], what: str = "the arcs") -> set[Edge]:
    """The arcs that no equivalent DAG reverses, by Chickering's (1995) labelling."""
    parents = parents_in_order(edges, what)
    position = {node: place for place, node in enumerate(parents)}
    compelled: dict[Hashable, set[Hashable]] = {}
    for child, listed in parents.items():
        own = compelled[child] = set(listed)
        if not own:
            continue
        latest = max(own, key=position.__getitem__)
        has_collider = not own <= {latest, *parents[latest]}
        continues_a_chain = not compelled[latest] <= own
        if not (has_collider or continues_a_chain):
            compelled[child] = compelled[latest]
    return {(parent, child) for child, own in compelled.items() for parent in own}
