"""Make tables, tests and plots of a sweep's runs, finished or not."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the sweep's folder")
    add("-o", "--out", type=Path, metavar="DIR", help="where the files go (default: DIR/report)")
    add("--measures", nargs="+", metavar="M", help="such as f1_cpdag, f1_lenient, hamming, shd, "
        "shd_cpdag, bic and seconds, which are the default")  # fmt: skip
    add(
        "--baseline",
        metavar="METHOD",
        help="what the others are tested against (default: the first)",
    )
    add("--pictures", choices=("svg", "png", "pdf"), default="svg", help="(default: svg)")


def run(arguments: argparse.Namespace) -> int:
    from jaxbn.sweeps.reports.report import report

    made = report(arguments.folder, arguments.measures, arguments.baseline)
    made.save(out := arguments.out or arguments.folder / "report", arguments.pictures)
    print(made.markdown(), end="")
    print(f"jaxbn: the tables, tests and plots are in {out}", file=sys.stderr)
    return 0
