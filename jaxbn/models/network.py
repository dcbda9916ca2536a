"""A graph with its states and probabilities."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float64, Integer
from numpy.typing import ArrayLike

from jaxbn.data.columns import categories
from jaxbn.errors import InputError, as_list, check_whole
from jaxbn.graphs.dag import parents_in_order
from jaxbn.graphs.graph import Structure, check_distinct

# A row for each configuration of the parents, the last parent varying fastest.
Chances: TypeAlias = Float64[np.ndarray, "configuration state"]

MOST_SAMPLE_CELLS = 2**32
_ROUNDING = 0.02  # published rows do not quite add up to 1


def _check_same_nodes(states: Mapping[Any, Any], **others: Mapping[Any, Any]) -> None:
    for role, given in {"states": states, **others}.items():
        if not isinstance(given, Mapping):
            raise InputError(f"{role} must be a dict by node, not this {type(given).__name__}")
        for node in (*states, *given):
            if (node in states) != (node in given):
                has, lacks = ("states", role) if node in states else (role, "states")
                raise InputError(f"{node!r} has an entry in `{has}`, but none in `{lacks}`")


def _names(given: Any, what: str) -> list[Any]:
    names = as_list(what, given)
    check_distinct(names, what)
    return names


class Network(Structure):
    """A discrete Bayesian network: `states`, `parents` and `tables` map each node to its own."""

    def __init__(
        self,
        name: str,
        states: Mapping[Any, Sequence[Any]],
        parents: Mapping[Any, Sequence[Any]],
        tables: Mapping[Any, ArrayLike],
    ) -> None:
        _check_same_nodes(states, parents=parents, tables=tables)
        self.name, self.nodes = name, list(states)
        self.states = {node: _names(states[node], f"the states of {node!r}") for node in states}
        self.parents = {node: _names(parents[node], f"the parents of {node!r}") for node in states}
        self.edges = [(parent, child) for child, own in self.parents.items() for parent in own]
        for parent, child in self.edges:
            if parent not in states:
                raise InputError(f"{child!r} has the parent {parent!r}, which is not a node")
        self.tables = {node: self._checked(node, tables[node]) for node in states}
        place = {node: place for place, node in enumerate(states)}
        is_sorted = all(place[parent] < place[child] for parent, child in self.edges)
        first = () if is_sorted else parents_in_order(self.edges, "the network's arcs")
        self.order = list(dict.fromkeys([*first, *states]))  # parents before their children

    def __repr__(self) -> str:
        return f"Network({self.name!r}, {len(self.nodes):,} nodes, {len(self.edges):,} arcs)"

    def _checked(self, node: Hashable, given: ArrayLike) -> Chances:
        """It may also have an axis for each parent, so that of a root is one flat row."""
        *sizes, states = (len(self.states[member]) for member in (*self.parents[node], node))
        try:
            table = np.asarray(given, float)
        except (TypeError, ValueError):
            raise InputError(
                f"the table of {node!r} must be equally long rows of numbers"
            ) from None
        if table.shape not in ((rows := math.prod(sizes), states), (*sizes, states)) or not rows:
            raise InputError(
                f"the table of {node!r} does not fit its states and parents: "
                f"its shape is {table.shape}, and they need {(rows, states)}"
            )
        if not (table >= 0).all():
            raise InputError(f"the table of {node!r} has a chance that is negative or missing")
        table = table.reshape(rows, states)
        sums = table.sum(1, keepdims=True)
        if (error := np.abs(sums - 1).max()) > _ROUNDING:
            raise InputError(f"a row in the table of {node!r} does not add up to 1")
        return table / sums if error > 1e-12 else table

    def sample(self, rows: int, seed: int = 0, shuffle: bool = True) -> pd.DataFrame:
        """Independent rows. The columns are shuffled, so their order says nothing of the graph."""
        check_whole("rows", rows, 1, MOST_SAMPLE_CELLS // len(self.states))
        check_whole("seed", seed, 0)
        rng = np.random.default_rng(seed)
        shuffled = [self.nodes[place] for place in rng.permutation(len(self.nodes))]
        codes: dict[Hashable, Integer[np.ndarray, "row"]] = {}
        for node in self.order:
            table, configuration = self.tables[node], np.zeros(rows, np.intp)
            for parent in self.parents[node]:
                configuration = configuration * len(self.states[parent]) + codes[parent]
            draw = rng.random(rows)
            codes[node] = np.zeros(rows, np.min_scalar_type(-table.shape[1]))
            for bound in table.cumsum(1).T[:-1]:
                codes[node] += draw >= bound[configuration]
        return pd.DataFrame(
            {
                node: pd.Categorical.from_codes(codes[node], dtype=categories(self.states[node]))
                for node in (shuffled if shuffle else self.nodes)
            }
        )

    def to_pgmpy(self) -> Any:
        """A `DiscreteBayesianNetwork`, ready for inference."""
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork

        model = DiscreteBayesianNetwork()
        model.add_nodes_from(self.nodes)
        model.add_edges_from(self.edges)
        for node, parents in self.parents.items():
            cpd = TabularCPD(
                node,
                len(self.states[node]),
                self.tables[node].T,
                evidence=parents,
                evidence_card=[len(self.states[parent]) for parent in parents],
                state_names={member: self.states[member] for member in (node, *parents)},
            )
            model.add_cpds(cpd)
        return model
