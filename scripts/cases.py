"""The tables that benchmarks run on: samples such as `alarm-5000`, or CSV files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import jaxbn
from jaxbn.datasets.networks import network_names
from jaxbn.models.network import Network

Rows = Iterator[dict[str, str]]

_TEN = "asia sachs insurance water alarm barley hailfinder hepar2 win95pts pathfinder"
TWENTY = [f"{network}-{rows}" for network in _TEN.split() for rows in (1000, 5000)]


class Case(NamedTuple):
    name: str
    frame: pd.DataFrame  # of text, as a file is read
    truth: Network | None

    def saved_in(self, folder: Path) -> Path:
        self.frame.to_csv(path := folder / f"{self.name}.csv", index=False)
        return path


def load_case(case: str, seed: int) -> Case:
    """A file whose name is like `alarm-5000.csv` counts as a sample of that network.

    `random50-1000` is from a random network of 50 nodes. `random50d3` has 3 arcs a node, and in
    `random50x20` a quarter of the nodes have 20 states.
    """
    name = Path(case).name.partition(".")[0]
    network, _, rows = name.partition("-")
    if network == "noise":  # only its length is used
        return Case(name, pd.DataFrame(index=range(int(rows))), None)
    truth = jaxbn.load_network(network) if network in network_names() else None
    if shape := re.fullmatch(r"random(\d+)(?:x(\d+))?(?:d(\d+))?", network):
        states, cap = ((2, 3, 4, int(shape[2])), 2) if shape[2] else ((2, 3, 4), 6)
        truth = jaxbn.random_network(int(shape[1]), float(shape[3] or 1.5), states, cap, seed)
    if truth is None or Path(case).is_file():
        # Peers take ? for a state, so it is given a name that jaxbn takes for one too.
        frame = pd.read_csv(case, dtype=str, keep_default_na=False).replace("?", "unknown")
        return Case(name, frame, truth)
    # States become s0, s1, ..., which no peer mistakes for numbers or missing cells.
    frame = truth.sample(int(rows), seed)
    return Case(name, frame.apply(lambda column: _numbered(column).astype(str)), truth)


def _numbered(column: pd.Series) -> pd.Series:
    return column.cat.rename_categories([f"s{code}" for code in range(len(column.cat.categories))])


def samples(case: Case, first_seed: int, count: int) -> list[pd.DataFrame]:
    return [load_case(case.name, seed).frame for seed in range(first_seed, first_seed + count)]


def own_cache(folder: Path) -> dict[str, str]:
    """An environment in which the command finds only what it has compiled in this folder."""
    others = {name: value for name, value in os.environ.items() if "COMPILATION_CACHE" not in name}
    return others | {"XDG_CACHE_HOME": str(folder / "cache")}
