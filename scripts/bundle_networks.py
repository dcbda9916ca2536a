"""Rebuild the bundled networks from a folder of gzipped BIF files.

Usage: python scripts/bundle_networks.py FOLDER
"""

import gzip
import json
import lzma
import sys
from pathlib import Path

import numpy as np
from pgmpy.readwrite import BIFReader

from jaxbn.datasets.networks import BUNDLED, ENDING
from jaxbn.graphs.dag import parents_in_order

CAR_PARENTS = {
    "BatteryAge": [],
    "Battery": ["BatteryAge"],
    "Starter": [],
    "Lights": ["Battery"],
    "TurnsOver": ["Battery", "Starter"],
    "FuelPump": [],
    "FuelLine": [],
    "FuelSubsys": ["FuelPump", "FuelLine"],
    "Fuel": [],
    "Spark": [],
    "Starts": ["FuelSubsys", "Spark"],
    "Gauge": ["Fuel"],
}
CAR_SEED = 0


def from_bif(path: Path) -> list[dict[str, object]]:
    reader = BIFReader(string=gzip.decompress(path.read_bytes()).decode())
    parents = reader.variable_parents
    arcs = [(parent, child) for child in parents for parent in parents[child]]
    order = dict.fromkeys([*parents_in_order(arcs, path.name), *reader.variable_names])
    return [
        {
            "name": node,
            "states": reader.variable_states[node],
            "parents": parents[node],
            "table": reader.variable_cpds[node].T.ravel().tolist(),
        }
        for node in order
    ]


def car() -> list[dict[str, object]]:
    """Car Trouble-Shooter's probabilities are unpublished, so each row is drawn uniformly."""
    rng = np.random.default_rng(CAR_SEED)
    return [
        {
            "name": node,
            "states": ["no", "yes"],
            "parents": parents,
            "table": rng.dirichlet([1, 1], 2 ** len(parents)).round(4).ravel().tolist(),
        }
        for node, parents in CAR_PARENTS.items()
    ]


def main(folder: Path) -> None:
    networks = {path.name.split(".")[0]: from_bif(path) for path in folder.glob("*.bif.gz")}
    for name, nodes in {**networks, "car": car()}.items():
        text = json.dumps(nodes, separators=(",", ":"))
        (BUNDLED / f"{name}{ENDING}").write_bytes(lzma.compress(text.encode(), preset=9))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
