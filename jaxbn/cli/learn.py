"""Learn a network from a table."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

from jaxbn._runtime.process import expect_a_short_run, importing
from jaxbn.cli import INTERRUPTED
from jaxbn.cli.options import (
    add_device_argument,
    add_progress_argument,
    add_score_arguments,
    add_table_arguments,
    chosen_score,
    configure_jax,
    parse_number,
    table_options,
)
from jaxbn.errors import InputError, named

_FEW_CELLS = 2**20
_METHOD_SETTINGS = ("generations", "population", "patience")
_BOOTSTRAP_SETTINGS = ("resampling", "threshold", "consensus")
_LEARN_OPTIONS = (
    "seed", "time_limit", "max_parents", "required", "forbidden", "allowed", "tiers", "start",
    "knowledge", "bootstrap", "device", "progress", "checkpoint", "checkpoint_every",
)  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, action="append", default=[], metavar="FILE",
        help="also write .json (the whole result), .html (a report), .svg, .png, .pdf, .bif, "
        ".xmlbif, .net (Hugin), .xdsl (GeNIe), .dot, .graphml, .csv or .txt (a model string); "
        "repeat it for more")  # fmt: skip
    add = parser.add_argument_group("search").add_argument
    add("--method", metavar="M", help="memetic (the default), exact, tabu, mmhc, inter-iamb, "
        "dm-gabn, miga, aesl-ga, ekga-bn, hybrid-sla, psx, cgasa or sa; or the reconstructions "
        "siga, gasa and (in part) saiyanh")  # fmt: skip
    add("--set", action="append", default=[], metavar="NAME=VALUE",
        help="any setting that `jaxbn methods` lists, such as selection.size=2")  # fmt: skip
    add("--seed", type=int, metavar="N", help="one seed gives one result (default 0)")
    add("--time-limit", type=float, metavar="SECONDS",
        help="search for at most this long; memetic uses all of it")  # fmt: skip
    add("--generations", type=int, metavar="N", help="the most generations to run")
    add("--population", type=int, metavar="N", help="how many graphs evolve")
    add("--patience", type=int, metavar="N",
        help="memetic, tabu and mmhc stop after so many generations without gain")  # fmt: skip
    add("--checkpoint", type=Path, metavar="FILE",
        help="save the search here now and then, and on SIGTERM; "
        "the same command resumes it")  # fmt: skip
    add("--checkpoint-every", type=float, metavar="SECONDS", help="between saves (default 60)")
    add_score_arguments(parser, "bdm for memetic, else bic")
    add = parser.add_argument_group("confidence").add_argument
    add("--bootstrap", type=int, metavar="B",
        help="estimate each arc's strength from B replicates, such as 200")  # fmt: skip
    add("--resampling", metavar="HOW", help="half (the default) or replacement")
    add("--threshold", metavar="T", help="of the consensus: a strength (0.5) or permutation")
    add("--consensus", action="store_true", default=None,
        help="make the consensus the result's graph")  # fmt: skip
    add = parser.add_argument_group("knowledge").add_argument
    add("--max-parents", type=int, metavar="K",
        help="the most parents of a node (default: the method's cap, if any)")  # fmt: skip
    add("--parent-cap", nargs=2, action="append", default=[], metavar=("COLUMN", "K"),
        help="a lower cap for one column; repeat it for more")  # fmt: skip
    for flag, name, meaning in (
        ("--require", "required", "an arc that the graph must have"),
        ("--forbid", "forbidden", "an arc that it must not have"),
        ("--allow", "allowed", "one of the only arcs that it may have"),
    ):
        add(flag, dest=name, nargs=2, action="append", metavar=("PARENT", "CHILD"),
            help=f"{meaning}; repeat it for more")  # fmt: skip
    add("--tier", dest="tiers", nargs="+", action="append", metavar="COLUMN",
        help="repeat it for each tier: no arc leads back to an earlier one")  # fmt: skip
    add("--start", type=Path, metavar="FILE", help="a saved result or graph to improve on")
    add("--knowledge", type=Path, metavar="FILE", help="any of these, in a TOML file")
    add_table_arguments(parser)
    add_device_argument(parser)
    add_progress_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    configure_jax(arguments.device)
    if _is_short(arguments):
        expect_a_short_run()
    with importing():
        from jaxbn.api import learn
        from jaxbn.search.overrides import with_settings
        from jaxbn.search.registry import DEFAULT_METHOD, METHODS

    given = {key: value for key, value in vars(arguments).items() if value is not None}

    def among(keys: tuple[str, ...]) -> dict[str, Any]:
        return {key: given[key] for key in keys if key in given}

    method = named(
        "method", given.get("method", DEFAULT_METHOD), METHODS, **among(_METHOD_SETTINGS)
    )
    method = with_settings(method, arguments.set)
    score = chosen_score(arguments, method.default_score)
    options = among(_LEARN_OPTIONS) | table_options(arguments)
    caps = {name: parse_number(cap, "--parent-cap") for name, cap in arguments.parent_cap}
    if settings := among(_BOOTSTRAP_SETTINGS):
        if not arguments.bootstrap:
            raise InputError(f"--{next(iter(settings))} needs --bootstrap")
        if arguments.threshold and not arguments.threshold.isalpha():
            settings["threshold"] = parse_number(settings["threshold"], "--threshold")
        options["bootstrap"] = settings | {"replicates": arguments.bootstrap}
    if "checkpoint_every" in given and not arguments.checkpoint:
        raise InputError("--checkpoint-every needs --checkpoint")
    result = learn(
        arguments.data, method, score, parent_caps=caps, for_files=arguments.output, **options
    )
    try:
        for output in arguments.output:
            result.save(output)
    finally:
        print(result.summary())
    return INTERRUPTED if result.stop_reason == "interrupted" else 0


def _is_short(arguments: argparse.Namespace) -> bool:
    """A search that stops by itself, on a small file of text. This is known before JAX loads."""
    path = Path(arguments.data)
    if arguments.time_limit or arguments.bootstrap or arguments.checkpoint:
        return False
    with suppress(OSError):
        is_text = path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file()
        if is_text and path.stat().st_size < 16 * _FEW_CELLS:
            return sum(map(path.read_bytes().count, b",;\t| ")) < _FEW_CELLS
    return False
