"""One run of a sweep as a worker does it, and the loop of a worker process on this machine.

Runs have a process of their own so that a crash costs only one of them. Tasks come on its standard
input and outcomes go to its standard output, pickled by our own processes.
"""

import os
import pickle
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import jax

from jaxbn import api
from jaxbn._runtime import provenance
from jaxbn._runtime.clock import Clock
from jaxbn._runtime.devices import Device, advice_on_memory, choose_device
from jaxbn._runtime.padding import padded_nodes
from jaxbn.errors import InputError, noting_warnings
from jaxbn.graphs.metrics import compare
from jaxbn.io.result_file import as_json
from jaxbn.search.checkpoint import Checkpoint
from jaxbn.search.request import Request
from jaxbn.sweeps.folder import FORMAT_VERSION
from jaxbn.sweeps.sources import Source

_CHUNK_DIVISOR = 16  # how much smaller the chunks are in a second try


class Task(NamedTuple):
    labels: dict[str, Any]
    request: Request
    device: str | None
    checkpoint: Path | None = None


class Failure(NamedTuple):
    cause: str
    traceback: str | None = None
    versions: dict[str, str] | None = None
    can_retry: bool = False  # the worker went away, so another try may well succeed


Outcome = bytes | Failure  # the bytes are the result's file
OutcomeQueue = SimpleQueue[tuple[str, Outcome]]  # with each run's key


def perform(source: Source, task: Task, stop: threading.Event | None = None) -> Outcome:
    """Do one run. The source holds the data, so the worker needs no shared disk."""
    try:
        with noting_warnings(quiet=True) as notices:
            device = choose_device(task.device)
            try:
                return _attempt(source, task, device, stop, notices)
            except MemoryError:
                pass  # leaving this block frees what the first try held
            return _attempt(
                source, task, replace(device, chunk_divisor=_CHUNK_DIVISOR), stop, notices
            )
    except Exception as error:
        is_ours = isinstance(error, InputError | MemoryError)
        cause = str(error) if is_ours else f"{type(error).__name__}: {error}"
        return Failure(cause, None if is_ours else traceback.format_exc(), provenance.versions())


@advice_on_memory()
def _attempt(
    source: Source, task: Task, device: Device, stop: threading.Event | None, notices: list[str]
) -> Outcome:
    sample, clock, checkpoint = source.sample(task.request.seed), Clock(None), None
    if task.checkpoint and task.request.method.is_resumable:
        checkpoint = Checkpoint(task.checkpoint, stop=stop, saves_the_end=False)
    elif stop:
        clock.interrupt = stop
    request, constraints = task.request.fitted_to(sample.table)
    result, problem = api.run(request, constraints, sample, device, clock, checkpoint)
    if result.stop_reason == "interrupted":
        return Failure("it was told to stop", can_retry=True)
    run = {
        "format_version": FORMAT_VERSION,
        **task.labels,
        "seconds": clock.without_compiling(result.seconds),
        "history_seconds": clock.without_compiling(result.history.seconds).round(6).tolist(),
        "notices": list(dict.fromkeys(notices)),
    }
    if source.truth is not None:
        with device.active():
            run["true_score"] = problem.scores.graph(problem.table.adjacency(source.truth))
        run["comparison"] = asdict(compare(result, source.truth))
    return as_json({"run": run, **result.record()}).encode()


def serve(together: int) -> None:
    """Do the tasks that arrive, `together` at a time, until standard input closes."""
    outcomes, lock, stop = os.fdopen(os.dup(1), "wb"), threading.Lock(), threading.Event()
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    def answer(source: Source, task: Task) -> None:
        outcome = perform(source, task, stop)
        with lock:
            pickle.dump((task.labels["key"], outcome), outcomes)
            outcomes.flush()

    threads, nodes = ThreadPoolExecutor(together), 0
    try:
        while True:
            sent, task = pickle.load(sys.stdin.buffer)
            if sent is not None:
                source, before, nodes = sent, nodes, padded_nodes(sent.whole.table.nodes)
                # Tables come by size, so the programs for another size are done with.
                if before and nodes != before:
                    jax.clear_caches()
            threads.submit(answer, source, task)
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)  # the command is over or was killed, so nobody waits for an unfinished run
