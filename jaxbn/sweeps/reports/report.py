"""The report on a sweep's folder."""

import io
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from jaxbn._runtime.files import write_whole
from jaxbn.errors import InputError, as_list, listed, unknown, warn
from jaxbn.io import saving
from jaxbn.io.formats.arc_list import as_csv_cell, with_bom
from jaxbn.plots.curves import AXES
from jaxbn.plots.figures import rendered
from jaxbn.sweeps.folder import Folder
from jaxbn.sweeps.reports import markup, tables
from jaxbn.sweeps.reports.convergence import convergence_figures
from jaxbn.sweeps.reports.runs import (
    DEFAULT_MEASURES,
    MEASURES,
    SweepRuns,
    comparability_warnings,
    read_runs,
)
from jaxbn.sweeps.reports.significance import ALL_TABLES, paired_tests

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = [ending.removeprefix(".") for ending in saving.PICTURES]


@dataclass(frozen=True, eq=False)
class SweepReport:
    """The tables, significance tests and plots of a sweep, as `jaxbn.report` returns them.

    Attributes:
        runs: A DataFrame with a row for each run, finished or not. `data`, `rows`, `variant` and
            `seed` say which run it is, and `status` is "done", "failed" or "waiting". Each measure
            has a column, and so does each setting that the sweep varies, under "set.NAME".
        tests: A DataFrame that compares each method with the baseline, by measure and table.
            `mean_difference` is the method's value minus the baseline's, and `better`, `tied` and
            `worse` count the pairs of runs. `p` is from Wilcoxon's signed-rank test, and `p_holm`
            is `p` corrected for comparing several methods.
    """

    runs: pd.DataFrame
    tests: pd.DataFrame
    _found: SweepRuns
    _documents: dict[str, markup.Document]  # by sweep

    @property
    def earlier(self) -> pd.DataFrame:
        """Finished runs that no sweep lists any more. The tables and plots leave them out."""
        return self._found.earlier

    def markdown(self) -> str:
        """Return the tables of means and tests as Markdown, as `jaxbn report` prints them."""
        return "\n".join(map(markup.as_markdown, self._documents.values()))

    def plot_convergence(self, by: str = "generation") -> list["Figure"]:
        """Plot how each method's best score rises during a run, averaged over the seeds.

        Args:
            by: The horizontal axis: "generation", "evaluations" or "seconds".

        Returns:
            Matplotlib figures with a panel for each table and score, and up to 12 panels each.

        Raises:
            InputError: If `by` is none of those three.
        """
        if by not in AXES:
            raise unknown("axis", by, AXES)
        return [figure for name in self._documents for figure in self._figures(name, by)]

    def save(self, out: str | os.PathLike[str], pictures: str = "svg") -> None:
        """Write the tables, tests and plots to a folder.

        The runs are written as CSV and Parquet, the tests as CSV, and the tables as Markdown,
        LaTeX and HTML. If several sweeps share the folder of runs, each one's tables and plots go
        in a subfolder of its name.

        Args:
            out: The folder, which is created if needed. An earlier report in it is replaced.
            pictures: The format of the plots: "svg", "png" or "pdf".

        Raises:
            InputError: If `pictures` is none of those three.
        """
        if pictures not in PICTURES:
            raise unknown("format of pictures", pictures, PICTURES)
        (out := Path(out).expanduser()).mkdir(parents=True, exist_ok=True)
        parquet = io.BytesIO()
        self.runs.to_parquet(parquet, index=False)
        write_whole(out / "runs.parquet", parquet.getvalue())
        for name, frame in {
            "runs": self.runs,
            "tests": self.tests,
            "earlier": self.earlier,
        }.items():
            if name != "earlier" or len(frame) or (out / "earlier.csv").exists():
                write_whole(out / f"{name}.csv", _as_csv(frame))
        self._remove_earlier(out, pictures)
        for name, document in self._documents.items():
            (place := out / name if len(self._documents) > 1 else out).mkdir(exist_ok=True)
            files = []
            for by in AXES:
                for page, figure in enumerate(self._figures(name, by), 1):
                    files.append(f"convergence-{by}{f'-{page}' * (page > 1)}.{pictures}")
                    write_whole(place / files[-1], rendered(figure, f".{pictures}"))
            write_whole(place / "tables.md", markup.as_markdown(document).encode())
            write_whole(place / "tables.tex", markup.as_latex(document).encode())
            page_text = markup.as_html(document, files * (pictures != "pdf"))
            write_whole(place / "tables.html", page_text.encode())

    def _remove_earlier(self, out: Path, pictures: str) -> None:
        """A page or a table that is not written again would pass for part of this report."""
        ours = rf"tables\.(md|tex|html)|convergence-({'|'.join(AXES)})(-\d+)?\.{pictures}"
        for place in (out, *(out / name for name in self._documents)):
            for path in place.glob("*.*"):
                if re.fullmatch(ours, path.name):
                    path.unlink()

    def _figures(self, sweep: str, by: str) -> Iterator["Figure"]:
        return convergence_figures(self.runs[self.runs.sweep == sweep], self._found.curves, by)

    def __repr__(self) -> str:
        return f"<SweepReport of {len(self.runs):,} runs>"

    def _repr_markdown_(self) -> str:
        return self.markdown()


