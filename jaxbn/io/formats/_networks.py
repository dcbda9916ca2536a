"""What the formats with probability tables share: building a network, and adapting one."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Float64

from jaxbn.errors import InputError, listed, repeated
from jaxbn.models.network import Network

_MOST_CELLS = 2**28  # a file of a few lines can declare a table of any size
NEVER = "_never_"
BOX_WIDTH, BOX_HEIGHT = 100, 40


class Declarations:
    """The nodes and tables that a file declares, checked as they are added. Add nodes first."""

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
        if undeclared := [name for name in (node, *parents) if name not in self.states]:
            raise InputError(
                f"the table of {node!r} needs {listed(undeclared)}, which is not declared"
            )
        if twice := repeated(parents):
            raise InputError(f"the node {node!r} has the parent {listed(twice)} twice")
        shape = [len(self.states[name]) for name in (*parents, node)]
        if self._cells + math.prod(shape) > _MOST_CELLS:
            raise InputError(
                f"its tables are too large: with that of {node!r}, they have over "
                f"{_MOST_CELLS:,} cells"
            )
        return shape

    def add_table(
        self, node: str, parents: Sequence[str], probabilities: Float64[np.ndarray, "*cell"]
    ) -> None:
        """The node's own state varies fastest, and then the last parent's."""
        shape = self.shape_of(node, parents)
        if node in self._tables:
            raise InputError(f"the node {node!r} has two tables")
        check_count(node, probabilities.size, math.prod(shape))
        self._parents[node], self._tables[node] = (
            list(parents),
            probabilities.reshape(-1, shape[-1]),
        )
        self._cells += probabilities.size

    def network(self, name: str | None) -> Network:
        if lacking := [node for node in self.states if node not in self._tables]:
            raise InputError(f"it has no table for {listed(lacking)}")
        return Network(name or "network", self.states, self._parents, self._tables)


def parse_probabilities(node: str, words: Iterable[str]) -> Float64[np.ndarray, "cell"]:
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


def unsupported_node(node: str, kind: str) -> InputError:
    return InputError(
        f"the node {node!r} is of the kind {kind!r}; "
        "jaxbn reads only discrete chance nodes that have a probability table"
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


def pad_constant_nodes(network: Network) -> Network:
    """Add a state of probability 0 to a node with one: pyAgrum, bnlearn and GeNIe need two."""
    tables = {}
    for node, parents in network.parents.items():
        table = network.tables[node]
        table = np.pad(table, ((0, 0), (0, 1))) if table.shape[1] == 1 else table
        width, block = table.shape[1], table.shape[1]  # the cells under one state of a parent
        for parent in reversed(parents):
            if len(network.states[parent]) == 1:
                table = table.reshape(-1, block).repeat(2, 0)
            block *= max(len(network.states[parent]), 2)
        tables[node] = table.reshape(-1, width)
    states = {node: own + [NEVER] * (len(own) == 1) for node, own in network.states.items()}
    return Network(network.name, states, network.parents, tables)


def unpad_constant_nodes(network: Network) -> Network:
    states = {node: own[:1] if own[1:] == [NEVER] else own for node, own in network.states.items()}
    tables = {}
    for node, parents in network.parents.items():
        family = [*parents, node]
        table = network.tables[node].reshape([len(network.states[member]) for member in family])
        kept = tuple(slice(len(states[member])) for member in family)
        tables[node] = table[kept].reshape(-1, len(states[node]))
    return Network(network.name, states, network.parents, tables)


def grid_positions(network: Network) -> dict[Hashable, tuple[int, int]]:
    """Each node's top left corner, in a row below its parents.

    Without positions, Hugin and GeNIe would draw all nodes on one spot.
    """
    rows: dict[Hashable, int] = {}
    filled, found = Counter[int](), {}
    for node in network.order:
        row = rows[node] = 1 + max((rows[parent] for parent in network.parents[node]), default=-1)
        found[node] = (
            BOX_HEIGHT + filled[row] * (BOX_WIDTH + BOX_HEIGHT),
            BOX_HEIGHT + row * 3 * BOX_HEIGHT,
        )
        filled[row] += 1
    return found
