"""Compare a learned graph with the true one."""

import argparse
import dataclasses
import json
from collections.abc import Hashable, Sequence
from pathlib import Path

from jaxbn.errors import InputError, listed

_LABELS = {
    "correct": "correct arcs",
    "extra": "extra arcs",
    "missing": "missing arcs",
    "reversed": "reversed arcs",
    "f1_directed": "F1, directed",
    "f1_skeleton": "F1, skeleton",
    "f1_lenient": "F1, lenient",
    "f1_cpdag": "F1, equivalence class",
    "hamming": "Hamming distance",
    "shd": "SHD",
    "shd_cpdag": "SHD, equivalence class",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    either = "a result (.json) or the name of a bundled network"
    parser.add_argument("learned", metavar="LEARNED", help=either)
    parser.add_argument("truth", metavar="TRUTH", help=either)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(arguments: argparse.Namespace) -> int:
    from jaxbn.graphs.metrics import compare

    (nodes, edges), (true_nodes, true_edges) = _graph(arguments.learned), _graph(arguments.truth)
    if unshared := sorted(set(nodes) ^ set(true_nodes), key=str):
        raise InputError(f"the graphs have different nodes: only one has {listed(unshared)}")
    figures = dataclasses.asdict(compare(edges, true_edges))
    if arguments.json:
        print(json.dumps(figures))
    else:
        print("\n".join(f"{_LABELS[key]:<24}{round(value, 3)}" for key, value in figures.items()))
    return 0


def _graph(source: str) -> tuple[Sequence[Hashable], Sequence[tuple[Hashable, Hashable]]]:
    from jaxbn.experiments.networks import load_network
    from jaxbn.graphs.result_file import read_graph

    if Path(source).suffix or Path(source).is_file():
        return read_graph(Path(source))
    network = load_network(source)
    return network.nodes, network.edges
