"""How the pool gains families: those in use get one more parent, from among all variables."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from jaxtyping import Bool, Float64, Int64, Integer

from jaxbn.graphs.families import Members, members_of, parent_counts, stacked, with_parent
from jaxbn.scores.extender import Extensions
from jaxbn.search.memetic import neighbours
from jaxbn.search.memetic.pool import UNSCORED, Ids, Pool
from jaxbn.search.memetic.probes import Probes
from jaxbn.search.method import generator_at
from jaxbn.search.problem import Problem

Order: TypeAlias = Integer[np.ndarray, "node"]
Wins: TypeAlias = Int64[np.ndarray, "family"]

# How many extensions of a family are kept. Those that were screened must each be scored again.
_FIRST_BREADTH, _BREADTH, _SCREENED_BREADTH = 12, 5, 3
_REVISITS = 0.6  # the share of the families in use that is extended again, under another order
_CHEAP_COST = 64  # a family that costs more to extend gets its turn less often
_SCORED_AT_ONCE, _GPU_IN_CORES = 256, 64  # for each core, between two looks at the clock
_RARELY_DRAWN = 4 * _CHEAP_COST
_NAME_BITS = 16


class _Found(NamedTuple):
    members: Members
    scores: Float64[np.ndarray, "family"]  # the extender's, which may not be exact


class Grower:
    def __init__(self, problem: Problem, pool: Pool, rng: np.random.Generator) -> None:
        self._problem, self.pool = problem, pool
        self._extender = problem.scores.extender(problem.constraints.optional, screening=True)
        self._cost = problem.scores.cost
        self._breadth = _BREADTH if self._extender.is_exact else _SCREENED_BREADTH
        self._probes = Probes(problem.scores, rng)
        # A larger family is of no use unless it beats the simplest ones within it.
        self._to_beat = np.full((pool.nodes, pool.nodes), -np.inf)

    @classmethod
    def of_best_extensions(cls, problem: Problem, order: Order, rng: np.random.Generator) -> Self:
        grower = cls(problem, Pool(members_of(problem.constraints.required), rng), rng)
        grower._extend(grower.pool.members, order, _FIRST_BREADTH, rng)
        return grower

    @classmethod
    def of_known(cls, problem: Problem, known: Members, rng: np.random.Generator) -> Self:
        grower = cls(problem, Pool(members_of(problem.constraints.required), rng), rng)
        grower.pool.enlist(known)
        grower._score(np.arange(len(grower.pool)))
        return grower

    @classmethod
    def restored(cls, problem: Problem, snapshot: dict[str, Any]) -> Self:
        grower = cls(problem, Pool.restored(snapshot["pool"]), generator_at(snapshot["rng"]))
        grower._to_beat = snapshot["to_beat"]
        grower._probes.skip(snapshot["probes"])
        return grower

    def snapshot(self) -> dict[str, Any]:
        probes = {"probes": self._probes.taken, "rng": self._probes.rng.bit_generator.state}
        return {"pool": self.pool.snapshot(), "to_beat": self._to_beat, **probes}

    def add(self, graph: Members) -> Ids:
        """A graph to start from. It and the simplest one are scored even when the time is up."""
        ids = self.pool.enlist(graph)
        needed = np.union1d(ids, self.pool.simplest)
        self._score(needed[self.pool.scores[needed] == UNSCORED])
        return ids

    def grow_near(self, used: Ids, order: Order, breadth: int, rng: np.random.Generator) -> None:
        """Extend only the new families in use, and their subsets."""
        self._extend(self.pool.distinct(self._new_with_subsets(used)), order, breadth, rng)

    def grow_quickly(self, used: Ids, wins: Wins, order: Order, rng: np.random.Generator) -> None:
        """Extend the new families in use, and each node's likeliest other one if it is small."""
        pool = self.pool
        likely = pool.members[pool.frontier(wins, 1)]
        likely = likely[self._cost(likely) <= 2 * _CHEAP_COST]
        families = pool.distinct([*self._new_with_subsets(used), likely])
        self._extend(families, order, self._breadth, rng)

    def grow(
        self, best: Ids, used: Ids, wins: Wins, order: Order, rng: np.random.Generator
    ) -> None:
        """Extend the best graph's new families, a sample of those near used ones, and probes."""
        pool, problem, used = self.pool, self._problem, np.unique(used)
        own = pool.members[used[(rng.random(len(used)) < _REVISITS) | ~pool.extended[used]]]
        near = [neighbours.with_a_parent_less(own, problem), neighbours.turned(own, problem)]
        offered = pool.distinct([own, *near, pool.members[pool.frontier(wins, 2)]])
        drawn = offered[rng.random(len(offered)) < _CHEAP_COST / self._cost(offered)]
        self._extend(
            pool.distinct([drawn, *self._new_with_subsets(best)]), order, self._breadth, rng
        )
        # A large family may never be drawn, so the best graph's are at least scored when turned.
        large = pool.members[best][self._cost(pool.members[best]) > _RARELY_DRAWN]
        self._enlist(neighbours.turned(large, problem))
        if probe := self._probes.next():
            _, grown = self._try(
                neighbours.allowed(probe.families, problem), order, probe.breadth, rng
            )
            self._keep(grown)

    def _new_with_subsets(self, ids: Ids) -> list[Members]:
        new = self.pool.members[ids[~self.pool.extended[ids]]]
        return [new, neighbours.with_a_parent_less(new, self._problem)]

    def _extend(
        self, families: Members, order: Order, breadth: int, rng: np.random.Generator
    ) -> None:
        own, grown = self._try(families, order, breadth, rng)
        done = self._keep(own + grown)[: sum(len(found.scores) for found in own)]
        self.pool.extended[done] = True

    def _try(
        self, families: Members, order: Order, breadth: int, rng: np.random.Generator
    ) -> tuple[list[_Found], list[_Found]]:
        """The families as they are, and with each of their `breadth` best further parents, both
        among all nodes and among those that come earlier in the order.
        """
        own, grown, problem = [], [], self._problem
        names = rng.permutation(self.pool.nodes)
        for batch, scores in self._extender(families):
            child, larger, as_it_is = batch[:, 0], scores[:, :-1], scores[:, -1:]
            parents = parent_counts(batch)
            bar = np.where(
                (parents < problem.constraints.most_parents[child])[:, None], as_it_is, np.inf
            )
            simplest = parents == problem.constraints.fewest_parents[child]
            self._to_beat[child[simplest]] = np.maximum(larger[simplest], as_it_is[simplest])
            useful = (larger > bar) & (simplest[:, None] | (larger > self._to_beat[child]))
            gains = np.subtract(larger, as_it_is, out=np.zeros(larger.shape), where=useful)
            row, parent = _best(gains, order < order[child, None], breadth, names)
            own.append(_Found(batch, scores[:, -1]))
            grown.append(_Found(with_parent(batch[row], parent), scores[row, parent]))
            if problem.clock.is_overdue():
                break
        return own, grown

    def _keep(self, found: list[_Found]) -> Ids:
        if not found:
            return np.zeros(0, np.int64)
        members = stacked([part.members for part in found])
        if not self._extender.is_exact:
            return self._enlist(members)
        ids = self.pool.enlist(members)
        self.pool.set_scores(ids, np.concatenate([part.scores for part in found]))
        return ids

    def _enlist(self, members: Members) -> Ids:
        """The families' ids, with the new ones scored as far as there is time."""
        if len(members) == 0:
            return np.zeros(0, np.int64)
        known, ids = len(self.pool), self.pool.enlist(members)
        device = self._problem.device
        at_once = _SCORED_AT_ONCE * (device.cores if device.is_cpu else _GPU_IN_CORES)
        for start in range(known, len(self.pool), at_once):
            self._score(np.arange(start, min(start + at_once, len(self.pool))))
            if self._problem.clock.is_overdue():
                break
        return ids

    def _score(self, ids: Ids) -> None:
        self.pool.set_scores(ids, self._problem.scores.families(self.pool.members[ids]))


def _best(
    gains: Extensions,
    is_early: Bool[np.ndarray, "family node"],
    breadth: int,
    names: Int64[np.ndarray, "node"],
) -> tuple[Ids, Ids]:
    """The places of each row's largest gains above 0, among all columns and among the early ones.

    Positive floats sort as their bits do. The lowest bits name the column, which settles ties.
    """
    bids = (gains.view(np.int64) & -(1 << _NAME_BITS) | names) * (gains > 0)
    bids = np.stack([bids, bids * is_early], 1)
    breadth = min(breadth, len(names))
    bids.partition(len(names) - breadth)
    top = np.sort(bids[:, :, -breadth:].reshape(len(bids), -1))
    is_new = top > 0
    is_new[:, 1:] &= top[:, 1:] > top[:, :-1]
    return np.nonzero(is_new)[0], names.argsort()[top[is_new] & ((1 << _NAME_BITS) - 1)]
