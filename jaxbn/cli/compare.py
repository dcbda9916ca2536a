"""Measure how close a learned graph is to the true one.

The two graphs must have the same nodes. F1 runs from 0 to 1, where 1 is a
perfect match. SHD (the structural Hamming distance) counts the extra, missing
and reversed arcs. The measures on the equivalence class are usually the
fairest, because they ignore directions that no data could have revealed.

example:
  jaxbn compare result.json asia -o differences.svg
"""

import argparse
import dataclasses
import json
from pathlib import Path

from jaxbn.cli.options import GRAPH_HELP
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
    parser.add_argument("learned", metavar="LEARNED", help=f"the learned graph: {GRAPH_HELP}")
    parser.add_argument("truth", metavar="TRUTH", help="the true graph, in any of the same forms")
    parser.add_argument("--json", action="store_true", help="print the measures as JSON")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE",
        help="also draw the differences in this .svg, .png or .pdf file")  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    from jaxbn._runtime.files import check_output
    from jaxbn.datasets.networks import resolve_graph, resolve_result_or_graph
    from jaxbn.graphs.graph import by_text
    from jaxbn.graphs.metrics import compare
    from jaxbn.io.saving import PICTURES, save_picture

    if arguments.output:
        check_output(arguments.output, PICTURES, [arguments.learned, arguments.truth])
    # A picture shows strengths and open directions, which only the whole result has.
    read = resolve_result_or_graph if arguments.output else resolve_graph
    learned, truth = (
        by_text(read(arguments.learned)),
        by_text(resolve_graph(arguments.truth)),
    )
    if unshared := sorted(set(learned.nodes) ^ set(truth.nodes)):
        raise InputError(
            f"the graphs have different nodes: only one of them has {listed(unshared)}"
        )
    measures = dataclasses.asdict(compare(learned, truth))
    if arguments.output:
        save_picture(learned, arguments.output, truth)
    if arguments.json:
        print(json.dumps(measures))
    else:
        print("\n".join(f"{_LABELS[key]:<24}{round(value, 3)}" for key, value in measures.items()))
    return 0
