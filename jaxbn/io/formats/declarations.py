"""A network from the nodes and tables that a file declares, with the name of any that is amiss."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Float64

from jaxbn.errors import InputError, listed, repeated
from jaxbn.models.network import Network

_MOST_CELLS = 2**28  # a file of a few lines can declare a table of any size


class Declarations:
    """Every node comes before any table."""

    def __init__(self) -> None:
        self.states: dict[str, list[str]] = {}
        self._parents: dict[str, list[str]] = {}
        self._tables: dict[str, Float64[np.ndarray, "configuration state"]] = {}
        self._cells = 0

    def add_node(self, node: str, states: Sequence[str]) -> None:
        if node in self.states:
            raise InputError(f"it declares the node {node!r} twice")
        if not states:
            raise InputError(f"the node {node!r} has no states")
        if twice := repeated(states):
            raise InputError(f"the node {node!r} has the state {listed(twice)} twice")
        self.states[node] = list(states)

    def shape_of(self, node: str, parents: Sequence[str]) -> list[int]:
        """The number of states of each parent, and then of the node."""
        if strangers := [name for name in (node, *parents) if name not in self.states]:
            raise InputError(f"the table of {node!r} needs {listed(strangers)}, which is no node")
        if twice := repeated(parents):
            raise InputError(f"the node {node!r} has the parent {listed(twice)} twice")
        shape = [len(self.states[name]) for name in (*parents, node)]
        if self._cells + math.prod(shape) > _MOST_CELLS:
            raise InputError(f"with that of {node!r}, its tables have over {_MOST_CELLS:,} cells")
        return shape

    def add_table(
        self, node: str, parents: Sequence[str], chances: Float64[np.ndarray, "*cell"]
    ) -> None:
        """The node's own state varies fastest, and then the last parent's."""
        shape = self.shape_of(node, parents)
        if node in self._tables:
            raise InputError(f"the node {node!r} has two tables")
        check_count(node, chances.size, math.prod(shape))
        self._parents[node], self._tables[node] = list(parents), chances.reshape(-1, shape[-1])
        self._cells += chances.size

    def network(self, name: str | None) -> Network:
        if lacking := [node for node in self.states if node not in self._tables]:
            raise InputError(f"it has no table for {listed(lacking)}")
        return Network(name or "network", self.states, self._parents, self._tables)


def chances_in(node: str, words: Iterable[str]) -> Float64[np.ndarray, "cell"]:
    try:
        return np.fromiter(map(float, words), float)
    except ValueError as error:
        raise InputError(f"the table of {node!r} must hold numbers: {error}") from None


def check_count(node: str, found: int, needed: int) -> None:
    if found != needed:
        raise InputError(
            f"the table of {node!r} does not fit its states and parents: "
            f"it has {found:,} numbers in place of {needed:,}"
        )


def other_kind(node: str, kind: str) -> InputError:
    return InputError(
        f"the node {node!r} is of the kind {kind!r}; "
        "a network holds only discrete chance nodes, each with a table"
    )


def renamed(
    network: Network, names: Mapping[str, str], states: Mapping[str, Sequence[str]]
) -> Network:
    """Both map each present name to what is new. The nodes take the order of `names`."""
    return Network(
        network.name,
        {new: states[old] for old, new in names.items()},
        {new: [names[parent] for parent in network.parents[old]] for old, new in names.items()},
        {new: network.tables[old] for old, new in names.items()},
    )
