"""Many small searches side by side, so that their tests run in large batches.

A procedure is a generator. It yields tests, is sent their ln p, and returns its answer.
"""

import math
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice
from typing import Any, TypeAlias, TypeVar

import numpy as np
from jaxtyping import Bool, Integer

from jaxbn._runtime.clock import Clock
from jaxbn.graphs.families import Members, stacked
from jaxbn.scores.dependence import IndependenceTests, LogP
from jaxbn_kernels.types import NOBODY

Answer = TypeVar("Answer")
Procedure: TypeAlias = Generator[Members, LogP, Answer]
Nodes: TypeAlias = Sequence[int] | Integer[np.ndarray, "member"]

_FEW_TESTS, _PROCEDURES_AT_ONCE = 16, 8


@dataclass(frozen=True)
class BatchedTests:
    tests: IndependenceTests
    level: float
    most_given: int | None
    clock: Clock

    @property
    def log_level(self) -> float:
        """A test whose ln p is above this shows independence."""
        return math.log(self.level) if self.level else -math.inf

    def answer(self, procedures: Iterable[Procedure[Answer]]) -> list[Answer]:
        """Raises OutOfTime when the clock says so."""
        waiting: deque[tuple[int, Procedure[Answer], Any]]
        waiting = deque((number, procedure, None) for number, procedure in enumerate(procedures))
        answers: list[Any] = [None] * len(waiting)
        while waiting:
            asking, asked, size = [], [], 0
            while waiting and size < self.tests.at_once:
                number, procedure, reply = waiting.popleft()
                try:
                    asked.append(procedure.send(reply))
                except StopIteration as end:
                    answers[number] = end.value
                    continue
                asking.append((number, procedure, size, size := size + len(asked[-1])))
            if asked:
                log_p = self.tests(stacked(asked), self.clock.check)
                waiting += ((number, who, log_p[start:stop]) for number, who, start, stop in asking)
        return answers

    def weakest(
        self, target: int, others: list[int], pool: list[int], fixed: list[int]
    ) -> Procedure[LogP]:
        """For each of the others, its largest ln p against the target, given the fixed variables
        and any subset of the pool. Small subsets come first, and independence ends its tests.
        """
        weakest = np.full(len(others), -np.inf)
        open_, listed = np.arange(len(others)), np.array(others)
        largest = self.tests.most_given([target, *fixed], others, pool)
        if self.most_given is not None:
            largest = min(largest, self.most_given - len(fixed))
        # A few more tests cost less than another round.
        sets = chain.from_iterable(combinations(pool, size) for size in range(largest + 1))
        count = 1 + _FEW_TESTS // len(others)
        while part := list(islice(sets, count)):
            log_p = yield crossed(target, listed[open_], part, fixed)
            weakest[open_] = np.maximum(weakest[open_], log_p.reshape(len(open_), -1).max(1))
            if len(open_ := open_[weakest[open_] <= self.log_level]) == 0:
                break
            count = min(4 * count, 1 + self.tests.at_once // (_PROCEDURES_AT_ONCE * len(open_)))
        return weakest


def crossed(target: int, others: Nodes, sets: list[tuple[int, ...]], fixed: list[int]) -> Members:
    """The target against each of the others, given the fixed variables and each of the sets.

    The last set is the largest.
    """
    padding = (NOBODY,) * len(sets[-1])
    rows = [(target, 0, *fixed, *given, *padding[len(given) :]) for given in sets]
    tests = np.array([rows], np.int32).repeat(len(others), axis=0)
    tests[:, :, 1].T[:] = others
    return tests.reshape(-1, tests.shape[2])


def mutual(nodes: int, targets: Nodes, members: Iterable[Nodes]) -> Bool[np.ndarray, "node node"]:
    """The pairs of which each end is among the other's members."""
    holds = np.zeros((nodes, nodes), bool)
    for target, own in zip(targets, members, strict=True):
        holds[target, own] = True
    return holds & holds.T
