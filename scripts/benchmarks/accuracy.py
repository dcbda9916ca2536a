"""How much of the true graph each score recovers."""

import numpy as np

import jaxbn
from jaxbn import scores
from scripts.benchmarks.cases import Case
from scripts.benchmarks.table import Options, Rows

SCORES = {"BDm": scores.BDm(), "qNML": scores.QNML(sparsity=1), "BIC": scores.BIC()}


def accuracy(cases: list[Case], options: Options) -> Rows:
    """F1 against the true graph under BDm, qNML and BIC, as the mean over samples."""
    found = []
    for case in cases:
        frames = [case.sample(seed) for seed in options.seeds]
        found.append(
            [
                case.f1(jaxbn.learn(frame, score=score, seed=n) for n, frame in enumerate(frames))
                for score in SCORES.values()
            ]
        )
        yield _row(case.name, found[-1])
    yield _row("**mean**", list(np.mean(found, axis=0)))


def _row(name: str, f1s: list[float]) -> dict[str, str]:
    return {"case": name} | {score: f"{f1:.2f}" for score, f1 in zip(SCORES, f1s, strict=True)}
