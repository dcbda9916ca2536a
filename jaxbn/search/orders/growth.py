"""How the pool gains families: those in use get one more parent, from among all variables."""

from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool, Float64, Int64, Integer

from jaxbn.scoring.extender import Extender, Extensions
from jaxbn.scoring.members import (
    Members,
    arcs_of,
    members_of,
    widened,
    with_parent,
    without_parent,
)
from jaxbn.search.orders.pool import Ids, Pool
from jaxbn.search.problem import Problem
from jaxbn_kernels.types import NOBODY

Order: TypeAlias = Integer[np.ndarray, "node"]

_NAME_BITS = 16


class _Found(NamedTuple):
    members: Members
    scores: Float64[np.ndarray, "family"]  # the guide's


class Grower:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        scorer, nodes = problem.scorer, problem.table.nodes
        self._problem, self._most_parents = problem, problem.most_parents
        self._extend = Extender(scorer, problem.guide, problem.optional)
        self._is_exact = problem.guide is scorer.score
        # A larger family is of no use unless it beats the simplest ones within it.
        self._to_beat = np.full((nodes, nodes), -np.inf)
        self.pool = Pool(members_of(problem.required), rng)

    def begin(self, order: Order, breadth: int, rng: np.random.Generator) -> None:
        """Score the simplest families, and extend them."""
        self.extend(self.pool.members, order, breadth, rng, first=True)

    def add(self, members: Members) -> Ids:
        ids = self.pool.enlist(members)
        unscored = np.flatnonzero(np.isnan(self.pool.scores))
        self.pool.set_scores(unscored, self._problem.scorer.families(self.pool.members[unscored]))
        return ids

    def extend(
        self,
        families: Members,
        order: Order,
        breadth: int,
        rng: np.random.Generator,
        first: bool = False,
    ) -> None:
        """Add the families, each with its `breadth` best further parents, and with the best of
        those that come earlier in the order.
        """
        own, grown = self._try(families, order, breadth, rng, first)
        done = self._keep(own + grown)[: sum(len(found.scores) for found in own)]
        self.pool.extended[done] = True

    def probe(self, families: Members, order: Order, rng: np.random.Generator) -> None:
        """Add only the best extensions of families that are of no use by themselves."""
        families = families[self._allows(families)]
        self._keep(self._try(families, order, 1, rng, first=False)[1])

    def relatives(self, ids: Ids, turned: bool) -> Members:
        """The families with a parent less; if `turned`, also with that parent as the child."""
        members, required = self.pool.members[ids], self._problem.required
        family, parent = arcs_of(members)
        free = ~required[parent, members[family, 0]]
        members, parent = members[family[free]], parent[free]
        smaller = without_parent(members, parent)
        if not turned:
            return smaller
        around = np.column_stack([parent, smaller])
        around[:, 1:].sort(axis=1)
        around = around[:, :-1]
        return np.concatenate([smaller, around[self._allows(around)]])

    def _allows(self, members: Members) -> Bool[np.ndarray, "family"]:
        """Whether each family has all its required parents, no forbidden one and not too many."""
        problem, child = self._problem, members[:, 0]
        family, parent = arcs_of(members)
        parents, optional, required = (
            np.bincount(family, weights, len(members))
            for weights in (
                None,
                *(arcs[parent, child[family]] for arcs in (problem.optional, problem.required)),
            )
        )
        complete = required == (self.pool.members[child, 1:] != NOBODY).sum(1)
        return complete & (optional + required == parents) & (parents <= self._most_parents[child])

    def _try(
        self, families: Members, order: Order, breadth: int, rng: np.random.Generator, first: bool
    ) -> tuple[list[_Found], list[_Found]]:
        own, grown = [], []
        names = rng.permutation(self.pool.nodes)
        for batch, scores in self._extend(families):
            child, larger, as_it_is = batch[:, 0], scores[:, :-1], scores[:, -1:]
            is_full = (batch[:, 1:] != NOBODY).sum(1) >= self._most_parents[child]
            bar = np.where(is_full[:, None], np.inf, as_it_is)
            useful = larger > np.maximum(bar, self._to_beat[child])
            if first:
                self._to_beat[child] = np.maximum(larger, as_it_is)
            gains = np.subtract(larger, as_it_is, out=np.zeros(larger.shape), where=useful)
            row, parent = _best(gains, order < order[child, None], breadth, names)
            own.append(_Found(batch, scores[:, -1]))
            grown.append(_Found(with_parent(batch[row], parent), scores[row, parent]))
            if self._problem.clock.is_overdue():
                break
        return own, grown

    def _keep(self, found: list[_Found]) -> Ids:
        if not found:
            return np.zeros(0, np.int64)
        width = max(part.members.shape[1] for part in found)
        members = np.concatenate([widened(part.members, width) for part in found])
        if not self._is_exact:
            return self.add(members)
        ids = self.pool.enlist(members)
        self.pool.set_scores(ids, np.concatenate([part.scores for part in found]))
        return ids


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
