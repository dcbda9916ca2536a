"""Run a grid of networks, sizes, methods and seeds. The same command resumes it."""

import argparse
from pathlib import Path

from jaxbn._runtime.process import importing
from jaxbn.cli import FAILED, INTERRUPTED
from jaxbn.cli.options import (
    add_progress_argument,
    configure_jax,
)

_OPTIONS = ("dry_run", "shard", "scheduler", "device", "workers", "together", "progress")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "description",
        type=Path,
        metavar="SWEEP.toml",
        help="the networks or data, rows, methods and seeds",
    )
    add("-o", "--out", type=Path, metavar="DIR", help="the folder that keeps the runs")
    add("--dry-run", action="store_true", help="check the file, and list the work with its memory")
    add("--shard", metavar="I/N", help="do only the I-th of N parts, as a task of a job array")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--device", metavar="D", help="for every run: cpu, gpu:N, gpu:0,1 or gpu:all "
        "(default: a worker for each GPU)")  # fmt: skip
    add("--workers", type=int, metavar="N", help="processes here (default: one a GPU, or else one)")
    add("--together", type=int, metavar="N", help="runs side by side in each of them (default 1)")
    add_progress_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    configure_jax(arguments.device)
    with importing():
        from jaxbn.sweeps.sweep import sweep

    options = {name: getattr(arguments, name) for name in _OPTIONS}
    status = sweep(arguments.description, arguments.out, **options)
    print(status.listing() if arguments.dry_run else status.summary())
    if arguments.dry_run or status.is_complete:
        return 0
    return INTERRUPTED if (status.runs.status == "waiting").any() else FAILED
