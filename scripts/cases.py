"""The tables that benchmarks run on: samples such as `alarm-5000`, or CSV files."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import jaxbn
from jaxbn.experiments.networks import network_names
from jaxbn.graphs.network import Network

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
    """A file whose name is like `alarm-5000.csv` counts as a sample of that network."""
    name = Path(case).name.partition(".")[0]
    network, _, rows = name.partition("-")
    truth = jaxbn.load_network(network) if network in network_names() else None
    if truth is None or Path(case).is_file():
        return Case(name, pd.read_csv(case, dtype=str, keep_default_na=False), truth)
    # States become s0, s1, ..., which no peer mistakes for numbers or missing cells.
    frame = truth.sample(int(rows), seed)
    return Case(name, frame.apply(lambda column: "s" + column.cat.codes.astype(str)), truth)


def samples(case: Case, first_seed: int, count: int) -> list[pd.DataFrame]:
    return [load_case(case.name, seed).frame for seed in range(first_seed, first_seed + count)]
