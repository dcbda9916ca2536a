"""The interface for a node's distribution given its parents."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float64

if TYPE_CHECKING:
    from jaxbn.data.table import Table

Family: TypeAlias = Sequence[int]  # places of columns: the parents, then the child
# A node with states has a categorical of exactly those states, and any other node has numbers.
Values: TypeAlias = pd.Categorical | Float64[np.ndarray, "row"]
ValuesByNode: TypeAlias = Mapping[Hashable, Values]


class Distribution(ABC):
    """The distribution of one node given its parents.

    A `Network` holds one for each node, and samples and scores rows through these methods alone.
    To add a kind of node, implement `fit`, `log_probability` and `sample`.

    The methods exchange columns of values. A node that has `states` has a `pandas.Categorical`
    with exactly those categories, and any other node has an array of floats.

    Attributes:
        node: The name of the node.
        parents: The names of its parents.
        states: The values that the node can take, or None if its values are numbers.
    """

    node: Hashable
    parents: list[Any]
    states: list[Any] | None = None

    @classmethod
    @abstractmethod
    def fit(cls, table: "Table", families: Sequence[Family]) -> list[Self]:
        """Estimate the distributions of several nodes, so that the rows are read only once.

        Args:
            table: The encoded rows, with their weights and interventions.
            families: For each node, the places of its parents' columns and then of its own.

        Returns:
            A fitted distribution for each family.
        """

    @abstractmethod
    def log_probability(self, values: ValuesByNode) -> Float64[np.ndarray, "row"]:
        """Compute how likely the node's value is in each row, given its parents' values.

        Args:
            values: A column for the node and for each of its parents, with no missing value.

        Returns:
            The natural logarithm of each row's probability, or of its density.
        """

    @abstractmethod
    def sample(self, values: ValuesByNode, rows: int, rng: np.random.Generator) -> Values:
        """Draw the node's value in each row, given its parents' values.

        Args:
            values: A column for each of the node's parents.
            rows: The number of rows.
            rng: The source of all randomness.

        Returns:
            The node's column.
        """

    @classmethod
    def joint_log_probability(
        cls, distributions: Sequence[Self], values: ValuesByNode
    ) -> Float64[np.ndarray, "row"]:
        """Add up `log_probability` over distributions of this class.

        Override it if they can be computed faster together.

        Args:
            distributions: One or more distributions, each of a different node.
            values: A column for each of these nodes and their parents.

        Returns:
            The sum for each row.
        """
        first, *others = distributions
        return sum((own.log_probability(values) for own in others), first.log_probability(values))
