"""What a method is given to search with."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Bool

from jaxbn.data.table import Table
from jaxbn.devices import Device
from jaxbn.errors import InputError
from jaxbn.scoring.packing import padded_nodes
from jaxbn.scoring.scorer import Scorer
from jaxbn.scoring.scores import SCORES
from jaxbn_kernels.constraints import Constraints, constrain
from jaxbn_kernels.types import Graphs, RandomKey

MOST_POPULATION_BYTES = 2**33


@dataclass(frozen=True)
class Problem:
    table: Table
    scorer: Scorer
    constraints: Constraints
    device: Device

    @classmethod
    def build(
        cls, table: Table, score: str, constraints: Constraints, device: Device, pop: int
    ) -> "Problem":
        size = pop * padded_nodes(table.nodes) ** 2
        if size > MOST_POPULATION_BYTES:
            raise InputError(
                f"{pop:,} graphs of {table.nodes:,} nodes would take {size / 2**30:.1f} GiB, "
                f"and the limit is {MOST_POPULATION_BYTES >> 30} GiB; use a smaller population"
            )
        max_parents = int((constraints.required.sum(0) + constraints.room).max())
        with device.active():
            scorer = Scorer(table, SCORES[score](table), device, pop, max_parents)
            return cls(table, scorer, jax.device_put(constraints), device)

    @property
    def required(self) -> Bool[np.ndarray, "node node"]:
        """The required arcs alone: the simplest graph that is allowed."""
        return np.asarray(self.constraints.required)

    def constrain(self, key: RandomKey, graphs: Graphs) -> Graphs:
        """Make the constraints hold again after an operator. This uses up `graphs`."""
        return constrain(key, graphs, self.constraints, self.device.scratch_bytes)
