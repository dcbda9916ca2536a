"""The scored families that graphs are put together from."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float64, Int32, Int64, Integer, UInt64

from jaxbn.graphs.families import Members, first_of_each, stacked, trimmed

Ids: TypeAlias = Int64[np.ndarray, "*shape"]
Orders: TypeAlias = Int32[np.ndarray, "pop node"]  # positions

UNSCORED = -(2.0**60)  # and the least score; unlike minus infinity, its differences are numbers


class Pool:
    """Each family is listed once, and its place in the list is its id.

    The first are the `simplest`: each node with only the parents that it must have.
    """

    def __init__(self, simplest: Members, rng: np.random.Generator) -> None:
        self.nodes = nodes = len(simplest)
        self.members: Members = np.zeros((0, 1), np.int32)
        self.scores = np.zeros(0)
        self.extended = np.zeros(0, bool)
        self._idle = np.zeros(0, np.int64)  # generations since the family was a candidate
        self._keys = np.zeros(0, np.uint64)
        self._ranked: Ids = np.zeros(0, np.int64)
        self._lots = rng.integers(2**64, size=(2, nodes + 1), dtype=np.uint64)
        self._lots[:, -1] = 0
        self.simplest = self.enlist(simplest)

    @classmethod
    def restored(cls, snapshot: dict[str, Any]) -> Self:
        pool = cls.__new__(cls)
        pool.members, pool.scores, pool.extended, pool._idle, pool._ranked, pool._lots = (
            snapshot[name] for name in ("members", "scores", "extended", "idle", "ranked", "lots")
        )
        pool.nodes, pool._keys = pool._lots.shape[1] - 1, pool._hash(pool.members)
        pool.simplest = np.arange(pool.nodes)
        return pool

    def snapshot(self) -> dict[str, Any]:
        public = {"members": self.members, "scores": self.scores, "extended": self.extended}
        return public | {"idle": self._idle, "ranked": self._ranked, "lots": self._lots}

    def __len__(self) -> int:
        return len(self.scores)

    def _hash(self, members: Members) -> UInt64[np.ndarray, "family"]:
        """A 64-bit hash. Of two families that share one, the second is only overlooked."""
        as_child, as_parent = self._lots
        return as_child[members[:, 0]] + as_parent.take(members[:, 1:], mode="clip").sum(1)

    def distinct(self, lists: Sequence[Members]) -> Members:
        """One list without repeats, in the random order of the hashes."""
        members = np.concatenate(lists)
        return members[np.unique(self._hash(members), return_index=True)[1]]

    def enlist(self, members: Members) -> Ids:
        """The families' ids. The score of a new one is UNSCORED until it is set."""
        known = len(self)
        ids, self._keys = pd.factorize(np.concatenate([self._keys, self._hash(members)]))
        ids = ids[known:]
        added = trimmed(members[first_of_each(ids, known)])
        self.members = stacked([self.members, added])
        self.scores = np.concatenate([self.scores, np.full(len(added), UNSCORED)])
        self.extended = np.concatenate([self.extended, np.zeros(len(added), bool)])
        self._idle = np.concatenate([self._idle, np.zeros(len(added), np.int64)])
        return ids

    def set_scores(self, ids: Ids, scores: Float64[np.ndarray, "family"]) -> None:
        self.scores[ids] = np.maximum(scores, UNSCORED)

    def ranked(self) -> Ids:
        """All ids, by child and then from best to worst."""
        ids = np.concatenate([self._ranked, np.arange(len(self._ranked), len(self))])
        keys = np.empty(len(ids), np.complex128)  # these sort by one part, then by the other
        keys.real, keys.imag = self.members[ids, 0], -self.scores[ids]
        self._ranked = ids[keys.argsort(kind="stable")]
        return self._ranked

    def frontier(self, wins: Int64[np.ndarray, "family"], size: int) -> Ids:
        """For each node, the families that win most often and have not been extended."""
        ids = np.flatnonzero((wins > 0) & ~self.extended[: len(wins)])
        return ids[highest(self.members[ids, 0], wins[ids], size)]

    def note_use(
        self, wins: Int64[np.ndarray, "family"], graphs: Ids
    ) -> Int64[np.ndarray, "family"]:
        """Each family's merit: being the simplest comes first, then being in use, then winning."""
        merit = wins + (wins.max() + 1) * np.bincount(graphs.ravel(), minlength=len(self))
        merit[self.simplest] = merit.max() + 1
        self._idle = np.where(merit > 0, 0, self._idle + 1)
        return merit

    def shrink(self, size: int, needed: Ids) -> Ids:
        """Keep the needed families and each node's least idle ones. Gives each old id's new one."""
        ids = self.ranked()
        keep = np.zeros(len(self), bool)
        keep[ids[highest(self.members[ids, 0], -self._idle[ids], size)]] = True
        keep[needed] = keep[self.simplest] = True
        new_id = keep.cumsum() - 1
        self._ranked = new_id[self._ranked[keep[self._ranked]]]
        self.members = trimmed(self.members[keep])
        self.scores, self.extended = self.scores[keep], self.extended[keep]
        self._idle, self._keys = self._idle[keep], self._keys[keep]
        return new_id

    def totals(self, graphs: Ids) -> Float64[np.ndarray, "*pop"]:
        return self.scores[graphs].sum(-1)


def highest(groups: Integer[np.ndarray, "item"], values: Ids, size: int) -> Ids:
    """Where each group's `size` highest values are, by group and then by falling value."""
    places = np.argsort((groups.astype(np.int64) << 32) - values, kind="stable")
    return places[place_in_group(groups[places]) < size]


def place_in_group(groups: Integer[np.ndarray, "item"]) -> Ids:
    """0, 1, 2, ... within each run of a sorted array."""
    sizes = np.bincount(groups)
    return np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups]
