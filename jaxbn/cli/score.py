"""Score how well a given graph fits a table.

Higher is better. Scores can be compared only between graphs that were scored
on the same table with the same score.

example:
  jaxbn score survey.csv expert.dot --score bdeu
"""

import argparse

from jaxbn._runtime.process import importing
from jaxbn.cli.options import (
    GRAPH_HELP,
    add_device_argument,
    add_score_arguments,
    add_table_arguments,
    chosen_score,
    configure_jax,
    table_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument("graph", metavar="GRAPH", help=GRAPH_HELP)
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the random seed for filling in missing cells (default: 0)",
    )
    add_score_arguments(parser, "bic")
    add_device_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    configure_jax(arguments.device)
    with importing():
        from jaxbn.api import score
        from jaxbn.datasets.networks import resolve_result_or_graph

    graph, kind = resolve_result_or_graph(arguments.graph), chosen_score(arguments, "bic")
    options = table_options(arguments)
    print(
        score(arguments.data, graph, kind, seed=arguments.seed, device=arguments.device, **options)
    )
    return 0
