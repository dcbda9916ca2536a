"""The likelihood of rows under a network."""

from collections.abc import Hashable, Mapping
from typing import Literal, Unpack, overload

import numpy as np
import pandas as pd

from jaxbn._runtime.devices import advice_on_memory, choose_device
from jaxbn.data.columns import categories
from jaxbn.data.new_data import in_states_of
from jaxbn.data.options import ReadingKeywords, with_table_options
from jaxbn.data.readers.sources import Data
from jaxbn.errors import InputError, listed
from jaxbn.models.distribution import Distribution, Values
from jaxbn.models.network import Network


@overload
def log_likelihood(
    network: Network,
    data: Data,
    per_row: Literal[False] = False,
    *,
    device: str | None = None,
    **table_options: Unpack[ReadingKeywords],
) -> float: ...
@overload
def log_likelihood(
    network: Network,
    data: Data,
    per_row: Literal[True],
    *,
    device: str | None = None,
    **table_options: Unpack[ReadingKeywords],
) -> "pd.Series[float]": ...
@overload
def log_likelihood(
    network: Network,
    data: Data,
    per_row: bool,
    *,
    device: str | None = None,
    **table_options: Unpack[ReadingKeywords],
) -> "float | pd.Series[float]": ...
@with_table_options
@advice_on_memory()
def log_likelihood(
    network: Network,
    data: Data,
    per_row: bool = False,
    *,
    device: str | None = None,
    **table_options: Unpack[ReadingKeywords],
) -> "float | pd.Series[float]":
    """Measure how well a network predicts rows of data. Higher is better.

    A network that was fitted to a table reads the rows as it read that table, and cuts
    measurements into the same ranges. Columns that are not nodes are ignored. So is a node with a
    single state, which is certain.

    Args:
        network: The network, for example from `fit`, `Result.network` or `load_network`.
        data: The rows, in any form that `learn` takes.
        per_row: Whether to return a value for each row instead of their sum.
        device: Where to compute, as in `learn`.
        **table_options: How to read the rows; see
            [`ReadingKeywords`][jaxbn.data.options.ReadingKeywords].

    Returns:
        The natural logarithm of the probability of all the rows. With `per_row`, a Series that has
        the logarithm for each row, under the rows' own index. An impossible row gives `-inf`.

    Raises:
        InputError: If the data lacks a node's column, has a missing value, or has a value that is
            not one of the node's states.

    Examples:
        >>> import jaxbn
        >>> asia = jaxbn.load_network("asia")
        >>> data = asia.sample(1000, seed=0)
        >>> round(jaxbn.log_likelihood(asia, data))
        -2222
        >>> jaxbn.log_likelihood(asia, data, per_row=True).shape
        (1000,)
    """
    values, index = _read(network, data, table_options)
    kinds: dict[type[Distribution], list[Distribution]] = {}
    for own in network.distributions.values():
        kinds.setdefault(type(own), []).append(own)
    with choose_device(device).active():
        found = np.sum([kind.joint_log_probability(own, values) for kind, own in kinds.items()], 0)
    return pd.Series(found, index, name="log_likelihood") if per_row else float(found.sum())


def _read(
    network: Network, data: Data, options: Mapping[str, object]
) -> tuple[dict[Hashable, Values], pd.Index]:
    """A complete column for each node, and the rows' index."""
    certain = {node: own for node, own in network.states.items() if len(own) == 1}
    numeric = [node for node in network.nodes if node not in network.states]
    if numeric and not isinstance(data, pd.DataFrame):
        raise InputError(f"the values of {listed(numeric)} are numbers, so pass a pandas DataFrame")
    if network.states:
        frame = in_states_of(network.schema, data, options, network.states.keys() - certain)
    else:
        frame = pd.DataFrame(index=data.index)
    for node in numeric:
        if node in data:
            frame[node] = pd.to_numeric(data[node], errors="coerce").to_numpy(float)
    if lacking := [node for node in network.nodes if node not in certain and node not in frame]:
        raise InputError(f"the data has no column {listed(lacking)}; each node needs a column")
    if gaps := [node for node, column in frame.items() if column.hasnans]:
        raise InputError(
            f"values are missing in {listed(gaps)}, and the likelihood needs complete rows; "
            "leave the incomplete rows out, for example with `result.transform(data).dropna()`"
        )
    values = {node: column.values for node, column in frame.items()}
    for node, states in certain.items():
        codes = np.zeros(len(frame), np.int8)
        values[node] = pd.Categorical.from_codes(codes, dtype=categories(states))
    return values, frame.index  # type: ignore[return-value]
