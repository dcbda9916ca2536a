"""Phase 1 of SaiyanH: the MMD of every pair, and what it says of pairs and triples."""

from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Float64, Integer

from jaxbn.search.problem import Problem

Pairs: TypeAlias = Bool[np.ndarray, "node node"]
Lists: TypeAlias = Integer[np.ndarray, "list member"]

_PAIRS_AT_ONCE = 2**10


class Discrepancies:
    """A third variable makes a pair dependent if it raises their MMD by the share `change` and
    above `threshold`, and independent if it lowers it by that share and below the threshold.
    """

    def __init__(self, problem: Problem, threshold: float, change: float) -> None:
        self._problem, self._threshold, self._change = problem, threshold, change
        table, self._discrepancies = problem.table, problem.scores.discrepancies()
        pairs = np.argwhere(np.triu(table.joinable))
        self.mmd = np.zeros((table.nodes, table.nodes))
        self.mmd[*pairs.T] = self.mmd[*pairs.T[::-1]] = self._measure(pairs)

    def skeleton(self, rng: np.random.Generator) -> Pairs:
        """The pairs to whose ends no third variable is closer than they are to each other."""
        optional, required = self._problem.constraints.optional, self._problem.constraints.required
        pairs = rng.permutation(np.argwhere(np.triu(optional | optional.T | required | required.T)))
        skeleton, closer = np.zeros_like(optional), [0] * len(optional)  # sets, as bits
        for a, b in pairs[np.argsort(-self.mmd[*pairs.T], kind="stable")].tolist():
            if not closer[a] & closer[b]:
                skeleton[a, b] = skeleton[b, a] = True
            closer[a] |= 1 << b
            closer[b] |= 1 << a
        return skeleton

    def made_dependent(self, triples: Lists) -> Bool[np.ndarray, "list"]:
        given, alone = self._measure(triples), self.mmd[triples[:, 0], triples[:, 1]]
        return (given > self._threshold) & (given > (1 + self._change) * alone)

    def inseparable(self) -> Pairs:
        """The pairs that reach the threshold, and that no third variable makes independent."""
        nodes = np.flatnonzero(self._problem.table.is_informative)
        found = self.mmd >= self._threshold
        pairs = np.argwhere(
            np.triu(found, 1)
            & (self._problem.constraints.optional | self._problem.constraints.optional.T)
        )
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = pairs[start : start + _PAIRS_AT_ONCE]
            # The variables that are close to both ends come first: most pairs end with them.
            closeness = np.minimum(self.mmd[part[:, 0]], self.mmd[part[:, 1]])[:, nodes]
            thirds, done = nodes[np.argsort(-closeness)], 0
            while len(part) and done < len(nodes):
                tried = thirds[:, done : (done := 4 * done + 1)]
                triples = np.column_stack([part.repeat(tried.shape[1], axis=0), tried.ravel()])
                ends = self._made_independent(triples).reshape(tried.shape).any(1)
                found[*part[ends].T] = found[*part[ends].T[::-1]] = False
                part, thirds = part[~ends], thirds[~ends]
        return found

    def _made_independent(self, triples: Lists) -> Bool[np.ndarray, "list"]:
        a, b, c = triples.T
        bar = np.minimum(self._threshold, (1 - self._change) * self.mmd[a, b])
        return (c != a) & (c != b) & (self._measure(triples) < bar)

    def _measure(self, lists: Lists) -> Float64[np.ndarray, "list"]:
        return self._discrepancies(lists.astype(np.int32), self._problem.clock.check)
