"""The families that an optimal graph may need: those that beat all their subsets."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64, Int32, Int64

from jaxbn.errors import InputError
from jaxbn.graphs.families import Members, distinct_families, members_of, stacked, trimmed
from jaxbn.search.problem import Problem
from jaxbn_kernels.types import NOBODY

Values = Float64[np.ndarray, "family"]

MOST_FAMILIES = 10**9


class Scored(NamedTuple):
    members: Members
    scores: Values


class _Level(NamedTuple):
    """Sets of optional parents of one size, each with the best score within it."""

    parents: Int32[np.ndarray, "family parent"]
    best: Values


def check_size(problem: Problem) -> None:
    choices, room = (
        problem.constraints.optional.sum(0),
        problem.constraints.most_parents - problem.constraints.fewest_parents,
    )
    families = 0
    for choice, most in zip(choices.tolist(), room.tolist(), strict=True):
        for size in range(min(most, choice) + 1):
            if (families := families + math.comb(choice, size)) > MOST_FAMILIES:
                raise InputError(
                    f"exact would have to score over {MOST_FAMILIES:,} parent sets; "
                    "lower max_parents, or use the method 'memetic'"
                )


class Enumerator:
    def __init__(self, problem: Problem) -> None:
        self._problem, members = problem, members_of(problem.constraints.required)
        self._extender = problem.scores.extender(problem.constraints.optional)
        self._upper_bound = problem.scores.upper_bound
        self.simplest = Scored(members, problem.scores.families(members))

    def upper_bounds(self) -> Values:
        """For each node, a score that none of its families passes."""
        return np.maximum(self.simplest.scores, self._upper_bound(self.simplest.members))

    def __call__(self, child: int) -> Scored:
        """Size by size. A set is scored only if all its subsets leave room for a better one."""
        problem = self._problem
        kept = [Scored(*(part[child : child + 1] for part in self.simplest))]
        level = _Level(np.zeros((1, 0), np.int32), kept[0].scores)
        room = int(
            problem.constraints.most_parents[child] - problem.constraints.fewest_parents[child]
        )
        for size in range(1, room + 1):
            parents, scores = self._grown(child, level, is_last=size == room)
            best = self._best_subsets(parents, level)
            members = self._families(child, parents)
            kept.append(Scored(members[scores > best], scores[scores > best]))
            best = np.maximum(best, scores)
            is_open = self._upper_bound(members) > best
            if len((level := _Level(parents[is_open], best[is_open])).best) == 0:
                break
        return joined(kept)

    def _grown(self, child: int, level: _Level, is_last: bool) -> tuple[Members, Values]:
        """Each set with one later parent, unless neither that nor a superset can be of use."""
        choices, found = np.flatnonzero(self._problem.constraints.optional[:, child]), []
        at_once = 1 + self._problem.scores.at_once // (1 + len(choices))
        for start in range(0, len(level.best), at_once):
            self._problem.clock.check()
            sets, best = (part[start : start + at_once] for part in level)
            family, place = np.nonzero(sets.max(1, initial=-1)[:, None] < choices)
            scores, _ = self._extender.chosen(self._families(child, sets), family, choices[place])
            parents = np.column_stack([sets[family], choices[place].astype(np.int32)])
            useful = scores > best[family]
            if not is_last:
                useful |= self._upper_bound(self._families(child, parents)) > best[family]
            found.append((parents[useful], scores[useful]))
        sets, scores = map(np.concatenate, zip(*found, strict=True))
        return sets, scores

    def _best_subsets(self, parents: Members, level: _Level) -> Values:
        """The best score within each set's subsets; infinite if one of them is closed."""
        best = np.full(len(parents), -np.inf)
        for left_out in range(parents.shape[1]):
            self._problem.clock.check()
            both = np.concatenate([level.parents, np.delete(parents, left_out, axis=1)])
            distinct, kind = distinct_families(both, self._problem.table.nodes)
            known = np.full(len(distinct), np.inf)
            known[kind[: len(level.best)]] = level.best
            best = np.maximum(best, known[kind[len(level.best) :]])
        return best

    def _families(self, child: int, parents: Members) -> Members:
        given = trimmed(self.simplest.members[child : child + 1])
        members = np.column_stack([given.repeat(len(parents), axis=0), parents])
        members[:, 1:].sort(axis=1)
        return members


def joined(parts: list[Scored]) -> Scored:
    members, scores = zip(*parts, strict=True)
    return Scored(stacked(members), np.concatenate(scores))


def best_within(
    candidates: Scored, graph: Bool[np.ndarray, "node node"]
) -> Int64[np.ndarray, "node"]:
    """For each node, the place of its best candidate whose parents it has in the graph."""
    child, parents = candidates.members[:, 0], candidates.members[:, 1:]
    present = graph[parents.clip(max=len(graph) - 1), child[:, None]] | (parents == NOBODY)
    fitting = np.flatnonzero(present.all(1))
    fitting = fitting[np.lexsort((-candidates.scores[fitting], child[fitting]))]
    return fitting[np.unique(child[fitting], return_index=True)[1]]
