"""MMHC (Tsamardinos, Brown and Aliferis, 2006)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from jaxtyping import Bool, Integer

from jaxbn.data.table import Table
from jaxbn.errors import check_flag, check_number, check_whole
from jaxbn.search.independence.batching import BatchedTests, Procedure, mutual
from jaxbn.search.problem import Problem
from jaxbn.search.tabu.method import Tabu


@dataclass(frozen=True, kw_only=True)
class MMHC(Tabu):
    """Max-min hill climbing: independence tests choose the pairs, and tabu search the arcs.

    It also takes the settings of `Tabu`.

    Attributes:
        test_level: The significance level. A G-test with a higher p-value shows independence.
        most_given: The largest number of variables that a test conditions on, or None for no limit.
        rows_per_cell: A conditional test is skipped, and counts as dependence, if its table has
            fewer rows for each cell than this.
        adjusted: Whether the degrees of freedom leave out the states that never occur with a given
            configuration of the conditioning variables.
        shrinks_at_once: Whether a neighbour that has been removed is also left out of the tests of
            the remaining neighbours.

    Examples:
        >>> import jaxbn
        >>> data = jaxbn.load_network("asia").sample(1000)
        >>> jaxbn.learn(data, jaxbn.MMHC(test_level=0.01)).method
        'mmhc'
    """

    name: ClassVar[str] = "mmhc"
    refuses: ClassVar[tuple[str, ...]] = ("start",)

    test_level: float = 0.05
    most_given: int | None = 10
    rows_per_cell: float = 10
    adjusted: bool = True
    shrinks_at_once: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("test_level", self.test_level, 0, 1)
        if self.most_given is not None:
            check_whole("most_given", self.most_given, 0)
        check_number("rows_per_cell", self.rows_per_cell, 0, 10**9)
        check_flag("adjusted", self.adjusted)
        check_flag("shrinks_at_once", self.shrinks_at_once)

    def _narrowed(self, problem: Problem, rng: np.random.Generator) -> Problem:
        each = problem.scores.independence_tests(self.adjusted, self.rows_per_cell)
        tests = BatchedTests(each, self.test_level, self.most_given, problem.clock)
        return problem.within(max_min_skeleton(problem.table, tests, self.shrinks_at_once, rng))


def max_min_skeleton(
    table: Table, tests: BatchedTests, shrinks_at_once: bool, rng: np.random.Generator
) -> Bool[np.ndarray, "node node"]:
    nodes = rng.permutation(np.flatnonzero(table.is_informative))  # ties go by this order
    procedures = (_neighbours(one, nodes[nodes != one], tests, shrinks_at_once) for one in nodes)
    return mutual(table.nodes, nodes, tests.answer(procedures))


def _neighbours(
    target: int, candidates: Integer[np.ndarray, "node"], tests: BatchedTests, shrinks_at_once: bool
) -> Procedure[list[int]]:
    chosen: list[int] = []
    weakest = np.full(len(candidates), -np.inf)
    while len(candidates):
        # The subsets without the newest member were tested before.
        found = yield from tests.weakest(target, candidates.tolist(), chosen[:-1], chosen[-1:])
        weakest = np.maximum(weakest, found)
        stays = weakest <= tests.log_level
        if stays.any():
            chosen.append(int(candidates[weakest.argmin()]))
            stays[weakest.argmin()] = False
        candidates, weakest = candidates[stays], weakest[stays]

    kept = chosen.copy()
    for member in chosen[-2::-1]:  # the last has met every subset of the others
        rest = [other for other in (kept if shrinks_at_once else chosen) if other != member]
        if (yield from tests.weakest(target, [member], rest, []))[0] > tests.log_level:
            kept.remove(member)
    return kept
