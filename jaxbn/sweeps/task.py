"""One run of a sweep, as a worker does it. It needs no file, and gives back the one to store."""

import threading
import traceback
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from jaxbn import api
from jaxbn._runtime import provenance
from jaxbn._runtime.clock import Clock
from jaxbn._runtime.devices import Device, advice_on_memory, choose_device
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
    is_accident: bool = False  # the worker went away, so another try may well succeed


Ending = bytes | Failure


def perform(source: Source, task: Task, stop: threading.Event | None = None) -> Ending:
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
) -> Ending:
    reading, clock, checkpoint = source.reading(task.request.seed), Clock(None), None
    if task.checkpoint and task.request.method.is_resumable:
        checkpoint = Checkpoint(task.checkpoint, stop=stop, saves_the_end=False)
    elif stop:
        clock.interrupt = stop
    request, constraints = task.request.fitted_to(reading.table)
    result, problem = api.run(request, constraints, reading, device, clock, checkpoint)
    if result.stop_reason == "interrupted":
        return Failure("it was told to stop", is_accident=True)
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
