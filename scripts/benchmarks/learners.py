"""Time one learner on one CSV file, and print the outcome as JSON.

Usage: python -m scripts.benchmarks.learners LEARNER DATA.csv REPEATS

This also runs in other tools' environments, so each learner imports what it needs by itself.
Other tools get their table ready encoded, whereas jaxbn's time includes encoding it.
"""

import itertools
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from scripts.benchmarks import bnlearn
from scripts.benchmarks.processes import NOT_INSTALLED, Outcome, peak_megabytes

LONG_RUN_SECONDS = 2  # a learner this slow is not repeated, unless its first run compiled
OUR_METHODS = ("memetic", "tabu", "mmhc", "inter-iamb", "dm-gabn", "miga")

Edges = list[Any]
Learn = Callable[[], tuple[float, Edges]]


def timed(learn: Callable[[], Edges]) -> tuple[float, Edges]:
    start = time.perf_counter()
    edges = learn()
    return time.perf_counter() - start, edges


def for_peers(frame: pd.DataFrame) -> pd.DataFrame:
    """Several tools refuse a constant column, which has no arcs anyway."""
    varying = [name for name in frame if len(set(frame[name]) - {""}) > 1]
    return frame[varying].astype(object).astype("category")


class Ours:
    """Runs of jaxbn, which keep the seconds and the best score of each generation."""

    def __init__(self, method: str, score: str | None, frame: pd.DataFrame) -> None:
        from jaxbn import learn

        self._learn = partial(learn, frame, method, score, progress=False)
        # The first warm run repeats the cold one, so that it has nothing left to compile.
        self._seeds = itertools.chain([0], itertools.count())
        self.histories: list[list[tuple[float, float]]] = []

    def __call__(self) -> tuple[float, Edges]:
        return timed(self._run)

    def _run(self) -> Edges:
        result = self._learn(next(self._seeds))
        history = result.history
        self.histories.append(list(zip(history.seconds, history.best_score, strict=True)))
        return result.edges


def pgmpy(frame: pd.DataFrame) -> Learn:
    from pgmpy.causal_discovery import HillClimbSearch

    table, options = for_peers(frame), {"return_type": "dag", "show_progress": False}
    search = partial(HillClimbSearch, scoring_method="bic-d", **options)
    return lambda: timed(lambda: list(search().fit(table).causal_graph_.edges))


def pybnesian(frame: pd.DataFrame) -> Learn:
    from pybnesian import DiscreteBNType, hc

    table = for_peers(frame)
    return lambda: timed(
        lambda: hc(table, DiscreteBNType(), score="bic", operators=["arcs"]).arcs()
    )


def pyagrum(frame: pd.DataFrame) -> Learn:
    from pyagrum import BNLearner

    table = for_peers(frame).astype(str)

    def run() -> tuple[float, Edges]:
        learner = BNLearner(table)
        learner.useMIIC()
        seconds, arcs = timed(lambda: learner.learnDAG().arcs())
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


def in_r(call: str, frame: pd.DataFrame) -> Learn:
    if not bnlearn.is_installed():
        raise ModuleNotFoundError("R's bnlearn")
    return partial(bnlearn.time_call, call, for_peers(frame))


LEARNERS: dict[str, Callable[[pd.DataFrame], Learn]] = {
    **{method: partial(Ours, method, None) for method in OUR_METHODS},
    "memetic-bic": partial(Ours, "memetic", "bic"),
    "pgmpy-hc": pgmpy,
    "pybnesian-hc": pybnesian,
    "bnlearn-tabu": partial(in_r, "tabu(table)"),
    "bnlearn-mmhc": partial(in_r, "mmhc(table)"),
    "bnlearn-restarts": partial(in_r, "hc(table, restart = 50, perturb = ncol(table))"),
    # With its default fit, maximum likelihood, it stops with an error on Insurance.
    "bnlearn-em": partial(in_r, 'structural.em(table, fit = "bayes")'),
    "bnlearn-em-parents": partial(in_r, 'structural.em(table, fit = "bayes", impute = "parents")'),
    "pyagrum-miic": pyagrum,
    "boss": boss,
}


def main(name: str, path: str, repeats: str) -> int:
    try:
        learn = LEARNERS[name](pd.read_csv(path, dtype=str, keep_default_na=False))
    except ModuleNotFoundError as error:
        if error.name and error.name.startswith("jaxbn"):
            raise
        return NOT_INSTALLED
    cold, edges = learn()
    is_ours = isinstance(learn, Ours)
    warm = [learn()[0] if is_ours else cold]
    warm += [learn()[0] for _ in range(int(repeats) - 1) if warm[0] < LONG_RUN_SECONDS]
    megabytes = math.nan if name.startswith("bnlearn") else peak_megabytes()  # R runs elsewhere
    histories = learn.histories[1:] if is_ours else []
    print(json.dumps(Outcome(cold, statistics.median(warm), megabytes, edges, histories)))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
