"""How well learned networks predict rows that they have not seen."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import jaxbn
from scripts.benchmarks.accuracy import SCORES
from scripts.benchmarks.cases import Case, saved
from scripts.benchmarks.processes import run_learner
from scripts.benchmarks.table import Options, Rows

PRIOR_ROWS = {"default": None, "`prior_rows=1`": 1, "`prior_rows=10`": 10}


def prediction(cases: list[Case], options: Options) -> Rows:
    """Log-likelihood of a held-out row, for the graphs of each score and of bnlearn."""
    for case in cases:
        found = defaultdict(list)
        for is_test in _splits(case, options):
            train = case.frame[~is_test]
            graphs = {name: jaxbn.learn(train, score=score).edges for name, score in SCORES.items()}
            for peer in options.learners or ["bnlearn-tabu"]:
                if outcome := run_learner(peer, saved(train, options.folder / "table.csv"), 1):
                    graphs[peer] = outcome.edges
            for name, edges in graphs.items():
                found[name].append(_log_likelihood(case.frame, is_test, edges))
        yield _means(case, found)


def smoothing(cases: list[Case], options: Options) -> Rows:
    """Log-likelihood of a held-out row, for each way to smooth the default graph's tables."""
    for case in cases:
        # All the rows decide the states, so that no held-out row has an unknown one.
        whole = jaxbn.learn(case.frame, max_parents=0, missing="state").transform(case.frame)
        states = {name: column.cat.categories for name, column in whole.items()}
        found = defaultdict(list)
        for is_test in _splits(case, options):
            result = jaxbn.learn(whole[~is_test], states=states, missing="state")
            for name, rows in PRIOR_ROWS.items():
                each_row = jaxbn.log_likelihood(result.network(rows), whole[is_test], True)
                found[name].append(each_row.mean())
        yield _means(case, found)


def _splits(case: Case, options: Options) -> Iterator[np.ndarray]:
    """For each repeat, a mask of the random fifth of the rows that is held out."""
    rows = len(case.frame)
    return (np.random.default_rng(seed).permutation(rows) < rows // 5 for seed in options.seeds)


def _means(case: Case, found: dict[str, list[float]]) -> dict[str, str]:
    return {"case": case.name} | {name: f"{np.mean(own):.3f}" for name, own in found.items()}


def _log_likelihood(frame: pd.DataFrame, is_test: np.ndarray, edges: list[Any]) -> float:
    """With half a row added to every cell (Jeffreys' prior), for every learner alike."""
    total, is_train = 0.0, pd.Series(~is_test, frame.index)
    for child in frame:
        parents = [frame[parent] for parent, other in edges if other == child]
        cell = is_train.groupby([*parents, frame[child]]).transform("sum")
        row = is_train.groupby(parents).transform("sum") if parents else is_train.sum()
        total += np.log((cell + 0.5) / (row + 0.5 * frame[child].nunique()))[is_test].mean()
    return total
