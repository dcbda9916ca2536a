"""Learn a network from a table."""

import argparse
import contextlib
import os
from pathlib import Path
from typing import Any

from jaxbn.cli import table_options
from jaxbn.errors import named
from jaxbn.files import check_output

INTERRUPTED = 130
_METHOD_SETTINGS = ("generations", "population", "patience")
_SCORE_SETTINGS = ("sparsity", "penalty_weight", "gamma", "ess")
_LEARN_OPTIONS = (
    "seed", "time_limit", "max_parents", "required", "forbidden", "allowed", "tiers", "start",
    "knowledge", "device", "progress",
)  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, action="append", default=[], metavar="FILE",
        help="also write the result to this .json file")  # fmt: skip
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
    add = parser.add_argument_group("score").add_argument
    add("--score", metavar="S", help="bdm (memetic's default), bic (the other methods'), aic, "
        "ebic, loglik, bdeu, bds, k2, qnml or fnml")  # fmt: skip
    add("--sparsity", type=float, metavar="W",
        help="the weight of a prior against many parents (default 1 for bdm, else 0)")  # fmt: skip
    add("--penalty-weight", type=float, metavar="W", help="for bic and ebic (default 1)")
    add("--gamma", type=float, metavar="G", help="for ebic (default 0.5)")
    add("--ess", type=float, metavar="ROWS", help="the prior's size for bdeu and bds (default 1)")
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
    add("--start", type=Path, metavar="FILE", help="a saved result to improve on")
    add("--knowledge", type=Path, metavar="FILE", help="any of these, in a TOML file")
    table_options.add_arguments(parser)
    add = parser.add_argument_group("machine").add_argument
    add("--device", metavar="D", help="cpu, gpu or gpu:N (default: a GPU if JAX has one)")
    add("--progress", action=argparse.BooleanOptionalAction,
        help="show a progress bar (default: on a terminal)")  # fmt: skip


def run(arguments: argparse.Namespace) -> int:
    _configure_jax(arguments.device)
    from jaxbn.api import learn
    from jaxbn.cli.settings import with_settings
    from jaxbn.graphs.result_file import ENDINGS
    from jaxbn.methods.registry import DEFAULT_METHOD, METHODS
    from jaxbn.scores import SCORES

    for output in arguments.output:
        check_output(output, ENDINGS, source=Path(arguments.data).expanduser())
    given = {key: value for key, value in vars(arguments).items() if value is not None}

    def among(keys: tuple[str, ...]) -> dict[str, Any]:
        return {key: given[key] for key in keys if key in given}

    method = named(
        "method", given.get("method", DEFAULT_METHOD), METHODS, **among(_METHOD_SETTINGS)
    )
    method = with_settings(method, arguments.set)
    score = named(
        "score", given.get("score", method.default_score), SCORES, **among(_SCORE_SETTINGS)
    )
    options = among(_LEARN_OPTIONS) | table_options.given(arguments)
    caps = {name: table_options.number(cap, "--parent-cap") for name, cap in arguments.parent_cap}
    result = learn(arguments.data, method, score, parent_caps=caps, **options)
    try:
        for output in arguments.output:
            result.save(output)
    finally:
        print(result.summary())
    return INTERRUPTED if result.stop_reason == "interrupted" else 0


def _configure_jax(device: str | None) -> None:
    """Defaults for this process, which JAX reads on import. The user's own variables win."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    with contextlib.suppress(OSError, RuntimeError):  # without a cache, every run compiles
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxbn"
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
