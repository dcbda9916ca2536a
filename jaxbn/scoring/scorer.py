"""Scores of whole populations, counting only the families that were not seen before."""

import numpy as np
from jaxtyping import Bool, Float64

from jaxbn import traces
from jaxbn.data.table import Table
from jaxbn.devices import Device
from jaxbn.scoring.members import Members, members_of, trimmed
from jaxbn.scoring.packing import bucket, pack_table, pad_nodes, padded_nodes, width_for
from jaxbn_kernels.cache import Cache, empty_cache, look_up, store_and_total
from jaxbn_kernels.families import families_of, score_families
from jaxbn_kernels.scores import FamilyScore, graph_scores
from jaxbn_kernels.types import NOBODY, Graphs, Scores

MOST_CACHE_BYTES = 2**27
_FEWEST_GRAPHS = 8  # a batch has room for their families, so small populations share a program
_SLOTS_PER_FAMILY = 16  # few enough live families share a slot


class Scorer:
    """Scores batches of `pop` graphs whose nodes have at most `max_parents` parents."""

    def __init__(
        self, table: Table, score: FamilyScore, device: Device, pop: int, max_parents: int
    ) -> None:
        self.table, self.score = table, score
        self.width = width_for(max_parents + 1)
        self.packed = pack_table(table)
        self._batch = max(pop, _FEWEST_GRAPHS) * padded_nodes(table.nodes)
        self.scratch_bytes = device.scratch_bytes
        self._cache: Cache | None = None

    @property
    def at_once(self) -> int:
        """How many families to count between two looks at the clock."""
        words = len(self.packed.weights)
        return min(max(self.scratch_bytes // words, 2**6), self.scratch_bytes // 2**7, 2**16)

    def __call__(self, graphs: Graphs) -> Scores:
        """Stays on the device: nothing here waits for it."""
        families = families_of(graphs, self.width)
        # The kernels reuse the cache's memory, so an interrupted call must not leave it behind.
        cache, self._cache = self._cache or self._new_cache(), None
        cache, lookup = look_up(cache, families)
        counted = traces.call(
            score_families, self.packed, self.score, families, lookup.new, self.scratch_bytes
        )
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
            batch = np.full((self._batch, width_for(part.shape[1])), NOBODY, np.int32)
            batch[: len(part), : part.shape[1]] = part
            wanted = np.arange(self._batch) < len(part)
            counted = traces.call(
                score_families, self.packed, score, batch, wanted, self.scratch_bytes
            )
            scores.append(np.asarray(counted)[: len(part)])
        return np.concatenate(scores)

    def _new_cache(self) -> Cache:
        affordable = bucket(MOST_CACHE_BYTES // (4 * self.width + 12) + 1) // 2
        return empty_cache(min(bucket(_SLOTS_PER_FAMILY * self._batch), affordable), self.width)
