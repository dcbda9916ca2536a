"""False arcs between independent columns."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

import jaxbn
from scripts.benchmarks.accuracy import SCORES
from scripts.benchmarks.cases import Case, shuffled
from scripts.benchmarks.table import Options, Rows

SKEWS, GAPS, WEIGHTS = ("even", "skewed"), (0.0, 0.1), (None, 0.5, 1.2)
_THOROUGH_ROWS = 30_000  # longer tables get fewer sizes and columns


def noise(cases: list[Case], options: Options) -> Rows:
    """False arcs for every 50 columns under each score, once each column is shuffled separately."""
    for case in cases:
        frames, row = [shuffled(case.frame, seed) for seed in options.seeds], {"case": case.name}
        for name, score in SCORES.items():
            results = [jaxbn.learn(frame, score=score) for frame in frames]
            row[name] = _arcs_per_50(results, case.frame.shape[1])
        yield row


def noise_grid(cases: list[Case], options: Options) -> Rows:
    """False arcs for every 50 independent columns under the default score, by number of states,
    skew, missing values and sampling weights. A case gives only the number of rows.
    """
    for rows in (len(case.frame) for case in cases):
        is_long = rows > _THOROUGH_ROWS
        between = (200,) if is_long else (0, 5, 20, 200, 5000)
        sizes = sorted({2, *(size for size in between if size < rows // 2), rows // 2})
        for states, gaps in itertools.product(sizes, GAPS):
            columns = 50 if rows * min(states or 4, 50) <= 100_000 else 4 if is_long else 12
            row = {
                "rows": f"{rows:,}",
                "states": f"{states:,}" if states else "continuous",
                "missing": f"{gaps:.0%}",
                "columns": str(columns),
            }
            for skew, spread in itertools.product(SKEWS, WEIGHTS):
                kind = rows, columns, states, skew, gaps, spread
                tables = (independent(*kind, seed) for seed in options.seeds)
                results = [jaxbn.learn(frame, **more) for frame, more in tables]
                row[skew + f", weights {spread}" * bool(spread)] = _arcs_per_50(results, columns)
            yield row


def _arcs_per_50(results: list[jaxbn.Result], columns: int) -> str:
    return f"{50 * np.mean([len(result.edges) for result in results]) / columns:.1f}"


def independent(
    rows: int, columns: int, states: int, skew: str, gaps: float, spread: float | None, seed: int
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A table and its options. Half of the columns have so many states, and the others 2 or 3.

    With 0 states, they are continuous. In a skewed column, the kth state has a chance in
    proportion to 1 / k^2, or 1 / k^4 if there are two. The logarithms of the sampling weights are
    normal, with this `spread`.
    """
    rng, frame = np.random.default_rng(seed), {}
    for place, size in enumerate(rng.permutation(np.resize([states, 2, states, 3], columns))):
        if size == 0:
            values = rng.normal(size=rows) if skew == "even" else rng.lognormal(0, 2, rows).round()
            frame[f"x{place}"] = np.where(rng.random(rows) < gaps, np.nan, values)
            continue
        chances = np.arange(1.0, size + 1) ** (0 if skew == "even" else -2 - 2 * (size == 2))
        codes = rng.choice(size, rows, p=chances / chances.sum())
        codes[rng.random(rows) < gaps] = -1
        frame[f"x{place}"] = pd.Categorical.from_codes(codes, range(size))
    return pd.DataFrame(frame), {"weights": spread and rng.lognormal(0, spread, rows)}
