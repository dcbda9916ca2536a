"""Draw rows from a network, with the columns shuffled."""

import argparse
import sys
from pathlib import Path

from jaxbn._runtime.files import check_output, replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "network",
        metavar="NETWORK",
        help="a saved result, a .bif, .xmlbif, .net or .xdsl file, or a name such as alarm",
    )
    add("--rows", type=int, required=True, metavar="N", help="how many rows to draw")
    add("--seed", type=int, default=0, metavar="N", help="one seed gives one table (default 0)")
    add("-o", "--output", type=Path, metavar="FILE",
        help="a .csv or .csv.gz file (default: standard output)")  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    from jaxbn.datasets.networks import resolve_network

    if arguments.output:
        check_output(arguments.output, (".csv", ".csv.gz"), [arguments.network])
    frame = resolve_network(arguments.network).sample(arguments.rows, arguments.seed)
    if arguments.output:
        with replacing(arguments.output) as scratch:
            frame.to_csv(scratch, index=False)
    else:
        frame.to_csv(sys.stdout, index=False, lineterminator="\n")
    return 0
