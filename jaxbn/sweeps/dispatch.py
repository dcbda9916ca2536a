"""Handing runs to workers, and storing each as it ends."""

import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from queue import Empty
from typing import Protocol

from filelock import BaseFileLock

from jaxbn._runtime.version import __version__
from jaxbn.sweeps.folder import Folder
from jaxbn.sweeps.local import Endings
from jaxbn.sweeps.plan import Run
from jaxbn.sweeps.sources import Source
from jaxbn.sweeps.task import Ending, Failure, Task

TRIES = 2  # for a run whose worker goes away
GRACE_SECONDS = 25.0  # for checkpoints. Slurm kills 30 seconds after its SIGTERM.
_POLL_SECONDS = 0.2


class Workers(Protocol):
    endings: Endings
    device: str | None

    @property
    def room(self) -> int: ...

    def start(self, source: Source, task: Task) -> None: ...

    def stop(self) -> bool: ...

    def close(self) -> None: ...


class Dispatch:
    def __init__(
        self, runs: Iterable[Run], folder: Folder, workers: Workers, stop: threading.Event
    ) -> None:
        self._folder, self._workers, self._stop = folder, workers, stop
        self._waiting, self._elsewhere = deque(runs), list[Run]()
        self._in_hand: dict[str, tuple[Run, BaseFileLock]] = {}
        self._accidents = Counter[str]()
        self._faults: list[str] = []

    def __iter__(self) -> Iterator[tuple[Run, Failure | None]]:
        """Each run that ends here. One that another command has claimed is waited for."""
        try:
            while (self._waiting or self._elsewhere or self._in_hand) and not self._stop.is_set():
                with self._stopping_on_faults():
                    self._start_more()
                yield from self._store_next()
            deadline = time.monotonic() + GRACE_SECONDS * self._workers.stop()
            while self._in_hand and (
                time.monotonic() < deadline or not self._workers.endings.empty()
            ):
                yield from self._store_next()
        finally:
            self._workers.close()
            for key, (_, claim) in self._in_hand.items():
                self._folder.release(key, claim)
        if self._faults:
            raise OSError("\n".join(self._faults))

    @contextmanager
    def _stopping_on_faults(self) -> Iterator[None]:
        """Such as a full disk or a lost scheduler. Runs that have ended are still stored."""
        try:
            yield
        except OSError as error:
            self._faults.append(str(error))
            self._stop.set()

    def _start_more(self) -> None:
        room = 0 if self._stop.is_set() else self._workers.room
        while self._waiting and len(self._in_hand) < room:
            run = self._waiting.popleft()
            if (claim := self._folder.claim(run.key)) is None:
                self._elsewhere.append(run)
            elif self._folder.has(run.key):
                self._folder.release(run.key, claim)
            else:
                self._in_hand[run.key] = run, claim
                checkpoint = self._folder.checkpoint(run.key)
                task = Task(run.labels, run.request, self._workers.device, checkpoint)
                self._workers.start(run.source, task)

    def _store_next(self) -> Iterator[tuple[Run, Failure | None]]:
        try:
            key, ending = self._workers.endings.get(timeout=_POLL_SECONDS)
        except Empty:
            self._waiting += self._elsewhere
            self._elsewhere.clear()
            return
        run, claim = self._in_hand.pop(key)
        failure = ending if isinstance(ending, Failure) else None
        if failure and failure.is_accident:
            self._accidents[key] += 1
            if self._accidents[key] < TRIES or self._stop.is_set():
                self._folder.release(key, claim)
                self._waiting.appendleft(run)
                return
        with self._stopping_on_faults():
            self._start_more()  # first, so that no worker waits for the disk
        with self._stopping_on_faults():
            self._store(run, ending)
        self._folder.release(key, claim)
        if failure or self._folder.has(key):
            yield run, failure

    def _store(self, run: Run, ending: Ending) -> None:
        if isinstance(ending, Failure):
            versions = ending.versions or {"jaxbn": __version__}
            facts = {"cause": ending.cause, "traceback": ending.traceback, "versions": versions}
            self._folder.note_failure(run.key, run.labels | facts)
        else:
            self._folder.keep(run.key, ending)
