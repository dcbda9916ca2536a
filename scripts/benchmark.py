"""Measure jaxbn, and print Markdown tables. Give it an otherwise idle machine."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxbn
from jaxbn import operators as op
from kernel_calls import intercepting, programs
from learners import LEARNERS, NOT_INSTALLED

Rows = Iterator[dict[str, str]]

STAGES = {
    "selection": ("tournament", "age_cull", "mate", "elitism"),
    "crossover": ("node_draws", "_couples", "_rare_arc_odds", "_cross_loci"),
    "mutation": ("one_locus_mutation",),
    "constraints": ("constrain",),
    "cycle mask": ("has_cycle",),
    "host repair": ("flip_delete_restore", "write_arcs"),
    "parent lists": ("families_of",),
    "cache": ("look_up", "store_and_total"),
    "counting": ("score_families",),
}
VARIANTS = {
    "miga": jaxbn.MIGA(),
    "+ repair": jaxbn.MIGA(repair=op.FlipDeleteRestore()),
    "+ selection": jaxbn.MIGA(repair=op.FlipDeleteRestore(), selection=op.AgeCull()),
    "dm-gabn": jaxbn.DMGABN(),
    "dm-gabn, no flips": jaxbn.DMGABN(repair=op.FlipDeleteRestore(flip_threshold=2)),
}


def peers(network: str, options: argparse.Namespace, folder: Path) -> Rows:
    """Time, score and accuracy beside other tools, each in a fresh process on the same file."""
    path, first = sample_file(network, options, folder), None
    for learner in options.learners:
        outcome = run_learner(learner, path, options)
        if outcome is None:
            print(f"{learner} is not installed", file=sys.stderr)
            continue
        first = first or outcome
        accuracy = jaxbn.compare(outcome["edges"], jaxbn.load_network(network))
        yield {
            "learner": learner,
            "cold s": f"{outcome['cold']:.3f}",
            "warm s": f"{outcome['warm']:.3f}",
            "cold ratio": f"{outcome['cold'] / first['cold']:.3g}",
            "warm ratio": f"{outcome['warm'] / first['warm']:.3g}",
            "peak MB": f"{outcome['MB']:.0f}".replace("nan", ""),
            "BIC": f"{jaxbn.score(path, outcome['edges']):.0f}",
            "class F1": f"{accuracy.f1_cpdag:.2f}",
        }


def command(network: str, options: argparse.Namespace, folder: Path) -> Rows:
    """`jaxbn learn` as a whole process, with an empty compilation cache and then a filled one."""
    arguments = [sys.executable, "-m", "jaxbn", "learn", sample_file(network, options, folder)]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / network)}
    row = {}
    for run in ("first run s", "second run s"):
        start = time.perf_counter()
        subprocess.run(arguments, env=environment, check=True, capture_output=True)
        row[run] = f"{time.perf_counter() - start:.1f}"
    yield row


def profile(network: str, options: argparse.Namespace, folder: Path) -> Rows:
    """Milliseconds in a mean generation of DM-GABN, waiting for each stage to finish."""
    data, spent = jaxbn.load_network(network).sample(options.rows, options.seed), Counter[str]()

    def clock(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        output = jax.block_until_ready(function(*arguments))
        spent[name] += time.perf_counter() - start
        return output

    def forget_the_start(generation: Any) -> None:
        if generation.number == 0:
            spent.clear()

    jaxbn.learn(data, jaxbn.DMGABN(generations=2))
    with intercepting(programs() | {"flip_delete_restore": op.flip_delete_restore}, clock):
        seconds = jaxbn.learn(data, "dm-gabn", callback=forget_the_start).history.seconds.tolist()
    stages = {stage: sum(spent[name] for name in names) for stage, names in STAGES.items()}
    total = seconds[-1] - seconds[0]
    stages |= {"rest": total - sum(stages.values()), "total": total}
    means = {stage: f"{1e3 * taken / (len(seconds) - 1):.1f}" for stage, taken in stages.items()}
    yield means | {"set-up, once": f"{1e3 * seconds[0]:.0f}"}


def accuracy(network: str, options: argparse.Namespace, folder: Path) -> Rows:
    """From MIGA to DM-GABN: mean ± deviation over runs, each with its own sample and columns."""
    truth = jaxbn.load_network(network)
    seeds = range(options.seed, options.seed + options.repeats)
    for name, method in VARIANTS.items():
        figures = []
        for seed in seeds:
            result = jaxbn.learn(truth.sample(options.rows, seed), method, seed=seed)
            found = jaxbn.compare(result, truth)
            figures.append((found.f1_lenient, found.f1_cpdag, found.hamming, result.score))
        columns = {"lenient F1": ".3f", "class F1": ".3f", "Hamming": ".1f", "BIC": ".0f"}
        yield {"method": name} | {
            column: f"{values.mean():{form}} ± {values.std():{form}}"
            for (column, form), values in zip(columns.items(), np.transpose(figures), strict=True)
        }


def sample_file(network: str, options: argparse.Namespace, folder: Path) -> Path:
    """States become s0, s1, ..., which no peer mistakes for numbers or missing cells."""
    frame = jaxbn.load_network(network).sample(options.rows, options.seed)
    path = folder / f"{network}.csv"
    frame.apply(lambda column: "s" + column.cat.codes.astype(str)).to_csv(path, index=False)
    return path


def run_learner(learner: str, path: Path, options: argparse.Namespace) -> dict[str, Any] | None:
    for python in (sys.executable, *options.python):
        script = Path(__file__).with_name("learners.py")
        arguments = [python, script, learner, path, str(options.repeats)]
        done = subprocess.run(arguments, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != NOT_INSTALLED:
            done.check_returncode()
            return json.loads(done.stdout.splitlines()[-1])
    return None


def main() -> None:
    tables = {table.__name__: table for table in (peers, command, profile, accuracy)}
    about = "\n".join(f"{name}: {table.__doc__}" for name, table in tables.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=about, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("table", nargs="?", choices=tables, default="peers")
    add("--networks", nargs="+", default=["alarm", "hailfinder", "hepar2", "win95pts"])
    add("--rows", type=int, default=5000)
    add("--seed", type=int, default=1000, help="of the sample")
    add("--repeats", type=int, default=5, help="warm runs, or seeds for accuracy")
    add("--learners", nargs="+", choices=LEARNERS, default=LEARNERS, help="ratios are to the first")
    add("--python", action="append", default=[], help="another interpreter that has some peers")
    options = parser.parse_args()

    print(f"jaxbn {jaxbn.__version__}, jax {version('jax')}, {os.cpu_count()} cores, ", end="")
    print(f"{jax.devices()[0].device_kind}, {options.rows} rows\n")
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            {"network": network} | row
            for network in options.networks
            for row in tables[options.table](network, options, Path(folder))
        )
        for number, row in enumerate(rows):
            header = [row.keys(), ["---"] * len(row)] if number == 0 else []
            for cells in (*header, row.values()):
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    # The learners' own processes need the GPU's memory too.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    main()
