"""A sweep's folder as a table with a row for each run, and the measures in that table."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxbn.errors import InputError, warn
from jaxbn.sweeps.folder import DamagedFile, Folder, read_entry

TABLE = ["sweep", "data", "rows"]  # the columns that name what a run learned from
_LABELS = ("data", "rows", "variant", "family", "seed", "key")


class SweepRuns(NamedTuple):
    runs: pd.DataFrame  # those that the sweeps now list, finished or not
    earlier: pd.DataFrame  # finished ones that no sweep lists any more
    curves: dict[str, pd.DataFrame]  # by key: the generations at which the best score rose
    grids: dict[tuple[str, str], list[str]]  # by sweep and family: the columns of what it varies


def read_runs(folder: Folder) -> SweepRuns:
    if not folder.runs.is_dir():
        raise InputError(
            f"{folder.path} is not a sweep's folder, as it has no subfolder `runs`; give the "
            "folder that the sweep wrote to"
        )
    finished, curves, own_labels = {}, {}, {}
    for path in _files_in(folder.runs):
        try:
            record = read_entry(path, "run")
            key = record["run"]["key"]
            finished[key], curves[key] = _figures(record), _curve(record)
            own_labels[key] = {name: record["run"][name] for name in (*_LABELS, "varied")}
        except (DamagedFile, LookupError):
            warn(
                f"{path} is damaged or is not a run, so the report leaves it out; delete it, and "
                "repeat the sweep to redo that run"
            )
    plans = {path.stem: read_entry(path)["runs"] for path in _files_in(folder.plans)}
    plans = plans or {"sweep": list(own_labels.values())}
    causes = {}
    for path in _files_in(folder.failed):
        with suppress(FileNotFoundError):  # a running sweep has just made up for it
            causes[path.stem] = read_entry(path)["cause"]

    def row(sweep: str, labels: dict[str, Any]) -> dict[str, Any]:
        key, varied = labels["key"], labels["varied"]
        outcome = {"status": "failed", "cause": causes[key]} if key in causes else {}
        named = {"sweep": sweep} | {name: labels[name] for name in _LABELS}
        grid = {_column(setting): value for setting, value in varied.items()}
        return named | grid | finished.get(key, outcome or {"status": "waiting"})

    listed = [(sweep, labels) for sweep, runs in plans.items() for labels in runs]
    if not listed:
        raise InputError(f"{folder.path} holds no run yet")
    keys = {labels["key"] for _, labels in listed}
    grids = {(sweep, own["family"]): list(map(_column, own["varied"])) for sweep, own in listed}
    earlier = [row("", labels) for key, labels in own_labels.items() if key not in keys]
    return SweepRuns(_frame([row(*one) for one in listed]), _frame(earlier), curves, grids)


def comparability_warnings(runs: pd.DataFrame) -> list[str]:
    """What makes the runs of one sweep less than comparable."""
    done, cautions = runs[runs.status == "done"], []
    for column, what in (
        ("jaxbn", "versions of jaxbn"),
        ("jax", "versions of JAX"),
        ("device", "devices"),
    ):
        if len(counts := Counter(done.get(column, ()))) > 1:
            kinds = ", ".join(f"{kind} ({count:,} runs)" for kind, count in sorted(counts.items()))
            cautions.append(f"the runs come from different {what}: {kinds}")
    if len(done) and (done.groupby([*TABLE, "seed"]).data_sha256.nunique() > 1).any():
        cautions.append(
            "runs with the same seed saw different samples, so the paired tests may mislead"
        )
    return cautions


def _files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.json"))


def _column(setting: str) -> str:
    return f"set.{setting}"


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    settings = [column for column in frame if str(column).startswith(_column(""))]
    for column in settings:
        # A column has one type in Parquet, and a grid may mix numbers and words.
        if frame[column].dtype == object:
            frame[column] = frame[column].map(str, na_action="ignore")
    first = [column for column in ("sweep", *_LABELS[:-1], *settings) if column in frame]
    last = [column for column in ("cause", "key") if column in frame]
    return frame[[*first, *frame.columns.drop([*first, *last]), *last]]


def _figures(record: dict[str, Any]) -> dict[str, Any]:
    run, history, versions = record["run"], record["history"], record["versions"]
    truth = {"true_score": run["true_score"], **run["comparison"]} if "comparison" in run else {}
    place = record["device"].partition(":")[0]
    return {
        "status": "done",
        "method": record["method"],
        "score_name": record["score_name"],
        "score_settings": ", ".join(f"{a}={b:g}" for a, b in record["score_settings"].items()),
        "score": record["score"],
        "bic": record["bic"],
        "arcs": len(record["edges"]),
        **truth,
        "seconds": run["seconds"],
        "compile_seconds": record["seconds"] - run["seconds"],
        "generations": history["generation"][-1],
        "evaluations": history["evaluations"][-1],
        "stop_reason": record["stop_reason"],
        "device": record["device"].partition("(")[2].removesuffix(")") or place,
        "jaxbn": versions["jaxbn"],
        "jax": versions["jax"],
        "data_sha256": record["data"]["sha256"],
    }


def _curve(record: dict[str, Any]) -> pd.DataFrame:
    history = record["history"] | {"seconds": record["run"]["history_seconds"]}
    columns = ("generation", "evaluations", "seconds", "best_score")
    values = np.array([history[name] for name in columns], float)
    is_kept = np.diff(values[-1], prepend=np.nan) != 0
    is_kept[-1] = True
    return pd.DataFrame(values[:, is_kept].T, columns=columns)


class Measure(NamedTuple):
    title: str
    sign: int  # 1 if higher is better, -1 if lower is, and 0 if neither
    form: str


MEASURES = {
    "f1_cpdag": Measure("F1 of the equivalence class", 1, ".3f"),
    "f1_lenient": Measure("Lenient F1", 1, ".3f"),
    "f1_directed": Measure("Directed F1", 1, ".3f"),
    "f1_skeleton": Measure("F1 of the skeleton", 1, ".3f"),
    "hamming": Measure("Hamming distance, with a reversed arc as half", -1, ".2f"),
    "shd": Measure("Structural Hamming distance", -1, ".2f"),
    "shd_cpdag": Measure("Hamming distance between equivalence classes", -1, ".2f"),
    "correct": Measure("Correct arcs", 1, ".1f"),
    "extra": Measure("Extra arcs", -1, ".1f"),
    "missing": Measure("Missing arcs", -1, ".1f"),
    "reversed": Measure("Reversed arcs", -1, ".1f"),
    "bic": Measure("BIC", 1, ".1f"),
    "score": Measure("The score that each run maximised", 0, ".1f"),
    "arcs": Measure("Arcs", 0, ".1f"),
    "seconds": Measure("Seconds, without compiling", -1, ".2f"),
    "evaluations": Measure("Graphs scored", 0, ".0f"),
    "generations": Measure("Generations", 0, ".0f"),
}
DEFAULT_MEASURES = ("f1_cpdag", "f1_lenient", "hamming", "shd", "shd_cpdag", "bic", "seconds")
