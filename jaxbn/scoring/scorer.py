"""Scores of whole populations, counting only the families that were not seen before."""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float64

from jaxbn import traces
from jaxbn.data.table import Table
from jaxbn.devices import Device
from jaxbn.environment import is_short
from jaxbn.scoring.cores import summed_over_cores
from jaxbn.scoring.members import Members, members_of, trimmed
from jaxbn.scoring.packing import bucket, pack_table, pad_nodes, padded_nodes, planes_for, width_for
from jaxbn_kernels.bits import WORD
from jaxbn_kernels.cache import Cache, empty_cache, look_up, store_and_total
from jaxbn_kernels.families import TIERS, score_families
from jaxbn_kernels.scores import FamilyScore, graph_scores
from jaxbn_kernels.types import NOBODY, Graphs, Scores

MOST_CACHE_BYTES = 2**27
_FEWEST_GRAPHS = 8  # a batch has room for their families, so small populations share a program
_SLOTS_PER_FAMILY = 16  # few enough live families share a slot
# Roughly, for each form of counting. These only decide how the work is shared among cores.
_SECONDS_PER_ROW, _ROWS_WORTH_OF_A_FAMILY = np.array([1e-9, 5e-9, 3e-8]), 2000
_TIER_LIMITS = np.array([tier.most_planes for tier in TIERS])


class Scorer:
    """Scores batches of `pop` graphs whose nodes have at most `max_parents` parents."""

    def __init__(
        self, table: Table, score: FamilyScore, device: Device, pop: int, max_parents: int
    ) -> None:
        self.table, self.score, self.device = table, score, device
        self._planes = planes_for(np.append(table.states, 1))
        self.width = width_for(max_parents + 1)
        self.packed = pack_table(table)
        self._batch = max(pop, _FEWEST_GRAPHS) * padded_nodes(table.nodes)
        self.scratch_bytes = device.scratch_bytes
        self._cache: Cache | None = None
        # A short run goes without the form of counting that its table needs least.
        rarer_tier = int(np.median(self._planes) <= 1)
        self._static = [self.scratch_bytes, rarer_tier] if is_short() else [self.scratch_bytes]

    @property
    def at_once(self) -> int:
        """How many families to count between two looks at the clock."""
        words = len(self.packed.weights)
        return min(max(self.scratch_bytes // words, 2**6), self.scratch_bytes // 2**7, 2**16)

    def __call__(self, graphs: Graphs) -> Scores:
        """On a GPU, nothing here waits for the device."""
        # The kernels reuse the cache's memory, so an interrupted call must not leave it behind.
        cache, self._cache = self._cache or self._new_cache(), None
        cache, families, lookup = look_up(cache, graphs)
        counted = self._counted(self.score, families, lookup.new)
        self._cache, scores = store_and_total(cache, families, lookup, counted, graphs.shape[1])
        return scores

    def graph(
        self, graph: Bool[np.ndarray, "node node"], score: FamilyScore | None = None
    ) -> float:
        """The score of one graph that is on the host."""
        nodes = self.table.nodes
        scores = pad_nodes(self.families(members_of(graph[:nodes, :nodes]), score))
        return float(np.asarray(graph_scores(scores[None]))[0])

    def families(
        self, members: Members, score: FamilyScore | None = None
    ) -> Float64[np.ndarray, "family"]:
        """Any number of families, through the program that scores the population."""
        if len(members) == 0:
            return np.zeros(0)
        score, scores, members = score or self.score, [], trimmed(members)
        for start in range(0, len(members), self._batch):
            part = members[start : start + self._batch]
            counted = self._counted(score, *self._as_batch(part))
            scores.append(np.asarray(counted)[: len(part)])
        return np.concatenate(scores)

    def trace(self) -> None:
        batch = self._as_batch(np.zeros((1, 1), np.int32))
        traces.trace(self.device, score_families, (self.packed, self.score, *batch), *self._static)

    def _as_batch(self, members: Members) -> tuple[Members, Bool[np.ndarray, "family"]]:
        batch = np.full((self._batch, width_for(members.shape[1])), NOBODY, np.int32)
        batch[: len(members), : members.shape[1]] = members
        return batch, np.arange(self._batch) < len(members)

    def _counted(self, score: FamilyScore, families: Any, wanted: Any) -> Any:
        def count(chosen: Any) -> Any:
            arguments = self.packed, score, families, chosen
            return traces.call(self.device, score_families, arguments, *self._static)

        if self.device.cores == 1:
            return count(wanted)
        places, seconds = np.flatnonzero(np.asarray(wanted)), np.zeros(len(wanted))
        planes = self._planes.take(np.asarray(families)[places], mode="clip").sum(1)
        rows = WORD * len(self.packed.weights) + _ROWS_WORTH_OF_A_FAMILY
        seconds[places] = rows * _SECONDS_PER_ROW[_TIER_LIMITS.searchsorted(planes)]
        return summed_over_cores(count, seconds, self.device)

    def _new_cache(self) -> Cache:
        affordable = bucket(MOST_CACHE_BYTES // (4 * self.width + 12) + 1) // 2
        return empty_cache(min(bucket(_SLOTS_PER_FAMILY * self._batch), affordable), self.width)
