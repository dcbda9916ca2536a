"""Score a given graph on a table; higher is better."""

import argparse

from jaxbn._runtime.process import importing
from jaxbn.cli import GRAPH_HELP, machine, score_options, table_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    table_options.add_arguments(parser)
    parser.add_argument("graph", metavar="GRAPH", help=GRAPH_HELP)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for missing cells")
    score_options.add_arguments(parser, "bic")
    machine.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    machine.configure_jax(arguments.device)
    with importing():
        from jaxbn.api import score
        from jaxbn.datasets.networks import resolve_result_or_graph

    graph, kind = resolve_result_or_graph(arguments.graph), score_options.given(arguments, "bic")
    options = table_options.given(arguments)
    print(
        score(arguments.data, graph, kind, seed=arguments.seed, device=arguments.device, **options)
    )
    return 0
