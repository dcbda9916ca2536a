"""Inter-IAMB (Tsamardinos, Aliferis and Statnikov, 2003), with its graph built as in bnlearn."""

from dataclasses import dataclass
from typing import ClassVar

from jaxbn.errors import check_number, check_whole, unknown
from jaxbn.scoring.independence import GTests
from jaxbn.search.method import Report, host_generator
from jaxbn.search.orientation import Orientation
from jaxbn.search.problem import Problem
from jaxbn.search.separation.blankets import find_blankets, find_colliders, find_skeleton
from jaxbn.search.separation.inquiry import Examiner
from jaxbn_kernels.types import RandomKey

MODES = ("graph", "blanket")


@dataclass(frozen=True, kw_only=True)
class InterIAMB:
    """Markov blankets from independence tests, and a graph within them. The score is only reported.

    Attributes:
        test_level: a G-test with a higher p-value shows independence.
        most_given: the most variables that a test is given, or None for no limit.
        mode: "graph", or "blanket" to join each variable to its whole blanket in a random order.
    """

    name: ClassVar[str] = "inter-iamb"
    default_score: ClassVar[str] = "bic"
    default_max_parents: ClassVar[int | None] = None
    refuses: ClassVar[tuple[str, ...]] = ("start", "max_parents", "parent_caps", "interventions")
    population: ClassVar[int] = 1
    generations: ClassVar[None] = None

    test_level: float = 0.05
    most_given: int | None = None
    mode: str = "graph"

    def __post_init__(self) -> None:
        check_number("test_level", self.test_level, 0, 1)
        if self.most_given is not None:
            check_whole("most_given", self.most_given, 0)
        if self.mode not in MODES:
            raise unknown("mode", self.mode, MODES)

    def init(self, key: RandomKey, problem: Problem) -> tuple[None, Report] | None:
        return self.step(key, None, problem) if problem.optional.any() else None

    def step(self, key: RandomKey, state: None, problem: Problem) -> tuple[None, Report]:
        """The whole method is one generation."""
        rng = host_generator(key)
        examiner = Examiner(GTests(problem.scorer), self.test_level, self.most_given, problem.clock)
        blankets = find_blankets(problem.table, examiner, rng)
        if self.mode == "blanket":
            found = Orientation(blankets, problem, rng)
            found.follow_an_order()
        else:
            found = Orientation(find_skeleton(blankets, examiner), problem, rng)
            for *tails, head in find_colliders(found.joined, blankets, examiner, rng):
                found.collide(tails, head)
            found.propagate()
            found.extend()
        graph = found.graph
        return None, Report(graph, problem.scorer.graph(graph), 1, lambda: graph[None], {}, True)
