"""Time, memory and accuracy of whole runs."""

import jaxbn
from scripts.benchmarks.cases import Case, saved
from scripts.benchmarks.processes import run_learner
from scripts.benchmarks.table import Options, Rows


def runs(cases: list[Case], options: Options) -> Rows:
    """Time, memory, BIC and F1 of a default run, or of the runs of the given learners."""
    for case in cases:
        path = saved(case.frame, options.folder / "table.csv")
        for learner in options.learners or ["memetic"]:
            if (outcome := run_learner(learner, path, options.repeats)) is None:
                continue
            yield {
                "case": case.name,
                "columns": str(case.frame.shape[1]),
                "learner": learner,
                "cold s": f"{outcome.cold:.3g}",
                "warm s": f"{outcome.warm:.3g}",
                "peak MB": f"{outcome.megabytes:.0f}".replace("nan", ""),
                "BIC": f"{jaxbn.score(case.frame, outcome.edges, 'bic'):.0f}",
                "F1": f"{case.f1([outcome.edges]):.2f}" if case.is_sample else "",
            }
