"""jaxbn's methods beside each other."""

import statistics

import jaxbn
from jaxbn.search.registry import METHODS
from scripts.benchmarks.cases import Case
from scripts.benchmarks.table import Options, Rows


def methods(cases: list[Case], options: Options) -> Rows:
    """Every method at its default settings: median seconds, and mean BIC and F1 over samples. With
    fewer than three repeats, the seconds include compiling.
    """
    for case in cases:
        frames = [case.sample(seed) for seed in options.seeds]
        for method in METHODS:
            results = [jaxbn.learn(frame, method, seed=n) for n, frame in enumerate(frames)]
            skeletons = (jaxbn.compare(result, case.truth).f1_skeleton for result in results)
            yield {
                "case": case.name,
                "method": f"`{method}`",
                "seconds": f"{statistics.median(result.seconds for result in results):.2f}",
                "BIC": f"{statistics.mean(result.bic for result in results):.0f}",
                "F1": f"{case.f1(results):.2f}",
                "skeleton F1": f"{statistics.mean(skeletons):.2f}",
            }


def proofs(cases: list[Case], options: Options) -> Rows:
    """Whether the exact method proves a graph optimal within a minute, with at most 3 parents."""
    for case in cases:
        jaxbn.learn(case.frame, "exact", time_limit=0)  # compiles
        exact = jaxbn.learn(case.frame, "exact", time_limit=60)
        memetic = jaxbn.learn(case.frame, score="bic", max_parents=3)
        assert exact.proof is not None
        yield {
            "case": case.name,
            "seconds": f"{exact.seconds:.1f}",
            "optimal": "yes" if exact.proof.optimal else "no",
            "BIC": f"{exact.score:.1f}",
            "bound above it": f"{exact.proof.upper_bound - exact.score:.1f}",
            "gain over memetic": f"{exact.score - memetic.score:.1f}",
        }
