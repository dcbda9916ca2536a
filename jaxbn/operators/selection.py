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
    """Survivors are drawn in proportion to their scores, scaled from 0 for the worst to 1."""

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        return roulette(key, population.scores, len(population.scores) // 2)


@dataclass(frozen=True)
class Truncation:
    """The better half survives."""

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        return truncation(population.scores)


@dataclass(frozen=True)
class Tournament:
    """MIGA's selection: each survivor is the best of `size` random graphs."""

    size: int = 4

    def __post_init__(self) -> None:
        check_whole("the tournament's size", self.size, 1, 1000)

    def __call__(self, key: RandomKey, population: Population, genome: Genome) -> Survivors:
        return tournament(key, population.scores, self.size, len(population.scores) // 2)


@dataclass(frozen=True)
class AgeCull(Tournament):
    """DM-GABN's selection: a tournament, whose winners are dropped if they are too old."""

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
    """EKGA-BN's selection: a tournament that turns a graph away once it has over `most_share` of
    the places. Then, if over `fewest_kinds` different graphs survive, each survivor has an even
    chance to become the best one within a locus of it.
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
