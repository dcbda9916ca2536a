"""Learning a graph from a table."""

import math
import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from jaxbn import provenance
from jaxbn.confidence.estimate import estimate_confidence
from jaxbn.confidence.replicates import Replicator
from jaxbn.confidence.settings import Bootstrap, resolve_bootstrap
from jaxbn.data.encoding import encode
from jaxbn.data.inspection import about
from jaxbn.data.names import Names
from jaxbn.data.options import TableOptions
from jaxbn.data.reading.sources import Data
from jaxbn.data.table import Edge
from jaxbn.devices import advice_on_memory, choose_device
from jaxbn.errors import InputError, as_list, check_number, check_whole, noting_warnings
from jaxbn.exports.saving import ENDINGS, check_export
from jaxbn.files import check_output
from jaxbn.fitting import counts_for, without_identifiers
from jaxbn.graphs.dag import check_acyclic
from jaxbn.methods.annealing import Annealing
from jaxbn.methods.registry import DEFAULT_METHOD, resolve_method, settings_of
from jaxbn.methods.structural_em import completed
from jaxbn.result import Result
from jaxbn.scores import BIC, AnyScore, resolve_score
from jaxbn.scoring.losses import score_losses
from jaxbn.search.clock import Clock
from jaxbn.search.constraints import Rules, rules_for
from jaxbn.search.knowledge import Knowledge, gather, record_of
from jaxbn.search.loop import Callback, Method, Outcome, search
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
    bootstrap: int | Bootstrap | Mapping[str, Any] | None = None,
    for_files: Iterable[str | os.PathLike[str]] = (),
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
        bootstrap: how many replicates estimate each arc's confidence, or `Bootstrap` settings.
        for_files: where the result will be saved. What could not be written is refused now.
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
    bootstrap = resolve_bootstrap(bootstrap)
    # The replicates get the other half.
    clock = Clock(time_limit / 2 if time_limit and bootstrap else time_limit)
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
    paths = [Path(path).expanduser() for path in as_list("for_files", for_files)]
    for path in paths:
        check_output(path, ENDINGS, sources=(data, knowledge))
    with noting_warnings() as notices:
        observed = encode(data, options)
    if isinstance(method, Annealing):
        method = method.sized_for(observed.nodes)
    if not isinstance(start, Result):  # which may have columns without arcs that are now left out
        list(map(Names(observed.names).place, getattr(start, "nodes", ())))
    rules = rules_for(observed, known, method.default_max_parents)
    if paths:
        labels = without_identifiers(observed, rules.required).labels
        for path in paths:
            check_export(path, dict(zip(observed.names, labels, strict=True)))

    seed, confidence = int(seed), None
    with clock.noting_compilations():
        table = completed(observed, seed, chosen, clock, progress)
        problem = Problem.build(
            table, score, rules.limits, rules.start, chosen, clock, method.population or 1
        )
        outcome = search(method, problem, seed, callback, progress)
        check_acyclic(table.edges(outcome.graph), "the arcs that the method's repair left")
        if bootstrap:
            clock.limit = time_limit
            replicator = Replicator(bootstrap, method, score, rules, chosen, clock)
            confidence = estimate_confidence(replicator, observed, table, seed, progress)
    with chosen.active():
        if bootstrap and bootstrap.consensus and confidence:
            graph = table.adjacency(confidence.edges)
            outcome = outcome._replace(graph=graph, score=problem.scorer.graph(graph), proof=None)
        findings = _findings(outcome, problem, rules)

    asked = {"time_limit": time_limit, **record_of(known, table), **options.record()}
    call = {"method": method, "score": score, "seed": seed, **asked, "bootstrap": bootstrap}
    file = provenance.file_name(data)
    labels = list(map(list, findings["table"].labels))
    return Result(
        **findings,
        score_name=score.name,
        score_settings=settings_of(score),
        method=method.name,
        settings=settings_of(method),
        seed=seed,
        options=asked | {"bootstrap": bootstrap and settings_of(bootstrap)},
        code=provenance.code_for(file, call),
        stop_reason="interrupted" if clock.interrupt.is_set() else outcome.stop_reason,
        seconds=clock.seconds,
        device=chosen.name,
        data=about(observed) | {"labels": labels, "file": file, "notices": notices},
        versions=dict(provenance.versions()),
        confidence=confidence,
    )


def _findings(outcome: Outcome, problem: Problem, rules: Rules) -> dict[str, Any]:
    """The parts of a result that follow from its graph."""
    graph, scorer, runners_up = outcome.graph, problem.scorer, outcome.runners_up
    bic = outcome.score
    if problem.score != BIC():
        bic = scorer.graph(graph, BIC().build(problem.table, rules.required))
    if outcome.last_population:
        runners_up.offer_population(outcome.last_population(), problem)
    runners_up.offer_reversals(graph, outcome.score, problem)
    own, *others = runners_up.classes((outcome.score, graph.view), problem, rules.one_way)
    table = without_identifiers(problem.table, graph)
    return {
        **own._asdict(),
        "nodes": list(table.names),
        "bic": bic,
        "proof": outcome.proof,
        "history": pd.DataFrame(outcome.history),
        "score_losses": score_losses(scorer, graph),
        "alternatives": others,
        "counts": counts_for(table, graph),
        "table": table,
    }


def _check_obeyed(method: Method, known: Knowledge, options: TableOptions) -> None:
    given = vars(known) | vars(options) | {"parent_caps": known.parent_caps or None}
    for option in method.refuses:
        if given[option] is not None:
            raise InputError(f"the method {method.name!r} takes no {option}; 'memetic' does")
