"""jaxbn beside other tools, each in a fresh process on the same file."""

import json
import os
import statistics
import subprocess
import sys
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

import jaxbn
from cases import Case, Rows, own_cache
from learners import NOT_INSTALLED

PGMPY_SCRIPT = """
import sys, pandas
from pgmpy.causal_discovery import HillClimbSearch
table = pandas.read_csv(sys.argv[1], dtype="category")
search = HillClimbSearch(scoring_method="bic-d", return_type="dag", show_progress=False)
print(search.fit(table).causal_graph_.edges)
"""


def race(case: Case, options: Namespace, folder: Path) -> Rows:
    """memetic on BIC: its lead over each peer, and how many times sooner it passes that peer."""
    path = case.saved_in(folder)
    ours = run_learner("memetic-bic", path, options)
    assert ours is not None
    bic = jaxbn.score(case.frame, ours["edges"])
    over_truth = f"{bic - jaxbn.score(case.frame, case.truth.edges):+.1f}" if case.truth else ""
    row = {"BIC": f"{bic:.1f}", "cold s": f"{ours['cold']:.2f}", "warm s": f"{ours['warm']:.2f}"}
    row["true graph"], points = over_truth, {}
    for peer in options.learners or ["pybnesian-hc", "bnlearn-tabu", "bnlearn-restarts", "boss"]:
        if (theirs := run_learner(peer, path, options)) is None:
            continue
        their_bic = jaxbn.score(case.frame, theirs["edges"])
        passed = statistics.median(
            next((seconds for seconds, score in path if score >= their_bic), float("inf"))
            for path in ours["paths"]
        )
        row[peer] = (
            f"{bic - their_bic:+.1f}, {theirs['warm'] / passed:.1f}x of {theirs['warm']:.3g} s"
        )
        points[peer] = theirs["warm"], their_bic
    options.races[case.name] = ours["paths"], points
    yield row


def draw_races(races: dict[str, Any], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False})
    figure = Figure(figsize=(3.4 * len(races), 3.4), layout="constrained")
    panels = figure.subplots(1, len(races), squeeze=False)[0]
    for axes, (name, (runs, points)) in zip(panels, races.items(), strict=True):
        best = max(*(run[-1][1] for run in runs), *(score for _, score in points.values()))
        for number, run in enumerate(runs):
            seconds, gaps = zip(*((seconds, best - score) for seconds, score in run), strict=True)
            axes.step(seconds, gaps, "C0", where="post", label=None if number else "jaxbn")
        for number, (peer, (seconds, score)) in enumerate(points.items()):
            axes.plot(seconds, best - score, f"C{number + 1}{'osD^vP'[number % 6]}", label=peer)
        axes.set(title=name, xscale="log", xlabel="seconds, warm")
        axes.set_yscale("symlog", linthresh=10)
        axes.set_ylim(axes.get_ylim()[1] * 1.5, -2)
    panels[0].set_ylabel("BIC below the best found")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7)
    figure.savefig(path, metadata={"Date": None})


def peers(case: Case, options: Namespace, folder: Path) -> Rows:
    """Whole runs at default settings: time, memory, BIC and accuracy."""
    path = case.saved_in(folder)
    for learner in options.learners or ["memetic", "tabu", "dm-gabn", "miga", "pgmpy-hc"]:
        if (outcome := run_learner(learner, path, options)) is None:
            continue
        edges = outcome["edges"]
        yield {
            "learner": learner,
            "cold s": f"{outcome['cold']:.3g}",
            "warm s": f"{outcome['warm']:.3g}",
            "peak MB": f"{outcome['MB']:.0f}".replace("nan", ""),
            "BIC": f"{jaxbn.score(case.frame, edges):.0f}",
            "class F1": f"{jaxbn.compare(edges, case.truth).f1_cpdag:.2f}" if case.truth else "",
        }


def command(case: Case, options: Namespace, folder: Path) -> Rows:
    """Whole processes: `jaxbn learn` the first time ever, again, and on another table of about that
    size, beside a script that runs pgmpy's hill climb. Medians, and how many times faster we are.
    """
    path, other = case.saved_in(folder), folder / "other.csv"
    size = len(case.frame) * 19 // 20
    case.truth.sample(size, options.seed + 1).iloc[:, 1:].to_csv(other, index=False)
    ours = [sys.executable, "-m", "jaxbn"]
    commands = {
        "pgmpy": [sys.executable, "-c", PGMPY_SCRIPT, path],
        "first time": [*ours, "learn", path],
        "again": [*ours, "learn", path],
        "another table": [*ours, "learn", other],
        "--help": [*ours, "--help"],
    }
    taken: dict[str, list[float]] = {name: [] for name in commands}
    for repeat in range(options.repeats):
        environment = own_cache(folder / f"{case.name}-{repeat}")
        for name, arguments in commands.items():
            start = time.perf_counter()
            subprocess.run(arguments, env=environment, check=True, capture_output=True)
            taken[name].append(time.perf_counter() - start)
    seconds = {name: statistics.median(own) for name, own in taken.items()}
    yield {
        name: f"{own:.2f} s" + f", {seconds['pgmpy'] / own:.1f}x" * ("learn" in commands[name])
        for name, own in seconds.items()
    }


def run_learner(learner: str, path: Path, options: Namespace) -> dict[str, Any] | None:
    cold = {name: value for name, value in os.environ.items() if "COMPILATION_CACHE" not in name}
    for python in (sys.executable, *options.python):
        script = Path(__file__).with_name("learners.py")
        arguments = [python, script, learner, path, str(options.repeats)]
        done = subprocess.run(arguments, env=cold, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != NOT_INSTALLED:
            done.check_returncode()
            return json.loads(done.stdout.splitlines()[-1])
    print(f"{learner} is not installed", file=sys.stderr)
    return None
