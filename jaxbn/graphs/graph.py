"""A graph by names, as files and pictures hold it."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from jaxbn.data.names import Names
from jaxbn.data.schema import Edge
from jaxbn.errors import InputError, as_list, listed, repeated
from jaxbn.graphs.dag import check_acyclic

if TYPE_CHECKING:
    import networkx


class HasEdges(Protocol):
    """A result, a network, or a graph of jaxbn, NetworkX or pgmpy."""

    @property
    def edges(self) -> Iterable[Any]: ...


# Each arc is a (parent, child) pair or a text such as "a -> b".
GraphLike: TypeAlias = HasEdges | Iterable[Sequence[Hashable]]


class Structure:
    """What follows from nodes and arcs alone."""

    nodes: list[Any]
    edges: list[Edge]

    def markov_blanket(self, node: Hashable) -> list[Hashable]:
        """Return a node's Markov blanket: its parents, its children and their other parents.

        Once these are known, no other node says anything more about it.

        Args:
            node: The node's name.

        Returns:
            The names in the blanket, in the order of the nodes.
        """
        node = Names(self.nodes, "node").own(node)
        return self._blankets_of([node])[node]

    def markov_blankets(self) -> dict[Hashable, list[Hashable]]:
        """Return a dict from every node to its Markov blanket."""
        return self._blankets_of(self.nodes)

    def _blankets_of(self, nodes: Sequence[Hashable]) -> dict[Hashable, list[Hashable]]:
        blankets = {node: set[Hashable]() for node in nodes}
        families = {v: {v} for u, v in self.edges if u in blankets or v in blankets}
        for parent, child in self.edges:
            if child in families:
                families[child].add(parent)
        for family in families.values():
            for member in family & blankets.keys():
                blankets[member] |= family
        place = {node: place for place, node in enumerate(self.nodes)}
        return {node: sorted(own - {node}, key=place.__getitem__) for node, own in blankets.items()}

    def facts_of_arcs(self) -> dict[Edge, dict[str, Any]]:
        """Return a dict for each arc, with what is known of it apart from its two nodes."""
        return {arc: {} for arc in self.edges}

    def to_networkx(self) -> "networkx.DiGraph":
        """Return a NetworkX `DiGraph` with every node, and with the arcs' facts as attributes."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from((*arc, facts) for arc, facts in self.facts_of_arcs().items())
        return graph


@dataclass(frozen=True)
class Diagram(Structure):
    """Nodes and arcs that may have cycles, as two DAGs in one picture do."""

    nodes: list[Any]
    edges: list[Edge]


@dataclass(frozen=True)
class Graph(Diagram):
    """A directed acyclic graph whose nodes have names.

    Attributes:
        nodes: The names of the nodes, including those without arcs.
        edges: The arcs, as (parent, child) pairs.
        facts: For some arcs, a dict of what else is known, such as `directed` or `strength`.

    Raises:
        InputError: If the arcs form a cycle, an arc has an unknown node, or a node or an arc is
            listed twice.

    Examples:
        >>> import jaxbn
        >>> graph = jaxbn.Graph(["rain", "hose", "wet"], [("rain", "wet"), ("hose", "wet")])
        >>> graph.markov_blanket("rain")
        ['hose', 'wet']
    """

    facts: Mapping[Edge, dict[str, Any]] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        nodes, edges = as_list("nodes", self.nodes), arcs_in(self.edges)
        check_distinct(nodes, "the nodes")
        check_distinct(edges, "the arcs")
        known = set(nodes)
        if strangers := [end for end in _ends(edges) if end not in known]:
            raise InputError(f"there are arcs at {listed(strangers)}, but no such node")
        check_acyclic(edges, "the arcs")
        if not isinstance(self.facts, Mapping):
            raise InputError(f"facts must map arcs to what is known of them, not {self.facts!r}")
        object.__setattr__(self, "nodes", nodes)
        object.__setattr__(self, "edges", edges)

    def facts_of_arcs(self) -> dict[Edge, dict[str, Any]]:
        """Return a dict for each arc, with what is known of it apart from its two nodes."""
        return {arc: self.facts.get(arc, {}) for arc in self.edges}


def check_distinct(items: Sequence[Any], what: str) -> None:
    try:
        twice = repeated(items)
    except TypeError:
        raise InputError(f"{what} must be names such as text or numbers: {listed(items)}") from None
    if twice:
        raise InputError(f"{what} have {listed(twice)} more than once")


def as_graph(given: Any) -> Graph:
    """Of a list of arcs, or of anything with `edges`."""
    facts = given.facts_of_arcs() if isinstance(given, Structure) else {}
    return graph_from(getattr(given, "nodes", ()), arcs_in(given), facts)


def by_text(given: Any) -> Graph:
    """With every name as text, as most files have it."""
    graph = as_graph(given)
    facts: dict[Edge, Any] = {
        (str(u), str(v)): own for (u, v), own in graph.facts_of_arcs().items()
    }
    return Graph(list(map(str, graph.nodes)), list(facts), facts)


def graph_from(
    nodes: Iterable[Hashable],
    edges: Sequence[Edge],
    facts: Mapping[Edge, dict[str, Any]] | None = None,
) -> Graph:
    """From a file, which may name a node only in its arcs, and an arc twice."""
    nodes = dict.fromkeys([*nodes, *_ends(edges)])
    return Graph(list(nodes), list(dict.fromkeys(edges)), facts or {})


def _ends(edges: Iterable[Edge]) -> list[Hashable]:
    return list(dict.fromkeys(end for arc in edges for end in arc))


def arcs_in(graph: Any) -> list[Edge]:
    """Of anything with `edges`, or of a list of arcs."""
    arcs = getattr(graph, "edges", graph)
    is_view = isinstance(arcs, Mapping) and isinstance(arcs, Set)  # as NetworkX gives them
    return list(map(_arc, as_list("arcs", list(arcs) if is_view else arcs)))


def _arc(given: Any) -> Edge:
    arc = [end.strip() for end in given.split("->")] if isinstance(given, str) else given
    if not isinstance(arc, tuple | list | np.ndarray) or len(arc) != 2:
        raise InputError(f"an arc must be a (parent, child) pair or 'a -> b', not {given!r}")
    return arc[0], arc[1]
