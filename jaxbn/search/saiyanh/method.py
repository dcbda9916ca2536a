"""SaiyanH (Constantinou, 2020). Its rules for triples, directions and arcs are reconstructed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from jaxbn.errors import check_number, check_whole
from jaxbn.search.method import MOST_GENERATIONS, Method, Report, host_generator
from jaxbn.search.problem import Problem
from jaxbn.search.saiyanh.directions import direct_skeleton
from jaxbn.search.saiyanh.escapes import climb_and_escape
from jaxbn.search.saiyanh.skeleton import Discrepancies
from jaxbn_kernels.types import RandomKey

State: TypeAlias = Iterator[Report]


@dataclass(frozen=True, kw_only=True)
class SaiyanH(Method):
    """SaiyanH, in part a reconstruction: a hybrid of tests and scores whose graph is connected.

    It joins even independent columns, by design. It measures association by the mean/max marginal
    discrepancy (MMD): how far knowing one variable moves the other's distribution.

    Attributes:
        threshold: Two variables count as unrelated if their MMD is below this.
        change: A third variable matters to a pair if conditioning on it changes their MMD by at
            least this fraction.
        generations: The largest number of hill climbs, or None for no limit.
    """

    name: ClassVar[str] = "saiyanh"
    default_max_parents: ClassVar[int | None] = 7
    refuses: ClassVar[tuple[str, ...]] = ("start",)

    threshold: float = 0.05
    change: float = 0.5
    generations: int | None = None

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold, 0, 1)
        check_number("change", self.change, 0, 1)
        if self.generations is not None:
            check_whole("generations", self.generations, 0, MOST_GENERATIONS)

    def init(self, key: RandomKey, problem: Problem) -> tuple[State, Report] | None:
        if not problem.constraints.optional.any():
            return None
        rng = host_generator(key)
        discrepancies = Discrepancies(problem, self.threshold, self.change)
        first = direct_skeleton(discrepancies.skeleton(rng), discrepancies, problem, rng)
        climbs = climb_and_escape(first, discrepancies, problem, rng)
        return self.step(key, climbs, problem)

    def step(self, key: RandomKey, state: State, problem: Problem) -> tuple[State, Report]:
        return state, next(state)
