"""The two calls that most users need: learn a graph, and score one."""

import math
import time
from collections.abc import Iterable

import pandas as pd

from jaxbn.data.encoding import Data, encode
from jaxbn.data.table import Edge
from jaxbn.devices import choose_device
from jaxbn.errors import InputError, check_number, check_whole
from jaxbn.graphs.dag import check_acyclic
from jaxbn.methods.registry import DEFAULT_METHOD, resolve_method, settings_of
from jaxbn.result import Result
from jaxbn.scoring.scorer import Scorer
from jaxbn.scoring.scores import SCORES, score_name
from jaxbn.search.constraints import build_constraints
from jaxbn.search.loop import Callback, Method, search
from jaxbn.search.problem import Problem


def learn(
    data: Data,
    method: str | Method = DEFAULT_METHOD,
    score: str | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    max_parents: int | None = None,
    *,
    required: Iterable[Edge] | None = None,
    forbidden: Iterable[Edge] | None = None,
    missing: str = "error",
    bins: int = 4,
    device: str | None = None,
    progress: bool | None = None,
    callback: Callback | None = None,
) -> Result:
    """Learn the graph of a discrete Bayesian network. Ctrl-C returns the best graph so far.

    Args:
        data: a DataFrame, an array of rows by columns, or the path of a CSV file.
        method: "dm-gabn", "miga", or settings such as `DMGABN(generations=300)`.
        score: what to maximise. None is the method's own choice.
        seed: one seed gives one result, unless the time limit ends the run.
        time_limit: stop after the first generation that ends this many seconds into the call.
        max_parents: the most parents of any node. None is the method's own cap.
        required: (parent, child) pairs that the graph must have.
        forbidden: (parent, child) pairs that it must not have.
        missing: for missing cells: "error", "drop" their rows, or make them a "state".
        bins: into how many ranges a column of measurements is cut; 0 keeps every value.
        device: "cpu", "gpu" or "gpu:N". None leaves the choice to JAX.
        progress: whether to show a progress bar. None shows it on a terminal.
        callback: called after each generation; a true return value ends the search.

    Raises:
        InputError: before the search starts, if the data or an argument cannot be used.
    """
    started = time.perf_counter()
    method = resolve_method(method)
    score = score_name(method.default_score if score is None else score)
    check_whole("seed", seed, 0, 2**53)
    if time_limit is not None:
        check_number("time_limit", time_limit, 0)
        time_limit = None if time_limit == math.inf else float(time_limit)
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {callback!r}")
    chosen = choose_device(device)
    table = encode(data, missing, bins)
    must, must_not = (
        table.adjacency(() if arcs is None else arcs) for arcs in (required, forbidden)
    )
    constraints = build_constraints(table, must, must_not, max_parents, method.default_max_parents)
    problem = Problem.build(table, score, constraints, chosen, method.population)

    outcome = search(method, problem, int(seed), started, time_limit, callback, progress)
    edges = table.edges(outcome.graph)
    check_acyclic(edges, "the arcs that the method's repair left")
    return Result(
        edges=edges,
        score=outcome.score,
        score_name=score,
        history=pd.DataFrame(outcome.history),
        method=method.name,
        settings=settings_of(method),
        seed=int(seed),
        options={
            "time_limit": time_limit,
            "max_parents": None if max_parents is None else int(max_parents),
            "required": table.edges(must),
            "forbidden": table.edges(must_not),
            "missing": missing,
            "bins": int(bins),
        },
        stop_reason=outcome.stop_reason,
        seconds=time.perf_counter() - started,
        device=chosen.name,
        table=table,
    )


def score(
    data: Data,
    edges: Iterable[Edge],
    score: str = "bic",
    *,
    missing: str = "error",
    bins: int = 4,
    device: str | None = None,
) -> float:
    """The score of the DAG with these (parent, child) arcs; higher is better.

    The other arguments are those of `learn`.
    """
    score = score_name(score)
    chosen = choose_device(device)
    table = encode(data, missing, bins)
    graph = table.adjacency(edges)
    check_acyclic(table.edges(graph), "the arcs")
    with chosen.active():
        scorer = Scorer(table, SCORES[score](table), chosen, 1, int(graph.sum(0).max()))
        return scorer.graph(graph)
