"""Running a sweep."""

import os
import re
import threading
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pandas as pd

from jaxbn._runtime.padding import padded_nodes
from jaxbn._runtime.progress import progress_bar
from jaxbn._runtime.signals import deferred_interrupt, deferred_termination
from jaxbn.data.inspection import shown
from jaxbn.errors import InputError, check_whole, warn
from jaxbn.sweeps.cluster import DaskWorkers
from jaxbn.sweeps.dispatch import Dispatcher, Workers
from jaxbn.sweeps.folder import Folder
from jaxbn.sweeps.local import LocalWorkers
from jaxbn.sweeps.plan import Description, Run, estimated_memory, plan_for

_STATUSES = {
    "ran": "ran now",
    "kept": "already done",
    "failed": "failed",
    "waiting": "still to run",
}


@dataclass(frozen=True, eq=False)
class SweepStatus:
    """`runs` has a row for each run, whose `status` is "ran", "kept", "failed" or "waiting"."""

    runs: pd.DataFrame

    @property
    def failed(self) -> pd.DataFrame:
        return self.runs[self.runs.status == "failed"]

    @property
    def is_complete(self) -> bool:
        return bool(self.runs.status.isin(["ran", "kept"]).all())

    def summary(self) -> str:
        counts = self.runs.status.value_counts()
        parts = [
            f"{counts[status]:,} {words}" for status, words in _STATUSES.items() if status in counts
        ]
        return ", ".join([f"{len(self.runs):,} run{'s' * (len(self.runs) != 1)}", *parts])

    def listing(self) -> str:
        """A line for each table and method, in the order of the work."""
        runs = self.runs.assign(to_run=self.runs.status == "waiting")
        runs[["data", "variant"]] = runs[["data", "variant"]].map(shown)
        cells = runs.groupby(["data", "rows", "variant"], sort=False).agg(
            seeds=("seed", "size"), to_run=("to_run", "sum"), memory=("memory_bytes", "max")
        )
        cells["memory"] = (cells.memory / 10**9).map("{:,.1f} GB".format)
        table = cells.reset_index().rename(columns={"to_run": "to run", "variant": "method"})
        return f"{table.to_string(index=False)}\n" * bool(len(runs)) + self.summary()

    def __repr__(self) -> str:
        return f"<SweepStatus: {self.summary()}>"


def sweep(
    description: Description,
    out: str | os.PathLike[str] | None = None,
    *,
    dry_run: bool = False,
    shard: str | None = None,
    scheduler: Any = None,
    device: str | None = None,
    workers: int | None = None,
    together: int | None = None,
    progress: bool | None = None,
) -> SweepStatus:
    """Do those runs of a grid that the folder `out` does not hold yet.

    Args:
        description: the path of a TOML file, or the same entries as a dict.
        out: the folder. Only a dry run can do without one.
        dry_run: only check the description, and list the work.
        shard: "I/N" does the I-th of N parts. I counts from 0 or from 1.
        scheduler: the address of a Dask scheduler, or a Dask cluster or client.
        device: where every run goes, as for `learn`. None gives each GPU a worker.
        workers: how many processes work here.
        together: how many runs each of them has in hand at once.
        progress: whether to show a progress bar. None shows it on a terminal.

    Raises:
        InputError: before the first run, for any mistake in the description or an argument.
    """
    if out is None and not dry_run:
        raise InputError("a sweep needs a folder for its runs: give `out`, or --out DIR")
    for name, number in (("workers", workers), ("together", together)):
        if number is not None:
            check_whole(name, number, 1, 512)
            if scheduler is not None:
                raise InputError(f"{name} is for this machine; a cluster has its own workers")
    part, parts = _parsed(shard)
    plan, folder = plan_for(description), None if out is None else Folder(out)
    runs = _share(_in_working_order(plan.runs), part, parts)
    statuses = {
        run.key: ("kept" if folder and folder.has(run.key) else "waiting", "") for run in runs
    }
    if folder and not dry_run:
        pool: Workers = (
            LocalWorkers(device, workers, together or 1)
            if scheduler is None
            else DaskWorkers(scheduler, device)
        )
        with closing(pool):
            folder.prepare(plan.name, [run.labels for run in plan.runs])
            _work(
                [run for run in runs if statuses[run.key][0] == "waiting"],
                folder,
                pool,
                statuses,
                progress,
            )
    rows = [
        (run.source.name, run.source.rows, run.variant.label, run.request.seed,
         *statuses[run.key], estimated_memory(run), run.key)
        for run in runs
    ]  # fmt: skip
    columns = ["data", "rows", "variant", "seed", "status", "cause", "memory_bytes", "key"]
    return SweepStatus(pd.DataFrame(rows, columns=columns))


def _work(
    runs: list[Run],
    folder: Folder,
    workers: Workers,
    statuses: dict[str, tuple[str, str]],
    progress: bool | None,
) -> None:
    stop, bar = threading.Event(), progress_bar(progress, total=len(runs), unit="run")
    with deferred_termination(stop), deferred_interrupt(stop), bar:
        for run, failure in Dispatcher(runs, folder, workers, stop):
            statuses[run.key] = ("failed", failure.cause) if failure else ("ran", "")
            bar.set_postfix_str(shown(f"{run.source.name}, {run.variant.label}"), refresh=False)
            bar.update()
            if failure:
                where = f"{run.source.name} at {run.source.rows} rows, seed {run.request.seed}"
                warn(f"{run.variant.label} failed on {where}: {failure.cause}")
    for run in runs:
        if statuses[run.key][0] == "waiting" and folder.has(run.key):
            statuses[run.key] = "kept", ""


def _in_working_order(runs: list[Run]) -> list[Run]:
    """Each key once. Runs that share compiled programs are neighbours, and small tables first."""
    distinct = {run.key: run for run in reversed(runs)}
    return sorted(
        (run for run in runs if distinct[run.key] is run),
        key=lambda run: (padded_nodes(run.source.whole.table.nodes), run.source.rows),
    )


def _parsed(shard: str | None) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", "0/1" if shard is None else str(shard))
    if match is None or not int(match[1]) <= int(match[2]) > 0:
        raise InputError(f"shard must be I/N, such as 3/8, with I at most N, not {shard!r}")
    return int(match[1]) % int(match[2]), int(match[2])


def _share(runs: list[Run], part: int, parts: int) -> list[Run]:
    """Dealt out in turn. Each round starts one place on, so no part gets all of one slow method."""
    return [run for place, run in enumerate(runs) if (place + place // parts) % parts == part]
