"""What a method is given to search with."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Int64

from jaxbn.data.table import Table
from jaxbn.devices import Device
from jaxbn.scores import Score
from jaxbn.scoring.packing import pad_nodes
from jaxbn.scoring.scorer import Scorer
from jaxbn.scoring.terms import likelihood
from jaxbn.search.clock import Clock
from jaxbn_kernels.constraints import Constraints, constrain
from jaxbn_kernels.scores import FamilyScore
from jaxbn_kernels.spreading import to_device
from jaxbn_kernels.types import Graphs, RandomKey


@dataclass(frozen=True)
class Problem:
    table: Table
    score: Score
    scorer: Scorer
    limits: Constraints  # on the host
    start: Bool[np.ndarray, "node node"]  # the user's graph with the required arcs, or those alone
    device: Device
    clock: Clock

    @classmethod
    def build(
        cls,
        table: Table,
        score: Score,
        constraints: Constraints,
        start: Bool[np.ndarray, "node node"],
        device: Device,
        clock: Clock,
        pop: int,
    ) -> "Problem":
        required = np.asarray(constraints.required)[: table.nodes, : table.nodes]
        score.check_start(table, start, required)
        max_parents = int((constraints.required.sum(0) + constraints.room).max())
        with device.active():
            scorer = Scorer(table, score.build(table, required), device, pop, max_parents)
            return cls(table, score, scorer, constraints, start, device, clock)

    @cached_property
    def constraints(self) -> Constraints:
        return to_device(self.limits)

    @cached_property
    def guide(self) -> FamilyScore:
        """A score that is quick to extend, and picks out the families worth scoring in full."""
        return self.score.guide(self.table, self.scorer.score)

    @cached_property
    def pooled(self) -> Scorer:
        """Counts every row, for tests of independence: those treat both variables alike."""
        if self.table.masks is None:
            return self.scorer
        table = replace(self.table, masks=None)
        return Scorer(table, likelihood(table), self.device, 1, self.scorer.width - 1)

    @property
    def required(self) -> Bool[np.ndarray, "node node"]:
        """On the host and without padding, as are the three below."""
        return np.asarray(self.limits.required)[: self.table.nodes, : self.table.nodes]

    @property
    def optional(self) -> Bool[np.ndarray, "node node"]:
        return np.asarray(self.limits.optional)[: self.table.nodes, : self.table.nodes]

    @cached_property
    def fewest_parents(self) -> Int64[np.ndarray, "node"]:
        return self.required.sum(0)

    @cached_property
    def most_parents(self) -> Int64[np.ndarray, "node"]:
        return self.fewest_parents + np.asarray(self.limits.room)[: self.table.nodes]

    def within(self, pairs: Bool[np.ndarray, "node node"]) -> "Problem":
        """The same problem, with only these of its optional arcs."""
        optional: Any = pad_nodes(self.optional & pairs)
        return replace(self, limits=self.limits._replace(optional=optional))

    def constrain(
        self, key: RandomKey, graphs: Graphs, tighter: Constraints | None = None
    ) -> Graphs:
        """Make the constraints hold again after an operator. This uses up `graphs`."""
        return constrain(key, graphs, tighter or self.constraints, self.device.scratch_bytes)
