"""The papers' other methods: their pace, their optima, and their agreement with bnlearn."""

import statistics
from argparse import Namespace
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import jaxbn
from cases import Case, Rows, samples
from jaxbn.search.evolutionary.evolution import Evolution
from jaxbn.search.registry import METHODS
from learners import AS_BNLEARN, bnlearn
from peer_tables import run_learner

RIVALS = {
    "tabu": "bnlearn-tabu",
    "mmhc": "bnlearn-mmhc",
    "mmhc-as-bnlearn": "bnlearn-mmhc",
    "inter-iamb": "bnlearn-inter-iamb",
}
ANNEALERS = {
    "cgasa": jaxbn.CGASA(),
    "cgasa, no floor": jaxbn.CGASA(
        crossover_rate=replace(jaxbn.CGASA.crossover_rate, floor=None),
        mutation_rate=replace(jaxbn.CGASA.mutation_rate, floor=None),
    ),
    "gasa": jaxbn.GASA(),
    "sa": jaxbn.SA(),
}


def rivals(case: Case, options: Namespace, folder: Path) -> Rows:
    """Warm seconds, bnlearn's seconds for the same method, and how many times faster we are."""
    path = case.saved_in(folder)
    theirs = {peer: run_learner(peer, path, options) for peer in set(RIVALS.values())}
    for learner, peer in RIVALS.items():
        ours, other = run_learner(learner, path, options), theirs[peer]
        if ours and other:
            yield {
                "method": learner,
                "cold s": f"{ours['cold']:.2f}",
                "warm s": f"{ours['warm']:.3g}",
                "bnlearn s": f"{other['warm']:.3g}",
                "ratio": f"{other['warm'] / ours['warm']:.1f}",
                "BIC": f"{jaxbn.score(case.frame, ours['edges']):.0f}",
                "bnlearn's BIC": f"{_bic_of_a_dag(case, other['edges'])}",
            }


def _bic_of_a_dag(case: Case, edges: list[Any]) -> str:
    """bnlearn lists an undirected edge both ways."""
    return f"{jaxbn.score(case.frame, edges):.0f}" if len(_pairs(edges)) == len(edges) else ""


@dataclass(frozen=True, kw_only=True)
class _ShowingMMHC(jaxbn.MMHC):
    skeleton: list[Any] = field(default_factory=list)

    def _narrowed(self, problem: Any, rng: Any) -> Any:
        problem = super()._narrowed(problem, rng)
        self.skeleton.extend(problem.table.edges(problem.constraints.optional))
        return problem


def skeletons(case: Case, options: Namespace, folder: Path) -> Rows:
    """bnlearn's edges; how many of ours differ; how many of its own, with columns reversed."""
    jaxbn.learn(case.frame, mmhc := _ShowingMMHC(**AS_BNLEARN, generations=0))
    found = {"mmpc": mmhc.skeleton, "inter.iamb": jaxbn.learn(case.frame, "inter-iamb").edges}
    row = {}
    for function, ours in found.items():
        call = f"{function}(table, undirected = TRUE)"
        theirs, again = (
            _pairs(bnlearn(call, f)()[1]) for f in (case.frame, case.frame.iloc[:, ::-1])
        )
        row[function] = f"{len(theirs)}; {len(_pairs(ours) ^ theirs)}; {len(again ^ theirs)}"
    yield row


def _pairs(edges: list[Any]) -> set[frozenset[Any]]:
    return set(map(frozenset, edges))


def pace(case: Case, options: Namespace, folder: Path) -> Rows:
    """DM-GABN's warm milliseconds a generation, and each other method's as a multiple of that."""
    methods = [kind() for kind in METHODS.values() if issubclass(kind, Evolution)]
    taken: dict[str, list[float]] = {method.name: [] for method in methods}
    for method in methods:
        jaxbn.learn(case.frame, replace(method, generations=2))
    for seed in range(options.repeats):
        for method in methods:
            seconds = jaxbn.learn(case.frame, method, seed=seed).history.seconds
            taken[method.name].append(seconds.diff().mean())
    unit = statistics.median(taken.pop("dm-gabn"))
    ratios = {name: f"{statistics.median(times) / unit:.1f}" for name, times in taken.items()}
    yield {"dm-gabn ms": f"{1e3 * unit:.1f}"} | ratios


def annealers(case: Case, options: Namespace, folder: Path) -> Rows:
    """Each run has its own sample, and all methods are offered the same number of graphs."""
    frames = samples(case, options.seed, options.repeats)
    best = np.array([jaxbn.learn(frame, score="bic", max_parents=7).score for frame in frames])
    for name, method in ANNEALERS.items():
        jaxbn.learn(frames[0], method)
        runs = [jaxbn.learn(frame, method, seed=seed) for seed, frame in enumerate(frames)]
        gaps = best - [run.score for run in runs]
        yield {
            "method": name,
            "BIC below memetic's": f"{gaps.mean():.2f} ± {gaps.std() / len(gaps) ** 0.5:.2f}",
            "graphs scored": f"{np.mean([run.history.evaluations.iloc[-1] for run in runs]):.0f}",
        }


def proofs(case: Case, options: Namespace, folder: Path) -> Rows:
    """`exact` with at most 3 parents and a minute, after a first call that compiles."""
    jaxbn.learn(case.frame, "exact", time_limit=0)
    result = jaxbn.learn(case.frame, "exact", time_limit=60)
    start = jaxbn.learn(case.frame, score="bic", max_parents=3)
    assert result.proof is not None
    yield {
        "seconds": f"{result.seconds:.1f}",
        "optimal": "yes" if result.proof.optimal else "no",
        "BIC": f"{result.score:.1f}",
        "bound above it": f"{result.proof.upper_bound - result.score:.1f}",
        "gain over memetic": f"{result.score - start.score:.1f}",
    }


def overview(case: Case, options: Namespace, folder: Path) -> Rows:
    """Every method at its defaults: the mean over samples, and the median seconds."""
    frames = samples(case, options.seed, options.repeats)
    for name in METHODS:
        runs = [jaxbn.learn(frame, name, seed=seed) for seed, frame in enumerate(frames)]
        compared = [jaxbn.compare(run, case.truth) for run in runs]
        yield {
            "method": name,
            "seconds": f"{statistics.median(run.seconds for run in runs):.2f}",
            "BIC": f"{np.mean([run.bic for run in runs]):.0f}",
            "class F1": f"{np.mean([one.f1_cpdag for one in compared]):.2f}",
            "lenient F1": f"{np.mean([one.f1_lenient for one in compared]):.2f}",
        }
