"""The two calls that most users need: learn a graph, and score one."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from jaxbn.data.encoding import encode
from jaxbn.data.names import Names
from jaxbn.data.options import OTHER_COLUMNS, TableOptions
from jaxbn.data.reading.sources import Data
from jaxbn.data.table import Edge
from jaxbn.devices import advice_on_memory, choose_device
from jaxbn.errors import InputError, check_number, check_whole
from jaxbn.graphs.dag import check_acyclic
from jaxbn.graphs.equivalence import reversible_arcs
from jaxbn.methods.annealing import Annealing
from jaxbn.methods.registry import DEFAULT_METHOD, resolve_method, settings_of
from jaxbn.methods.structural_em import completed
from jaxbn.result import Result
from jaxbn.scores import BIC, AnyScore, resolve_score
from jaxbn.scoring.scorer import Scorer
from jaxbn.search.clock import Clock
from jaxbn.search.constraints import rules_for
from jaxbn.search.knowledge import Knowledge, arcs_in, gather, record_of
from jaxbn.search.loop import Callback, Method, search
from jaxbn.search.problem import Problem


@advice_on_memory()
def learn(
    data: Data,
    method: str | Method = DEFAULT_METHOD,
    score: AnyScore | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    max_parents: int | None = None,
    *,
    required: Iterable[Edge] | None = None,
    forbidden: Iterable[Edge] | None = None,
    allowed: Iterable[Edge] | None = None,
    tiers: Iterable[Iterable[Hashable]] | None = None,
    parent_caps: Mapping[Any, int] | None = None,
    start: Any = None,
    knowledge: Any = None,
    device: str | None = None,
    progress: bool | None = None,
    callback: Callback | None = None,
    **table_options: Any,
) -> Result:
    """Learn the graph of a discrete Bayesian network. Ctrl-C returns the best graph so far.

    Args:
        data: a path, a frame of pandas, Polars or Arrow, or an array of rows by columns.
        method: a name that `jaxbn methods` lists, or settings such as `Memetic(patience=50)`.
        score: what to maximise: a name such as "bic", settings such as `scores.BDeu(ess=10)`,
            or a JAX function of the counts. None is the method's own choice.
        seed: one seed gives one result, unless the time limit ends the run.
        time_limit: seconds, not counting compilation. `memetic` uses them all.
        max_parents: the most parents of any node. None is the method's own cap, if it has one.
        required: (parent, child) pairs that the graph must have.
        forbidden: (parent, child) pairs that it must not have.
        allowed: if any are given, the only pairs that it may have beside the required ones.
        tiers: lists of columns. No arc leads from a later tier to an earlier one.
        parent_caps: for some columns, a cap below `max_parents`.
        start: a graph to improve on: pairs, anything with `edges`, or the path of a result.
        knowledge: any of the six above and `max_parents`, as a dict, the path of a TOML file, or
            pgmpy's `ExpertKnowledge`.
        device: "cpu", "gpu" or "gpu:N". None leaves the choice to JAX.
        progress: whether to show a progress bar. None shows it on a terminal.
        callback: called after each generation; a true return value ends the search.
        table_options: how to read the data: `columns`, `drop`, `states`, `bins`, `binning`,
            `missing`, `na_values`, `weights`, `interventions`, and for a file `encoding`,
            `separator`, `decimal`, `header_row` and `sheet`.

    Raises:
        InputError: before the search starts, if the data or an argument cannot be used.
    """
    if time_limit is not None:
        check_number("time_limit", time_limit, 0)
        time_limit = None if time_limit == math.inf else float(time_limit)
    clock = Clock(time_limit)
    method = resolve_method(method)
    score = resolve_score(method.default_score if score is None else score)
    check_whole("seed", seed, 0, 2**53)
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {callback!r}")
    options = TableOptions.of(**table_options)
    known = gather(
        knowledge,
        required=required,
        forbidden=forbidden,
        allowed=allowed,
        tiers=tiers,
        max_parents=max_parents,
        parent_caps=parent_caps,
        start=start,
    )
    _check_obeyed(method, known, options)
    chosen = choose_device(device)
    observed = encode(data, options)
    if isinstance(method, Annealing):
        method = method.sized_for(observed.nodes)
    if not isinstance(start, Result):  # which may have columns without arcs that are now left out
        list(map(Names(observed.names).place, getattr(start, "nodes", ())))
    rules = rules_for(observed, known, method.default_max_parents)

    with clock.noting_compilations():
        table = completed(observed, int(seed), chosen, clock, progress)
        problem = Problem.build(
            table, score, rules.limits, rules.start, chosen, clock, method.population or 1
        )
        outcome = search(method, problem, int(seed), callback, progress)
    edges = table.edges(outcome.graph)
    check_acyclic(edges, "the arcs that the method's repair left")
    bic = outcome.score
    if score != BIC():
        with chosen.active():
            bic = problem.scorer.graph(outcome.graph, BIC().build(table, rules.required))
    return Result(
        edges=edges,
        undirected=table.edges(reversible_arcs(table, outcome.graph, rules.one_way)),
        score=outcome.score,
        score_name=score.name,
        score_settings=settings_of(score),
        bic=bic,
        proof=outcome.proof,
        history=pd.DataFrame(outcome.history),
        method=method.name,
        settings=settings_of(method),
        seed=int(seed),
        options={"time_limit": time_limit, **record_of(known, table), **options.record()},
        stop_reason=outcome.stop_reason,
        seconds=clock.seconds,
        device=chosen.name,
        observed=observed,
        table=table,
    )


def _check_obeyed(method: Method, known: Knowledge, options: TableOptions) -> None:
    given = vars(known) | vars(options) | {"parent_caps": known.parent_caps or None}
    for option in method.refuses:
        if given[option] is not None:
            raise InputError(f"the method {method.name!r} takes no {option}; 'memetic' does")


@advice_on_memory()
def score(
    data: Data,
    edges: Iterable[Edge] | Result,
    score: AnyScore = "bic",
    *,
    seed: int = 0,
    device: str | None = None,
    **table_options: Any,
) -> float:
    """The score of the DAG with these (parent, child) arcs; higher is better.

    A result gives its arcs, and its cut points unless `bins` is set. The seed fixes how missing
    cells are filled in. The other arguments are those of `learn`.
    """
    score = resolve_score(score)
    check_whole("seed", seed, 0, 2**53)
    chosen = choose_device(device)
    if isinstance(edges, Result):
        table_options = {"bins": edges.cut_points | {OTHER_COLUMNS: 0}} | table_options
    table = encode(data, TableOptions.of(**table_options))
    graph = table.adjacency(arcs_in(edges))
    check_acyclic(table.edges(graph), "the arcs")
    table = completed(table, int(seed), chosen, Clock(None), progress=False)
    with chosen.active():
        scorer = Scorer(table, score.build(table, graph), chosen, 1, int(graph.sum(0).max()))
        return scorer.graph(graph)
