"""The bootstrap: its speed and ranking beside bnlearn's, and what its defaults were chosen by."""

import os
import subprocess
from argparse import Namespace
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import jaxbn
from cases import Case, Rows, samples
from jaxbn.confidence.strengths import Confidence
from learners import for_peers

REPLICATES = 200
BOOT_STRENGTH = """
library(bnlearn); table <- read.csv("table.csv", colClasses = "factor", check.names = FALSE)
cores <- parallel::makeForkCluster({cores}); parallel::clusterSetRNGStream(cores, 1)
took <- system.time(found <- boot.strength(table, cores, {replicates}, algorithm = "tabu"))
write.csv(found, "strengths.csv"); cat(took["elapsed"])
"""


def strengths(case: Case, options: Namespace, folder: Path) -> Rows:
    """200 replicates on all cores: seconds, and the area under the precision-recall curve."""
    cold = jaxbn.learn(case.frame, bootstrap=REPLICATES).seconds
    for seed, frame in enumerate(samples(case, options.seed, options.repeats)):
        jaxbn.learn(frame, seed=seed, bootstrap=10)  # a sample may need programs of other sizes
        ours = jaxbn.learn(frame, seed=seed, bootstrap=REPLICATES)
        for_peers(frame).to_csv(folder / "table.csv", index=False)
        script = BOOT_STRENGTH.format(cores=os.cpu_count(), replicates=REPLICATES)
        command = ["Rscript", "-e", script.strip().replace("\n", "; ")]
        seconds = float(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
        theirs = pd.read_csv(folder / "strengths.csv", index_col=0)
        yield {
            "cold s": f"{cold:.1f}" * (seed == 0),
            "warm s": f"{ours.seconds:.1f}",
            "bnlearn s": f"{seconds:.1f}",
            "ratio": f"{seconds / ours.seconds:.1f}",
            "area": f"{_area(ours.confidence.pairs, case):.3f}",
            "bnlearn's area": f"{_area(theirs, case):.3f}",
        }


def _area(pairs: pd.DataFrame, case: Case) -> float:
    strength = {frozenset((u, v)): share for u, v, share, _ in pairs.itertuples(index=False)}
    true = set(map(frozenset, case.truth.edges))
    every = list(map(frozenset, combinations(case.frame, 2)))
    return average_precision_score(
        [pair in true for pair in every], [strength.get(pair, 0) for pair in every]
    )


def thresholds(case: Case, options: Namespace, folder: Path) -> Rows:
    """The consensus of 100 replicates: its skeleton's F1, and how often it is empty on noise."""
    frames, rng = samples(case, options.seed, options.repeats), np.random.default_rng(options.seed)
    noise = [case.frame.apply(lambda column: rng.permutation(column.array)) for _ in range(20)]
    for resampling in ("half", "replacement"):
        settings = jaxbn.Bootstrap(100, resampling=resampling)
        by_chance = [jaxbn.learn(frame, bootstrap=settings).confidence for frame in noise]
        settings = replace(settings, threshold="permutation")
        sure = [jaxbn.learn(frame, bootstrap=settings).confidence for frame in frames]
        # The first sample has the noise's own columns, and so its threshold.
        for name, levels in (
            ("0.5", [0.5] * len(sure)),
            ("permutation", [own.threshold for own in sure]),
        ):
            graphs = map(Confidence.consensus, sure, levels)
            f1 = np.mean([jaxbn.compare(own, case.truth).f1_skeleton for own in graphs])
            empty = sum(not own.consensus(levels[0]).edges for own in by_chance)
            yield {
                "resampling": resampling,
                "threshold": name + f" ({levels[0]:.2f})" * (name != "0.5"),
                "F1": f"{f1:.3f}",
                "area": f"{np.mean([_area(own.pairs, case) for own in sure]):.3f}",
                "empty": f"{empty} of {len(noise)}",
            }
