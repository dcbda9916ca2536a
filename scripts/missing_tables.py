"""Learning from tables with missing cells."""

import itertools
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

import jaxbn
from cases import Case, Rows, samples
from peer_tables import run_learner

MECHANISMS = ("at random", "by other columns")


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


def gaps(case: Case, options: Namespace, folder: Path) -> Rows:
    """F1 of the equivalence class with cells removed, and seconds: the means over samples."""
    frames, once = samples(case, options.seed, options.repeats), Namespace(**vars(options))
    once.repeats = 1

    def f1(edges: list[tuple[str, str]]) -> float:
        return jaxbn.compare(edges, case.truth).f1_cpdag

    def with_choice(frame: pd.DataFrame, missing: str) -> float:
        if missing == "drop" and len(frame.dropna()) < 2:
            return 0.0
        return f1(jaxbn.learn(frame, missing=missing).edges)

    whole = np.mean([with_choice(frame, "error") for frame in frames])
    for share, mechanism in itertools.product((0.1, 0.3), MECHANISMS):
        holed = [with_gaps(frame, share, mechanism, run) for run, frame in enumerate(frames)]
        row = {"removed": f"{share:.0%} {mechanism}", "whole": f"{whole:.2f}"}
        for missing in ("drop", "state"):
            row[missing] = f"{np.mean([with_choice(frame, missing) for frame in holed]):.2f}"
        for learner in options.learners or ["memetic", "bnlearn-em", "bnlearn-em-parents"]:
            paths = (case._replace(frame=frame).saved_in(folder) for frame in holed)
            if runs := [run for path in paths if (run := run_learner(learner, path, once))]:
                found = np.mean([(f1(run["edges"]), run["warm"], run["cold"]) for run in runs], 0)
                cold = f" ({found[2]:.1f} cold)" if learner == "memetic" else ""
                row[learner] = f"{found[0]:.2f} in {found[1]:.1f} s{cold}"
        yield row
