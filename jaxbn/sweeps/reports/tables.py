"""A sweep's means and deviations, and its tests, laid out as a paper would have them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from jaxbn.sweeps.reports.runs import MEASURES, Measure
from jaxbn.sweeps.reports.significance import ALL_TABLES

LEVEL = 0.05
_LEGEND = "Each cell has the mean ± the standard deviation over seeds. A row's best mean is bold."
_MARKS = {
    r"\*$": f"* marks a difference from the baseline with p < {LEVEL} (Wilcoxon's signed-rank test "
    "on runs that share a sample, with Holm's correction along the row).",
    "†": "† marks a cell in which the time limit ended some runs.",
    r"\(\d+ of \d+\)": "(k of n) means that only k of the cell's n runs have finished.",
}


class Cell(NamedTuple):
    text: str
    is_bold: bool = False


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Cell]]


def legend(tables: list[TextTable]) -> str:
    """With only the marks that the tables use."""
    texts = [cell.text for table in tables for row in table.rows for cell in row[2:]]
    used = (own for mark, own in _MARKS.items() if any(re.search(mark, text) for text in texts))
    return " ".join([_LEGEND, *used])


def means_table(runs: pd.DataFrame, measure: str, tests: pd.DataFrame) -> TextTable:
    """Tables down and methods across."""
    variants, shown = list(runs.variant.unique()), MEASURES[measure]
    differ = tests[(tests.measure == measure) & (tests.p_holm < LEVEL)]
    starred = set(zip(differ.data, differ.rows.fillna(0), differ.variant, strict=True))
    rows, means = [], []
    for (data, size), table in runs.groupby(["data", "rows"], sort=False):
        cells = dict(list(table.groupby("variant")))
        means.append(table.groupby("variant")[measure].mean().reindex(variants))
        texts = [
            _summary(cells[name], measure) + "*" * ((data, size, name) in starred)
            if name in cells
            else ""
            for name in variants
        ]
        rows.append([Cell(str(data)), Cell(str(size)), *_with_best(texts, means[-1], shown)])
    if len(whole := pd.DataFrame(means).dropna()) > 1:
        texts = [
            f"{mean:{shown.form}}"
            + "*" * ((ALL_TABLES, 0, name) in starred and len(whole) == len(rows))
            for name, mean in whole.mean().items()
        ]
        label = Cell(f"mean of {len(whole)} tables")
        rows.append([label, Cell(""), *_with_best(texts, whole.mean(), shown)])
    return TextTable(shown.title, ["data", "rows", *variants], rows)


def grid_tables(
    runs: pd.DataFrame, measure: str, grids: dict[str, list[str]]
) -> Iterator[TextTable]:
    """For each method that varies two settings, one against the other."""
    for family, columns in grids.items():
        if len(columns) == 2:
            own, shown = runs[runs.family == family], MEASURES[measure]
            # Only samples that every cell has, or a cell's mean would follow its tables.
            has_all = own.groupby(["data", "rows", "seed"])[measure].transform(
                lambda x: x.notna().all()
            )
            means = own[has_all.astype(bool)].pivot_table(
                measure, columns[0], columns[1], sort=False
            )
            if means.size:
                down, across = (column.removeprefix("set.") for column in columns)
                best = _best(pd.Series(means.to_numpy().ravel()), shown)
                rows = [
                    [
                        Cell(_setting(value)),
                        *(Cell(text := f"{x:{shown.form}}", text == best) for x in row),
                    ]
                    for value, row in means.iterrows()
                ]
                header = [down, *(f"{across}={_setting(value)}" for value in means.columns)]
                yield TextTable(f"{shown.title}: {family}, over all tables", header, rows)


def tests_table(tests: pd.DataFrame) -> TextTable:
    """Over all tables, or on the only one."""
    pooled = tests[tests.data == ALL_TABLES]
    unit, shown = ("tables", pooled) if len(pooled) else ("seeds", tests)
    header = [
        "measure",
        "method",
        unit,
        "mean difference",
        "better",
        "tied",
        "worse",
        "p",
        "p (Holm)",
    ]
    rows = []
    for test in shown.to_dict("records"):
        measure = MEASURES[test["measure"]]
        texts = [
            measure.title,
            test["variant"],
            test["pairs"],
            f"{test['mean_difference']:+{measure.form}}",
        ]
        texts += [test["better"], test["tied"], test["worse"], f"{test['p']:.2g}"]
        last = Cell(f"{test['p_holm']:.2g}", test["p_holm"] < LEVEL)
        rows.append([*(Cell(str(text)) for text in texts), last])
    return TextTable(f"Paired tests against {tests.baseline.iloc[0]}", header, rows)


def _summary(runs: pd.DataFrame, measure: str) -> str:
    done, form = runs[runs.status == "done"], MEASURES[measure].form
    if done.empty:
        return "failed" if (runs.status == "failed").any() else "not run"
    if not len(values := done[measure].dropna()):
        return ""
    text = f"{values.mean():{form}}" + f" ± {values.std():{form}}" * (len(values) > 1)
    text += "†" * bool((done.stop_reason == "time_limit").any())
    return text + f" ({len(values)} of {len(runs)})" * (len(values) < len(runs))


def _with_best(texts: list[str], means: "pd.Series[float]", measure: Measure) -> list[Cell]:
    best = _best(means, measure)
    return [
        Cell(text, f"{mean:{measure.form}}" == best)
        for text, mean in zip(texts, means, strict=True)
    ]


def _best(means: "pd.Series[float]", measure: Measure) -> str | None:
    """As it is printed, so that means that look alike are marked alike."""
    if measure.sign == 0 or means.count() < 2:
        return None
    return f"{means.max() if measure.sign > 0 else means.min():{measure.form}}"


def _setting(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
