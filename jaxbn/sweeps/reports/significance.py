"""Each method against a baseline, by Wilcoxon's signed-rank test on runs that share a sample."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float64

from jaxbn.sweeps.reports.runs import MEASURES

ALL_TABLES = "all tables"
COLUMNS = [
    "sweep", "measure", "data", "rows", "variant", "baseline", "pairs", "mean_difference",
    "better", "tied", "worse", "p", "p_holm",
]  # fmt: skip
_TIE = 1e-9  # relative: means of equal figures may differ by rounding


def paired_tests(runs: pd.DataFrame, measures: Iterable[str], baseline: str) -> pd.DataFrame:
    """For one sweep: on each table by seed, and then over all tables, with a table as one pair."""
    rows, done = [], runs[runs.status == "done"]
    others = [variant for variant in runs.variant.unique() if variant != baseline]
    for measure in (name for name in measures if MEASURES[name].sign and len(done)):
        values = done.pivot_table(measure, ["data", "rows", "seed"], "variant", sort=False)
        values = values.reindex(columns=[baseline, *others])
        gaps = values[others].sub(values[baseline], axis=0)
        gaps = gaps.mask(gaps.abs().le(_TIE * values[baseline].abs(), axis=0), 0.0)
        tables = gaps.groupby(["data", "rows"], sort=False)
        parts: list[tuple[Any, pd.DataFrame]] = list(tables)
        parts += [((ALL_TABLES, None), tables.mean().round(12))] * (len(parts) > 1)
        for (data, size), own in parts:
            found = {name: own[name].dropna().to_numpy() for name in others if own[name].count()}
            p_values = [_p_value(gap) for gap in found.values()]
            for (name, gap), p, corrected in zip(
                found.items(), p_values, holm(p_values), strict=True
            ):
                gain = MEASURES[measure].sign * gap
                counts = (gain > 0).sum(), (gain == 0).sum(), (gain < 0).sum()
                names = runs.sweep.iloc[0], measure, data, size, name, baseline
                rows.append((*names, len(gap), gap.mean(), *counts, p, corrected))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"rows": "Int64"})


def holm(p_values: list[float]) -> Float64[np.ndarray, "test"]:
    """The p-values, raised so that the chance of any false finding stays at the level."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return raised.clip(max=1)[order.argsort()]


def _p_value(differences: Float64[np.ndarray, "pair"]) -> float:
    from scipy.stats import wilcoxon

    differences = differences[differences != 0]
    return float(wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0
