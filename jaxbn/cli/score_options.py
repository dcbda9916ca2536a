"""The score and its settings, for every command that takes one."""

import argparse
from typing import Any

from jaxbn.errors import named

_SETTINGS = ("sparsity", "penalty_weight", "gamma", "ess")


def add_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("score").add_argument
    add("--score", metavar="S", help="bdm, bic, aic, ebic, loglik, bdeu, bds, k2, qnml or fnml "
        f"(default: {default})")  # fmt: skip
    add("--sparsity", type=float, metavar="W",
        help="the weight of a prior against many parents (default 1 for bdm, else 0)")  # fmt: skip
    add("--penalty-weight", type=float, metavar="W", help="for bic and ebic (default 1)")
    add("--gamma", type=float, metavar="G", help="for ebic (default 0.5)")
    add("--ess", type=float, metavar="ROWS", help="the prior's size for bdeu and bds (default 1)")


def given(arguments: argparse.Namespace, default: str) -> Any:
    from jaxbn.scores.registry import SCORES

    settings = {name: own for name in _SETTINGS if (own := getattr(arguments, name)) is not None}
    return named("score", arguments.score or default, SCORES, **settings)
