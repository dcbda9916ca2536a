"""The data that benchmarks run on."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxbn
from jaxbn.datasets.networks import network_names

_TEN = "asia sachs insurance water alarm barley hailfinder hepar2 win95pts pathfinder"
TWENTY = [f"{network}-{rows}" for network in _TEN.split() for rows in (1000, 5000)]
_RANDOM = re.compile(r"random(\d+)(?:x(\d+))?(?:d(\d+))?")


class Case:
    """A case is a CSV file, or a sample from a known network. Measures of accuracy need a sample.

    alarm-5000        5000 rows from the bundled network Alarm
    random50-1000     1000 rows from a random network of 50 nodes
    random50d3-1000   the same, with 3 arcs for each node
    random50x20-1000  the same, with 20 states in a quarter of the nodes
    """

    def __init__(self, given: str, seed: int) -> None:
        self.name, self._given, self._seed = Path(given).name.partition(".")[0], given, seed
        self._network, _, self._rows = given.partition("-")
        is_known = self._network in network_names() or bool(_RANDOM.fullmatch(self._network))
        self.is_sample = is_known and self._rows.isdecimal()
        if not self.is_sample and not Path(given).is_file():
            raise ValueError(f"{given} is neither a file nor a sample such as alarm-5000")

    @cached_property
    def truth(self) -> jaxbn.Network:
        """The network that the sample is from."""
        if not self.is_sample:
            raise SystemExit(f"this table needs a sample such as alarm-5000, not {self._given}")
        if shape := _RANDOM.fullmatch(self._network):
            states, most_parents = ((2, 3, 4, int(shape[2])), 2) if shape[2] else ((2, 3, 4), 6)
            nodes, degree = int(shape[1]), float(shape[3] or 1.5)
            return jaxbn.random_network(nodes, degree, states, most_parents, self._seed)
        return jaxbn.load_network(self._network)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The data, as text."""
        if self.is_sample:
            return self.sample(self._seed)
        # Other tools take ? for a state, so it is given a name that jaxbn takes for one too.
        return pd.read_csv(self._given, dtype=str, keep_default_na=False).replace("?", "unknown")

    def sample(self, seed: int) -> pd.DataFrame:
        """States are named s0, s1, ..., which no tool mistakes for numbers or missing values."""
        return self.truth.sample(int(self._rows), seed).apply(_numbered)

    def f1(self, graphs: Iterable[Any]) -> float:
        """The mean F1 of these graphs' equivalence classes against the true one."""
        return float(np.mean([jaxbn.compare(graph, self.truth).f1_cpdag for graph in graphs]))


def _numbered(column: pd.Series) -> pd.Series:
    names = [f"s{code}" for code in range(len(column.cat.categories))]
    return column.cat.rename_categories(names).astype(str)


def saved(frame: pd.DataFrame, path: Path) -> Path:
    frame.to_csv(path, index=False)
    return path


def shuffled(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each column is shuffled separately, which leaves no dependence between them."""
    cells = np.random.default_rng(seed).permuted(frame.to_numpy(), axis=0)
    return pd.DataFrame(cells, columns=frame.columns)
