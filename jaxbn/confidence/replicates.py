"""Graphs learned from resampled rows. A replicate is the same table with other row weights."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from jaxtyping import Bool, Float64, Int64

from jaxbn._runtime.clock import Clock, Deadline, OutOfTime
from jaxbn._runtime.devices import Device
from jaxbn.confidence.settings import Bootstrap
from jaxbn.data.table import Table
from jaxbn.errors import noting_warnings
from jaxbn.graphs.constraints import Constraints
from jaxbn.graphs.equivalence import reversible_arcs
from jaxbn.scores import Score, Workload
from jaxbn.search.loop import search
from jaxbn.search.memetic.method import Memetic
from jaxbn.search.memetic.shortlist import PILOTS, Shortlist, full_search, short_search
from jaxbn.search.method import Method
from jaxbn.search.problem import Problem
from jaxbn.search.structural_em import completed

BATCH, _THREADS = 50, 4  # a replicate often waits for the device, so two cores keep four busy


class Votes(NamedTuple):
    """1 for an arc. An arc whose direction is open gives a half to each way."""

    pairs: Int64[np.ndarray, "vote"]  # places in the flat matrix of parents by children
    shares: Float64[np.ndarray, "vote"]


def tally(votes: list[Votes], nodes: int) -> Float64[np.ndarray, "node node"]:
    pairs, shares = (np.concatenate(parts) for parts in zip(*votes, strict=True))
    return np.bincount(pairs, shares, nodes**2).reshape(nodes, nodes) * 1.0


@dataclass(frozen=True)
class Replicator:
    settings: Bootstrap
    method: Method
    score: Score
    constraints: Constraints
    device: Device
    clock: Clock

    def batches(
        self, table: Table, count: int, seed: np.random.SeedSequence, pilots: int = PILOTS
    ) -> Iterator[list[Votes]]:
        """Until the time is up. A batch sees only earlier batches, so threads change nothing."""
        seeds, known, done = seed.spawn(count), None, 0
        # Programs that span devices must reach all of them in one order.
        at_once = 1 if self.device.is_several else _THREADS
        with ThreadPoolExecutor(at_once) as threads:
            while done < count and not self.clock.has_ended():
                size = (BATCH if known else pilots) if self._is_shared else 1
                crowded = replace(self, device=replace(self.device, searches=min(size, at_once)))
                work, own = partial(crowded._in_time, table, known), seeds[done : done + size]
                if not (whole := [*filter(None, (threads.map if size > 1 else map)(work, own))]):
                    return
                votes, lists = zip(*whole, strict=True)
                if self._is_shared:
                    known = Shortlist.of([known, *lists] if known else [*lists], table.nodes)
                yield list(votes)
                done += size

    @property
    def _is_shared(self) -> bool:
        has_choices = np.any(self.constraints.optional)
        return self.settings.shared and type(self.method) is Memetic and bool(has_choices)

    def _in_time(
        self, table: Table, known: Shortlist | None, seed: np.random.SeedSequence
    ) -> tuple[Votes, Any] | None:
        """A replicate that was cut short would vote against the arcs that it had yet to find."""
        try:
            self.clock.check_not_ended()
            # Its EM would warn of being cut short, as the bootstrap then does.
            with self.clock.noting_compilations(), noting_warnings(quiet=True):
                return self._replicate(table, known, np.random.default_rng(seed))
        except OutOfTime:
            return None

    def _replicate(
        self, table: Table, known: Shortlist | None, rng: np.random.Generator
    ) -> tuple[Votes, Any]:
        clock, score = Deadline(self.clock), self.score
        if is_half := self.settings.resampling == "half":
            # Half of the rows hold half of the evidence, so the prior is halved to match.
            score = replace(score, sparsity=score.sparsity / 2)
        rows = int(table.repeats.sum())
        table = table.subsample((rows + 1) // 2 if is_half else rows, rng, again=not is_half)
        # Cells that were filled in from all rows would carry the whole table's graph.
        table = completed(table, int(rng.integers(2**53)), self.device, clock, progress=False)
        self.clock.check_not_ended()
        constraints, found = replace(self.constraints, start=self.constraints.required), None
        workload = Workload(constraints, self.device, self.method.population or 1)
        with self.device.active():
            problem = Problem.build(table, score, workload, clock)
            if known is not None:
                graph, found = short_search(problem, known, rng)
            elif self._is_shared:
                method, seed = cast(Memetic, self.method), int(rng.integers(2**53))
                graph, found = full_search(problem, method, seed, self.clock)
            else:
                graph = search(self.method, problem, int(rng.integers(2**53))).graph
        self.clock.check_not_ended()
        return _votes(table, graph, constraints), found


def _votes(table: Table, graph: Bool[np.ndarray, "node node"], constraints: Constraints) -> Votes:
    is_open = reversible_arcs(table, graph, constraints.one_way)
    pairs = np.flatnonzero(graph | is_open.T)
    return Votes(pairs, np.where((is_open | is_open.T).ravel()[pairs], 0.5, 1.0))
