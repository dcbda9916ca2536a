"""MMHC (Tsamardinos, Brown and Aliferis, 2006)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from jaxbn.errors import check_flag, check_number, check_whole
from jaxbn.methods.tabu import Tabu
from jaxbn.scoring.independence import GTests
from jaxbn.search.problem import Problem
from jaxbn.search.separation.inquiry import Examiner
from jaxbn.search.separation.max_min import max_min_skeleton


@dataclass(frozen=True, kw_only=True)
class MMHC(Tabu):
    """Max-min hill climbing: tabu search over the pairs that no independence test separates.

    Attributes:
        test_level: a G-test with a higher p-value shows independence.
        most_given: the most variables that a test is given, or None for no limit.
        rows_per_cell: a conditional test with fewer rows for each cell is not run.
        adjusted: whether degrees of freedom leave out the states that a configuration never has.
        shrinks_at_once: whether a removed neighbour is left out of the tests of the others.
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
        tests = GTests(problem.pooled, self.adjusted, self.rows_per_cell)
        examiner = Examiner(tests, self.test_level, self.most_given, problem.clock)
        return problem.within(max_min_skeleton(problem.table, examiner, self.shrinks_at_once, rng))
