"""InputTable and encoding a CSV file, beside pandas.read_csv alone."""

import json
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from cases import Case, Rows

COLUMNS = 50
READERS = {
    "jaxbn": "from jaxbn.data.encoding import encode as read",
    "pandas": "from pandas import read_csv as read",
}
TIMER = """
import json, sys, time, warnings
from learners import peak_megabytes
warnings.simplefilter("ignore")
start = time.perf_counter()
read(sys.argv[1])
print(json.dumps([time.perf_counter() - start, peak_megabytes()]))
"""


def reading(case: Case, options: Namespace, folder: Path) -> Rows:
    """Seconds and peak memory for 50 columns of each kind, each read in a fresh process."""
    rng, rows = np.random.default_rng(options.seed), len(case.frame)
    codes = case.frame.iloc[:, :COLUMNS].apply(lambda column: pd.factorize(column)[0])
    words = codes.apply(lambda column: pd.Categorical(column).rename_categories("level {}".format))
    decimals = (codes + rng.normal(size=codes.shape)).round(5)
    mixed = pd.concat([words.iloc[:, 11:], decimals.iloc[:, :10]], axis=1)
    kinds = {
        "integers": codes,
        "words": words,
        "decimals": decimals,
        "mixed, with gaps and an id": mixed.mask(rng.random(mixed.shape) < 0.05).assign(
            id=rng.permutation(rows)
        ),
    }
    for kind, frame in kinds.items():
        path = case._replace(frame=frame).saved_in(folder)
        found = {
            name: np.median([_measure(reader, path) for _ in range(options.repeats)], axis=0)
            for name, reader in READERS.items()
        }
        row = {name: f"{seconds:.2f} s, {peak:.0f} MB" for name, (seconds, peak) in found.items()}
        yield {"cells": kind, **row, "ratio": f"{found['jaxbn'][0] / found['pandas'][0]:.2f}"}


def _measure(reader: str, path: Path) -> list[float]:
    command = [sys.executable, "-c", reader + TIMER, str(path)]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True)
    return json.loads(done.stdout)
