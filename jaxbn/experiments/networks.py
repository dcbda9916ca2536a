"""The bundled benchmark networks, and samples of them."""

import json
import lzma
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float64, Integer

from jaxbn.errors import check_whole, unknown

BUNDLED = Path(__file__).with_name("bundled")
ENDING = ".json.xz"
MOST_SAMPLE_CELLS = 2**32


@dataclass(frozen=True, eq=False)
class Network:
    """A discrete Bayesian network. The mappings list every node after its parents."""

    name: str
    states: dict[str, list[str]] = field(repr=False)
    parents: dict[str, list[str]] = field(repr=False)
    # A row for each configuration of the parents, the last parent varying fastest.
    tables: dict[str, Float64[np.ndarray, "configuration state"]] = field(repr=False)

    @property
    def nodes(self) -> list[str]:
        return list(self.states)

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(parent, child) for child, parents in self.parents.items() for parent in parents]

    def sample(self, rows: int, seed: int = 0) -> pd.DataFrame:
        """Independent rows. The columns are shuffled, so their order says nothing of the graph."""
        check_whole("rows", rows, 1, MOST_SAMPLE_CELLS // len(self.states))
        check_whole("seed", seed, 0)
        rng = np.random.default_rng(seed)
        shuffled = rng.permutation(self.nodes).tolist()
        codes: dict[str, Integer[np.ndarray, "row"]] = {}
        for node, table in self.tables.items():
            configuration = np.zeros(rows, np.intp)
            for parent in self.parents[node]:
                configuration = configuration * len(self.states[parent]) + codes[parent]
            draw = rng.random(rows)
            codes[node] = np.zeros(rows, np.min_scalar_type(-table.shape[1]))
            for bound in table.cumsum(1).T[:-1]:
                codes[node] += draw >= bound[configuration]
        kinds = {node: pd.CategoricalDtype(self.states[node]) for node in shuffled}
        return pd.DataFrame(
            {node: pd.Categorical.from_codes(codes[node], dtype=kinds[node]) for node in shuffled}
        )


def network_names() -> list[str]:
    return sorted(path.name.removesuffix(ENDING) for path in BUNDLED.glob(f"*{ENDING}"))


def load_network(name: str) -> Network:
    """A bundled benchmark network, such as "asia" or "alarm"."""
    if str(name).lower() not in network_names():
        raise unknown("network", name, network_names())
    name = name.lower()
    nodes = json.loads(lzma.decompress((BUNDLED / f"{name}{ENDING}").read_bytes()))
    tables = {node["name"]: np.reshape(node["table"], (-1, len(node["states"]))) for node in nodes}
    return Network(
        name,
        states={node["name"]: node["states"] for node in nodes},
        parents={node["name"]: node["parents"] for node in nodes},
        # The published rows are rounded, and do not quite add up to 1.
        tables={node: table / table.sum(1, keepdims=True) for node, table in tables.items()},
    )
