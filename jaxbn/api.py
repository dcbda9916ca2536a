"""The functions that users call, and the run that `learn` and sweeps share."""

import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool

from jaxbn._runtime.clock import Clock
from jaxbn._runtime.devices import Device, advice_on_memory, choose_device
from jaxbn.confidence.bootstrap import estimate_confidence
from jaxbn.confidence.replicates import Replicator
from jaxbn.confidence.settings import Bootstrap, resolve_bootstrap
from jaxbn.data.encoding import InputTable, encode
from jaxbn.data.names import Names
from jaxbn.data.new_data import encode_like
from jaxbn.data.options import TableOptions
from jaxbn.data.readers.sources import Data
from jaxbn.data.schema import Edge
from jaxbn.data.table import Table
from jaxbn.errors import InputError, as_list
from jaxbn.graphs.constraints import Constraints
from jaxbn.graphs.dag import check_acyclic
from jaxbn.graphs.graph import Graph, arcs_in
from jaxbn.io import result_file
from jaxbn.io.knowledge import gather
from jaxbn.io.registry import ending_of, read_structure
from jaxbn.io.saving import check_destination, check_export
from jaxbn.models.counts import counts_for
from jaxbn.models.fitting import network_from, without_identifiers
from jaxbn.models.network import Network
from jaxbn.result import Result
from jaxbn.scores import Workload
from jaxbn.scores.discrete.named import BDm, BDmOfFormat1
from jaxbn.scores.registry import AnyScore, resolve_score
from jaxbn.search.checkpoint import SECONDS_BETWEEN, Checkpoint
from jaxbn.search.loop import Callback, search
from jaxbn.search.method import Method
from jaxbn.search.problem import Problem
from jaxbn.search.registry import DEFAULT_METHOD, resolve_method
from jaxbn.search.request import Request, check_seed
from jaxbn.search.runners_up import KEPT
from jaxbn.search.structural_em import completed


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
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = SECONDS_BETWEEN,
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
        checkpoint: a file that the search is saved in now and then, on SIGTERM and on Ctrl-C. If
            it is there, the search goes on from it.
        checkpoint_every: the seconds between two saves.
        device: "cpu", "gpu", "gpu:N", or several: "gpu:0,1" or "gpu:all". None is JAX's choice.
        progress: whether to show a progress bar. None shows it on a terminal.
        callback: called after each generation; a true return value ends the search.
        table_options: how to read the data: `columns`, `drop`, `states`, `bins`, `binning`,
            `missing`, `na_values`, `keep_values`, `weights`, `weight_kind`, `interventions`,
            `decimal`, `day_first`, and for a file `encoding`, `separator`, `header_row` and
            `sheet`.

    Raises:
        InputError: before the search starts, if the data or an argument cannot be used.
    """
    clock, method = Clock(None), resolve_method(method)
    score = resolve_score(method.default_score if score is None else score)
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
    request = Request(method, score, seed, time_limit, known)
    bootstrap = resolve_bootstrap(bootstrap)
    request.check_obeyed(options)
    chosen = choose_device(device)
    paths = [Path(path).expanduser() for path in as_list("for_files", for_files)]
    for path in paths:
        check_destination(path, sources=(data, knowledge))
    saving = (
        None
        if checkpoint is None
        else _saving(checkpoint, checkpoint_every, method, bootstrap, paths)
    )

    reading = InputTable.of(data, options, as_is=bool(saving and saving.is_format_1))
    table = reading.table
    if not isinstance(start, Result):  # which may have columns without arcs that are now left out
        list(map(Names(table.names).place, getattr(start, "nodes", ())))
    request, constraints = request.fitted_to(table)
    if paths:
        labels = without_identifiers(table, constraints.required).labels
        for path in paths:
            check_export(path, dict(zip(table.names, labels, strict=True)))
    return run(
        request, constraints, reading, chosen, clock, saving, bootstrap, callback, progress
    ).result


def _saving(
    checkpoint: str | os.PathLike[str],
    every: float,
    method: Method,
    bootstrap: Bootstrap | None,
    outputs: list[Path],
) -> Checkpoint:
    if not isinstance(checkpoint, str | os.PathLike):
        raise InputError(f"checkpoint must be the path of a file, not {checkpoint!r}")
    path = Path(checkpoint).expanduser()
    if path.resolve() in map(Path.resolve, outputs):
        raise InputError(f"{path} cannot be both the checkpoint and an output")
    if not method.is_resumable:
        raise InputError(
            f"the method {method.name!r} cannot be resumed with these settings, so it "
            "takes no checkpoint; 'memetic' does"
        )
    if bootstrap:
        raise InputError("a checkpoint holds no replicates, so it cannot go with a bootstrap")
    return Checkpoint(path, every)


class _Given(NamedTuple):
    table: Table
    graph: Bool[np.ndarray, "node node"]
    device: Device


@advice_on_memory()
def score(
    data: Data,
    edges: Any,
    score: AnyScore = "bic",
    *,
    seed: int = 0,
    device: str | None = None,
    **table_options: Any,
) -> float:
    """The score of a DAG; higher is better.

    `edges` is (parent, child) pairs, anything with `edges`, or the path of a graph. With a result,
    the data is read as its table was, unless an option says otherwise. The seed fixes how missing
    cells are filled in. The other arguments are those of `learn`.
    """
    score = resolve_score(score)
    table, graph, chosen = _prepare(data, edges, seed, device, table_options)
    with chosen.active():
        return score.of_graph(table, graph, chosen)


@advice_on_memory()
def fit(
    data: Data,
    edges: Any,
    prior_rows: float | None = None,
    *,
    seed: int = 0,
    device: str | None = None,
    **table_options: Any,
) -> Network:
    """A DAG with its tables, under the prior that `Result.network` describes.

    The other arguments are those of `score`.
    """
    table, graph, chosen = _prepare(data, edges, seed, device, table_options)
    table = without_identifiers(table, graph)
    with chosen.active():
        return network_from(table, table.edges(graph), counts_for(table, graph), prior_rows)


def _prepare(
    data: Data, edges: Any, seed: int, device: str | None, table_options: dict[str, Any]
) -> _Given:
    check_seed(seed)
    chosen = choose_device(device)
    if isinstance(edges, str | os.PathLike) and "->" not in str(edges):
        edges = load(Path(edges))
    if isinstance(edges, Result):
        table = encode_like(edges.schema, data, table_options)
    else:
        table = encode(data, TableOptions.of(**table_options))
    graph = table.adjacency(arcs_in(edges))
    check_acyclic(table.edges(graph), "the arcs")
    return _Given(completed(table, int(seed), chosen, Clock(None), progress=False), graph, chosen)


class Learned(NamedTuple):
    result: Result
    problem: Problem


def run(
    request: Request,
    constraints: Constraints,
    reading: InputTable,
    device: Device,
    clock: Clock,
    checkpoint: Checkpoint | None = None,
    bootstrap: Bootstrap | None = None,
    callback: Callback | None = None,
    progress: bool | None = False,
) -> Learned:
    """From a table to a result. The request and constraints come from `Request.fitted_to`."""
    method, score, seed, limit = request.method, request.score, request.seed, request.time_limit
    # The replicates get the other half.
    clock.limit = limit / 2 if limit and bootstrap else limit
    observed, table, confidence = reading.table, None, None
    if checkpoint:
        checkpoint.claim({"data": observed.fingerprint(), **request.identity(observed)})
        table = checkpoint.saved_table(observed)
        if checkpoint.is_format_1 and type(score) is BDm:
            score = BDmOfFormat1(sparsity=score.sparsity)
    with clock.noting_compilations():
        table = table or completed(observed, seed, device, clock, progress)
        if checkpoint:
            checkpoint.keep_table(observed, table)
        workload = Workload(constraints, device, method.population or 1)
        problem = Problem.build(table, score, workload, clock)
        # The state is dropped, or its memory would be held during the bootstrap.
        outcome = search(method, problem, seed, callback, progress, checkpoint, KEPT)._replace(
            state=None
        )
        check_acyclic(table.edges(outcome.graph), "the arcs that the method's repair left")
        if bootstrap:
            clock.limit = limit
            replicator = Replicator(bootstrap, method, request.score, constraints, device, clock)
            confidence = estimate_confidence(replicator, observed, table, seed, progress)
    with clock.noting_compilations(), device.active():
        if bootstrap and bootstrap.consensus and confidence:
            graph = table.adjacency(confidence.edges)
            outcome = outcome._replace(graph=graph, score=problem.scores.graph(graph), proof=None)
        result = Result.of_search(request, reading, problem, outcome, bootstrap, confidence)
    return Learned(result, problem)


def load(path: str | os.PathLike[str]) -> Result | Network | Graph:
    """A `Result` from JSON, a `Network` from a format with tables, or else a `Graph`."""
    if ending_of(path := Path(path).expanduser()) != result_file.ENDING:
        return read_structure(path)
    return Result.read(path)
