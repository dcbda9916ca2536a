"""Which half of a population survives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from jaxbn.errors import InputError, check_number, check_whole
from jaxbn_kernels._runtime.draws import split
from jaxbn_kernels.operators.crowding import copy_better_neighbours, limited_tournament
from jaxbn_kernels.operators.genotypes import Genome
from jaxbn_kernels.operators.selection import (
    Population,
    Survivors,
    age_cull,
    roulette,
    tournament,
    truncation,
)
from jaxbn_kernels.types import RandomKey

Selection: TypeAlias = Callable[[RandomKey, Population, Genome], Survivors]

MOST_COMPARED_GRAPHS = 10_000


@dataclass(frozen=True)
class Roulette:
    """Draws survivors in proportion to fitness: 0 for the worst score, and 1 for the best."""

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        return roulette(key, population.scores, len(population.scores) // 2)


@dataclass(frozen=True)
class Truncation:
    """Keeps the better half of the population."""

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        return truncation(population.scores)


@dataclass(frozen=True)
class Tournament:
    """MIGA's selection: each survivor is the best of a few random graphs.

    Attributes:
        size: The number of graphs in each tournament.
    """

    size: int = 4

    def __post_init__(self) -> None:
        check_whole("the tournament's size", self.size, 1, 1000)

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        return tournament(key, population.scores, self.size, len(population.scores) // 2)


@dataclass(frozen=True)
class AgeCull(Tournament):
    """DM-GABN's selection: a `Tournament` whose winners are dropped if they are too old.

    Attributes:
        min_lifespan: The lifespan, in generations, when all graphs are alike.
        max_lifespan: The lifespan when the population is as diverse as it can be.
    """

    min_lifespan: float = 2
    max_lifespan: float = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("min_lifespan", self.min_lifespan, 1, 10**9)
        check_number("max_lifespan", self.max_lifespan, self.min_lifespan, 10**9)

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        winners = super().__call__(key, population, genome)
        lifespans = float(self.min_lifespan), float(self.max_lifespan)
        return age_cull(population, winners, genome, *lifespans)


@dataclass(frozen=True)
class LimitedTournament(Tournament):
    """EKGA-BN's selection: a `Tournament` in which no graph may crowd out the others.

    Attributes:
        most_share: A winner is rejected if its copies already fill more than this fraction of the
            survivors' places.
        fewest_kinds: If more different graphs survive than this, each survivor is replaced, with
            probability 1/2, by the best one that differs from it in at most one locus.
    """

    most_share: float = 0.4
    fewest_kinds: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("most_share", self.most_share, 0, 1)
        check_whole("fewest_kinds", self.fewest_kinds, 0, 10**9)

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        (graphs, scores, _), (draw, copy, *_) = population, split(key)
        if len(scores) > MOST_COMPARED_GRAPHS:
            raise InputError(
                f"this selection compares all pairs of graphs, so the population must be at most "
                f"{MOST_COMPARED_GRAPHS:,}"
            )
        winners = limited_tournament(draw, graphs, scores, self.size, float(self.most_share))
        return copy_better_neighbours(copy, graphs, scores, winners, int(self.fewest_kinds))
