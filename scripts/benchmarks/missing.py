"""Accuracy and speed on tables with missing values."""

import itertools

import numpy as np
import pandas as pd

import jaxbn
from scripts.benchmarks.cases import Case, saved
from scripts.benchmarks.processes import run_learner
from scripts.benchmarks.table import Options, Rows

SHARES, MECHANISMS = (0.1, 0.3), ("at random", "by other columns")


def missing(cases: list[Case], options: Options) -> Rows:
    """Mean F1 once 10% or 30% of the values are removed, for each way to handle them and for
    bnlearn. Times are those of the first sample.
    """
    for case in cases:
        frames = [case.sample(seed) for seed in options.seeds]
        whole = case.f1(map(jaxbn.learn, frames))
        for share, mechanism in itertools.product(SHARES, MECHANISMS):
            pairs = zip(frames, options.seeds, strict=True)
            holed = [with_gaps(frame, share, mechanism, seed) for frame, seed in pairs]
            row = {"case": case.name, "removed": f"{share:.0%} {mechanism}"}
            row["nothing removed"] = f"{whole:.2f}"
            for choice in ("drop", "state", "em"):
                row[choice] = f"{case.f1(_edges(frame, choice) for frame in holed):.2f}"
            paths = [saved(frame, options.folder / f"{n}.csv") for n, frame in enumerate(holed)]
            if ours := run_learner("memetic", paths[0], 1):
                row |= {"em, cold s": f"{ours.cold:.1f}", "em, warm s": f"{ours.warm:.1f}"}
            for peer in options.learners or ["bnlearn-em-parents"]:
                if theirs := [run for path in paths if (run := run_learner(peer, path, 1))]:
                    row[peer] = f"{case.f1(run.edges for run in theirs):.2f}"
                    row[f"{peer}, s"] = f"{theirs[0].warm:.1f}"
            yield row


def _edges(frame: pd.DataFrame, choice: str) -> list[tuple[str, str]]:
    if choice == "drop" and len(frame.dropna()) < 2:
        return []
    return jaxbn.learn(frame, missing=choice).edges


def with_gaps(frame: pd.DataFrame, share: float, mechanism: str, seed: int) -> pd.DataFrame:
    """Remove this share of all cells.

    "By other columns" keeps a quarter of the columns whole. Each other column is four times as
    likely to lose a cell where one of those holds its commonest state, or where it does not.
    """
    rng, chance = np.random.default_rng(seed), np.ones(frame.shape)
    if mechanism == "by other columns":
        whole = rng.permutation(frame.shape[1])[: frame.shape[1] // 4]
        for column in range(frame.shape[1]):
            cause = frame.iloc[:, rng.choice(whole)]
            chance[:, column] += 3 * ((cause == cause.mode()[0]) ^ (rng.random() < 0.5))
        chance[:, whole] = 0
    return frame.mask(rng.random(frame.shape) < share * chance / chance.mean())
