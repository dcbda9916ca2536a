"""Time one learner on one CSV file, in a process of its own, and print the outcome as JSON.

Usage: learners.py LEARNER DATA.csv REPEATS. Exits 3 if the learner is not installed.
Peers get their table ready encoded; jaxbn's time includes encoding it.
"""

import itertools
import json
import math
import re
import shutil
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

NOT_INSTALLED = 3
LONG_RUN_SECONDS = 2  # a learner this slow is not repeated, unless its first run compiled
OURS = ("memetic", "tabu", "mmhc", "inter-iamb", "dm-gabn", "miga")
AS_BNLEARN = {"adjusted": False, "rows_per_cell": 0, "most_given": None, "shrinks_at_once": False}

Edges = list[Any]
Learn = Callable[[], tuple[float, Edges]]
PATHS: list[Any] = []  # the seconds and best score of each generation of our runs

BNLEARN = """
table <- read.csv(file("stdin"), colClasses = "factor", check.names = FALSE, na.strings = "")
loadNamespace("bnlearn") -> ready
set.seed(1)
took <- system.time(graph <- bnlearn::{call})["elapsed"]
writeLines(c(took, paste(graph$arcs[, "from"], graph$arcs[, "to"], sep = "\\t")))
"""


def timed(learn: Callable[[], Edges]) -> Learn:
    def run() -> tuple[float, Edges]:
        start = time.perf_counter()
        edges = learn()
        return time.perf_counter() - start, edges

    return run


def for_peers(frame: pd.DataFrame) -> pd.DataFrame:
    """Several peers refuse a constant column, which has no arcs anyway."""
    varying = [name for name in frame if len(set(frame[name]) - {""}) > 1]
    return frame[varying].astype(object).astype("category")


def ours(name: str, score: str | None, frame: pd.DataFrame, **settings: Any) -> Learn:
    from jaxbn import JaxbnWarning, learn
    from jaxbn.search.registry import METHODS

    method = METHODS[name](**settings)
    warnings.simplefilter("ignore", JaxbnWarning)
    # The first warm run repeats the cold one, so that it has nothing left to compile.
    seeds = itertools.chain([0], itertools.count())

    def run() -> Edges:
        result = learn(frame, method, score, next(seeds), progress=False)
        PATHS.append(list(zip(result.history.seconds, result.history.best_score, strict=True)))
        return result.edges

    return timed(run)


def pgmpy(frame: pd.DataFrame) -> Learn:
    from pgmpy.causal_discovery import HillClimbSearch

    table, options = for_peers(frame), {"return_type": "dag", "show_progress": False}
    search = partial(HillClimbSearch, scoring_method="bic-d", **options)
    return timed(lambda: list(search().fit(table).causal_graph_.edges))


def pybnesian(frame: pd.DataFrame) -> Learn:
    from pybnesian import DiscreteBNType, hc

    table = for_peers(frame)
    return timed(lambda: hc(table, DiscreteBNType(), score="bic", operators=["arcs"]).arcs())


def pyagrum(frame: pd.DataFrame) -> Learn:
    from pyagrum import BNLearner

    table = for_peers(frame).astype(str)

    def run() -> tuple[float, Edges]:
        learner = BNLearner(table)
        learner.useMIIC()
        seconds, arcs = timed(lambda: learner.learnDAG().arcs())()
        return seconds, [[learner.nameFromId(node) for node in arc] for arc in arcs]

    return run


def boss(frame: pd.DataFrame) -> Learn:
    import andrey
    from pgmpy.base import PDAG

    table = pd.DataFrame({name: column.cat.codes for name, column in for_peers(frame).items()})

    def run() -> tuple[float, Edges]:
        start = time.perf_counter()
        found = andrey.boss(table, score_func="local_score_BIC_categorical").structure
        seconds, marks, names = time.perf_counter() - start, found.to_numpy(), found.labels
        tails = [(u, v) for u, v in zip(*(marks == 1).nonzero(), strict=True)]
        directed = [(names[u], names[v]) for u, v in tails if marks[v, u] == 2]
        undirected = [(names[u], names[v]) for u, v in tails if marks[v, u] == 1 and u < v]
        return seconds, list(PDAG(directed, undirected).to_dag().edges)

    return run


def bnlearn(call: str, frame: pd.DataFrame) -> Learn:
    probe = ["Rscript", "-e", "library(bnlearn)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        raise ModuleNotFoundError("R's bnlearn")
    command = ["Rscript", "-e", BNLEARN.format(call=call).strip().replace("\n", "; ")]
    text = for_peers(frame).to_csv(index=False)

    def run() -> tuple[float, Edges]:
        done = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
        seconds, *arcs = done.stdout.splitlines()
        return float(seconds), [arc.split("\t") for arc in arcs]

    return run


LEARNERS: dict[str, Callable[[pd.DataFrame], Learn]] = {
    **{name: partial(ours, name, None) for name in OURS},
    "mmhc-as-bnlearn": partial(ours, "mmhc", None, **AS_BNLEARN, patience=0),
    "memetic-bic": partial(ours, "memetic", "bic"),
    "pgmpy-hc": pgmpy,
    "pybnesian-hc": pybnesian,
    "bnlearn-tabu": partial(bnlearn, "tabu(table)"),
    "bnlearn-mmhc": partial(bnlearn, "mmhc(table)"),
    "bnlearn-inter-iamb": partial(bnlearn, "inter.iamb(table)"),
    "bnlearn-restarts": partial(bnlearn, "hc(table, restart = 50, perturb = ncol(table))"),
    # With its default of maximum likelihood, it stops with an error on Insurance.
    "bnlearn-em": partial(bnlearn, 'structural.em(table, fit = "bayes")'),
    "bnlearn-em-parents": partial(
        bnlearn, 'structural.em(table, fit = "bayes", impute = "parents")'
    ),
    "pyagrum-miic": pyagrum,
    "boss": boss,
}


def peak_megabytes() -> float:
    """From Linux's own count: `getrusage` would include the process that started this one."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text() if status.exists() else "")
    return int(found[1]) / 1024 if found else math.nan


def main(name: str, path: str, repeats: str) -> int:
    try:
        learn = LEARNERS[name](pd.read_csv(path, dtype=str, keep_default_na=False))
    except ModuleNotFoundError:
        return NOT_INSTALLED
    cold, edges = learn()
    has_compiled = bool(PATHS)
    warm = [learn()[0] if has_compiled and int(repeats) else cold]
    warm += [learn()[0] for _ in range(int(repeats) - 1) if warm[0] < LONG_RUN_SECONDS]
    megabytes = math.nan if name.startswith("bnlearn") else peak_megabytes()  # R runs elsewhere
    outcome = {"cold": cold, "warm": statistics.median(warm), "MB": megabytes, "edges": edges}
    outcome["paths"] = PATHS[1:]
    print(json.dumps(outcome))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
