"""Giving a skeleton's edges their directions, without a cycle and within the constraints."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool

from jaxbn.graphs.closure import Closure
from jaxbn.graphs.constraints import Constraints
from jaxbn.graphs.equivalence import is_implied


class Orientation(Closure):
    """`graph` has the arcs so far, and `edges` the pairs that still have no direction."""

    def __init__(
        self,
        skeleton: Bool[np.ndarray, "node node"],
        constraints: Constraints,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(constraints.required)
        self._constraints, self._rng = constraints, rng
        self.edges = skeleton & (constraints.optional | constraints.optional.T)
        self.joined = self.edges | self.graph | self.graph.T
        for tail, head in rng.permutation(
            np.argwhere(self.edges & ~constraints.optional.T)
        ).tolist():
            self.settle(tail, head)

    def can_point(self, tail: int, head: int) -> bool:
        constraints = self._constraints
        is_open = self.edges[tail, head] and constraints.optional[tail, head]
        has_room = (
            is_open and np.count_nonzero(self.graph[:, head]) < constraints.most_parents[head]
        )
        return bool(has_room and not self.reach[head, tail])

    def point(self, tail: int, head: int) -> bool:
        """Direct the edge if that is possible, and say whether it was."""
        if possible := self.can_point(tail, head):
            self.edges[tail, head] = self.edges[head, tail] = False
            self.add(tail, head)
        return possible

    def settle(self, tail: int, head: int) -> None:
        """Direct the edge this way, or else the other way, or else drop it."""
        if not (self.point(tail, head) or self.point(head, tail)):
            for pairs in (self.edges, self.joined):
                pairs[tail, head] = pairs[head, tail] = False

    def collide(self, tails: Sequence[int], head: int) -> None:
        """Point all these edges into the head, or none of them."""
        if all(self.graph[tail, head] or self.can_point(tail, head) for tail in tails):
            for tail in tails:
                self.point(tail, head)

    def propagate(self) -> None:
        """Meek's rules, until they change nothing."""
        changed = True
        while changed:
            changed = False
            for tail, head in self._rng.permutation(np.argwhere(self.edges)).tolist():
                follows = is_implied(self.graph, self.edges, self.joined, tail, head)
                changed |= follows and self.point(tail, head)

    def extend(self) -> None:
        """Direct the rest with no new collider, where that can be done (Dor and Tarsi, 1992)."""
        left, children = np.ones(len(self.graph), bool), self.graph.sum(1)
        while self.edges.any():
            sinks = self._rng.permutation(np.flatnonzero(left & (children == 0))).tolist()
            node = next((node for node in sinks if self._makes_no_collider(node, left)), sinks[0])
            children -= self.graph[:, node]
            left[node] = False
            for other in np.flatnonzero(self.edges[node]).tolist():
                self.settle(other, node)

    def follow_an_order(self) -> None:
        """Direct the rest along a random order of the nodes that fits the arcs so far."""
        place = np.lexsort((self._rng.random(len(self.graph)), self.reach.sum(0))).argsort()
        forward = np.argwhere(self.edges & (place[:, None] < place))
        for tail, head in self._rng.permutation(forward).tolist():
            self.settle(tail, head)

    def _makes_no_collider(self, node: int, left: Bool[np.ndarray, "node"]) -> bool:
        around = self.joined[node] & left
        return bool(((self.joined[self.edges[node]] & around).sum(1) == around.sum() - 1).all())
