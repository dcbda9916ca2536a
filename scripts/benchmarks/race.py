"""How soon jaxbn reaches the BIC of other tools' graphs."""

import math
import statistics

import jaxbn
from scripts.benchmarks.cases import Case, saved
from scripts.benchmarks.processes import run_learner
from scripts.benchmarks.race_picture import Race, draw_races
from scripts.benchmarks.table import Options, Rows

PEERS = ["pybnesian-hc", "bnlearn-tabu", "bnlearn-restarts", "boss"]
_ROUNDING = 1e-3  # equivalent graphs' scores may differ by this


def race(cases: list[Case], options: Options) -> Rows:
    """How soon memetic reaches the BIC of each other tool's graph, and how much higher it ends."""
    races = []
    for case in cases:
        path = saved(case.frame, options.folder / "table.csv")
        ours = run_learner("memetic-bic", path, options.repeats)
        assert ours is not None
        final_bic = statistics.median(history[-1][1] for history in ours.histories)
        finishes = {}
        for peer in options.learners or PEERS:
            if (theirs := run_learner(peer, path, options.repeats)) is None:
                continue
            bic = jaxbn.score(case.frame, theirs.edges, "bic")
            finishes[peer] = theirs.warm, bic
            matched = statistics.median(_seconds_to(bic, history) for history in ours.histories)
            is_matched = math.isfinite(matched)
            yield {
                "case": case.name,
                "columns": str(case.frame.shape[1]),
                "other tool": peer,
                "its time, s": f"{theirs.warm:.3g}",
                "jaxbn matches it, s": f"{matched:.3g}" if is_matched else "never",
                "speed-up": f"{theirs.warm / matched:.1f}x" if is_matched else "",
                "jaxbn stops, s": f"{ours.warm:.3g}",
                "jaxbn's lead in BIC": f"{final_bic - bic:+z.1f}",
            }
        races.append(Race(case.name, ours.histories, finishes))
    if options.picture:
        draw_races(races, options.picture)


def _seconds_to(bic: float, history: list[tuple[float, float]]) -> float:
    return next((seconds for seconds, score in history if score >= bic - _ROUNDING), math.inf)
