"""The time of the command, from starting Python to its exit."""

import statistics
import time
from pathlib import Path

from scripts.benchmarks.cases import Case, saved
from scripts.benchmarks.processes import run_python
from scripts.benchmarks.table import Options, Rows

PGMPY_SCRIPT = """
import sys, pandas
from pgmpy.causal_discovery import HillClimbSearch
table = pandas.read_csv(sys.argv[1], dtype="category")
search = HillClimbSearch(scoring_method="bic-d", return_type="dag", show_progress=False)
print(search.fit(table).causal_graph_.edges)
"""


def command(cases: list[Case], options: Options) -> Rows:
    """Seconds for `jaxbn learn` the first time, again, and on a slightly smaller table, beside a
    script that runs pgmpy's hill climbing.
    """
    for case in cases:
        path = saved(case.frame, options.folder / "table.csv")
        smaller = case.sample(options.seed + 1).iloc[: len(case.frame) * 19 // 20, 1:]
        learn = "-m", "jaxbn", "learn"
        commands = {
            "a pgmpy script": ("-c", PGMPY_SCRIPT, path),
            "`jaxbn learn`, the first time": (*learn, path),
            "`jaxbn learn`, again": (*learn, path),
            "`jaxbn learn`, another table": (*learn, saved(smaller, options.folder / "other.csv")),
        }
        rounds = [
            [_seconds(own, options.folder / f"{case.name}-{repeat}") for own in commands.values()]
            for repeat in range(options.repeats)
        ]
        medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
        for name, seconds in zip(commands, medians, strict=True):
            yield {
                "case": case.name,
                "command": name,
                "seconds": f"{seconds:.2f}",
                "speed-up": f"{medians[0] / seconds:.1f}x",
            }


def _seconds(arguments: tuple[str | Path, ...], cache: Path) -> float:
    start = time.perf_counter()
    run_python(*arguments, cache=cache)
    return time.perf_counter() - start
