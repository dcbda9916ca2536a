"""Graphs learned from resampled rows. A replicate is the same table with other row weights."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from jaxtyping import Bool, Float64

from jaxbn.confidence.settings import Bootstrap
from jaxbn.confidence.sharing import PILOTS, Shortlist, full_search, short_search
from jaxbn.data.table import Table
from jaxbn.devices import Device
from jaxbn.graphs.equivalence import reversible_arcs
from jaxbn.methods.memetic import Memetic
from jaxbn.methods.structural_em import completed
from jaxbn.scores import Score
from jaxbn.search.clock import Clock, OutOfTime
from jaxbn.search.constraints import Rules
from jaxbn.search.loop import search
from jaxbn.search.method import Method
from jaxbn.search.problem import Problem

# For each ordered pair, 1 for an arc. An arc whose direction is open gives a half to each way.
Votes = Float64[np.ndarray, "node node"]

BATCH, _THREADS = 50, 4  # a replicate often waits for the device, so two cores keep four busy


@dataclass(frozen=True)
class Replicator:
    settings: Bootstrap
    method: Method
    score: Score
    rules: Rules
    device: Device
    clock: Clock

    def batches(
        self, table: Table, count: int, seed: np.random.SeedSequence, pilots: int = PILOTS
    ) -> Iterator[list[Votes]]:
        """Until the time is up. A batch sees only earlier batches, so threads change nothing."""
        seeds, known, done = seed.spawn(count), None, 0
        # Programs that span devices must reach all of them in one order.
        at_once = 1 if self.device.is_several else _THREADS
        with ThreadPoolExecutor(at_once) as threads, suppress(OutOfTime):
            while done < count and not self.clock.interrupt.is_set():
                size = (BATCH if known else pilots) if self._is_shared else 1
                crowded = replace(self, device=replace(self.device, searches=min(size, at_once)))
                work, own = partial(crowded._replicate, table, known), seeds[done : done + size]
                votes, lists = zip(*(threads.map if size > 1 else map)(work, own), strict=True)
                if self._is_shared:
                    known = Shortlist.of([known, *lists] if known else [*lists], table.nodes)
                yield list(votes)
                done = count if self.clock.is_up() else done + size

    @property
    def _is_shared(self) -> bool:
        has_choices = np.any(self.rules.limits.optional)
        return self.settings.shared and type(self.method) is Memetic and bool(has_choices)

    def _replicate(
        self, table: Table, known: Shortlist | None, seed: np.random.SeedSequence
    ) -> tuple[Votes, Any]:
        rng, clock, score = np.random.default_rng(seed), self.clock.without_limit(), self.score
        if is_half := self.settings.resampling == "half":
            # Half of the rows hold half of the evidence, so the prior is halved to match.
            score = replace(score, sparsity=score.sparsity / 2)
        rows = int(table.row_weights.sum())
        table = table.subsample((rows + 1) // 2 if is_half else rows, rng, again=not is_half)
        # Cells that were filled in from all rows would carry the whole table's graph.
        table = completed(table, int(rng.integers(2**53)), self.device, clock, progress=False)
        room, rules, found = self.method.population or 1, self.rules, None
        with self.device.active(), self.clock.noting_compilations():
            problem = Problem.build(
                table, score, rules.limits, rules.required, self.device, clock, room
            )
            if known is not None:
                graph, found = short_search(problem, known, room, rng)
            elif self._is_shared:
                graph, found = full_search(
                    problem, cast(Memetic, self.method), int(rng.integers(2**53))
                )
            else:
                graph = search(self.method, problem, int(rng.integers(2**53))).graph
        clock.check()
        return _votes(table, graph, rules), found


def _votes(table: Table, graph: Bool[np.ndarray, "node node"], rules: Rules) -> Votes:
    is_open = reversible_arcs(table, graph, rules.one_way)
    return graph + (is_open.T.astype(np.float64) - is_open) / 2
