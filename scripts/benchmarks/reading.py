"""Reading and encoding a CSV file, beside pandas.read_csv alone."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from scripts.benchmarks.cases import Case, saved
from scripts.benchmarks.processes import run_python
from scripts.benchmarks.table import Options, Rows

COLUMNS = 50
READERS = {
    "jaxbn": "from jaxbn.data.encoding import encode as read",
    "pandas": "from pandas import read_csv as read",
}
TIMER = """
import json, sys, time
from scripts.benchmarks.processes import peak_megabytes
start = time.perf_counter()
read(sys.argv[1])
print(json.dumps([time.perf_counter() - start, peak_megabytes()]))
"""


def reading(cases: list[Case], options: Options) -> Rows:
    """Seconds and peak memory to read a CSV file with up to 50 of a case's columns, written as
    integers, words or decimals, beside pandas.
    """
    for case in cases:
        for kind, frame in _kinds(case.frame, np.random.default_rng(options.seed)).items():
            path = saved(frame, options.folder / "table.csv")
            row = {"case": case.name, "values": kind}
            for name, reader in READERS.items():
                found = [_measure(reader, path) for _ in range(options.repeats)]
                seconds, megabytes = np.median(found, axis=0)
                row |= {f"{name} s": f"{seconds:.2f}", f"{name} MB": f"{megabytes:.0f}"}
            yield row


def _kinds(frame: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    codes = frame.iloc[:, :COLUMNS].apply(lambda column: pd.factorize(column)[0])
    words = codes.apply(lambda column: pd.Categorical(column).rename_categories("level {}".format))
    decimals = (codes + rng.normal(size=codes.shape)).round(5)
    mixed = pd.concat([words.iloc[:, 11:], decimals.iloc[:, :10]], axis=1)
    mixed = mixed.mask(rng.random(mixed.shape) < 0.05).assign(id=rng.permutation(len(frame)))
    return {"integers": codes, "words": words, "decimals": decimals, "mixed": mixed}


def _measure(reader: str, path: Path) -> list[float]:
    return json.loads(run_python("-c", reader + TIMER, path, cache=path.parent))