def report(
    folder: str | os.PathLike[str],
    measures: Iterable[str] | None = None,
    baseline: str | None = None,
) -> SweepReport:
    """Summarise the runs of a sweep in tables, significance tests and plots.

    The sweep need not have finished: the report covers the runs that its folder holds so far.

    Args:
        folder: The folder that was given to `jaxbn.sweep` as `out`.
        measures: What to tabulate and test. Choose from the accuracy measures of `jaxbn.compare`,
            and "bic", "score", "arcs", "seconds", "evaluations" and "generations". The default is
            "f1_cpdag", "f1_lenient", "hamming", "shd", "shd_cpdag", "bic" and "seconds".
        baseline: The name of the method against which the others are tested. The default is the
            sweep's first method.

    Returns:
        The report. Nothing is written until you call its `save`.

    Raises:
        InputError: If the folder holds no sweep, if a measure or the baseline is unknown, or if
            you ask for an accuracy measure and no table has a true graph.

    Examples:
        >>> import jaxbn
        >>> import tempfile
        >>> grid = {"networks": ["asia"], "rows": [1000], "methods": ["tabu"], "seeds": 2}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     status = jaxbn.sweep(grid, folder)
        ...     report = jaxbn.report(folder)
        >>> report.runs[["data", "variant", "seed", "status"]]
           data variant  seed status
        0  asia    tabu     0   done
        1  asia    tabu     1   done
        >>> print(report.runs.f1_skeleton.mean() > 0.5)
        True
    """
    wanted = list(DEFAULT_MEASURES) if measures is None else as_list("measures", measures)
    if unknown_names := [name for name in wanted if name not in MEASURES]:
        raise unknown("measure", unknown_names[0], MEASURES)
    found = read_runs(Folder(folder))
    if baseline is not None and baseline not in set(found.runs.variant):
        raise unknown("baseline", baseline, list(found.runs.variant.unique()))
    lacking = [name for name in wanted if name not in found.runs]
    if lacking and measures is not None and "bic" in found.runs:
        raise InputError(
            f"{listed(lacking)} can be measured only against a true graph; give the tables a "
            "`truth` in the sweep, or choose another measure, such as bic"
        )
    documents, tests = {}, []
    for name, runs in found.runs.groupby("sweep", sort=False):
        own = [measure for measure in wanted if measure in runs and runs[measure].count()]
        first = baseline if baseline in set(runs.variant) else runs.variant.iloc[0]
        tests.append(paired_tests(runs, own, str(first)))
        documents[str(name)] = _document(str(name), runs, own, tests[-1], found)
    tests = [own for own in tests if len(own)] or tests[:1]
    return SweepReport(found.runs, pd.concat(tests, ignore_index=True), found, documents)


def _document(
    name: str, runs: pd.DataFrame, measures: list[str], tests: pd.DataFrame, found: SweepRuns
) -> markup.Document:
    counts = runs.status.value_counts()
    notes = [f"{counts.get('done', 0):,} of {len(runs):,} runs are finished."]
    if "failed" in counts:
        causes = runs.cause.value_counts()
        notes += [f"{count:,} failed: {cause}" for cause, count in causes.head(8).items()]
    for caution in comparability_warnings(runs):
        warn(caution)
        notes.append(f"Caution: {caution}.")
    notes += _on_scores(runs) + _on_power(tests)
    if len(found.earlier):
        notes.append(f"{len(found.earlier):,} runs that no sweep lists any more are left out.")
    grids = {family: columns for (sweep, family), columns in found.grids.items() if sweep == name}
    shown = []
    for measure in measures:
        shown += [
            tables.means_table(runs, measure, tests),
            *tables.grid_tables(runs, measure, grids),
        ]
    if len(tests):
        shown.append(tables.tests_table(tests))
    return markup.Document(name, notes + [tables.legend(shown)] * bool(shown), shown)


def _on_scores(runs: pd.DataFrame) -> list[str]:
    done = runs[runs.status == "done"]
    if done.empty or done.score_name.nunique() < 2:
        return []
    users = done.groupby("score_name", sort=False).variant.unique()
    scores = "; ".join(f"{score} for {listed(own)}" for score, own in users.items())
    return [
        f"The scores differ: {scores}. A difference between two columns can come from the score "
        "as well as from the search."
    ]


def _on_power(tests: pd.DataFrame) -> list[str]:
    """With n pairs, p is at least 2 / 2^n, and Holm multiplies the least p by the comparisons."""
    if tests.empty:
        return []
    needed = math.floor(math.log2(2 * tests.variant.nunique() / tables.LEVEL)) + 1
    pooled = tests.data == ALL_TABLES
    return [
        f"With fewer than {needed} {unit}, no test {where} can reach p < {tables.LEVEL}, "
        "however large the difference is."
        for unit, where, own in (
            ("seeds", "on one table", tests[~pooled]),
            ("tables", "across tables", tests[pooled]),
        )
        if own.pairs.max() < needed
    ]


def _as_csv(frame: pd.DataFrame) -> bytes:
    safe = frame.map(lambda cell: as_csv_cell(cell) if isinstance(cell, str) else cell)
    return with_bom(safe.convert_dtypes().to_csv(index=False, lineterminator="\n")).encode()
