"""Convert a saved result, a network or a graph to other formats.

example:
  jaxbn export result.json -o network.bif -o graph.svg
"""

import argparse
from pathlib import Path

from jaxbn.cli.options import FORMATS_HELP, GRAPH_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=GRAPH_HELP)
    parser.add_argument("-o", "--output", type=Path, action="append", required=True, metavar="FILE",
        help=f"the file to write. {FORMATS_HELP}")  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    from jaxbn.datasets.networks import resolve_result_or_graph
    from jaxbn.io.saving import check_destination, save

    for output in arguments.output:
        check_destination(output, [arguments.graph])
    source = resolve_result_or_graph(arguments.graph)
    for output in arguments.output:
        save(source, output)
    return 0
