"""What memetic's default score and operators were chosen by. Nothing here is timed."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxbn
from cases import Case, Rows, samples
from jaxbn import scores
from jaxbn.graphs.families import arcs_of
from peer_tables import run_learner

CANDIDATES = {
    "bdm": scores.BDm(),
    "qnml, sparsity 1": scores.QNML(sparsity=1),
    "bic": scores.BIC(),
}
PRIORS = {"default": None, "prior_rows=1": 1, "prior_rows=10": 10}
GENERATIONS = 25  # of each run of the ablation


def structure(case: Case, options: Namespace, folder: Path) -> Rows:
    """F1 of the equivalence class under each score: the mean over samples."""
    frames = samples(case, options.seed, options.repeats)
    row = {}
    for name, score in CANDIDATES.items():
        results = (jaxbn.learn(frame, score=score, seed=run) for run, frame in enumerate(frames))
        row[name] = f"{np.mean([jaxbn.compare(one, case.truth).f1_cpdag for one in results]):.3f}"
    yield row


def held_out(case: Case, options: Namespace, folder: Path) -> Rows:
    """Log-likelihood of a row, over a random fifth that was left out; the mean over splits."""
    found: dict[str, list[float]] = {}
    for seed in range(options.seed, options.seed + options.repeats):
        is_test = np.random.default_rng(seed).permutation(len(case.frame)) < len(case.frame) // 5
        train = case._replace(frame=case.frame[~is_test])
        graphs = {name: jaxbn.learn(train.frame, score=s).edges for name, s in CANDIDATES.items()}
        once = Namespace(**vars(options) | {"repeats": 0})
        for peer in options.learners or ["bnlearn-tabu"]:
            if outcome := run_learner(peer, train.saved_in(folder), once):
                graphs[peer] = outcome["edges"]
        for name, edges in graphs.items():
            found.setdefault(name, []).append(_log_likelihood(case.frame, is_test, edges))
    yield {name: f"{np.mean(values):.3f}" for name, values in found.items()}


def _log_likelihood(frame: pd.DataFrame, is_test: Any, edges: list[Any]) -> float:
    """With half a row added to every cell (Jeffreys' prior), for every learner alike."""
    total, is_train = 0.0, pd.Series(~is_test, frame.index)
    for child in frame:
        parents = [frame[parent] for parent, other in edges if other == child]
        cell = is_train.groupby([*parents, frame[child]]).transform("sum")
        row = is_train.groupby(parents).transform("sum") if parents else is_train.sum()
        total += np.log((cell + 0.5) / (row + 0.5 * frame[child].nunique()))[is_test].mean()
    return total


def probabilities(case: Case, options: Namespace, folder: Path) -> Rows:
    """Log-likelihood of a left-out row under the default graph, by how its tables are smoothed."""
    whole = jaxbn.learn(case.frame, max_parents=0, missing="state").transform(case.frame)
    states = {name: column.cat.categories for name, column in whole.items()}
    reading, found = {"states": states, "missing": "state"}, []
    for seed in range(options.seed, options.seed + options.repeats):
        is_test = np.random.default_rng(seed).permutation(len(whole)) < len(whole) // 5
        result = jaxbn.learn(whole[~is_test], **reading)
        networks = (result.network(rows) for rows in PRIORS.values())
        found.append([jaxbn.log_likelihood(own, whole[is_test], True).mean() for own in networks])
    yield {name: f"{mean:.3f}" for name, mean in zip(PRIORS, np.mean(found, 0), strict=True)}


def noise(case: Case, options: Namespace, folder: Path) -> Rows:
    """Arcs for each 50 columns, once every column is shuffled by itself; the mean over shuffles."""
    row = {}
    for name, score in CANDIDATES.items():
        rng = np.random.default_rng(options.seed)
        shuffles = (rng.permuted(case.frame.to_numpy(), axis=0) for _ in range(options.repeats))
        arcs = np.mean([len(jaxbn.learn(cells, score=score).edges) for cells in shuffles])
        row[name] = f"{50 * arcs / case.frame.shape[1]:.2f}"
    yield row


@dataclass(frozen=True, kw_only=True)
class RareArcs(jaxbn.Memetic):
    """DM-GABN's protection: a follower keeps any part with an arc that no other graph has."""

    def _protection(self, pool: Any, herd: Any) -> Any:
        family, parent = arcs_of(pool.members[herd.graphs.ravel()])
        arc = family % pool.nodes * pool.nodes + parent
        is_rare = np.bincount(arc)[arc] == 1
        return 1e15 * np.bincount(family, is_rare, herd.graphs.size).reshape(herd.graphs.shape)


FIXED = {"generations": GENERATIONS, "patience": GENERATIONS + 1}
VARIANTS = {
    "memetic": jaxbn.Memetic(**FIXED),
    "no age cull": jaxbn.Memetic(**FIXED, lifespan=10**9),
    "no annealed acceptance": jaxbn.Memetic(**FIXED, temperature=0),
    "rare arcs protected": RareArcs(**FIXED),
}


def ablation(case: Case, options: Namespace, folder: Path) -> Rows:
    """memetic's variants at equal evaluations: mean BIC below the best that any run found."""
    found = {
        name: [
            jaxbn.learn(case.frame, method, "bic", seed).score for seed in range(options.repeats)
        ]
        for name, method in VARIANTS.items()
    }
    best = max(map(max, found.values()))
    yield {name: f"{best - np.mean(values):.1f}" for name, values in found.items()}
